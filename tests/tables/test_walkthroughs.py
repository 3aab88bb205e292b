"""Runs the walk-throughs in docs/, each page in one shell and one empty folder.

In a ```console block, a line that starts with "$ " is a command, which a trailing backslash
continues. It must succeed, unless the next is `echo $?`. The lines after it must be found in its
output, in order. Spacing does not matter, a figure or a time stands for any other, and "..." for any text.
A block such as ```ini faults.set is saved under that name. Other blocks are not run.

perfset, demo and the workloads of tests/bin are in the PATH, and demo is in the folder too.
"""

import dataclasses
import os
import pathlib
import re
import shlex
import subprocess
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("BUILD_DIR", ROOT / "build"))
PERFSET = pathlib.Path(os.environ.get("PERFSET", BUILD / "perfset"))
BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# Not the digits of a name, such as l3 or 0x3c.
FIGURE = re.compile(r"(?<![\w.])[-+]?\d+(?:[,.]\d+)*(?!\w)")
TIME = re.compile(r"\b0 [num]s\b")
STATUS = "echo $?"


@dataclasses.dataclass
class Step:
    command: str
    expected: str = ""


def steps_of(page: str) -> list[Step]:
    steps = []
    for language, name, text in BLOCK.findall(page):
        if name:
            steps.append(Step(f"printf %s {shlex.quote(text)} >{shlex.quote(name)}"))
        elif language == "console":
            steps += [Step(*found) for found in COMMAND.findall(text)]
    return steps


def first_missing(expected: str, output: str) -> str | None:
    def loosely(line: str) -> str:
        return TIME.sub("0 s", " ".join(FIGURE.sub("0", line).split()))

    lines = map(loosely, output.splitlines())
    for wanted in filter(str.strip, expected.splitlines()):
        pattern = ".*".join(re.escape(loosely(part)) for part in wanted.split("..."))
        if not any(re.search(pattern, line) for line in lines):
            return wanted
    return None


def execute(steps: list[Step]) -> list[tuple[str, str]]:
    """The output and the status of each."""
    script = "".join(f"{{ {step.command}\n}}; was=$?; printf '\\0%d\\0' $was; (exit $was)\n"
                     for step in steps)
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "demo").symlink_to(BUILD / "demo")
        path = f"{PERFSET.parent}:{BUILD}:{os.environ['PATH']}:{BUILD}/tests/bin"
        kept = {name: value for name, value in os.environ.items()
                if not name.startswith(("XDG_", "PERFSET_PATH", "COLUMNS"))}
        parts = subprocess.run(["bash", "-c", script], cwd=folder, check=False, text=True,
                               env=kept | {"HOME": folder, "PATH": path}, stdin=subprocess.DEVNULL,
                               stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                               timeout=600).stdout.split("\0")
    return list(zip(parts[::2], parts[1::2]))


def first_fault(page: str) -> str | None:
    steps = steps_of(page)
    results = execute(steps)
    if len(results) != len(steps):
        return f"the shell ended at: {steps[len(results)].command}"
    for step, following, (output, status) in zip(steps, steps[1:] + [Step("")], results):
        wanted = following.expected.strip() if following.command == STATUS else "0"
        if status != wanted:
            return f"{step.command}\nexited with {status}:\n{output}"
        if missing := first_missing(step.expected, output):
            return f"{step.command}\ndid not print: {missing}\n{output}"
    return None


class Walkthroughs(unittest.TestCase):
    def test_the_runner_notices_faults(self):
        for block, sound in (("$ cat a\nb 2.5 ...s\n", True), ("$ false\n$ echo $?\n1\n", True),
                             ("$ false\n", False), ("$ false\n$ echo $?\n2\n", False),
                             ("$ cat a\nc\nb\n", False), ("$ echo 0x1\n0x2\n", False),
                             ("$ exit\n", False)):
            page = f"```text a\nb   1,000 ms\nc\n```\n```console\n{block}```\n"
            self.assertEqual(first_fault(page) is None, sound, block)


def add_test(file: pathlib.Path) -> None:
    def test(case: unittest.TestCase) -> None:
        if fault := first_fault(page):
            case.fail(fault)

    page = file.read_text(encoding="utf-8")
    if "```console" in page:
        setattr(Walkthroughs, f"test_{file.stem.replace('-', '_')}", test)


for each in sorted(ROOT.glob("docs/*.md")):
    add_test(each)

if __name__ == "__main__":
    unittest.main()
