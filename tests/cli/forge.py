"""forge.py TEMPLATE <LINES: ranks whose times are known exactly, from a recording by `record`.

A line is `RANK SIZE HOST STEP...`, and makes run.RANK.pset. A step is `STATE:FUNCTION:MS`: main calls
the function, which runs, sleeps, or is ready without a CPU before it runs for a last millisecond.
"""

import shutil
import sqlite3
import sys
from contextlib import closing

MS = 1_000_000
STATES = {"run": 0, "sleep": 7, "ready": 8}


def forge(db: sqlite3.Connection, rank: int, size: int, host: str, steps: list[str]) -> None:
    def add(table: str, **cells: object) -> int:
        (row,), = db.execute(f"SELECT count(*) FROM {table}")
        db.execute(f"INSERT INTO {table} (id, {', '.join(cells)}) VALUES (?{', ?' * len(cells)})",
                   [row, *cells.values()])
        return row

    def call(caller: int, name: str) -> int:
        module = add("modules", name="libmpi.so.40" if "MPI" in name else "app", kind=0)
        location = add("locations", function=add("functions", module=module, name=name))
        return add("stacks", caller=caller, location=location)

    db.executescript("""PRAGMA synchronous = OFF; DELETE FROM samples; DELETE FROM spans;
        DELETE FROM transfers; DELETE FROM words WHERE kind = 2;
        UPDATE sampling SET event = 'task-clock', frequency = 1000, sees_kernel = 1""")
    main, now = call(0, "main"), 0
    for step in steps:
        state, name, text = step.split(":")
        stack, ms = call(main, name), int(text)
        wait = add("waits", resource=add("resources", kind=9, name="sleep"), stack=stack)
        for part, length in [(state, ms - 1), ("run", 1)] if state == "ready" else [(state, ms)]:
            add("spans", thread=0, start_ns=now * MS, length_ns=length * MS, state=STATES[part],
                wait=wait if part == "sleep" else 0)
            for tick in range(1, length + 1) if part == "run" else []:
                add("samples", time_ns=(now + tick) * MS, thread=0, stack=stack, stream=0)
            now += length
    db.execute("UPDATE task SET rank = ?, job_size = ?, host = ?", [rank, size, host])
    db.execute("UPDATE runs SET elapsed_ns = ?", [now * MS])
    db.execute("UPDATE threads SET start_ns = 0, end_ns = ?", [now * MS])
    db.commit()


for line in sys.stdin:
    rank, size, host, *steps = line.split()
    shutil.copyfile(sys.argv[1], f"run.{rank}.pset")
    with closing(sqlite3.connect(f"run.{rank}.pset")) as connection:
        forge(connection, int(rank), int(size), host, steps)
