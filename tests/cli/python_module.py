"""Run by python.bats, with an installed perfset."""

import mmap
import os
import subprocess
import sys
import threading
import unittest

import perfset

MARKED = """
import asyncio, perfset

@perfset.region
def recurse(depth):
    "Its own text."
    return depth and recurse(depth - 1) + 1

@perfset.region("fails")
def fail():
    raise KeyError

async def task(name, turns):
    with perfset.region(name):
        for _ in range(turns):
            await asyncio.sleep(0)

async def both():
    await asyncio.gather(task("short", 1), task("long", 3))

assert recurse(2) == 2 and recurse.__doc__ == "Its own text."
for turn in range(3):
    try:
        fail()
    except KeyError:
        if turn == 0:
            perfset.region_reset("fails")
calls, seconds = perfset.region_read("fails")
assert calls == 2 and seconds > 0
asyncio.run(both())
with perfset.region("\\u8868 \\udc80\\0"):
    perfset.region_items(2**40)
"""


def touch(pages):
    with mmap.mmap(-1, pages * mmap.PAGESIZE, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        for page in range(pages):
            memory[page * mmap.PAGESIZE] = 1


class Meters(unittest.TestCase):
    def refuses(self, status, words, action, *arguments, **keywords):
        with self.assertRaisesRegex(perfset.Error, words) as caught:
            action(*arguments, **keywords)
        self.assertEqual(caught.exception.status, status)

    def test_blocks_add_up_until_a_reset(self):
        meter = perfset.meter(["tlb", "task-clock"])
        self.assertEqual((meter["page_faults"].value, meter["page_faults"].quality), (None, "unavailable"))
        for pages in 300, 700:
            touch(500)
            with meter:
                touch(pages)
        self.assertAlmostEqual(meter["tlb.page_faults"].value, 1005, delta=5)
        self.assertEqual(meter.read(), {name: meter[name].value for name in meter})
        self.assertIn("Page faults", str(meter))
        self.assertTrue("page_faults" in meter and "absent" not in meter)
        self.assertRaisesRegex(KeyError, "it has .*page_faults", meter.__getitem__, "absent")
        meter.reset()
        self.assertIsNone(meter.results().elapsed_s)

    def test_other_threads_count_only_for_the_process(self):
        with perfset.meter("page-faults", target="process") as whole, perfset.meter("page-faults") as own:
            worker = threading.Thread(target=touch, args=[2000])
            worker.start()
            worker.join()
        self.assertGreaterEqual(whole["page-faults"].value, 2000)
        self.assertLess(own["page-faults"].value, 200)

    def test_rows(self):
        with perfset.meter("page-faults,switch/blocked_io/", by="thread") as meter:
            touch(10)
        rows = meter.results().rows()
        self.assertEqual([(row["scope"], row["id"]) for row in rows[::2]], [("total", None), ("thread", os.getpid())])
        self.assertEqual((rows[1]["value"], rows[1]["remedy"]), (None, "Use 'perfset stat'."))

    def test_mistakes(self):
        self.refuses("invalid", "'tlb'", perfset.meter, "tbl")
        self.refuses("invalid", "null", perfset.meter, "tlb\0")
        self.refuses("invalid", "not by 'core'", perfset.meter, by="core")
        self.refuses("invalid", "not 'all'", perfset.meter, target="all")
        self.refuses("invalid", "no process", perfset.meter, pid=2**32 + os.getpid())
        self.refuses("invalid", "60000,60001", perfset.meter, cpus=[60000, 60001])
        self.refuses("refused", "unavailable", perfset.meter, "switch/blocked_io/", strict=True)
        with perfset.meter() as meter:
            self.refuses("wrong-state", "runs already", meter.start)
            meter.close()
            self.refuses("invalid", "closed", meter.read)

    def test_a_process_that_has_ended_is_named_as_the_cause(self):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
            meter = perfset.meter("page-faults", pid=child.pid)
        self.refuses("failed", "has ended", meter.start)

    def test_a_forked_child_leaves_the_block_and_the_meter_alone(self):
        with perfset.meter("page-faults") as meter:
            child = os.fork()
            if child:
                self.assertEqual(os.waitpid(child, 0)[1], 0)
                meter.reset()
                touch(1000)
        if not child:
            try:
                self.refuses("forked", "parent", meter.results)
                os._exit(0)
            finally:
                os._exit(1)
        self.assertGreaterEqual(meter["page-faults"].value, 1000)

    def test_descriptors_go_with_the_meter(self):
        before = os.listdir("/proc/self/fd")
        for by in "thread", ():
            with perfset.meter("page-faults:u", by=by):
                pass
        self.assertEqual(os.listdir("/proc/self/fd"), before)


class RegionsAndReports(unittest.TestCase):
    def test_regions_are_read_back(self):
        subprocess.run(["perfset", "stat", "-o", "./-a b.pset", "--", sys.executable, "-c", MARKED], check=True)
        report = perfset.report("-a b.pset", view=["regions", "metrics"], region=None)
        self.assertEqual({row["path"]: (row["calls"], row["items"]) for row in report["regions"]},
                         {"recurse": (3, None), "fails": (2, None), "short": (1, None), "long": (1, None),
                          "\u8868 \\\\udc80\\\\x00": (1, 2**40)})
        self.assertEqual((sorted(report), report.task["warnings"]), (["metrics", "regions"], []))
        self.assertRaisesRegex(KeyError, "it has .*regions", report.__getitem__, "procedures")
        self.assertRaisesRegex(perfset.Error, "absent.pset", perfset.report, "absent.pset")
        self.assertRaisesRegex(perfset.Error, "--no-such", perfset.report, "-a b.pset", no_such=1)

    def test_outside_perfset_nothing_is_measured(self):
        self.assertIsNone(perfset.region_read("any"))
        self.assertIs(perfset.region(touch), touch)

    def test_mistakes_show_outside_perfset_too(self):
        self.assertRaisesRegex(TypeError, "generator", perfset.region, lambda: (yield))
        self.assertRaises(TypeError, perfset.region, 7)
        self.assertRaises(ValueError, perfset.region_items, -1)
        self.assertRaises(TypeError, perfset.region_items, 1.5)


unittest.main()
