"""Holds perfset's shares of Python functions against py-spy's: spy_agrees.py REPORT.json OURS.folded THEIRS.folded"""

import collections
import json
import math
import re
import sys


def short(frame):
    return frame.split(" (")[0].rpartition(".")[2]


def shares(path, is_python):
    """Of the samples that have Python frames: each function's own share, its total, and their number."""
    own, total, samples = collections.Counter(), collections.Counter(), 0
    with open(path, encoding="utf-8") as file:
        for line in file:
            stack, _, count = line.rpartition(" ")
            names = [short(frame) for frame in stack.split(";") if is_python(frame)]
            if names:
                samples += int(count)
                own[names[-1]] += int(count)
                total.update(dict.fromkeys(names, int(count)))
    return [collections.Counter({name: 100 * count / samples for name, count in counts.items()}) for counts in (own, total)], samples


def main():
    with open(sys.argv[1], encoding="utf-8") as file:
        rows = json.load(file)["tables"]["procedures"]
    scripts = {row["function"].split(" (")[0] for row in rows if re.search(r"^<|\.py$", row.get("module", ""))}
    ours, our_samples = shares(sys.argv[2], lambda frame: frame.split(" (")[0] in scripts)
    theirs, their_samples = shares(sys.argv[3], bool)
    margin = math.hypot(98 / math.sqrt(our_samples), 98 / math.sqrt(their_samples))
    worst = 0
    for kind, mine, other in zip(("self", "total"), ours, theirs):
        for name, _ in (mine + other).most_common(10):
            print(f"{kind:5} {name:32} {mine[name]:5.1f} {other[name]:5.1f}")
            worst = max(worst, abs(mine[name] - other[name]))
    print(f"{our_samples} and {their_samples} samples: at worst {worst:.1f} points apart, margin {margin:.1f}")
    # The margin holds for one share at 95%, and these are twenty.
    return worst > 1.55 * margin


sys.exit(main())
