"""The application, its timeline, and the project's files."""

import os
import sys
from pathlib import Path

from . import disk
from .api import Json, brief, find, td
from .context import FORMAT, context, find_writable
from .methods import METHODS, Access, method
from .nodes import place
from .pictures import in_project
from .refusal import Refusal, bad_arguments

TIMELINE = {
    "rate": "rate",
    "start": "start",
    "end": "end",
    "range_start": "rangeStart",
    "range_end": "rangeEnd",
    "loop": "loop",
    "frame": "frame",
    "seconds": "seconds",
}


@method("system.ping", Access.READ)
def ping() -> Json:
    return {"pid": os.getpid(), "lock": context.status()["lock"]}


@method("system.info", Access.READ)
def info() -> Json:
    return {
        "product": td.app.product,
        "td_version": str(td.app.version),
        "td_build": str(td.app.build),
        "os": td.app.osName,
        "python": sys.version.split()[0],
        "non_commercial": bool(td.licenses.isNonCommercial),
        "pid": os.getpid(),
        "bridge": context.component.path,
    }


@method("system.version", Access.READ)
def version() -> Json:
    return {"format": FORMAT, "build": context.build, "methods": sorted(METHODS)}


@method("timeline.get", Access.READ)
def timeline() -> Json:
    clock = td.root.time
    state = {name: getattr(clock, member) for name, member in TIMELINE.items()}
    return {**state, "loop": bool(clock.loop), "playing": bool(clock.play)}


@method("timeline.set", Access.WRITE)
def set_timeline(
    frame: float | None = None,
    seconds: float | None = None,
    rate: float | None = None,
    start: float | None = None,
    end: float | None = None,
    range_start: float | None = None,
    range_end: float | None = None,
    loop: bool | None = None,
) -> Json:
    given = (rate, start, end, range_start, range_end, loop, frame, seconds)
    asked = {name: value for name, value in zip(TIMELINE, given, strict=True) if value is not None}
    after = {**timeline(), **asked}
    if not asked or (frame is not None and seconds is not None):
        raise bad_arguments("Give something to set, and not both `frame` and `seconds`.")
    if not after["rate"] > 0:
        raise bad_arguments("`rate` must be above 0.")
    if not (after["start"] <= after["end"] and after["range_start"] <= after["range_end"]):
        raise bad_arguments("A start cannot come after its end.")
    for name, value in asked.items():
        setattr(td.root.time, TIMELINE[name], value)
    return timeline()


@method("timeline.play", Access.WRITE)
def play() -> Json:
    td.root.time.play = True
    return timeline()


@method("timeline.pause", Access.WRITE)
def pause() -> Json:
    td.root.time.play = False
    return timeline()


@method("project.info", Access.READ)
def project() -> Json:
    return {
        "name": td.project.name,
        "folder": td.project.folder,
        "cook_rate": td.project.cookRate,
        "realtime": bool(td.project.realTime),
        "perform_mode": bool(td.ui.performMode),
        "networks": [child.path for child in td.root.children if child.isCOMP],
    }


def project_files(folder: Path) -> dict[str, int]:
    files = [*folder.glob("*.toe"), *folder.glob("Backup/*.toe")]
    return {str(file): file.stat().st_mtime_ns for file in files}


def save_to(target: Path | None) -> Json:
    """TouchDesigner's own counter has the last word on the name, so the folder is compared."""
    folder = target.parent if target else Path(td.project.folder)
    before = project_files(folder)
    is_saved = td.project.save(str(target)) if target else td.project.save()
    written = [
        file for file, changed in project_files(folder).items() if before.get(file) != changed
    ]
    if not is_saved or not written:
        raise Refusal("not_saved", "TouchDesigner wrote no project file.", "Look at its window.")
    new = [file for file in written if file not in before]
    return {"file": (new or written)[0], "written": sorted(written)}


@method("project.save", Access.DESTRUCTIVE, stalls=True)
def save(file: str = "") -> Json:
    if file:
        return save_new(file)
    if td.project.name.split(".")[0] == "NewProject":
        raise Refusal("never_saved", "The project has never been saved.", "Give `file`.")
    return save_to(None)


@method("project.save_new", Access.WRITE, stalls=True)
def save_new(file: str) -> Json:
    # An existing file would bring up a dialog, which holds the main thread.
    target = in_project(file)
    disk.check_target(target, (".toe",), overwrite=False)
    target.parent.mkdir(parents=True, exist_ok=True)
    return save_to(target)


@method("project.export_tox", Access.WRITE, stalls=True)
def export_tox(path: str, file: str, overwrite: bool = False) -> Json:
    node, target = find(path, "COMP"), in_project(file)
    disk.check_target(target, (".tox",), overwrite)
    return {"path": path, **disk.export(target, bytes(node.saveByteArray()), overwrite)}


@method("project.import_tox", Access.WRITE, stalls=True)
def import_tox(file: str, parent: str = "/project1") -> Json:
    holder, source = find_writable(parent, "COMP"), in_project(file).resolve()
    named = [*context.tox_roots, *os.environ.get("TOUCHBRIDGE_TOX_ROOTS", "").split(os.pathsep)]
    roots = [Path(root).expanduser().resolve() for root in (td.project.folder, *named) if root]
    if not any(source.is_relative_to(root) for root in roots):
        raise Refusal(
            "outside_roots",
            f"{source} is outside the folders that components may come from.",
            "Ask the person at the deck to move it, or to add to TOUCHBRIDGE_TOX_ROOTS.",
            roots=[str(root) for root in roots],
        )
    if source.suffix.lower() != ".tox" or not source.is_file():
        raise Refusal("not_found", f"{source} is not a .tox file.", "Check its name.")
    node = holder.loadTox(str(source))
    if node is None:
        raise Refusal("not_loaded", f"TouchDesigner could not load {source}.", "Check the file.")
    place(node, None, None)
    return {**brief(node), "file": str(source)}
