"""A CPU-bound job for the benchmarks: python_job.py rounds|timed|seconds N.

`timed` is `rounds`, and prints the seconds that they took. With - for N, it does so for each
number on its input.
"""

import json
import re
import sys
import time


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def one_round() -> None:
    rows = [{"id": i, "name": f"row {i * 7919 % 1000}"} for i in range(5000)]
    text = json.dumps(sorted(rows, key=lambda row: str(row["name"])))
    re.findall(r"row \d+", text)
    json.loads(text)
    fibonacci(24)


if sys.argv[1] in ("rounds", "timed"):
    for rounds in sys.stdin if sys.argv[2] == "-" else [sys.argv[2]]:
        start = time.monotonic()
        for _ in range(int(rounds)):
            one_round()
        if sys.argv[1] == "timed":
            print(time.monotonic() - start, flush=True)
else:
    end = time.monotonic() + float(sys.argv[2])
    while time.monotonic() < end:
        one_round()
