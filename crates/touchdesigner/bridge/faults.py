"""Errors and warnings, of one operator or of a whole network."""

from .api import Json, Op, find, walk
from .context import find_writable
from .methods import NEXT_FRAME, Access, Job, method
from .refusal import describe

MAX_MESSAGE = 1000


def faults_of(node: Op) -> list[Json]:
    """Asks each operator by itself, because the recursive text has no fixed form."""
    texts = (
        ("error", node.errors()),
        ("warning", node.warnings()),
        ("script", node.scriptErrors()),
    )
    found: list[Json] = [
        {"path": node.path, "kind": kind, "message": text.strip()[:MAX_MESSAGE]}
        for kind, text in texts
        if text
    ]
    for par in node.pars():
        if par.mode.name == "EXPRESSION":
            try:
                par.eval()
            except Exception as error:
                message = f"{par.name}: {describe(error)}"[:MAX_MESSAGE]
                found.append({"path": node.path, "kind": "expression", "message": message})
    return found


@method("node.errors", Access.READ)
def errors(path: str) -> Json:
    return {"path": path, "faults": faults_of(find(path))}


@method("node.errors_deep", Access.READ)
def errors_deep(path: str = "/", limit: int = 200) -> Job:
    faults: list[Json] = []
    counts = {"error": 0, "warning": 0, "script": 0, "expression": 0}
    scanned = 0
    for node in walk(find(path)):
        scanned += 1
        for fault in faults_of(node):
            counts[fault["kind"]] += 1
            if len(faults) < limit:
                faults.append(fault)
        yield None
    return {"path": path, "scanned": scanned, "counts": counts, "faults": faults}


@method("node.clear_script_errors", Access.WRITE)
def clear_script_errors(path: str, recurse: bool = True) -> Job:
    node = find_writable(path)
    before = node.scriptErrors(recurse=recurse)
    node.clearScriptErrors(recurse=recurse)

    def watch() -> Job:
        for _ in range(5):
            yield NEXT_FRAME
        back = find(path).scriptErrors(recurse=recurse)
        return {"path": path, "cleared": before or None, "came_back": back or None}

    return watch()
