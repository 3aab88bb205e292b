"""The source tree's layers."""

import collections
import pathlib
import re
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
# What each part may include, beside itself, its subfolders and EVERYWHERE.
EVERYWHERE = "events/base events/model"
USES = {
    "include/perfset": "",
    "events/base": "",
    "events/model": "events/region",
    "events/region": "include/perfset events/simulate/model",
    "events/kernel": "",
    "events/topology": "events/kernel",
    "events/catalog": "events/kernel events/simulate/model",
    "events/count": "events/simulate events/kernel events/catalog events/sample",
    "events/perfdata": "events/kernel",
    "events/sample": "events/kernel",
    "events/simulate": "events/kernel events/catalog",
    "events/symbol": "events/kernel",
    "events/insn": "events/symbol",
    "sets/compiler": "events/simulate events/kernel events/catalog events/count",
    "sets/import": "events/kernel events/catalog sets/compiler",
    "sets/evaluate": "events/count sets/compiler",
    "tools/store": "events/kernel sets/compiler",
    "tools/digest": "events/kernel events/sample events/symbol events/insn tools/store",
    "tools/source": "events/simulate events/kernel events/perfdata events/sample events/symbol events/insn tools/digest",
    "tools/run": "events sets tools/store tools/source tools/digest",
    "tools/microbench": "events/kernel events/simulate/model",
    "tools/meter": "include/perfset events sets tools/report tools/render",
    "tools/probe": "events/kernel events/topology events/simulate tools/microbench",
    "tools/verify": "events sets tools/microbench",
    "tools/report": "",
    "tools/analyse": "events/simulate events/kernel events/topology events/symbol events/insn sets tools/store tools/report",
    "tools/experiment": "events sets tools/store tools/source tools/run tools/report tools/analyse",
    "tools/render": "events/kernel tools/report tools/analyse",
    "tools/cli": "events sets tools",
}
# These run inside other people's programs, or in Valgrind, which has no C library.
ALONE = ("include/perfset", "events/base", "events/region", "events/simulate/model", "events/simulate/valgrind")
# The second has PAPI_perror.
MAY_COMPLAIN = ("tools/cli", "include/perfset/compat")
# _exit() is allowed: it is how a forked child that cannot exec ends.
EXITS_OR_COMPLAINS = re.compile(
    r"\b(exit|abort|perror|errx?|warnx?|g_printerr|g_error|g_critical|g_warning|g_message)\s*\("
    r"|\b(v?fprintf|fputs|fputc|fwrite)\s*\([^;]*\bstderr\b"
    r"|\b(write|dprintf)\s*\(\s*(2|STDERR_FILENO)\b")
COMMENT_OR_STRING = re.compile(r"""/\*.*?\*/|"(\\.|[^"\\])*"|'(\\.|[^'\\])*'""", re.DOTALL)


def sources():
    """(path, folder, text) of each C file that ships."""
    for top in "include", "events", "sets", "tools":
        for file in sorted((ROOT / top).rglob("*.[ch]")):
            path = file.relative_to(ROOT)
            yield str(path), str(path.parent), file.read_text(encoding="utf-8")


def within(folder, parts):
    return any(f"{folder}/".startswith(f"{part}/") for part in parts)


def includes():
    """(path, header) of each include of the project's own."""
    return [(path, header) for path, _, text in sources()
            for header in re.findall(r'^\s*#\s*include\s*"(.*)"', text, re.MULTILINE) if header != "config.h"]


def circles(edges):
    """The shortest circle through each node that is on one."""
    following = collections.defaultdict(set)
    for user, used in edges:
        if user != used:
            following[user].add(used)
    found = {}
    for start in sorted(following):
        paths, seen = collections.deque([(start,)]), set()
        while paths:
            path = paths.popleft()
            if start in following[path[-1]]:
                found.setdefault(frozenset(path), " -> ".join(path + (start,)))
                break
            fresh = sorted(following[path[-1]] - seen)
            seen.update(fresh)
            paths.extend(path + (node,) for node in fresh)
    return list(found.values())


def folder_of(path):
    return path.rpartition("/")[0]


class Layers(unittest.TestCase):
    maxDiff = None

    def test_every_folder_says_what_it_uses(self):
        folders = {folder for _, folder, _ in sources()}
        self.assertIn("tools/cli", folders)
        self.assertEqual([folder for folder in folders if not within(folder, USES)], [])

    def test_a_folder_includes_only_what_it_may(self):
        faults = []
        for path, header in includes():
            part = next(part for part in USES if within(path, [part]))
            allowed = f"{part} {USES[part]} {'' if within(path, ALONE) else EVERYWHERE}"
            if not within(header, allowed.split()):
                faults.append(f"{path} includes {header}")
        self.assertEqual(faults, [])

    def test_circles_are_found(self):
        self.assertEqual(circles(["ab", "bc", "ca", "cd", "dd"]), ["a -> b -> c -> a"])

    def test_folders_include_each_other_in_no_circle(self):
        self.assertEqual(circles((folder_of(path), folder_of(header)) for path, header in includes()), [])

    def test_modules_include_each_other_in_no_circle(self):
        def module(path):
            return re.sub(r"(-private)?\.[ch]$", "", path)
        self.assertEqual(circles((module(path), module(header)) for path, header in includes()), [])

    def test_only_the_command_line_exits_or_prints_errors(self):
        self.assertEqual([f"{path}: {call.group()}"
                          for path, folder, text in sources() if not within(folder, MAY_COMPLAIN)
                          for call in EXITS_OR_COMPLAINS.finditer(COMMENT_OR_STRING.sub("", text))],
                         [])


if __name__ == "__main__":
    unittest.main()
