"""The `td` module, and the frames that drive it."""

import functools
import os
import pickle
import re
import sys
import time
import traceback
import types
from pathlib import Path

from . import families, operators, parameters
from .state import sim


class AbsTime:
    frame, seconds = 0, 0.0


class TimeCOMP:
    frame, rate, play, loop = 1.0, 60.0, True, True
    start = rangeStart = 1.0
    end = rangeEnd = 600.0

    @property
    def seconds(self):
        return (self.frame - 1) / self.rate

    @seconds.setter
    def seconds(self, seconds):
        self.frame = seconds * self.rate + 1


class App:
    product, version, build, osName = "TouchDesigner", "099", "2025.32820", "Simulated"
    binFolder = os.environ.get("SIMULATOR_BIN", "")


class Licenses:
    isNonCommercial = True


class Undo:
    def startBlock(self, name):
        assert sim.block is None, "an undo block is open already"
        sim.block = {"name": name, "changes": 0}

    def endBlock(self):
        block, sim.block = sim.block, None
        sim.undo_steps += [block["name"]] if block["changes"] else []


class UI:
    undo, performMode = Undo(), False


class Project:
    cookRate, realTime = 60.0, True
    folder, name = os.getcwd(), "NewProject.1.toe"

    def _adopt(self, path):
        """The name is that of the next save, which does not exist."""
        base, number = re.fullmatch(r"(.*?)(?:\.(\d+))?\.toe", path.name).groups()
        self.folder, self.name = str(path.parent), f"{base}.{int(number or 0) + 1}.toe"

    def save(self, path=None, saveExternalToxs=False):
        target = Path(self.folder, path or self.name)
        if path and target.exists():
            sim.overwritten.append(path)
            return False
        target.write_bytes(b"unfinished")
        time.sleep(sim.save_seconds)
        target.write_bytes(pickle.dumps(sim.root))
        if not path:
            Path(re.sub(r"\.\d+\.toe$", ".toe", str(target))).write_bytes(target.read_bytes())
        self._adopt(target)
        return True


class Run:
    def __init__(self, script, arguments, frames, is_independent):
        self._work = (compiled(script), {"args": arguments})
        self._frames, self._is_independent = frames, is_independent

    def kill(self):
        td.runs.remove(self)


@functools.cache
def compiled(script):
    return compile(script, "<run>", "exec")


def run(script, *arguments, delayFrames=0, delayRef=None):
    td.runs.append(Run(script, arguments, delayFrames, delayRef is families.Near.TDResources))
    return td.runs[-1]


td = sys.modules["td"] = types.ModuleType("td", "TouchDesigner's own module.")
# Operators that act in each frame. The simulator looks for them only when the project has changed.
watched = {"version": None, "execute": [], "perform": []}


def boot(file):
    if file:
        sim.root = pickle.loads(Path(file).read_bytes())
        for node in sim.root.findChildren():
            node.id = next(operators.ids)
    else:
        sim.root = operators.baseCOMP(None, "")
        sim.root.create("baseCOMP", "project1")
    sim.root.time = TimeCOMP()
    by_family = {}
    for kind in operators.TYPES.values():
        by_family.setdefault(kind.family, []).append(kind)
    vars(td).update(
        operators.TYPES,
        root=sim.root,
        op=families.Near(),
        run=run,
        runs=[],
        families=by_family,
        absTime=AbsTime(),
        app=App(),
        licenses=Licenses(),
        project=Project(),
        ui=UI(),
        OP=operators.OP,
        Par=parameters.Par,
        Channel=families.Channel,
        Cell=families.Cell,
    )
    # The Textport knows more than `td` does.
    sim.names = {name: value for name, value in vars(td).items() if not name.startswith("_")}
    sim.names["ParMode"] = parameters.ParMode
    vars(sys.modules["__main__"]).update(sim.names)
    if file:
        td.project._adopt(Path(file).resolve())
        call_all("create", "onCreate")
        call_all("start", "onStart")


def look_for_watched():
    version = (sim.changes_outside_blocks, len(sim.undo_steps))
    if watched["version"] != version:
        nodes = sim.root.findChildren()
        execute = [it for it in nodes if it.OPType == "executeDAT"]
        perform = [it for it in nodes if it.OPType == "performCHOP"]
        watched.update(version=version, execute=execute, perform=perform)


def guarded(work, *arguments):
    try:
        work(*arguments)
    except Exception:
        traceback.print_exc()


def call_all(toggle, callback):
    look_for_watched()
    for dat in watched["execute"]:
        if dat.valid:
            guarded(dat._callback(toggle, callback))


def frame():
    clock = sim.root.time
    look_for_watched()
    if clock.play:
        td.absTime.frame += 1
        td.absTime.seconds += 1 / clock.rate
        clock.frame = clock.frame + 1 if clock.frame < clock.end else clock.start
        for chop in watched["perform"]:
            chop._before_frame()
    due = []
    for delayed in list(td.runs):
        delayed._frames -= clock.play or delayed._is_independent
        if delayed._frames <= 0:
            delayed.kill()
            due.append(delayed)
    # Finding what to call is TouchDesigner's work, so it is not timed.
    active = [dat for dat in watched["execute"] if dat.valid and clock.play]
    calls = [(dat._callback("framestart", "onFrameStart"), clock.frame) for dat in active]
    calls += [(exec, *delayed._work) for delayed in due]
    cpu_began = time.thread_time()
    began = time.perf_counter()
    for call in calls:
        guarded(*call)
    sim.script_seconds.append(time.perf_counter() - began)
    sim.script_cpu_seconds.append(time.thread_time() - cpu_began)
