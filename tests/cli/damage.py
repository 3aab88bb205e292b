"""damage.py PERFSET RECORDING COUNT: no damaged copy may crash or hang `perfset report`."""

import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

COPY = Path("damaged.pset")
VALUES = [None, -1, 0, 1, 2, 7, 2**31 - 1, 2**31, 2**32 - 1, 2**63 - 1, -2**63, 1e308, "", "(((",
          "%s%n", "0-99999999", b"\xff\x00\xfe", "x" * 5000]


def damage_bytes(chance: random.Random) -> str:
    data = bytearray(COPY.read_bytes())
    if chance.random() < 0.2:
        del data[chance.randrange(1, len(data)):]
    for _ in range(chance.choice([1, 10, 100])):
        data[chance.randrange(len(data))] = chance.randrange(256)
    COPY.write_bytes(data)
    return "bytes"


def damage_rows(chance: random.Random) -> str:
    with closing(sqlite3.connect(COPY, isolation_level=None)) as db:
        db.execute("PRAGMA synchronous = OFF")
        table = chance.choice([name for name, in db.execute("SELECT name FROM sqlite_master")])
        column = chance.choice([row[1] for row in db.execute(f"PRAGMA table_info({table})")][1:])
        rows = chance.choice(["id = 0", "id % 2", "1"])
        if chance.random() < 0.1:
            db.execute(f"DELETE FROM {table} WHERE {rows}")
            return f"{table} without {rows}"
        value = chance.choice(VALUES)
        db.execute(f"UPDATE {table} SET {column} = ? WHERE {rows}", [value])
        return f"{table}.{column} = {value!r:.30} where {rows}"


def main() -> int:
    perfset, recording, count = sys.argv[1:]
    failures = 0
    for seed in range(int(count)):
        chance = random.Random(seed)
        shutil.copyfile(recording, COPY)
        what = damage_bytes(chance) if seed % 4 == 0 else damage_rows(chance)
        outputs = [f"-oout.{kind}" for kind in ("txt", "json", "folded", "pprof")]
        done = subprocess.run(["timeout", "20", perfset, "report", str(COPY), *outputs],
                              capture_output=True, text=True, errors="replace", check=False)
        refused = done.returncode == 125 and done.stderr.startswith("perfset: ")
        if not refused and (done.returncode or done.stderr):
            print(f"seed {seed}, {what}: status {done.returncode} {done.stderr[:600]}")
            failures += 1
    return int(failures > 0)


sys.exit(main())
