"""report, annotate and compare on perf.data files whose content is known by construction."""

import collections
import gzip
import json
import os
import pathlib
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
import unittest

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "perfdata"))
import writer as w  # noqa: E402

PERFSET = os.environ["PERFSET"]
HERE = dict(zip(("host", "release", "arch"), (os.uname().nodename, os.uname().release, os.uname().machine)))
LOAD, STORE, L1_HIT, L3_HIT, REMOTE_RAM, HITM = 2, 4, 0xA << 5, 0x42 << 5, 0x102 << 5, 0x10 << 19


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = pathlib.Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def perfset(self, *arguments, status=0, stdin=b""):
        done = subprocess.run([PERFSET, *arguments], cwd=self.folder, input=stdin, capture_output=True, check=False,
                              env=os.environ | {"PERF_BUILDID_DIR": str(self.folder / "cache")})
        self.assertEqual(done.returncode, status, done.stderr)
        return (done.stderr if status else done.stdout).decode()

    def save(self, contents, name="perf.data"):
        (self.folder / name).write_bytes(contents.as_file() if isinstance(contents, w.File) else contents)
        return name

    def read(self, *arguments, **options):
        document = json.loads(self.perfset(*arguments, "--format", "json", **options))
        return document["tables"] | document["task"] | {"findings": document["findings"], "tables": document["tables"]}

    def report(self, contents, *options):
        return self.read("report", self.save(contents), *options)

    def refusal(self, contents, *options):
        return self.perfset("report", self.save(contents), *options, status=125)

    def rows(self, table, *columns):
        return sorted(tuple(row[column] for column in columns) for row in table)


class Formats(Case):
    def test_any_layout_order_and_container_gives_the_sums_that_were_written(self):
        optional = (w.TIME, w.ADDR, w.CALLCHAIN, w.CPU, w.PERIOD, w.STREAM_ID, w.RAW, w.BRANCH_STACK, w.REGS_USER,
                    w.STACK_USER, w.WEIGHT, w.DATA_SRC)
        places = {w.APP: "app", w.LIB: "libz.so.1", w.TEXT: "[kernel]", w.DRIVER: "[snd_hda]", 0x10: "[unknown]"}
        for seed in range(24):
            chance = random.Random(seed)
            fields = w.IP | w.TID | chance.choice((w.ID, w.IDENTIFIER)) | sum(chance.sample(optional, chance.randrange(13)))
            flags = ("sample_id_all",) * (seed % 3 > 0)
            file, first = w.program(fields, order="<>"[seed % 2], registers=0b1011, flags=flags)
            events = [first, file.event("cache-misses", w.MISSES, fields, registers=0b1011, flags=flags)]
            sums = collections.defaultdict(lambda: (0, 0))
            for at in range(1, 80):
                event, ip, period = chance.choice(events), chance.choice(list(places)), chance.randrange(1, 4)
                file.sample(event, at, ip + at, period, chain=[w.CONTEXT_USER, ip], calls=[1] * (at % 3),
                            registers=[1, 2, 3] * (at % 2), stack=bytes(8 * (at % 4)))
                samples, count = sums[event["name"], places[ip]]
                sums[event["name"], places[ip]] = samples + 1, count + (period if fields & w.PERIOD else 1000)
                if at % 20 == 0:
                    file.end_round()
            with self.subTest(seed=seed):
                report = self.report(file) if seed % 4 < 2 else self.read("report", "-", stdin=file.as_pipe())
                self.assertEqual(self.rows(report["event_modules"], "event", "module", "samples", "count"),
                                 sorted(key + value for key, value in sums.items()))
                self.assertEqual(report["elapsed_s"] is None, not fields & w.TIME)

    @unittest.skipUnless(shutil.which("zstd"), "this machine lacks zstd")
    def test_compressed_records_may_be_cut_anywhere(self):
        for piece, sized in (7, False), (7, True), (60000, False):
            file, event = w.program()
            for at in range(9000 if piece > 7 else 50):
                file.sample(event, 1, w.APP, at % 2 + 1)
            plain = self.report(file)["tables"]
            file.compress(piece, sized)
            self.assertEqual(self.report(file)["tables"], plain)
        file.records[0] = file.records[0][:8] + bytes(4) + file.records[0][12:]
        self.assertIn("cannot be decompressed", self.refusal(file))

    def test_a_mapping_from_another_ring_applies_by_its_time(self):
        file, event = w.program()
        file.sample(event, 1, w.APP)
        file.end_round()
        file.sample(event, 2, w.APP)
        file.sample(event, 4, w.APP, 7)
        file.end_round()
        file.map("/far/later", w.APP, at=3)
        file.end_round()
        self.assertEqual(self.rows(self.report(file)["event_modules"], "module", "count"), [("app", 2000), ("later", 7)])

    def test_a_folder_has_a_file_for_each_thread_of_perfs(self):
        file, event = w.program()
        (self.folder / "dir").mkdir()
        self.save(file.as_file(in_folder=True), "dir/data")
        for part, at in enumerate((3, 1)):
            file.records = []
            file.sample(event, at, w.APP)
            file.end_round()
            file.map("/far/later", w.APP, at=at + 1)
            file.end_round()
            self.save(b"".join(file.records), f"dir/data.{part}")
        self.assertEqual(self.rows(self.read("report", "dir")["event_modules"], "module"), [("app",), ("later",)])
        self.assertIn("name its folder", self.perfset("report", "dir/data", status=125))

    def test_a_child_has_its_parents_mappings_until_it_runs_exec(self):
        file, event = w.program()
        file.fork(1, 200, 200)
        file.sample(event, 2, w.APP, 1, pid=200)
        file.exec("other", 3, 200)
        file.sample(event, 4, w.APP, 2, pid=200)
        file.sample(event, 5, w.APP, 4, mode=w.GUEST)
        report = self.report(file)
        self.assertEqual(self.rows(report["event_modules"], "module", "count"), [("[unknown]", 6), ("app", 1)])
        self.assertEqual(self.rows(report["event_threads"], "tid", "name", "count"), [(100, "app", 4), (200, "other", 3)])

    def test_converting_changes_no_table(self):
        for options in (), ("--event", "cpu-clock"):
            direct = self.report(w.everything(), *options)
            self.perfset("report", "perf.data", "-o", "x.pset")
            self.assertEqual(self.read("report", "x.pset", *options), direct)
        self.assertIn("perf.data", self.perfset("merge", "x.pset", "-o", "all.pset", status=125))

    def test_secrets_in_the_command_line_are_masked(self):
        for flags in ("enable_on_exec",), ():
            file, event = w.program(command=("--", "app", "--password=hunter2"), flags=flags)
            file.sample(event, 1, w.APP)
            text = json.dumps(self.report(file))
            self.assertIn("--password", text)
            self.assertNotIn("hunter2", text)


