"""Checks the links of the README, the changelog and the manual. It needs no build."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page: Path) -> list[str]:
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def links_of(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each relative link."""
    targets = re.findall(r"\]\(([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    parts = (target.partition("#") for target in targets if not re.match(r"[a-z]+:", target))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


class Docs(unittest.TestCase):
    def test_every_relative_link_resolves(self) -> None:
        for page in PAGES:
            for file, anchor in links_of(page):
                with self.subTest(page=str(page.relative_to(ROOT)), file=file.name, anchor=anchor):
                    self.assertTrue(file.exists(), f"there is no {file}")
                    if anchor:
                        self.assertIn(anchor, anchors_of(file))

    def test_the_readme_links_to_every_page(self) -> None:
        self.assertEqual(set(PAGES) - {file for file, _ in links_of(README)}, {README})


if __name__ == "__main__":
    unittest.main()
