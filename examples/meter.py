"""Counts the page faults of 1,000 fresh pages, and the switches of 200 sleeps.

    python3 meter.py
"""

import mmap
import time

import perfset


def work(pages: int, sleeps: int) -> None:
    with mmap.mmap(-1, pages * mmap.PAGESIZE, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        for page in range(pages):
            memory[page * mmap.PAGESIZE] = 1
    for _ in range(sleeps):
        time.sleep(0.0001)


work(1, 1)  # A function's first call can take page faults of its own.
with perfset.meter("overview") as meter:
    work(1000, 200)

for name in "page_faults", "switches", "instructions":
    print(f"{name}: {meter[name].value} ({meter[name].quality})")
print(meter)