class Events(Case):
    def test_a_leaders_samples_give_each_member_what_it_counted_since_the_last(self):
        for read in w.FORMAT_ID | w.FORMAT_GROUP, w.FORMAT_ID | w.FORMAT_GROUP | w.FORMAT_TIMES | w.FORMAT_LOST:
            file, leader = w.program(w.USUAL | w.READ, read=read)
            member = file.event("cache-misses", w.MISSES, w.USUAL | w.READ, 0, read)
            for at, (ip, cycles, misses) in enumerate([(w.APP, 100, 5), (w.LIB, 300, 5), (w.APP, 350, 12)]):
                file.sample(leader, at, ip, counts=[(leader, cycles), (member, misses)])
            self.assertEqual(self.rows(self.report(file)["event_modules"], "event", "module", "samples", "count"),
                             [("cache-misses", "app", 2, 12), ("cycles", "app", 2, 150), ("cycles", "libz.so.1", 1, 200)])

    def test_an_event_is_chosen_by_name_and_a_hybrids_twins_together(self):
        file, misses = w.program(name="cache-misses:u", kind=w.MISSES)
        others = [file.event(name) for name in ("cpu_core/cycles:P/", "cpu_atom/cycles:P/", "branches:u", "branches:k")]
        for event, ip, period in zip([misses, *others], (w.TEXT, w.APP, w.LIB, w.APP, w.APP), (1, 30, 10, 1, 1)):
            file.sample(event, 1, ip, period)
        both = [("app", 75), ("libz.so.1", 25)]
        for options, shares in (((), both), (("-e", "cycles"), both), (("-e", "cpu_atom/cycles/"), [("libz.so.1", 100)]),
                                (("--event", "cache-misses"), [("[kernel]", 100)])):
            self.assertEqual(self.rows(self.report(file, *options)["modules"], "module", "cpu_pct"), shares)
        self.assertIn("several events are called", self.refusal(file, "-e", "branches"))
        self.assertIn("no event 'cache'; there are samples of cache-misses:u, ", self.refusal(file, "-e", "cache"))

    def steady(self, fields=w.USUAL, **options):
        file, event = w.program(fields, **options)
        for at in range(1, 201):
            file.sample(event, at, w.APP if at % 4 else w.LIB, w.MS)
        return file, event

    def test_cycles_are_no_seconds_and_nothing_unmeasured_is_zero(self):
        report = self.report(self.steady()[0])
        self.assertEqual(self.rows(report["modules"], "module", "cpu_pct"), [("app", 75), ("libz.so.1", 25)])
        for name, table in report["tables"].items():
            for column, value in (item for row in table for item in row.items()):
                if column.endswith("_s") and column != "run_s" or column in ("total_pct", "wait_pct", "solo_pct"):
                    self.assertIsNone(value, f"{name}.{column}")
        lacking = {row["table"] for row in report["lacking"]}
        self.assertLessEqual({"callers", "threads", "wait_sites", "metrics", "files", "cpu_sites"}, lacking)
        self.assertFalse([name for name in lacking if report["tables"].get(name)])
        self.assertIn("--switch-events", self.perfset("report", "perf.data", "--view", "threads"))
        self.assertIn("--switch-events", self.perfset("report", "perf.data", "--at", "0.1"))
        self.assertIn("--switch-events", self.perfset("report", "perf.data", "--format", "trace", status=125))
        self.perfset("report", "perf.data", "-o", "x.pprof", "-o", "x.html")
        profile = gzip.decompress((self.folder / "x.pprof").read_bytes())
        self.assertTrue(b"cycles" in profile and b"nanoseconds" not in profile)

    def test_a_clock_gives_seconds_unless_too_much_is_missing(self):
        def cpu_s(spoil):
            file, event = self.steady(name="cpu-clock", kind=w.CLOCK)
            spoil(file, event)
            report = self.report(file)
            return report["summary"][0]["cpu_s"], report["procedures"][0]["self_s"], report["summary"][0]["quality"]
        for seconds, wanted in zip(cpu_s(lambda file, _: file.lose(201, 2)), (0.2, 0.15, "estimated")):
            self.assertAlmostEqual(seconds, wanted)
        for spoil in (lambda file, _: file.lose(201, 20), lambda file, event: file.throttle(event, 201),
                      lambda file, event: file.sample(event, 201, w.TEXT, w.MS, pid=0)):
            self.assertEqual(cpu_s(spoil), (None, None, "unavailable"))

    def test_losses_are_counted_once(self):
        file, event = self.steady(read=w.FORMAT_ID | w.FORMAT_LOST)
        file.lose(201, 5)
        self.assertEqual(self.report(file)["sampled_events"][0]["lost"], None)
        file.lose_samples(event, None, 5)
        file.lose_samples(event, 202, 2)
        file.throttle(event, 203)
        report = self.report(file)
        self.assertEqual((report["summary"][0]["lost"], self.rows(report["sampled_events"], "lost", "throttles")), (7, [(7, 1)]))

    def test_switches_give_thread_times(self):
        def switching(**options):
            file, _ = self.steady(**options)
            for at, out, preempted in (200, 1, 0), (500, 0, 0), (600, 1, 1), (700, 0, 0):
                file.switch(at, out, preempted)
            file.exit(800)
            file.switch(801, 1)
            return file
        report = self.report(switching())
        thread = report["threads"][0]
        self.assertEqual([round(thread[f"{name}_s"], 6) for name in ("running", "sleeping", "waiting")], [0.4, 0.3, 0.1])
        self.assertEqual([thread[f"{name}_s"] for name in ("blocked", "usr", "sys", "lck")], [None] * 4)
        self.assertAlmostEqual(report["procedures"][0]["self_s"], 0.3)
        self.assertEqual(report["end_cause"], "exited")
        self.assertIsNone(self.report(switching(name="cache-misses", kind=w.MISSES))["procedures"][0]["self_s"])
        self.assertEqual(self.report(switching(command=("-C", "0", "--", "app")))["threads"], [])
        lossy = switching()
        lossy.lose(300, 1)
        self.assertEqual(self.report(lossy)["threads"], [])

    def test_memory_samples_give_levels_and_measured_sharing(self):
        file, event = w.program(w.USUAL | w.ADDR | w.CPU | w.WEIGHT_STRUCT | w.DATA_SRC, name="mem", kind=(4, 0x1CD))
        for i in range(40):
            file.sample(event, i / 10, w.APP, tid=100, cpu=0, address=0x9000, source=STORE | L1_HIT)
            file.sample(event, i / 10, w.APP, tid=101, cpu=1, address=0x9008, source=LOAD | L3_HIT | HITM, latency=80 + i % 2 * 40)
        file.sample(event, 5, w.APP, address=0x5000, source=LOAD | REMOTE_RAM, latency=1000)
        report = self.report(file)
        self.assertEqual(self.rows(report["memory_levels"], "level", "access", "hit_modified", "samples", "mean_cycles", "latency_pct"),
                         [("L1", "store", False, 40, None, None), ("L3", "load", True, 40, 100, 80),
                          ("remote RAM", "load", False, 1, 1000, 20)])
        self.assertEqual(self.rows(report["cachelines"], "address", "evidence"), [("0x9000", "measured")])
        self.assertEqual([finding["kind"] for finding in report["findings"]], ["false-sharing"])
        self.assertIsNone(report["sharing"][0]["overlap_pct"])

    def test_compare_gives_each_events_change(self):
        for name, slow in ("a.data", 1), ("b.data", 3):
            file, event = w.program()
            for at in range(100):
                file.sample(event, at * slow, w.APP, 1000)
                file.sample(event, at * slow, w.LIB, 1000 * slow)
            file.exit(100 * slow)
            self.save(file, name)
        report = self.read("compare", "a.data", "b.data", "-o", "-", "-o", "both.pset")
        self.assertEqual(self.rows(report["event_differences"], "module", "baseline", "value", "baseline_pct", "value_pct"),
                         [("libz.so.1", 100000, 300000, 50, 75)])
        changes = {row["metric"]: (row["change_pct"], row["quality"]) for row in report["comparison"]}
        self.assertEqual((changes["cycles"], changes["cpu_time"]), ((100, "estimated"), (None, "unavailable")))
        self.assertEqual(self.read("report", "both.pset")["event_differences"], report["event_differences"])


