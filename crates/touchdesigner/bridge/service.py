"""The loop that serves commands, a slice in each frame, and writes the heartbeat."""

import contextlib
import os
import time
import uuid
from collections import deque
from dataclasses import dataclass
from typing import IO

from . import disk
from .api import Json, Op, td
from .context import FORMAT, context
from .encoding import encode
from .heartbeat import Heartbeat
from .inbox import Inbox
from .lock import Lock, writes
from .methods import Job, resolve
from .perform import Perform
from .refusal import Refusal, as_refusal, describe
from .router import Router, batch

BUDGET_SECONDS = 0.002
# No new slice starts after this much of the budget, which leaves room for the last one.
SLICE_SECONDS = BUDGET_SECONDS * 0.6
BEAT_SECONDS = 0.25
# How often the folder and the mode are read when nobody has rung.
LOOK_SECONDS = 1
TIDY_SECONDS = 30
MAX_JOB_SECONDS = 90
MAX_READS = 16
# How long commands wait for a mode.json that cannot be opened, before the lock closes.
MODE_PATIENCE_SECONDS = 1


@dataclass
class Running:
    id: str
    job: Job
    give_up_at: float
    # The tick in which it asked for the next frame.
    rested_in: int = -1


class Service:
    def __init__(self, component: Op, folder: str, build: str) -> None:
        context.component, context.build, context.status = component, build, self.status
        self.component = component
        self.folder = folder
        self.boot = uuid.uuid4().hex
        self.started = time.time()
        self.inbox = Inbox(folder, self.boot)
        self.lock = Lock(os.path.join(folder, "mode.json"))
        self.heartbeat = Heartbeat(os.path.join(folder, "status.json"))
        self.router = Router(self.lock, self.announce)
        self.perform = Perform(component.op("perform_stats"))
        self.ownership: IO[bytes] | None = None
        # Later commands wait for a batch, which may write. They overtake a long read.
        self.writing: Running | None = None
        self.reads: deque[Running] = deque()
        self.ticks = self.beats = self.generation = 0
        self.has_ticked = False
        # Delays that refer to TDResources go on while the timeline is paused.
        self.clock = td.op.TDResources
        self.next_beat = self.next_look = self.next_tidy = 0.0
        self.mode_unread_since: float | None = None
        self.busy: str | None = None
        self.last_fault: str | None = None
        self.is_closed = False

    def arm(self) -> None:
        """Starts the loop, and retires any earlier one."""
        self.generation += 1
        self.has_ticked = True
        self.schedule()

    def schedule(self) -> None:
        td.run("args[0](args[1])", self.tick, self.generation, delayFrames=1, delayRef=self.clock)

    def revive(self) -> None:
        """Called now and then while the timeline plays, in case somebody killed our `run`."""
        if not self.has_ticked:
            self.arm()
        self.has_ticked = False

    def tick(self, generation: int) -> None:
        if generation != self.generation or self.is_closed:
            return
        self.has_ticked = True
        try:
            try:
                self.serve()
            except FileNotFoundError:
                # Somebody has deleted one of our folders.
                self.inbox.prepare()
        except Exception as error:
            if describe(error) != self.last_fault:
                self.last_fault = describe(error)
                print(f"hydra-deck bridge: {self.last_fault}")
        finally:
            self.schedule()

    def serve(self) -> None:
        began = time.perf_counter()
        self.perform.count_drops()
        inbox = self.inbox
        if began >= self.next_beat:
            self.next_beat = began + BEAT_SECONDS
            self.keep_house(began)
        # Asking for one file costs a third of listing the folder.
        elif self.ownership and not inbox.waiting and os.access(inbox.bell, os.F_OK):
            inbox.look()
        if inbox.waiting or self.writing or self.reads or inbox.undelivered:
            self.work(began + SLICE_SECONDS)

    def keep_house(self, now: float) -> None:
        if not self.component.valid:
            self.close()
            return
        if not (self.ownership or self.take_ownership()):
            return
        if now >= self.next_look:
            self.next_look = now + LOOK_SECONDS
            if self.ownership and not disk.is_in_place(self.ownership):
                self.release()
                return
            if not self.inbox.waiting:
                self.inbox.look()
            self.read_mode()
        self.beats += 1
        self.heartbeat.write_soon(encode(self.status()))
        if now >= self.next_tidy and not self.reads:
            self.next_tidy = now + TIDY_SECONDS
            with contextlib.suppress(OSError):
                self.inbox.tidy()

    def take_ownership(self) -> bool:
        """The system holds the lock for us, so it passes on only when the owner has ended."""
        self.inbox.prepare()
        self.ownership = disk.lock(os.path.join(self.folder, "owner.lock"))
        if self.ownership:
            owner = {"version": FORMAT, "pid": os.getpid(), "boot": self.boot}
            with contextlib.suppress(OSError):
                disk.publish(os.path.join(self.folder, "owner.json"), encode(owner))
        return self.ownership is not None

    def release(self) -> None:
        if self.ownership:
            self.ownership.close()
        self.ownership = None

    def read_mode(self) -> bool:
        if self.lock.refresh():
            self.mode_unread_since = None
            return True
        self.mode_unread_since = self.mode_unread_since or time.monotonic()
        if time.monotonic() - self.mode_unread_since < MODE_PATIENCE_SECONDS:
            return False
        self.lock.close("mode.json cannot be opened")
        return True

    def work(self, until: float) -> None:
        """Always takes one step, and more until the frame's time is spent."""
        self.ticks += 1
        self.inbox.deliver()
        if (self.writing or self.inbox.waiting) and not self.read_mode():
            return
        while self.ownership:
            if self.writing:
                if not self.advance(self.writing, until):
                    break
                self.writing = None
            elif self.inbox.waiting and len(self.reads) < MAX_READS:
                self.begin(until)
            else:
                break
            if time.perf_counter() >= until:
                return
        for _ in range(len(self.reads)):
            running = self.reads.popleft()
            if not self.advance(running, until):
                self.reads.append(running)
            if time.perf_counter() >= until:
                return

    def begin(self, until: float) -> None:
        command = self.inbox.take()
        if command is None:
            return
        try:
            known = resolve(command.method, command.params)
        except Refusal as refusal:
            self.inbox.answer(command.id, refusal.answer())
            return
        job = self.router.run(known, command.params, command.terms)
        running = Running(command.id, job, time.monotonic() + MAX_JOB_SECONDS)
        if self.advance(running, until):
            return
        if known.handler is batch or writes(known, command.params):
            self.writing = running
        else:
            self.reads.append(running)

    def advance(self, running: Running, until: float) -> bool:
        """Runs a job for what is left of the frame. True once it is answered."""
        if running.rested_in == self.ticks:
            return False
        try:
            if time.monotonic() > running.give_up_at:
                say = f"It was stopped after {MAX_JOB_SECONDS} s of small steps."
                raise Refusal("timeout", say, "Ask about a smaller part of the project.")
            while not next(running.job):
                if time.perf_counter() >= until:
                    return False
            running.rested_in = self.ticks
            return False
        except StopIteration as finished:
            result = {"ok": True, **finished.value}
        except Exception as error:
            result = as_refusal(error).answer()
        self.inbox.answer(running.id, result)
        return True

    def announce(self, busy: str | None) -> None:
        self.busy = busy
        if self.ownership:
            self.heartbeat.write_now(encode(self.status()))

    def status(self) -> Json:
        return {
            "version": FORMAT,
            "build": context.build,
            "boot": self.boot,
            "pid": os.getpid(),
            "started": self.started,
            "time": time.time(),
            "sequence": self.beats,
            "busy": self.busy,
            "closed": self.is_closed,
            "queued": len(self.inbox.waiting) + len(self.reads),
            "lock": self.lock.view(),
            "project": {"folder": td.project.folder, "name": td.project.name},
            "app": {"product": td.app.product, "build": td.app.build, "bin": td.app.binFolder},
            "figures": self.perform.figures(),
        }

    def close(self) -> None:
        self.is_closed = True
        try:
            self.announce(None)
        finally:
            self.heartbeat.stop()
            self.release()
