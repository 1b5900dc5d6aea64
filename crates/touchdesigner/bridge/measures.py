"""Where the time goes, and whether things are as they seem."""

import heapq
from typing import Any

from . import expressions, values
from .api import Json, Op, brief, find, td, walk
from .context import context
from .encoding import plain
from .lock import Rule
from .methods import NEXT_FRAME, Access, Job, method

# A cook's cost stays on its operator for ever, so older ones are not part of today's frame.
RECENT_FRAMES = 120


@method("measure.cooktimes", Access.READ)
def cooktimes(path: str = "/", limit: int = 20, include_idle: bool = False) -> Job:
    dearest: list[tuple[float, int, Json]] = []
    scanned = cooking = 0
    total = 0.0
    for node in walk(find(path)):
        scanned += 1
        is_cooking = node.totalCooks > 0 and td.absTime.frame - node.cookAbsFrame <= RECENT_FRAMES
        if is_cooking or include_idle:
            cpu, gpu = node.cpuCookTime, node.gpuCookTime
            cooking += is_cooking
            total += cpu + gpu if is_cooking else 0
            if len(dearest) < limit or (dearest and cpu + gpu > dearest[0][0]):
                costs = {"cpu_ms": round(cpu, 3), "gpu_ms": round(gpu, 3), "cooking": is_cooking}
                keep = heapq.heappush if len(dearest) < limit else heapq.heapreplace
                keep(dearest, (cpu + gpu, -scanned, {**brief(node), **costs}))
        yield None
    return {
        "scanned": scanned,
        "cooking": cooking,
        "total_ms": round(total, 3),
        "nodes": [entry for _, _, entry in sorted(dearest, reverse=True)],
    }


@method("measure.fps", Access.READ)
def fps() -> Json:
    status = context.status()
    return {**status["figures"], "queued": status["queued"]}


@method("measure.gpu", Access.READ)
def gpu() -> Job:
    before = td.absTime.frame
    for _ in range(3):
        yield NEXT_FRAME
    figures = context.status()["figures"]
    return {
        "rendering": td.absTime.frame > before and figures.get("fps") != 0,
        "gpu_memory_mb": figures.get("gpu_memory_mb"),
        "gpu_memory_total_mb": figures.get("gpu_memory_total_mb"),
    }


@method("measure.verify", Access.READ)
def verify(expression: str = "absTime.frame") -> Json:
    return {"expression": expression, "value": plain(expressions.evaluate(expression))}


def upstream(node: Op) -> tuple[str, Op] | None:
    """What a COMP's Src or Srcpath names, and the operator there if there is one."""
    pars = [par for par in (node.par["Src"], node.par["Srcpath"]) if par is not None]
    for par in pars:
        value = par.eval()
        if isinstance(value, td.OP):
            return value.path, value
        if text := str(value or par.val or ""):
            return text, node.parent().op(text)
    return ("", None) if pars else None


@method("measure.chain", Access.READ)
def chain(path: str = "/project1") -> Job:
    links: list[Json] = []
    for node in walk(find(path, "COMP")):
        if node.isCOMP and node.path != path and (found := upstream(node)):
            named, source = found
            links.append({"path": node.path, "names": named, "source": plain(source)})
        yield None
    members = {link["path"] for link in links}
    fed_from: set[str] = set()
    for link in links:
        # A source is often the out TOP inside the COMP before.
        source = link["source"] or ""
        while source and source not in members:
            source = source.rpartition("/")[0]
        fed_from.add(source)
        yield None
    ends = [link for link in links if link["path"] not in fed_from]
    return {
        "links": links,
        "broken": [link["path"] for link in links if link["names"] and not link["source"]],
        "orphans": [link["path"] for link in ends if not link["source"]],
        "ends": [link["path"] for link in ends if link["source"]],
    }


@method("show.expand", Access.READ)
def expand(parameters: list[Any], limit: int = 500) -> Job:
    """The parameters that each of a show's rules opens now."""
    matches: list[list[str]] = []
    for entry in parameters:
        rule, found = Rule.parse(entry), list[str]()
        fixed = entry["path"].split("*")[0].split("?")[0].rpartition("/")[0] or "/"
        top = td.op(fixed)
        depth = entry["path"].count("/") - fixed.rstrip("/").count("/")
        for node in walk(top, depth) if top is not None else ():
            if rule.path.fullmatch(node.path) and len(found) < limit:
                found += [values.label(par) for par in node.pars() if rule.covers(par)]
            yield None
        matches.append(found[:limit])
    return {"matches": matches}
