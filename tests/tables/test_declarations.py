"""The declarations of tables and rules: what the compiler refuses, and the manual that is made from them."""

import os
import pathlib
import re
import shlex
import subprocess
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("BUILD_DIR", ROOT / "build"))
TOY = """
#include "tools/report/table.h"
#define ToyRow_COLUMNS(X) X(name, TEXT, 0, "A name.") X(cpu_s, SECONDS, 0, "A time.")
DECLARE_ROW(ToyRow);
DEFINE_TABLE(toys, ToyRow, BASIS_SAMPLES, ON_LOSS_MARKED, .title = "Toys", .order = {COLUMN(ToyRow, cpu_s)});
double use(Table *table)
{
    ADD_ROW(ToyRow, table, .name = "ball", .cpu_s = 1);
    return ROW(ToyRow, table, 0)->cpu_s;
}
"""


def declared(pattern):
    """What the pattern captures in the sources, apart from the page's own tables."""
    return {name for file in ROOT.glob("tools/**/*.c") if file.parent.name != "detail"
            for name in re.findall(pattern, file.read_text(encoding="utf-8"))}


class Compiler(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.flags = shlex.split(subprocess.check_output(["pkg-config", "--cflags", "glib-2.0"], text=True))

    def errors(self, source):
        done = subprocess.run(["cc", "-fsyntax-only", f"-I{ROOT}", *self.flags, "-xc", "-"], input=source,
                              text=True, capture_output=True, check=False)
        return done.stderr if done.returncode else ""

    def test_a_whole_declaration_compiles(self):
        self.assertEqual(self.errors(TOY), "")

    def test_a_misspelt_column_or_a_wrong_type_does_not(self):
        for right, wrong, message in ((".cpu_s = 1", ".cpu_z = 1", "cpu_z"), ("->cpu_s", "->cpu_z", "cpu_z"),
                                      ("ToyRow, cpu_s)", "ToyRow, cpu_z)", "cpu_z"),
                                      (".cpu_s = 1", '.cpu_s = "1"', "incompatible")):
            with self.subTest(wrong):
                self.assertIn(message, self.errors(TOY.replace(right, wrong)))

    def test_a_table_must_say_what_a_loss_does_to_it(self):
        self.assertNotEqual(self.errors(TOY.replace("ON_LOSS_MARKED, ", "")), "")
        for wrong, message in ("0", "says what a loss does"), ("ON_LOSS_UNAFFECTED", "a loss affects"):
            with self.subTest(wrong):
                self.assertIn(message, self.errors(TOY.replace("ON_LOSS_MARKED", wrong)))


class Manual(unittest.TestCase):
    maxDiff = None

    def page(self, name):
        return (ROOT / f"docs/{name}.md").read_text(encoding="utf-8")

    def test_is_current(self):
        for name in "tables", "findings":
            with self.subTest(name):
                self.assertEqual(self.page(name), subprocess.check_output([BUILD / "tests/bin/manual", name], encoding="utf-8"),
                                 "run 'make declared-pages'")

    def test_every_table_is_registered(self):
        layouts_of_others = {"region_sets", "matrix", "distance_matrix", "ceiling_grid"}
        self.assertEqual(declared(r"DEFINE_TABLE(?:_AS\(\s*\w+,|\()\s*(\w+),") - layouts_of_others,
                         set(re.findall(r"^### `(\w+)`", self.page("tables"), re.MULTILINE)))

    def test_every_rule_is_registered(self):
        kinds = declared(r'(?:FindingRule \w+ = \{\s*\.kind = |WAIT_RULE\(\s*)"([^"]+)"')
        self.assertEqual(kinds, set(re.findall(r"^\| `([^`]+)`", self.page("findings"), re.MULTILINE)))


if __name__ == "__main__":
    unittest.main()
