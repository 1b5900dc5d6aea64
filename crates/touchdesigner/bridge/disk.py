"""Reading and writing files, never in part and never over another."""

import contextlib
import itertools
import json
import os
import sys
from pathlib import Path
from typing import IO, Any

from .refusal import Refusal


def read_json(path: str) -> Any:
    """Raises OSError if the file cannot be opened now, and ValueError if it is not JSON."""
    with open(path, "rb") as file:
        try:
            return json.loads(file.read())
        except RecursionError as error:
            raise ValueError("it nests too deep") from error


def publish(path: str, content: bytes) -> None:
    draft = path + ".part"
    with open(draft, "wb") as file:
        file.write(content)
    os.replace(draft, path)


def discard(path: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(path)


def lock(path: str) -> IO[bytes] | None:
    """A file that is ours until we close it or our process ends, or None if another has it."""
    file = open(path, "ab")  # noqa: SIM115
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        file.close()
        return None
    return file


def is_in_place(file: IO[bytes]) -> bool:
    """A lock on a file that was deleted keeps nobody out."""
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(file.name))
    except OSError as error:
        return not isinstance(error, FileNotFoundError)


def check_target(path: Path, suffixes: tuple[str, ...], overwrite: bool) -> None:
    if path.suffix.lower() not in suffixes:
        say = f"{path.name} does not end in {', '.join(suffixes)}."
        raise Refusal("bad_file_type", say, "Give the file such a name.")
    if os.path.lexists(path) and not (overwrite and path.is_file()):
        hint = "Choose another name. Where there is `overwrite`, it keeps the old file beside it."
        raise Refusal("file_exists", f"{path} already exists.", hint)


def export(path: Path, content: bytes, overwrite: bool) -> dict[str, Any]:
    """Writes a new file. With `overwrite`, one that is in the way moves to a numbered name."""
    kept = None
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        if overwrite and path.exists():
            names = (path.with_stem(f"{path.stem}.replaced.{n}") for n in itertools.count(1))
            kept = next(name for name in names if not os.path.lexists(name))
            path.rename(kept)
        # Fails if the name was taken since it was checked.
        path.touch(exist_ok=False)
        draft.replace(path)
    except OSError as error:
        discard(str(draft))
        say = f"{path} could not be written: {error}."
        raise Refusal("not_written", say, "Choose another place.") from error
    return {"file": str(path), "bytes": len(content), "old_file": str(kept) if kept else None}
