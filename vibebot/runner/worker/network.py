"""The inside of the sandbox's private network."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import socket
from collections.abc import Sequence
from contextlib import suppress

from .wire import Setup


def hand_out_listeners(ports: Sequence[int], relay: int) -> None:
    """Listen on the allowed ports in here, and pass the sockets out for vibebot to serve."""
    with socket.socket(fileno=relay) as channel:
        for port in ports:
            for host, family in (("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)):
                with suppress(OSError), socket.create_server((host, port), family=family) as server:
                    socket.send_fds(channel, [b"."], [server.fileno()])
        channel.shutdown(socket.SHUT_WR)


def failures(setup: Setup) -> "tuple[int, int]":
    """The kernel's counts of refused connections, and of packets with nowhere to go.

    They include child programs and C code. Only in a private network are they the tests' alone.
    """
    counts: dict[str, str] = {}
    if setup.network == "private":
        with suppress(OSError), open("/proc/net/snmp") as table:
            for names, values in zip(table, table):
                counts.update(zip(names.split(), values.split()))
    lost = int(counts.get("OutNoRoutes", 0)) + int(counts.get("NoPorts", 0))
    return int(counts.get("AttemptFails", 0)), lost
