"""docs/coverage.md against the CPU files and sets."""

import pathlib
import unittest

import coverage_page


class CoveragePage(unittest.TestCase):
    maxDiff = None

    def test_is_current(self):
        path = pathlib.Path(__file__).resolve().parents[2] / "docs/coverage.md"
        self.assertEqual(path.read_text(encoding="utf-8"), coverage_page.page(),
                         "run 'make coverage-page'")


if __name__ == "__main__":
    unittest.main()
