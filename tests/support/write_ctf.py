#!/usr/bin/env python3
"""write_ctf.py FOLDER KERNEL_RELEASE <SCRIPT: writes a kernel trace as LTTng 2.13 lays it out.

A line of the script is "CPU TIME EVENT [FIELD=VALUE...]", with integers or words as values.
The event "packet" ends the CPU's packet and begins one, by whose end `discarded` events were lost.
"""
import pathlib
import re
import struct
import sys

folder = pathlib.Path(sys.argv[1])
classes, streams = {}, {}

for line in sys.stdin:
    cpu, time, name, *pairs = line.split()
    time = int(time)
    fields = {key: int(value, 0) if re.match(r"-?\d", value) else value
              for key, value in (pair.split("=") for pair in pairs)}
    packets = streams.setdefault(int(cpu), [])
    if name == "packet" or not packets:
        packets.append({"begin": time if name == "packet" else 0, "body": b"",
                        "discarded": fields.get("discarded", 0)})
    packets[-1]["end"] = time
    if name != "packet":
        number, _ = classes.setdefault(name, (len(classes), fields))
        packets[-1]["body"] += struct.pack("<IQ", number, time) + b"".join(
            struct.pack("<q", value) if isinstance(value, int) else value.encode() + b"\0"
            for value in fields.values())

metadata = """/* CTF 1.8 */
typealias integer { size = 32; align = 8; signed = false; } := u32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
typealias integer { size = 64; align = 8; signed = true; } := s64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
env { domain = "kernel"; hostname = "box"; kernel_release = "%s"; tracer_name = "lttng-modules";
      tracer_major = 2; tracer_minor = 13; tracer_patchlevel = 9; };
clock { name = "monotonic"; freq = 1000000000; };
typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := stamp;
stream {
  event.header := struct { u32 id; stamp timestamp; };
  packet.context := struct { stamp timestamp_begin; stamp timestamp_end; u64 content_size;
                             u64 packet_size; u64 events_discarded; u32 cpu_id; };
};
""" % sys.argv[2]
for name, (number, fields) in classes.items():
    members = "".join(f"{'s64' if isinstance(value, int) else 'string'} _{key}; "
                      for key, value in fields.items())
    metadata += f'event {{ name = "{name}"; id = {number}; fields := struct {{ {members}}}; }};\n'

folder.mkdir(parents=True)
(folder / "metadata").write_text(metadata)
for cpu, packets in streams.items():
    with open(folder / f"channel0_{cpu}", "wb") as file:
        for packet in packets:
            bits = 8 * (48 + len(packet["body"]))
            file.write(struct.pack("<IQQQQQI", 0xC1FC1FC1, packet["begin"], packet["end"], bits, bits,
                                   packet["discarded"], cpu) + packet["body"])
