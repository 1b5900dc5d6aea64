"""Writes `status.json` from a thread, because replacing a file can take a large part of a frame.

The serving loop makes each beat, so a loop that has stopped is silent. The thread gets only bytes:
nothing of TouchDesigner's may be touched from it.
"""

import contextlib
import itertools
import queue
import threading

from . import disk


class Heartbeat:
    def __init__(self, path: str) -> None:
        self.path = path
        self.numbers = itertools.count(1)
        self.written = 0
        self.writing = threading.Lock()
        self.beats: queue.SimpleQueue[tuple[int, bytes] | None] = queue.SimpleQueue()
        threading.Thread(target=self.write_all, name="hydra-deck heartbeat", daemon=True).start()

    def write_soon(self, content: bytes) -> None:
        if self.beats.empty():
            self.beats.put((next(self.numbers), content))

    def write_now(self, content: bytes) -> None:
        self.write(next(self.numbers), content)

    def stop(self) -> None:
        self.beats.put(None)

    def write_all(self) -> None:
        while beat := self.beats.get():
            self.write(*beat)

    def write(self, number: int, content: bytes) -> None:
        # On Windows this fails while the deck reads the file. The next beat will do.
        with self.writing, contextlib.suppress(OSError):
            if number > self.written:
                self.written = number
                disk.publish(self.path, content)
