"""Writes a seed for the target `jitdump` or `gotable` to the standard output."""

import struct
import sys


def record(kind, time, body):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


def jitdump():
    lines = struct.pack("<QQ", 0x1000, 2) + struct.pack("<QII", 0x1000, 3, 0) + b"a.js\0" \
        + struct.pack("<QII", 0x1060, 4, 0) + b"\xff\0"
    load = struct.pack("<IIQQQQ", 1, 1, 0x1000, 0x1000, 0x80, 7) + b"JS:*f /a.js:3:1\0"
    move = struct.pack("<IIQQQQQ", 1, 1, 0x1200, 0x1000, 0x1200, 0x80, 7)
    return struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 1, 0) \
        + record(2, 5, lines) + record(0, 5, load) + record(1, 9, move)


def go():
    """As of Go 1.20, at the address 0x10000: main.f, with main.g inlined into its second half."""
    base, text = 0x10000, 0x1000
    names, units, files = b"\0main.f\0main.g\0\0", bytes(4), b"a.go\0\0\0\0"
    values = b"\0" + b"\x12\x40\0" + b"\x02\x40\0" + b"\x0c\x20\x04\x20\0" + b"\0\x20\x02\x20\0" + bytes(3)
    function = struct.pack("<11I", 0, 1, 0, 0, 1, 4, 7, 3, 0, 4, 4 << 24) + struct.pack("<7I", 0, 0, 12, 0, 0, 0, 0)
    parts = [names, units, files, values, struct.pack("<4I", 0, 16, 0x40, 0) + function]
    starts = [72 + sum(map(len, parts[:i])) for i in range(len(parts))]
    table = struct.pack("<IHBB3Q5Q", 0xfffffff1, 0, 1, 8, 1, 1, text, *starts) + b"".join(parts)
    inlined = struct.pack("<4I", 0, 8, 0, 6)
    module = [0] * 41
    module[:4] = base, base + starts[0], len(names), len(names)
    module[13:15] = base + starts[4], len(parts[4])
    module[22], module[40] = text, base + len(table)
    return table + inlined + struct.pack("<41Q", *module)


sys.stdout.buffer.write({"jitdump": jitdump, "go": go}[sys.argv[1]]())