class Names(Case):
    """A workload's file, mapped whole, so that an address in it is its offset from APP."""

    def setUp(self):
        super().setUp()
        self.app = self.folder / "app"
        shutil.copy(pathlib.Path(os.environ["BUILD_DIR"], "tests/bin/known"), self.app)
        text = subprocess.check_output(["readelf", "-nsW", self.app], text=True)
        self.build_id = re.search(r"Build ID: (\w+)", text)[1]
        self.main, self.start = (w.APP + int(re.search(rf"(\w+) +\d+ FUNC .* {name}$", text, re.M)[1], 16)
                                 for name in ("main", "_start"))

    def recorded(self, fields=w.USUAL, chain=(), calls=(), **identity):
        file = w.File(**(HERE if "status" in identity else {}))
        event = file.event("cycles", fields=fields, branches=1 << 11)
        file.kernel_map()
        file.map(str(self.app), w.APP, at=0, **identity)
        file.sample(event, 1, chain[1] if chain else self.main, chain=chain, calls=calls)
        return file

    def function(self, name="perf.data"):
        report = self.read("report", name)
        (function, module), = self.rows(report["event_functions"], "function", "module")
        self.assertEqual(module, "app")
        self.assertEqual(any("no names in app" in warning for warning in report["warnings"]), function == "[unknown]")
        return function

    def test_a_build_id_must_fit_and_finds_perfs_copy(self):
        listed, other = self.recorded(), self.recorded()
        listed.build_ids.append((str(self.app), self.build_id))
        other.build_ids.append((str(self.app), "ab" * 20))
        files = [self.save(file, f"{i}.data") for i, file in enumerate(
            (listed, self.recorded(build_id=self.build_id), other, self.recorded(build_id="ab" * 20), self.recorded()))]
        self.assertEqual([self.function(name) for name in files], ["main"] * 2 + ["[unknown]"] * 3)
        cache = self.folder / "cache/.build-id" / self.build_id[:2] / self.build_id[2:]
        cache.mkdir(parents=True)
        self.app.rename(cache / "elf")
        shutil.copy(PERFSET, self.app)
        self.assertEqual(self.function(files[0]), "main")
        self.assertEqual(sum(row["count"] for row in self.read("annotate", files[0], "main")["assembly"]), 1)
        shutil.rmtree(cache)
        self.assertEqual(self.function(files[0]), "[unknown]")

    def test_without_a_build_id_the_file_must_be_the_same_and_older(self):
        time.sleep(0.02)
        self.save(self.recorded(status=self.app.stat()))
        self.assertEqual(self.function(), "main")
        time.sleep(0.02)
        # perf links binaries into its cache, which changes their ctime.
        os.link(self.app, self.folder / "link")
        has_birth = subprocess.check_output(["stat", "-c", "%W", self.app]).strip() != b"0"
        self.assertEqual(self.function(), "main" if has_birth else "[unknown]")
        with self.app.open("ab") as changed:
            changed.write(b"x")
        self.assertEqual(self.function(), "[unknown]")

    def test_compare_takes_a_module_as_a_whole_where_one_side_has_no_names(self):
        for name, build_id, samples in ("a.data", "ab" * 20, 1), ("b.data", self.build_id, 2), ("c.data", self.build_id, 1):
            file = self.recorded(build_id=build_id)
            file.records += file.records[-1:] * (samples - 1)
            self.save(file, name)
        for baseline, function in ("a.data", "[whole module]"), ("c.data", "main"):
            self.assertEqual(self.rows(self.read("compare", baseline, "b.data")["event_differences"], "function", "baseline", "value"),
                             [(function, 1000, 2000)])

    def test_chains_of_frame_pointers_and_of_branch_records(self):
        def folded(fields=w.USUAL | w.CALLCHAIN, **stack):
            return self.perfset("report", self.save(self.recorded(fields, build_id=self.build_id, **stack)), "--format", "folded")
        self.assertEqual(folded(chain=[w.CONTEXT_KERNEL, w.TEXT, w.CONTEXT_USER, self.main, self.start + 1, 0x33]),
                         "_start;main;[unknown] 1\n")
        # A return address at a function's start follows a call in the code before it.
        self.assertNotIn("main;", folded(chain=[w.CONTEXT_USER, self.start, self.main]))
        self.assertEqual(folded(chain=[w.CONTEXT_USER, w.LIB]), "[incomplete stack];[unknown] 1\n")
        self.assertEqual(folded(w.USUAL | w.CALLCHAIN | w.BRANCH_STACK, chain=[w.CONTEXT_USER, self.main, self.main + 9],
                                calls=[self.main, self.start]), "_start;main;main 1\n")

    def test_another_kernel_is_named_only_by_its_own_symbols_wherever_it_was_loaded(self):
        file, event = w.program()
        file.build_ids.append(("[kernel.kallsyms]", "cd" * 20))
        file.sample(event, 1, w.TEXT + 0x150)
        file.sample(event, 2, w.DRIVER + 0x150)
        self.assertEqual(self.rows(self.report(file)["event_functions"], "function"), [("[unknown]",)] * 2)
        cache = self.folder / "cache/.build-id/cd" / ("cd" * 19)
        cache.mkdir(parents=True)
        (cache / "kallsyms").write_text("".join(f"{base + 0x200000 + offset:x} T {name}\n" for base, offset, name in (
            (w.TEXT, 0, "_text"), (w.TEXT, 0x100, "vfs_read"), (w.TEXT, 0x200, "_etext"),
            (w.DRIVER, 0x100, "snd_a\t[snd_hda]"), (w.DRIVER, 0x200, "snd_b\t[snd_hda]"))))
        self.assertEqual(self.rows(self.report(file)["event_functions"], "module", "function"),
                         [("[kernel]", "vfs_read"), ("[snd_hda]", "[unknown]")])

    def test_a_jit_map_names_code_only_on_its_host_and_from_its_time(self):
        jit_map = pathlib.Path(f"/tmp/perf-{os.getpid() + 2**23}.map")  # above every real pid
        self.addCleanup(jit_map.unlink)
        jit_map.write_text("1000 100 jitted\n")
        def function(age_s, **machine):
            file = w.File(**machine)
            event = file.event("cycles")
            file.map("//anon", 0x1000, 0x1000, at=0, pid=os.getpid() + 2**23)
            file.sample(event, 1, 0x1010, pid=os.getpid() + 2**23)
            written = jit_map.stat().st_mtime - age_s
            os.utime(self.folder / self.save(file), (written, written))
            return self.read("report", "perf.data")["event_functions"][0]["function"]
        self.assertEqual([function(0, **HERE), function(0), function(60, **HERE)], ["jitted", "[unknown]", "[unknown]"])

    def test_a_jitdump_names_a_reused_address_only_if_the_samples_are_on_its_clock(self):
        pid = os.getpid() + 2**23
        def functions(*flags):
            file = w.File(**HERE)
            dump = self.folder / f"jit-{pid}.dump"
            loads = [file.pack("II", 0, 56 + len(name)) + file.words(w.START + at * w.MS, 0, start, start, 0x100, at) + name
                     for at, start, name in ((1, 0x1000, b"first\0"), (2, 0x1100, b"other\0"), (10, 0x1000, b"second\0"))]
            dump.write_bytes(file.pack("IIQ", 0x4A695444, 1, 40) + bytes(24) + b"".join(loads))
            event = file.event("cycles", flags=("sample_id_all", *flags))
            file.map("//anon", 0x1000, 0x1000, at=0, pid=pid)
            file.map(str(dump), 0x9000, 0x1000, at=0, pid=pid)
            for at, address in ((3, 0x1010), (4, 0x1110), (5, 0x1110), (11, 0x1010), (12, 0x1010), (13, 0x1010)):
                file.sample(event, at, address, pid=pid)
            written = dump.stat().st_mtime
            os.utime(self.folder / self.save(file), (written, written))
            return self.rows(self.read("report", "perf.data")["event_functions"], "function", "samples")
        self.assertEqual(functions("use_clockid"), [("first", 1), ("other", 2), ("second", 3)])
        self.assertEqual(functions(), [("[unknown]", 4), ("other", 2)])

    def test_generated_kernel_code_has_its_own_name(self):
        file, event = w.program()
        file.other(17, file.pack("QIHH", w.DRIVER - 0x1000, 0x100, 1, 0) + w.padded("bpf_prog_1_filter"), 0)
        file.sample(event, 1, w.DRIVER - 0xFF0)
        self.assertEqual(self.rows(self.report(file)["event_functions"], "function"), [("bpf_prog_1_filter",)])

    def test_stacks_of_another_architecture_are_not_unwound(self):
        report = self.report(w.everything())
        self.assertTrue([warning for warning in report["warnings"] if "stacks of riscv64" in warning])


