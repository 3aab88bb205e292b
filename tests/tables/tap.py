"""tap.py FILE: runs the unittest cases of FILE, and prints a line of TAP for each."""

import pathlib
import sys
import unittest


class TapResult(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.printed = 0

    def report(self, verdict, test, note=""):
        self.printed += 1
        print(f"{verdict} {self.printed} {test.id()}{note}", flush=True)

    def addSuccess(self, test):
        self.report("ok", test)

    def addSkip(self, test, reason):
        self.report("ok", test, f" # skip {reason}")

    def addError(self, test, err):
        super().addError(test, err)
        self.report("not ok", test)
        for line in self.errors[-1][1].splitlines():
            print("#", line)

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            self.addError(subtest, err)


def main():
    path = pathlib.Path(sys.argv[1]).resolve()
    result = TapResult()
    unittest.defaultTestLoader.discover(str(path.parent), path.name).run(result)
    print(f"1..{result.printed}")
    return not result.wasSuccessful()


if __name__ == "__main__":
    sys.exit(main())
