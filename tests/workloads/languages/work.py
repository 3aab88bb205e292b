"""Python programs whose profiles are known by construction: work.py SCENE [SECONDS]."""

import ctypes
import gc
import os
import queue
import sys
import threading
import time
import zlib


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(3000):
            pass


def sixty(seconds):
    spin(0.6 * seconds)  # mark: sixty


def thirty(seconds):
    spin(0.2 * seconds)  # mark: twenty
    spin(0.1 * seconds)  # mark: ten


def ten(seconds):
    spin(0.1 * seconds)


def divides(seconds):
    for _ in range(5):
        sixty(seconds / 5)
        thirty(seconds / 5)
        ten(seconds / 5)


def leaf_a():
    return 1


def leaf_b():
    return 2


def a():
    return leaf_a()


def b():
    return leaf_b()


def packs(data):
    return zlib.crc32(data)


def crossed(seconds):
    """Each call lasts well under a microsecond, and only `packs` calls zlib."""
    data = bytes(200)
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(1000):
            a()
            b()
            packs(data)


def naps(seconds):
    time.sleep(seconds)  # mark: nap


def holds(lock, held, seconds):
    with lock:
        held.set()
        main = threading.main_thread().ident
        while sys._current_frames()[main].f_code.co_name not in ("contends", "__enter__"):
            time.sleep(0.001)
        naps(seconds)


def contends(lock):
    with lock:  # mark: contend
        pass


def consumes(work):
    work.get()  # mark: consume


def listens(event):
    event.wait()  # mark: listen


def together(*jobs):
    threads = [threading.Thread(target=job[0], args=job[1:]) for job in jobs]
    for thread in threads:
        thread.start()
    return threads


def waits(seconds):
    import multiprocessing
    work, done = queue.SimpleQueue(), threading.Event()
    idle = together((consumes, work), (listens, done))
    for lock in threading.Lock(), threading.RLock(), multiprocessing.get_context("fork").Lock():
        held = threading.Event()
        holder, = together((holds, lock, held, seconds / 3))
        held.wait()
        contends(lock)
        holder.join()
    work.put(None)
    done.set()
    for thread in idle:
        thread.join()


def gil(seconds):
    for thread in together((sixty, seconds / 1.2), (sixty, seconds / 1.2)):
        thread.join()


def reused(seconds):
    """Functions of one shape follow each other, each at the addresses of the one before."""
    for turn in range(20):
        space = {"sixty": sixty, "thirty": thirty}
        callee = ("sixty", "thirty")[turn % 2]
        exec(compile(f"def for_{callee:_<6}(s):\n    {callee}(s)\n", "made.py", "exec"), space)
        space.pop(f"for_{callee:_<6}")(seconds / 9)
        space.clear()


class Größe:
    def __init__(self, seconds):
        spin(seconds)


def yields(seconds):
    yield spin(seconds)


async def 待つ(seconds):
    spin(seconds)


async def awaits(seconds):
    await 待つ(seconds)


def recurses(depth, seconds):
    return recurses(depth - 1, seconds) if depth else spin(seconds)


def sorts(seconds):
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compares(_left, _right):
        spin(seconds)
        return 0

    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compares)


def in_child(seconds):
    spin(seconds)
    os._exit(0)


def shapes(seconds):
    part = seconds / 7
    for _ in range(50):
        Größe(part / 50)
    list(yields(part))
    list(awaits(part).__await__())
    sorts(part)
    recurses(100, part)
    recurses(700, part)
    os.waitpid(os.fork() or in_child(part), 0)


def in_greenlet(seconds):
    import greenlet
    greenlet.greenlet(sixty).switch(seconds)


def collects(seconds):
    gc.disable()
    kept = [[i] for i in range(20000)]
    end = time.thread_time() + seconds / 2
    while time.thread_time() < end:
        gc.collect()
    spin(seconds / 2)
    return kept


def serves(_seconds):
    print("ready", flush=True)
    together((naps, 1000))
    sixty(1000)


if __name__ == "__main__":
    globals()[sys.argv[1]](float(sys.argv[2]))
