"""The source tree's layers."""

import pathlib
import re
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
# A folder may include only itself and those before it.
LAYERS = ("include/perfset", "include/perfset/compat", "events/region", "events/model",
          "events/kernel", "events/topology",
          "events/catalog", "events/count", "events/sample", "events/symbol", "events/insn",
          "sets/compiler", "tools/store", "tools/run", "tools/analyse", "tools/experiment",
          "tools/render", "tools/cli")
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


class Layers(unittest.TestCase):
    def test_every_folder_is_a_layer(self):
        folders = {folder for _, folder, _ in sources()}
        self.assertIn("tools/cli", folders)
        self.assertEqual(folders - set(LAYERS), set())

    def test_a_folder_includes_only_those_before_it(self):
        faults = []
        for path, folder, text in sources():
            allowed = LAYERS[:LAYERS.index(folder) + 1]
            faults += [f"{path} includes {header}"
                       for header in re.findall(r'^\s*#\s*include\s*"(.*)"', text, re.MULTILINE)
                       if header != "config.h" and header.rpartition("/")[0] not in allowed]
        self.assertEqual(faults, [])

    def test_only_the_command_line_exits_or_prints_errors(self):
        self.assertEqual([f"{path}: {call.group()}"
                          for path, folder, text in sources() if folder != "tools/cli"
                          for call in EXITS_OR_COMPLAINS.finditer(COMMENT_OR_STRING.sub("", text))],
                         [])


if __name__ == "__main__":
    unittest.main()
