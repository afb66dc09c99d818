"""One Chromium for all the tests of the page. They skip where there is none."""

import shutil

import pytest

DEVICES = {
    "desk": {"viewport": {"width": 1400, "height": 1000}},
    "laptop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True},
}


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def open_pages(browser):
    """Each report is loaded once, with a list of its errors, dialogs and requests."""
    pages = {}
    yield pages
    for page, _ in pages.values():
        page.close()


@pytest.fixture
def show(browser, open_pages, tmp_path):
    """Show a report with nothing chosen. Any error, dialog or request then fails the test."""

    def load(d, device, options):
        page = browser.new_page(offline=True, **DEVICES[device])
        page.set_default_timeout(90_000)
        path, faults = tmp_path / f"{len(open_pages)}.html", []
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        local = (path.as_uri(), "data:", "blob:")
        page.on("request", lambda asked: asked.url.startswith(local) or faults.append(asked.url))
        d.to_html(path, **options)
        page.goto(path.as_uri())
        page.wait_for_selector(".scatterlayer .point")
        return page, faults

    def open_report(d, device="desk", **options):
        if (d, device) not in open_pages:
            open_pages[d, device] = load(d, device, options)
        page = open_pages[d, device][0]
        page.evaluate("history.replaceState(null, '', '#'), scrollTo(0, 0), readAddress(), null")
        return page

    yield open_report
    for _, faults in open_pages.values():
        found, faults[:] = faults[:], []
        assert found == []
