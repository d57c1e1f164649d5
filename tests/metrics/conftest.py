import socket
from collections import defaultdict
from contextlib import suppress

import pytest


class Sink:
    """A fake statsd: a UDP socket that records every packet."""

    def __init__(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self.address = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.packets = []

    def values(self):
        with suppress(BlockingIOError):
            while True:
                self.packets.append(self.socket.recv(65536).decode("ascii"))
        values = defaultdict(list)
        for packet in self.packets:
            for line in packet.split("\n"):
                name, reading = line.split(":")
                values[name].append(float(reading.partition("|")[0]))
        return values

    def total(self, name):
        return sum(self.values()[name])


@pytest.fixture
def sink():
    sink = Sink()
    yield sink
    sink.socket.close()
