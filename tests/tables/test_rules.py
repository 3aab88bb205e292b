"""Every rule has a test that fires it, and one that comes close and is spared."""

import collections
import os
import pathlib
import re
import shlex
import subprocess
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("BUILD_DIR", ROOT / "build"))
Rule = collections.namedtuple("Rule", "kind table advice")


def declared_rules():
    page = subprocess.check_output([BUILD / "tests/bin/manual", "findings"], encoding="utf-8")
    return [Rule(*row) for row in re.findall(r"^\| `([^`]+)`.* \| `(\w+)` \| (.*) \|$", page, re.MULTILINE)]


def claims(script, verbs):
    """The plain words after those commands. What a variable holds cannot be known here."""
    return [word for line in re.findall(rf"^\s*(?:{verbs}) (.*)$", script, re.MULTILINE)
            for word in shlex.split(line, comments=True) if "$" not in word]


def rules_meant(claim, rules):
    kind, _, mark = claim.partition(":")
    of_kind = [rule for rule in rules if rule.kind == ("SET.METRIC" if "." in kind else kind)]
    return [rule for rule in of_kind if len(of_kind) == 1 or rule.table == mark or rule.advice.startswith(mark)]


def unclaimed(rules, script, verbs):
    """A claim that could be of several rules counts for none."""
    meant = [rules_meant(claim, rules) for claim in claims(script, verbs)]
    return [f"{rule.kind} ({rule.table}; {rule.advice[:30]})" for rule in rules if [rule] not in meant]


class Rules(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.rules = declared_rules()
        cls.script = "\n".join(file.read_text(encoding="utf-8") for folder in ("cli", "replay")
                               for file in ROOT.glob(f"tests/{folder}/*.bats"))

    def test_each_is_fired(self):
        self.assertEqual(unclaimed(self.rules, self.script, "fires|finds"), [], "see tests/replay/README.md")

    def test_each_is_spared(self):
        self.assertEqual(unclaimed(self.rules, self.script, "spares"), [], "see tests/replay/README.md")

    def test_none_is_spared_by_a_misspelling(self):
        self.assertEqual([claim for claim in claims(self.script, "spares") if not rules_meant(claim, self.rules)], [])

    def test_a_rule_is_not_covered_by_another_of_its_kind(self):
        rules = [Rule("slow", "files", "Buffer it."), Rule("slow", "waits", "Wait less."), Rule("hot", "lines", "")]
        self.assertEqual(len(unclaimed(rules, "fires slow $hot\n# fires hot", "fires")), 3)
        self.assertEqual(unclaimed(rules, "  fires slow:files hot", "fires"), ["slow (waits; Wait less.)"])
        self.assertEqual(unclaimed(rules, "fires slow:Buffer 'slow:Wait less' hot", "fires"), [])


if __name__ == "__main__":
    unittest.main()
