"""Writes perf.data files byte by byte, so that what they hold is known by construction."""

import os
import struct
import subprocess
import sys
import time

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT,
 DATA_SRC, IDENTIFIER) = (1 << bit for bit in range(17))
WEIGHT_STRUCT = 1 << 24
USUAL = IP | TID | TIME | ID | PERIOD
FORMAT_TIMES, FORMAT_ID, FORMAT_GROUP, FORMAT_LOST = 3, 4, 8, 16
KERNEL, USER, GUEST = 1, 2, 4
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
FLAG_BITS = {"exclude_user": 4, "exclude_kernel": 5, "freq": 10, "enable_on_exec": 12, "sample_id_all": 18,
             "use_clockid": 25}
CLOCK, CYCLES, MISSES = (1, 0), (0, 0), (0, 3)
APP, LIB, TEXT, DRIVER = 0x400000, 0x7F0000000000, 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000
MS, START = 10**6, 10**17


def padded(text):
    data = os.fsencode(text) + b"\0"
    return data + bytes(-len(data) % 8)


class File:
    """Times are milliseconds into the run. `order` is that of the struct module."""

    def __init__(self, order="<", host="far", release="4.9.0", arch="riscv64", command=("--", "app")):
        self.order, self.events, self.records, self.build_ids = order, [], [], []
        self.host, self.release, self.arch, self.command = host, release, arch, command

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def event(self, name, kind=CYCLES, fields=USUAL, period=1000, read=FORMAT_ID, branches=0, registers=0,
              flags=("sample_id_all", "enable_on_exec")):
        bits = sum(1 << (63 - FLAG_BITS[flag] if self.order == ">" else FLAG_BITS[flag]) for flag in flags)
        attr = self.pack("II", kind[0], 128) + self.words(kind[1], period, fields, read, bits, 0, 0, 0, branches, registers)
        attr += self.pack("Ii", 0, time.CLOCK_MONOTONIC if "use_clockid" in flags else 0)
        self.events.append({"name": name, "attr": attr.ljust(128, b"\0"), "id": 71 + len(self.events), "fields": fields,
                            "read": read, "trailer": "sample_id_all" in flags})
        return self.events[-1]

    def add(self, kind, body, misc=0):
        self.records.append(self.pack("IHH", kind, misc, 8 + len(body)) + body)

    def identity(self, event, at, pid, tid, cpu):
        return {TID: self.pack("ii", pid, pid if tid is None else tid),
                TIME: self.words(0 if at is None else START + round(at * MS)), ID: self.words(event["id"]),
                STREAM_ID: self.words(5), CPU: self.pack("II", cpu, 0), IDENTIFIER: self.words(event["id"])}

    def other(self, kind, body, at, misc=0, pid=100, tid=None, event=None):
        event = event or self.events[0]
        parts = self.identity(event, at, pid, tid, 0)
        trailer = b"".join(part for field, part in parts.items() if event["fields"] & field and event["trailer"])
        self.add(kind, body + trailer, misc)

    def sample(self, event, at, ip, period=1000, pid=100, tid=None, cpu=0, mode=None, address=0, counts=(), chain=(),
               calls=(), registers=(), stack=b"", latency=0, source=0):
        parts = self.identity(event, at, pid, tid, cpu)
        times, lost = [7, 7] if event["read"] & FORMAT_TIMES else [], [0] if event["read"] & FORMAT_LOST else []
        values = [word for member, count in counts for word in (count, member["id"], *lost)]
        read = [len(counts), *times, *values] if event["read"] & FORMAT_GROUP else [*values[:1], *times, *values[1:]]
        parts |= {IP: self.words(ip), ADDR: self.words(address), PERIOD: self.words(period), READ: self.words(*read),
                  CALLCHAIN: self.words(len(chain), *chain), RAW: self.pack("I", 12) + b"\xff" * 12,
                  BRANCH_STACK: self.words(len(calls), *(word for call in calls for word in (call, 1, 0))),
                  REGS_USER: self.words(2, *registers) if registers else self.words(0),
                  STACK_USER: self.words(len(stack)) + (stack + self.words(len(stack)) if stack else b""),
                  WEIGHT: self.words(latency), WEIGHT_STRUCT: self.words(latency | 9 << 32), DATA_SRC: self.words(source)}
        order = (IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD, READ, CALLCHAIN, RAW, BRANCH_STACK,
                 REGS_USER, STACK_USER, WEIGHT, WEIGHT_STRUCT, DATA_SRC)
        self.add(9, b"".join(parts[field] for field in order if event["fields"] & field),
                 mode or (KERNEL if ip >= TEXT else USER))

    def map(self, path, start, length=0x100000, at=None, pid=100, build_id=None, status=None):
        if build_id:
            identity = bytes([len(build_id) // 2, 0, 0, 0]) + bytes.fromhex(build_id).ljust(20, b"\0")
        else:
            device, inode = (status.st_dev, status.st_ino) if status else (1, 1)
            identity = self.pack("IIQQ", os.major(device), os.minor(device), inode, 0)
        self.other(10, self.pack("iiQQQ", pid, pid, start, length, 0) + identity + self.pack("II", 5, 2) + padded(path),
                   at, USER | (1 << 14 if build_id else 0), pid)

    def kernel_map(self, path="[kernel.kallsyms]_text", start=TEXT):
        self.other(1, self.pack("iiQQQ", -1, 0, start, 0x1000000, start) + padded(path), None, KERNEL)

    def exec(self, name="app", at=0, pid=100):
        self.other(3, self.pack("ii", pid, pid) + padded(name), at, 1 << 13, pid)

    def fork(self, at, pid, tid, parent=100):
        self.other(7, self.pack("iiiiQ", pid, parent, tid, parent, 0), at, 0, parent)

    def exit(self, at, pid=100, tid=None):
        self.other(4, self.pack("iiiiQ", pid, 1, tid or pid, 1, 0), at, 0, pid, tid)

    def switch(self, at, out, preempted=False, tid=None):
        self.other(14, b"", at, out << 13 | preempted << 14, tid=tid)

    def lose(self, at, count):
        self.other(2, self.words(self.events[0]["id"], count), at)

    def lose_samples(self, event, at, count):
        self.other(13, self.words(count), at, event=event)

    def throttle(self, event, at):
        self.other(5, self.words(0, event["id"], 0), at, event=event)

    def end_round(self):
        self.add(68, b"")

    def compress(self, piece, sized=False):
        """All records so far become one stream, cut without regard to them."""
        packed = subprocess.run(["zstd", "-c"], input=b"".join(self.records), stdout=subprocess.PIPE, check=True).stdout
        self.records = []
        for part in (packed[at:at + piece] for at in range(0, len(packed), piece)):
            self.add(*((83, self.words(len(part)) + part + bytes(-len(part) % 8)) if sized else (81, part)))

    def text(self, text):
        return self.pack("I", len(padded(text))) + padded(text)

    def features(self):
        words = ["perf", "record", *self.command]
        ids = b"".join(self.pack("IHHi", 0, USER, 36 + len(padded(path)), -1) + bytes.fromhex(build).ljust(24, b"\0") +
                       padded(path) for path, build in self.build_ids)
        return {2: ids, 3: self.text(self.host), 4: self.text(self.release), 6: self.text(self.arch),
                7: self.pack("II", 4, 4), 11: self.pack("I", len(words)) + b"".join(map(self.text, words)),
                12: self.pack("II", len(self.events), 128) + b"".join(
                    event["attr"] + self.pack("I", 1) + self.text(event["name"]) + self.words(event["id"])
                    for event in self.events)}

    def magic(self):
        return self.words(int.from_bytes(b"PERFILE2", "little"))

    def as_pipe(self):
        records, self.records = self.records, []
        for event in self.events:
            self.add(64, event["attr"] + self.words(event["id"]))
        for number, section in self.features().items():
            self.add(80, self.words(number) + section)
        opening, self.records = self.records, records
        return self.magic() + self.words(16) + b"".join(opening + records)

    def data_offset(self):
        return 104 + 152 * len(self.events)

    def as_file(self, finished=True, in_folder=False):
        ids = self.words(*(event["id"] for event in self.events))
        attrs = b"".join(event["attr"] + self.words(104 + 8 * i, 8) for i, event in enumerate(self.events))
        data, features = b"".join(self.records), self.features() | ({24: self.words(1)} if in_folder else {})
        at, places = self.data_offset() + len(data) + 16 * len(features), b""
        for section in features.values():
            places += self.words(at, len(section))
            at += len(section)
        header = self.words(104, 144, 104 + len(ids), len(attrs), self.data_offset(), len(data) * finished, 0, 0,
                            sum(1 << number for number in features), 0, 0, 0)
        return self.magic() + header + ids + attrs + data + (places + b"".join(features.values()) if finished else b"")


def program(fields=USUAL, name="cycles", kind=CYCLES, **options):
    """A file in which `app` has started, and its first event."""
    event_options = {key: options.pop(key) for key in ("flags", "read", "branches", "registers") if key in options}
    file = File(**options)
    event = file.event(name, kind, fields, **event_options)
    file.kernel_map()
    file.kernel_map("/lib/modules/4.9.0/snd-hda.ko.xz", DRIVER)
    file.exec()
    file.map("/far/app", APP, at=0)
    file.map("/far/libz.so.1", LIB, at=0)
    return file, event


def everything(**options):
    """One of each kind of record, and of each field of a sample."""
    fields = (1 << 17) - 1
    file, leader = program(fields, read=FORMAT_ID | FORMAT_GROUP | FORMAT_TIMES, registers=0xFF, branches=1 << 11, **options)
    member = file.event("cpu-clock", CLOCK, fields, 0)
    file.map("//anon", 0x1000, 0x1000, at=0)
    file.fork(1, 100, 101)
    for i in range(1, 5):
        file.switch(2 * i, i % 2, tid=101)
        file.sample(leader, 2 * i, (APP, LIB, TEXT, 0x1010)[i - 1], tid=100 + i % 2, cpu=i % 2, address=0x9000,
                    counts=[(leader, 100 * i), (member, MS * i)], chain=[CONTEXT_KERNEL, TEXT, CONTEXT_USER, APP, LIB],
                    calls=[APP + 9], registers=range(8), stack=bytes(32), latency=50, source=0x142)
        file.end_round()
    file.throttle(leader, 9)
    file.lose_samples(member, 9, 1)
    file.exit(10)
    return file


def seeds():
    packed = everything()
    packed.compress(100)
    return {"file.data": everything().as_file(), "pipe.data": everything(arch=os.uname().machine).as_pipe(),
            "swapped.data": everything(order=">").as_file(), "packed.data": packed.as_pipe()}


# writer.py FILE writes one example; without a name, it writes the fuzzer's seeds.
if __name__ == "__main__":
    for name, contents in ({sys.argv[1]: everything().as_file()} if sys.argv[1:] else seeds()).items():
        with open(name, "wb") as out:
            out.write(contents)
