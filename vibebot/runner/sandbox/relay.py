"""Carries connections from the sandbox's private network to the allowed ports outside."""

import socket
from collections.abc import Callable, Collection
from contextlib import suppress
from threading import Thread

_CONNECT_SECONDS = 10


class Relay:
    """The worker listens on each port inside, and sends the listeners through `inner`.

    A socket stays in the network where it was made, so this process can accept on them.
    """

    def __init__(self, ports: Collection[int]) -> None:
        self._ports = ports
        self._outer, self.inner = socket.socketpair()
        self._listeners: list[socket.socket] = []
        _start(self._receive)

    def close(self) -> None:
        for each in (self._outer, self.inner, *self._listeners):
            with each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)  # This wakes the thread that waits on it.

    def _receive(self) -> None:
        with suppress(OSError):
            while descriptors := socket.recv_fds(self._outer, 1, 1)[1]:
                self._listeners.append(socket.socket(fileno=descriptors[0]))
                _start(self._accept, self._listeners[-1])

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            port = listener.getsockname()[1]
            while port in self._ports:
                _start(_carry, listener.accept()[0], port)


def _carry(client: socket.socket, port: int) -> None:
    address = ("localhost", port)
    with client, suppress(OSError), socket.create_connection(address, _CONNECT_SECONDS) as server:
        server.settimeout(None)
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = _start(_copy, server, client)
        _copy(client, server)
        replies.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _start(work: Callable[..., None], *arguments: object) -> Thread:
    thread = Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
