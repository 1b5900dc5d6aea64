"""Operators: making, finding, changing and placing them."""

import fnmatch
import itertools
from collections.abc import Callable
from typing import Any

from . import values
from .api import Json, Op, brief, check_name, find, find_type, is_within, nearest, unknown, walk
from .context import find_writable
from .methods import Access, Job, method
from .refusal import Refusal, bad_arguments

FLAGS = (
    "bypass",
    "lock",
    "display",
    "render",
    "viewer",
    "activeViewer",
    "expose",
    "selected",
    "cloneImmune",
    "allowCooking",
)
GAP = 50


def flags_of(node: Op) -> Json:
    return {flag: bool(getattr(node, flag)) for flag in FLAGS}


def placed(node: Op) -> Json:
    return {**brief(node), "x": node.nodeX, "y": node.nodeY}


def place(node: Op, x: int | None, y: int | None) -> None:
    """Without a position it goes to the right of its siblings, not on top of one."""
    if x is None:
        siblings = [it for it in node.parent().children[-200:] if it.id != node.id]
        x = max((it.nodeX + it.nodeWidth + GAP for it in siblings), default=0)
    node.nodeX, node.nodeY = x, y or 0


def check_flags(node: Op, flags: Json) -> None:
    for flag, value in flags.items():
        if flag not in FLAGS:
            say = f"There is no flag {flag[:80]!r}."
            raise unknown("unknown_flag", say, nearest(flag, FLAGS), f"Use {', '.join(FLAGS)}.")
        if not isinstance(value, bool):
            raise bad_arguments(f"The flag {flag} must be true or false.")
        if flag == "allowCooking" and not value and not node.isCOMP:
            raise bad_arguments("Only a COMP can have its cooking turned off.", "Use bypass.")


def set_flags_of(node: Op, flags: Json) -> None:
    check_flags(node, flags)
    for flag, value in flags.items():
        setattr(node, flag, value)


def made(node: Op, asked: str) -> Json:
    return {**placed(node), "name": node.name, "renamed": bool(asked) and node.name != asked}


@method("node.create", Access.WRITE)
def create(
    parent: str,
    type: str,
    name: str = "",
    parameters: Json | None = None,
    x: int | None = None,
    y: int | None = None,
) -> Json:
    holder, kind = find_writable(parent, "COMP"), find_type(type)
    if name:
        check_name(name)
    node = holder.create(kind, name) if name else holder.create(kind)
    try:
        values.set_all(node, parameters or {})
    except Exception:
        node.destroy()
        raise
    place(node, x, y)
    return made(node, name)


@method("node.delete", Access.DESTRUCTIVE)
def delete(path: str) -> Json:
    node = find_writable(path, with_contents=True)
    node.destroy()
    return {"path": path, "deleted": not node.valid}


@method("node.copy", Access.WRITE, stalls=True)
def copy(path: str, parent: str = "", name: str = "") -> Json:
    source = find_writable(path, with_contents=True)
    holder = find_writable(parent or source.parent().path, "COMP")
    if is_within(holder.path, path):
        raise bad_arguments(f"{path} cannot be copied into itself.", "Name another parent.")
    if name:
        check_name(name)
    node = holder.copy(source, name=name or None)
    place(node, None, source.nodeY)
    return made(node, name)


@method("node.rename", Access.WRITE)
def rename(path: str, name: str) -> Json:
    node = find_writable(path, with_contents=True)
    check_name(name)
    if name != node.name and node.parent().op(name) is not None:
        raise Refusal("name_taken", f"{node.parent().path} already has a {name}.", "Use another.")
    node.name = name
    return {"path": node.path, "old_path": path}


@method("node.set_flags", Access.WRITE)
def set_flags(path: str, flags: Json) -> Json:
    node = find_writable(path, with_contents="allowCooking" in flags)
    set_flags_of(node, flags)
    return {"path": path, "flags": flags_of(node)}


@method("node.list", Access.READ)
def list_children(path: str = "/", depth: int = 1, limit: int = 1000) -> Job:
    top = find(path, "COMP")
    return (yield from search(top, depth, limit, lambda _: True))


@method("node.find", Access.READ)
def find_nodes(
    path: str = "/",
    name: str = "*",
    type: str = "",
    family: str = "",
    tag: str = "",
    depth: int = 1000,
    limit: int = 200,
) -> Job:
    top = find(path, "COMP")
    if type:
        find_type(type)
    pattern = name.lower() if set(name) & set("*?[") else f"*{name.lower()}*"

    def is_wanted(node: Op) -> bool:
        return (
            fnmatch.fnmatchcase(node.name.lower(), pattern)
            and (not type or node.OPType == type)
            and (not family or node.family == family.upper())
            and (not tag or tag in node.tags)
        )

    return (yield from search(top, depth, limit, is_wanted))


def search(top: Op, depth: int, limit: int, is_wanted: Callable[[Op], bool]) -> Job:
    path, nodes, total = top.path, list[Json](), 0
    below = walk(top, depth)
    next(below)
    for node in below:
        if is_wanted(node):
            total += 1
            if len(nodes) < limit:
                nodes.append(brief(node))
        yield None
    return {"path": path, "total": total, "nodes": nodes}


@method("node.get", Access.READ)
def get(path: str) -> Json:
    node = find(path)
    return {
        **placed(node),
        "family": node.family,
        "flags": flags_of(node),
        "tags": sorted(node.tags),
        "comment": node.comment or None,
        "inputs": [it.path for it in node.inputs],
        "outputs": [it.path for it in node.outputs],
        "children": node.numChildren,
        "changed_parameters": [values.read(par) for par in node.pars() if not par.isDefault],
        "errors": node.errors() or None,
        "warnings": node.warnings() or None,
    }


@method("node.snapshot", Access.READ)
def snapshot(path: str, compare: Json | None = None) -> Json:
    node = find(path)
    state: Json = {}
    for par in node.pars():
        read = values.read(par)
        name = read.pop("name")
        # An expression's value moves with time, and would differ in every comparison.
        if read["mode"] == "constant":
            state[name] = read.get("value")
        else:
            state[name] = {key: read[key] for key in read if key != "value"}
    result = {**brief(node), "flags": flags_of(node), "parameters": state}
    if compare is not None:
        names = [*state, *(name for name in compare if name not in state)]
        result["differences"] = [
            {"name": name, "before": compare.get(name), "now": state.get(name)}
            for name in names
            if compare.get(name) != state.get(name)
        ]
    return result


@method("layout.set_position", Access.WRITE)
def set_position(path: str, x: int, y: int) -> Json:
    node = find_writable(path)
    node.nodeX, node.nodeY = x, y
    return placed(node)


@method("layout.align", Access.WRITE)
def align(paths: list[Any], direction: str = "horizontal", spacing: int = GAP) -> Json:
    nodes = [find_writable(str(path)) for path in paths]
    if not nodes or direction not in ("horizontal", "vertical"):
        raise bad_arguments("Give at least one path, and horizontal or vertical.")
    for before, node in itertools.pairwise(nodes):
        if direction == "horizontal":
            node.nodeX, node.nodeY = before.nodeX + before.nodeWidth + spacing, before.nodeY
        else:
            node.nodeX, node.nodeY = before.nodeX, before.nodeY - node.nodeHeight - spacing
    return {"nodes": [placed(node) for node in nodes]}
