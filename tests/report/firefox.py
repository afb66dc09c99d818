"""A few lines of Marionette, Firefox's own remote protocol: Playwright needs a patched Firefox."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

_PREFERENCES = {
    "marionette.port": 0,  # any free one, which Firefox then writes into the profile
    "network.dns.disabled": True,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}


def eventually(find, seconds=60):
    """The first answer that is not empty."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "gave up waiting for Firefox"
        time.sleep(0.1)
    return found


class Firefox:
    """Messages go both ways as their length, a colon and JSON."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.command("NewSession")

    def command(self, name, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result

    def evaluate(self, expression):
        return self.command("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def find(self, selector):
        (reference,) = self.command("FindElement", using="css selector", value=selector)[
            "value"
        ].values()
        return reference

    def click(self, selector):
        self.command("ElementClick", id=self.find(selector))

    def type(self, selector, text):
        self.command("ElementSendKeys", id=self.find(selector), text=text)

    def text(self, selector):
        return self.command("GetElementText", id=self.find(selector))["value"]

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)) not in b":":
            length += byte
        return json.loads(self._stream.read(int(length)))


@contextmanager
def started(program, folder):
    """A headless Firefox whose profile and downloads are in ``folder``."""
    preferences = _PREFERENCES | {"browser.download.dir": str(folder)}
    lines = (f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in preferences.items())
    (folder / "user.js").write_text("".join(lines))
    arguments = [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
    with subprocess.Popen(arguments) as process:
        try:
            file = folder / "MarionetteActivePort"
            port = int(eventually(lambda: file.exists() and file.read_text()))
            with socket.create_connection(("127.0.0.1", port), 60) as connection:
                yield Firefox(connection.makefile("rwb"))
        finally:
            process.terminate()