class Damage(Case):
    def three(self):
        file, event = w.program()
        for at in range(3):
            file.sample(event, at, w.APP)
        return file

    def test_what_is_whole_in_a_cut_file_is_used_and_said_so(self):
        file = self.three()
        end = file.data_offset() + sum(map(len, file.records))
        for contents, samples in ((file.as_file()[:end - 1], 2), (file.as_file()[:end - 48], 2), (file.as_file()[:end], 3),
                                  (file.as_file()[:-1], 3), (file.as_file(finished=False), 3), (file.as_pipe()[:-45], 2)):
            report = self.report(contents)
            self.assertEqual((report["summary"][0]["samples"], report["summary"][0]["event"], report["end_cause"]),
                             (samples, "cycles", "cut-short"))
            self.assertTrue([warning for warning in report["warnings"] if f"its {samples} whole samples" in warning])

    def test_a_file_without_its_machine_names_no_cpu(self):
        self.assertIsNone(self.report(self.three().as_file(finished=False))["cpus"])
        self.assertIsNotNone(self.report(self.three())["cpus"])

    def test_other_damage_is_an_error_that_writes_nothing(self):
        def changed(at, new):
            old = self.three().as_file()
            return old[:at] + new + old[at + len(new):]
        file = self.three()
        last = file.data_offset() + sum(map(len, file.records[:-1]))
        self.save(b"kept", "old.json")
        for contents, words in ((changed(last + 6, b"\0\0"), f"byte {last} has an impossible"),
                                (changed(last + 6, b"\x10\0"), "too short for a sample"),
                                (changed(last + 6, b"\xf0\0"), "past the end"), (changed(16, b"\0"), "events cannot be read"),
                                (changed(47, b"\x7f"), "records cannot be found"), (changed(8, b"\x11"), "header cannot be read"),
                                (file.as_file()[:50], "header cannot be read"), (file.as_file()[:300], "it is cut short"),
                                (changed(0, b"PERFFILE"), "older than"), (w.program()[0], "has no samples"),
                                (file.as_pipe()[:16] + file.records[-1], "before any event")):
            self.assertIn(words, self.refusal(contents, "-o", "new.pset", "-o", "old.json"))
            self.assertEqual(sorted(os.listdir(self.folder)), ["old.json", "perf.data"])
        self.assertEqual((self.folder / "old.json").read_bytes(), b"kept")
        self.assertIn("destroyed", self.refusal(file, "--format", "json", "-o", "perf.data"))

    def test_a_pipe_must_hold_the_pipe_format(self):
        for contents, words in (b"", "is empty"), (b"hello, this is text", "perf record -o -"), (self.three().as_file(), "name the file"):
            self.assertIn(words, self.perfset("report", "-", stdin=contents, status=125))


if __name__ == "__main__":
    unittest.main()
