"""What CHOPs, SOPs, POPs and DATs hold."""

import fnmatch
from typing import Any

from .api import Json, find
from .context import find_writable
from .methods import Access, Job, method
from .refusal import Refusal, bad_arguments

MAX_VALUES = 20_000
MAX_TEXT = 500_000


@method("data.chop", Access.READ)
def chop(path: str, channels: str = "*", start: int = 0, samples: int = 100) -> Job:
    node = find(path, "CHOP")
    result: Json = {
        "path": path,
        "num_channels": node.numChans,
        "num_samples": node.numSamples,
        "rate": node.rate,
    }
    listed: list[Json] = []
    left, is_cut = MAX_VALUES, False
    for name in [channel.name for channel in node.chans()]:
        channel = node.chan(name) if fnmatch.fnmatchcase(name, channels) else None
        if channel is not None:
            end = min(node.numSamples, start + min(samples, left))
            is_cut = is_cut or end < node.numSamples
            if left <= 0:
                break
            listed.append({"name": name, "values": [channel[at] for at in range(start, end)]})
            left -= max(end - start, 1)
        yield None
    return {**result, "channels": listed, "truncated": is_cut}


def triple(position: Any) -> list[float]:
    return [position.x, position.y, position.z]


@method("data.sop", Access.READ)
def sop(path: str, points: int = 100) -> Json:
    node = find(path)
    if node.family == "POP":
        return {"path": path, "num_points": node.numPoints(), "num_prims": node.numPrims()}
    node = find(path, "SOP")
    return {
        "path": path,
        "num_points": node.numPoints,
        "num_prims": node.numPrims,
        "num_vertices": node.numVertices,
        "bounds": {"min": triple(node.min), "max": triple(node.max)},
        "attributes": [attribute.name for attribute in node.pointAttribs],
        "points": [triple(node.points[at]) for at in range(min(points, node.numPoints))],
    }


@method("data.dat", Access.READ)
def dat(path: str, start: int = 0, rows: int = 500) -> Job:
    node = find(path, "DAT")
    if not node.isTable:
        lines = node.text.splitlines(keepends=True)
        text = "".join(lines[start : start + rows])
        is_cut = start + rows < len(lines) or len(text) > MAX_TEXT
        return {"path": path, "num_rows": len(lines), "text": text[:MAX_TEXT], "truncated": is_cut}
    height, width = node.numRows, node.numCols
    end = min(height, start + min(rows, max(MAX_VALUES // max(width, 1), 1)))
    table: list[list[str]] = []
    for row in range(start, end):
        table.append([cell.val for cell in node.row(row) or ()])
        yield None
    return {
        "path": path,
        "num_rows": height,
        "num_cols": width,
        "rows": table,
        "truncated": end < height,
    }


def fill(node: Any, text: str | None, rows: list[Any] | None, append: bool = False) -> None:
    if not node.isEditable:
        say = f"{node.path} takes its contents from elsewhere."
        raise Refusal("read_only", say, "Write to a textDAT or a tableDAT with no input.")
    if rows is None:
        node.text = (node.text if append else "") + (text or "")
        return
    if not node.isTable or not all(isinstance(row, list) for row in rows):
        raise bad_arguments(
            "`rows` is a list of lists, and needs a table.", "Otherwise use `text`."
        )
    if not append:
        node.clear()
    for row in rows:
        node.appendRow(["" if cell is None else str(cell) for cell in row])


@method("data.dat_write", Access.WRITE)
def dat_write(
    path: str,
    text: str | None = None,
    rows: list[Any] | None = None,
    append: bool = False,
    write_file: bool = False,
) -> Json:
    node = find_writable(path, "DAT")
    if (text is None) == (rows is None):
        raise bad_arguments("Give either `text` or `rows`.")
    sync = node.par["syncfile"]
    if sync is not None and sync.eval() and not write_file:
        say = f"{path} is synced to {node.par['file'].eval()}, so this would change that file."
        raise Refusal("linked_file", say, "Pass write_file=true if that is meant.")
    fill(node, text, rows, append)
    return {"path": path, "num_rows": node.numRows, "characters": len(node.text)}
