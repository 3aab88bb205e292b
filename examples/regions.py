"""Marks the phases of a program.

    perfset record -- python3 regions.py
"""

import time

import perfset


@perfset.region
def step() -> None:
    time.sleep(0.001)
    perfset.region_items(100)


with perfset.region("solve"):
    for _ in range(5):
        step()
