"""Command files in, result files out. A command is taken at most once."""

import os
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

from . import disk
from .api import Json
from .context import FORMAT
from .encoding import encode
from .refusal import Refusal, as_refusal
from .router import Terms, expired

MAX_COMMAND_BYTES = 16 << 20
MAX_RESULT_BYTES = 16 << 20
# The furthest that a deadline may lie ahead, and so how long a command must be remembered.
MAX_LIFE_SECONDS = 600
# How long a file that is not JSON yet may be one that somebody is still writing.
WRITING_SECONDS = 1


@dataclass(frozen=True)
class Command:
    id: str
    method: Any
    params: Any
    terms: Terms


def bad_command(why: str) -> Refusal:
    hint = "Write {version, boot, deadline, method, params}, with `boot` from status.json."
    return Refusal("bad_command", f"The command file {why}. It did not run.", hint)


class Inbox:
    def __init__(self, folder: str, boot: str) -> None:
        self.boot = boot
        self.bell = os.path.join(folder, "wake")
        self.commands, self.claims, self.results = (
            os.path.join(folder, name, "") for name in ("commands", "claims", "results")
        )
        self.waiting: deque[str] = deque()
        self.taken: dict[str, float] = {}
        self.undelivered: deque[tuple[str, bytes]] = deque()

    def prepare(self) -> None:
        for folder in (self.commands, self.claims, self.results):
            os.makedirs(folder, exist_ok=True)

    def look(self) -> None:
        """Lists the commands in the order of their arrival."""
        disk.discard(self.bell)
        found: list[tuple[int, str]] = []
        with os.scandir(self.commands) as entries:
            for entry in entries:
                if entry.name.endswith(".json"):
                    try:
                        found.append((entry.stat().st_mtime_ns, entry.name.removesuffix(".json")))
                    except OSError:
                        continue
        self.waiting = deque(name for _, name in sorted(found))

    def take(self) -> Command | None:
        """The first waiting command, unless it was withdrawn, is unfinished or is refused."""
        name = self.waiting.popleft()
        path = f"{self.commands}{name}.json"
        record: Any = None
        fault = None
        try:
            about = os.stat(path)
            if about.st_size > MAX_COMMAND_BYTES:
                fault = bad_command(f"is over {MAX_COMMAND_BYTES >> 20} MiB")
            else:
                try:
                    record = disk.read_json(path)
                except ValueError as error:
                    if abs(time.time() - about.st_mtime) < WRITING_SECONDS:
                        return None
                    fault = bad_command(f"is not JSON ({error})")
        except OSError:
            return None
        if not self.claim(name, path):
            return None
        try:
            if fault:
                raise fault
            return self.accept(name, record)
        except Refusal as refusal:
            self.answer(name, refusal.answer())
            return None

    def claim(self, name: str, path: str) -> bool:
        """A sender that gives up makes the same claim, so exactly one of us decides."""
        try:
            os.close(os.open(self.claims + name, os.O_CREAT | os.O_EXCL | os.O_WRONLY))
        except FileExistsError:
            disk.discard(path)
            return False
        try:
            os.remove(path)
        except FileNotFoundError:
            disk.discard(self.claims + name)
            return False
        except OSError:
            pass  # Windows: a virus scanner has it open. The claim keeps it from running again.
        is_new = name not in self.taken
        self.taken[name] = time.monotonic()
        return is_new

    def accept(self, name: str, record: Any) -> Command:
        if record.__class__ is not dict:
            raise bad_command("does not hold an object")
        if record.get("version") != FORMAT:
            say = f"The command is of version {record.get('version')!r}, the bridge of {FORMAT}."
            hint = "Run `hydra-deck touchdesigner install`, and paste its line into the Textport."
            raise Refusal("version_mismatch", say, hint)
        if record.get("boot") != self.boot:
            say = "The command was written before this bridge started. It did not run."
            raise Refusal("restarted", say, "Read the state, and call again if it is still wanted.")
        deadline, now = record.get("deadline"), time.time()
        if type(deadline) not in (int, float) or not deadline < now + MAX_LIFE_SECONDS:
            raise bad_command(f"needs a deadline, in Unix seconds, within {MAX_LIFE_SECONDS} s")
        if deadline < now:
            raise expired()
        terms = Terms(deadline, str(record.get("pass") or ""))
        return Command(name, record.get("method"), record.get("params", {}), terms)

    def answer(self, name: str, result: Json) -> None:
        pixels = result.pop("pixels", None)
        try:
            content = encode({"version": FORMAT, **result})
            if len(content) > MAX_RESULT_BYTES:
                say = f"The command ran, but its result is over {MAX_RESULT_BYTES >> 20} MiB."
                raise Refusal("too_large", say, "Ask for less.")
        except Exception as error:
            content = encode({"version": FORMAT, **as_refusal(error).answer()})
        if pixels is not None:
            self.undelivered.append((f"{self.results}{name}.rgb", pixels))
        self.undelivered.append((f"{self.results}{name}.json", content))
        self.deliver()

    def deliver(self) -> None:
        """What cannot be written now waits for a later frame. Its command never runs again."""
        try:
            while self.undelivered:
                disk.publish(*self.undelivered[0])
                self.undelivered.popleft()
        except FileNotFoundError:
            self.prepare()
        except OSError:
            return

    def tidy(self) -> None:
        """Forgets what is past every deadline, and removes some of what nobody collected."""
        forgettable = time.monotonic() - MAX_LIFE_SECONDS
        self.taken = {name: at for name, at in self.taken.items() if at > forgettable}
        for folder in (self.claims, self.results):
            for name in os.listdir(folder)[:20]:
                if os.stat(folder + name).st_mtime < time.time() - MAX_LIFE_SECONDS:
                    disk.discard(folder + name)
