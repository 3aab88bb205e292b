"""Copies of a program that work in short turns, so that other load falls on all alike."""

import random
import signal
import subprocess
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from statistics import fmean, stdev
from typing import Any

from recording import give_up

Turn = Callable[[int], float]  # does that many units of work, and returns the seconds that they took
Start = Callable[[list[str]], AbstractContextManager[Turn]]  # given a recorder
Times = dict[str, float]  # by the recorder's title
# Where its objects happen to lie changes a Python program's speed by up to a tenth, and one more
# variable in its environment moves them.
AGAIN = """import os, shutil, sys
os.execve(shutil.which("setarch"), ["setarch", "-R", sys.executable, *sys.argv[1:]], {"PYTHONHASHSEED": "0"})"""


def with_fixed_layout(python: list[str]) -> list[str]:
    """The command, such that all its copies have the same addresses, hashes and environment."""
    return [python[0], "-c", AGAIN, *python[1:]]


@contextmanager
def running(command: list[str], **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                          **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def ask(process: "subprocess.Popen[str]", units: int) -> float:
    assert process.stdin and process.stdout
    print(units, file=process.stdin, flush=True)
    return float(process.stdout.readline() or give_up(f"{process.args!r} has ended"))


def in_turns(command: list[str]) -> Start:
    @contextmanager
    def start(recorder: list[str]) -> Iterator[Turn]:
        with running([*recorder, *["--"][:len(recorder)], *command, "-"]) as process:
            yield lambda units: ask(process, units)
    return start


@contextmanager
def copies(start: Start, recorders: dict[str, list[str]]) -> Iterator[dict[str, Turn]]:
    with ExitStack() as stack:
        yield {title: stack.enter_context(start(recorders[title])) for title in shuffled(recorders)}


def shuffled(titles: Collection[str]) -> list[str]:
    return random.sample(list(titles), len(titles))


def one_round(turns: dict[str, Turn], units: int) -> Times:
    return {title: turns[title](units) for title in shuffled(turns)}


def one_life(start: Start, recorders: dict[str, list[str]], rounds: int, units: int) -> Times:
    """The times of new copies, over the bare one's. Even so, a copy can be some percent slower for life."""
    with copies(start, recorders) as turns:
        one_round(turns, 0)  # all have started
        times = [one_round(turns, units) for _ in range(rounds)]
    return {title: middle([one[title] / one["bare"] for one in times])[0] for title in recorders}


def middle(ratios: list[float]) -> tuple[float, float]:
    """The mean without the highest and lowest fifth, and its standard error."""
    cut = len(ratios) // 5
    kept = sorted(ratios)[cut:len(ratios) - cut]
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    return fmean(kept), stdev(winsorized) * len(ratios) ** 0.5 / len(kept)
