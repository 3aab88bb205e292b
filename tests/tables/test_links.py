"""Every relative link in the manual leads to a file, and to a heading if it names one.

The help texts of tables and findings are checked through docs/tables.md and docs/findings.md,
which are made of them.
"""

import collections
import pathlib
import re
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
FENCED = re.compile(r"^```.*?^```$", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`\n]*`")
HEADING = re.compile(r"^#+ (.*)$", re.MULTILINE)
LINK = re.compile(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)")


def prose(page: pathlib.Path) -> str:
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page: pathlib.Path) -> set[str]:
    """As GitHub makes them: a repeated heading gets -1, -2 and so on."""
    counts = collections.Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                                 for heading in HEADING.findall(prose(page)))
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def broken_links(page: pathlib.Path) -> list[str]:
    broken = []
    for name, anchor in sorted(set(LINK.findall(CODE.sub("", prose(page))))):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}" if anchor else name)
    return broken


class Links(unittest.TestCase):
    maxDiff = None

    def test_all_resolve(self):
        pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
        self.assertEqual([f"{page.name}: {link}" for page in pages for link in broken_links(page)], [])

    def test_the_readme_leads_to_every_page(self):
        linked = {name for name, _ in LINK.findall(prose(ROOT / "README.md"))}
        self.assertEqual({f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - linked, set())

    def test_the_check_notices_faults(self):
        with tempfile.TemporaryDirectory() as folder:
            page = pathlib.Path(folder, "a.md")
            page.write_text("# The kernel's `x_y`\n## Twice\n## Twice\n```sh\n# code\n[no](link)\n```\n"
                            "[a](a.md) [b](#the-kernels-x_y) [c](a.md#twice-1) [d](https://example.org/#e) `f[0](g)`\n"
                            "[h](b.md) [i](#code) [`j`](a.md#twice-2)\n", encoding="utf-8")
            self.assertEqual(broken_links(page), ["#code", "a.md#twice-2", "b.md"])


if __name__ == "__main__":
    unittest.main()
