"""A recording of a busy server, larger than a benchmark has time to take.

Usage: python3 tests/bench/large_recording.py PERFSET FILE.pset [THREADS [SAMPLES]]

The run and its counts are those of a real recording; the profile is made up, from a fixed seed.
Threads alternate between computing and waiting, and their stacks are walks in a call graph.
"""

import random
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from typing import Any

FUNCTIONS = 5000
PERIOD_NS = 1_001_001
USR, LCK, SLP, LAT = 0, 6, 7, 8
FILE, LOCK, SLEEP = 1, 8, 9
Row = tuple[Any, ...]


class CallGraph:
    """Grows the `locations` and `stacks` tables as stacks are drawn from it."""

    def __init__(self, dice: random.Random) -> None:
        self.dice = dice
        self.locations: dict[tuple[int, int], int] = {(0, 0): 0}
        self.stacks: dict[tuple[int, int], int] = {(0, 0): 0}
        self.callees = [[min(caller + dice.randint(1, 300), FUNCTIONS - 1) for _ in range(4)]
                        for caller in range(FUNCTIONS)]

    def push(self, caller: int, function: int, site: int) -> int:
        location = self.locations.setdefault((function, site), len(self.locations))
        return self.stacks.setdefault((caller, location), len(self.stacks))

    def draw(self) -> int:
        """Each function has one usual callee, and three rare ones."""
        stack, function = 0, 1
        for _ in range(self.dice.randint(6, 24)):
            site = 0 if self.dice.random() < 0.85 else self.dice.randint(1, 3)
            stack = self.push(stack, function, site)
            function = self.callees[function][site]
        return self.push(stack, function, self.dice.randint(4, 11))


def live(dice: random.Random, thread: int, samples: int, waits: list[Row]) -> Iterator[Row]:
    """The spans of a thread that runs for that many sample periods."""
    now, left = thread * 1_000_000, samples * PERIOD_NS
    while left:
        running = min(dice.randint(200_000, 12_000_000), left)
        left -= running
        wait = dice.randrange(1, len(waits))
        for state, length in ((LAT, dice.randint(5_000, 2_000_000)), (USR, running),
                              (LCK if waits[wait][2] == "futex" else SLP,
                               dice.randint(100_000, 30_000_000))):
            yield thread, now, length, state, wait if state in (LCK, SLP) else 0
            now += length


def replace(db: sqlite3.Connection, table: str, columns: str, rows: list[Row]) -> None:
    db.execute(f"DELETE FROM {table}")
    marks = ", ".join("?" * (columns.count(",") + 2))
    db.executemany(f"INSERT INTO {table} (id, {columns}) VALUES ({marks})",
                   ((index, *row) for index, row in enumerate(rows)))


def write_code(db: sqlite3.Connection, graph: CallGraph) -> None:
    replace(db, "modules", "name, path, kind",
            [("[unknown]", None, 4), ("server", "/nonexistent/server", 0)])
    replace(db, "functions", "module, name",
            [(0, "[incomplete]")] + [(1, f"server::part{i % 97}::Handler<Request>::step_{i}")
                                     for i in range(1, FUNCTIONS)])
    replace(db, "locations", "function, address, file, line, inlined",
            [(function, function * 4096 + site * 16, f"src/part{function % 97}.cc",
              function // 97 * 40 + site + 1, 0) for function, site in graph.locations])
    replace(db, "stacks", "caller, location", list(graph.stacks))


def generate(perfset: str, path: str, threads: int = 200, samples: int = 1_000_000) -> None:
    subprocess.run([perfset, "record", "-o", path, "-o", "/dev/null", "--", "true"], check=True)
    dice = random.Random(1)
    graph = CallGraph(dice)
    # A hot stack comes back often, and most come once.
    drawn = [graph.draw() for _ in range(max(samples // 4, 1))]
    resources = [(0, "[unknown]", None), (SLEEP, "sleep", None)]
    resources += [(LOCK, f"lock_{i}", None) for i in range(20)]
    resources += [(FILE, f"/data/table_{i}", "rw") for i in range(20)]
    calls = {SLEEP: "nanosleep", LOCK: "futex", FILE: "pread64"}
    waits: list[Row] = [(0, 0, None)]
    waits += [(i, graph.draw(), calls[resources[i][0]]) for i in range(1, len(resources))
              for _ in range(10)]
    spans: list[Row] = []
    ticks: list[Row] = []
    lives: list[Row] = []
    for thread in range(threads):
        own = list(live(dice, thread, (samples + thread) // threads, waits))
        due = PERIOD_NS // 2
        for _, start, length, state, _ in own:
            if state == USR:
                ticks += [(start + at, thread, dice.choice(drawn), 0, dice.random() < 0.1, 0)
                          for at in range(due, length, PERIOD_NS)]
                due = (due - length) % PERIOD_NS
        spans += own
        lives.append((0, 1000, 1000 + thread, f"worker-{thread}", own[0][1],
                      own[-1][1] + own[-1][2], 1))
    with closing(sqlite3.connect(path)) as db, db:
        write_code(db, graph)
        replace(db, "resources", "kind, name, mode, size, address",
                [(*resource, 0, 0) for resource in resources])
        replace(db, "waits", "resource, stack, call", waits)
        replace(db, "threads", "run, pid, tid, name, start_ns, end_ns, ended", lives)
        replace(db, "spans", "thread, start_ns, length_ns, state, wait, trap_ns, merged",
                [(*span, 0, 0) for span in spans])
        replace(db, "samples", "time_ns, thread, stack, stream, in_kernel, period", sorted(ticks))
        db.execute("DELETE FROM transfers")
        db.execute("UPDATE sampling SET event = 'task-clock', frequency = 999, sees_kernel = 1")
        db.execute("UPDATE runs SET elapsed_ns = (SELECT max(end_ns) FROM threads)")


if __name__ == "__main__":
    generate(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
