"""The commands that write the generated parts of the manual. docs/development.md lists them."""

from pathlib import Path

ROOT = Path(__file__).parents[2]


def pages() -> list[Path]:
    """Every Markdown page of the manual."""
    outside = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "datasets" / "README.md"]
    return [*outside, *sorted(ROOT.glob("docs/**/*.md"))]
