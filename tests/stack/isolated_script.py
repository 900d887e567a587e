"""Runs shell scripts as another user, on a host whose only interface is loopback, and notes what they try.

    unshare --net --mount --uts ... python isolated_script.py OUTER_NAMESPACE FOLDER SCRIPT...

Every address is routed to loopback, so an attempt to reach another host becomes a packet there, whatever
program makes it. The name server, and the listeners that play another host, are this process's own.
Each SCRIPT leaves SCRIPT.json, with the packets' destinations and the names that were asked for.
"""

import contextlib
import ctypes
import ipaddress
import json
import os
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

from forge_memory.stack.account import account_for

OUTSIDE = "192.0.2.1"
EVERY_PROTOCOL, ATTACH_FILTER = 3, 26
# A packet filter that leaves out the servers' own traffic, which would overflow the socket's buffer.
NOT_TO_127 = [
    (0x30, 0, 0, 0),  # Load the first byte.
    (0x15, 0, 3, 0x45),  # If it is plain IPv4,
    (0x30, 0, 0, 16),  # and the destination's first byte
    (0x15, 0, 1, 127),  # is 127,
    (0x06, 0, 0, 0),  # drop it.
    (0x06, 0, 0, 128),  # Otherwise keep its start.
]


def run(*command):
    subprocess.run(command, check=True)


def isolate(folder):
    run("ip", "link", "set", "lo", "up")
    run("ip", "address", "add", f"{OUTSIDE}/32", "dev", "lo")
    run("ip", "route", "add", "local", "default", "dev", "lo")
    if Path("/proc/net/if_inet6").exists() and Path("/proc/net/if_inet6").read_text():
        run("ip", "-6", "route", "add", "local", "default", "dev", "lo")
    # A name that no hosts file knows, so that a program that looks up its own host has to ask DNS.
    socket.sethostname("edge-server")
    replaced = {
        "resolv.conf": f"nameserver {OUTSIDE}\n",
        "nsswitch.conf": "passwd: files\nhosts: files dns\n",
    }
    for name, text in replaced.items():
        (folder / name).write_text(text)
        if Path("/etc", name).exists():
            run("mount", "--bind", folder / name, f"/etc/{name}")
    if Path("/run/nscd").exists():  # It would answer from outside the namespace.
        run("mount", "-t", "tmpfs", "none", "/run/nscd")


def deny_every_name(server, asked):
    while True:
        question, asker = server.recvfrom(4096)
        asked.append(repr(question[12:-5]))
        server.sendto(question[:2] + b"\x81\x83" + question[4:], asker)


def open_capture():
    capture = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(EVERY_PROTOCOL))
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in NOT_TO_127))
    reference = struct.pack("HP", len(NOT_TO_127), ctypes.addressof(program))
    capture.setsockopt(socket.SOL_SOCKET, ATTACH_FILTER, reference)
    capture.setblocking(False)
    return capture


def destinations(capture):
    """Those of the packets since the last call, but for loopback's own addresses."""
    found = set()
    with contextlib.suppress(BlockingIOError):
        while packet := capture.recv(128):
            address, port = (
                (packet[16:20], packet[22:24]) if packet[0] >> 4 == 4 else (packet[24:40], packet[42:44])
            )
            if not ipaddress.ip_address(address).is_loopback:
                found.add(f"{ipaddress.ip_address(address)} {int.from_bytes(port)}")
    return sorted(found)


def main():
    outer, folder, *scripts = sys.argv[1:]
    assert str(Path("/proc/self/ns/net").readlink()) != outer, "this is not a network namespace of its own"
    isolate(Path(folder))
    account = account_for(Path(sys.executable))
    account.take_over(Path(os.environ["HOME"]))
    asked = []
    with (
        open_capture() as capture,
        socket.socket(type=socket.SOCK_DGRAM) as names,
        socket.create_server((OUTSIDE, 8001)),
        socket.create_server((OUTSIDE, 8002)),
    ):
        names.bind((OUTSIDE, 53))
        threading.Thread(target=deny_every_name, args=(names, asked), daemon=True).start()
        for script in scripts:
            run(*account.launcher, "/bin/sh", "-eu", script)
            Path(f"{script}.json").write_text(json.dumps({"reached": destinations(capture), "asked": asked}))
            asked.clear()


if __name__ == "__main__":
    main()
