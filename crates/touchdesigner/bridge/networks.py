"""A whole network, from a description and back to one."""

import itertools
from collections.abc import Generator
from typing import Any

from . import custom, values
from .api import Json, Op, check_name, find, find_par, find_type, nearest, unknown
from .context import context, find_writable
from .data import fill
from .encoding import plain
from .faults import faults_of
from .methods import Access, Job, method
from .nodes import GAP, set_flags_of
from .refusal import Refusal, as_refusal, bad_arguments
from .wires import connect, inputs_of

MAX_NODES = 2000
MAX_DEPTH = 12
COLUMN, ROW = 200, 150
FIELDS: dict[str, type] = {
    "name": str,
    "type": str,
    "x": int,
    "y": int,
    "inputs": list,
    "custom": list,
    "parameters": dict,
    "expressions": dict,
    "binds": dict,
    "flags": dict,
    "text": str,
    "rows": list,
    "comment": str,
    "children": list,
}
USUAL_FLAGS = {"bypass": False, "display": False, "render": False, "allowCooking": True}


def check(nodes: list[Any], depth: int = 0) -> int:
    """Refuses what is wrong on its face, before anything is made. Returns the number of nodes."""
    names: set[str] = set()
    count = len(nodes)
    for node in nodes:
        if node.__class__ is not dict or not {"name", "type"} <= set(node):
            raise bad_arguments("Each node is an object with a `name` and a `type`.")
        for field, value in node.items():
            if field not in FIELDS:
                say = f"A node has no field {field[:80]!r}."
                raise unknown("bad_arguments", say, nearest(field, FIELDS), ", ".join(FIELDS))
            if value.__class__ is not FIELDS[field]:
                raise bad_arguments(f"`{field}` of {node['name']} cannot be {repr(value)[:80]}.")
        check_name(node["name"])
        find_type(node["type"])
        if node["name"] in names:
            raise bad_arguments(f"Two nodes of one network are called {node['name']}.")
        names.add(node["name"])
        if depth >= MAX_DEPTH:
            raise bad_arguments(f"Networks nest more than {MAX_DEPTH} deep.")
        count += check(node.get("children", []), depth + 1)
    return count


def source_of(wire: str) -> tuple[str, int]:
    name, _, output = wire.partition(":")
    return name, int(output) if output.isdecimal() else 0


def make(holder: Op, nodes: list[Json], made: list[tuple[Op, Json]]) -> None:
    left = max((it.nodeX + it.nodeWidth + GAP for it in holder.children), default=0)
    columns: dict[str, int] = {}
    heights: dict[int, int] = {}
    for described in nodes:
        # An operator may bring docked ones, which an exported network lists as well.
        node = holder.op(described["name"])
        if node is None or node.OPType != described["type"]:
            node = holder.create(find_type(described["type"]), described["name"])
        made.append((node, described))
        if node.name != described["name"]:
            raise Refusal("name_taken", f"{described['name']} became {node.name}.", "Rename it.")
        sources = [source_of(str(wire))[0] for wire in described.get("inputs", [])]
        column = columns[node.name] = max((columns.get(it, -1) for it in sources), default=-1) + 1
        row = heights[column] = heights.get(column, -1) + 1
        node.nodeX = described.get("x", left + column * COLUMN)
        node.nodeY = described.get("y", -row * ROW)
        if "children" in described:
            if not node.isCOMP:
                raise bad_arguments(f"{node.path} is not a COMP, so it has no children.")
            for stock in node.children:
                if stock.valid:
                    stock.destroy()
            make(node, described["children"], made)


def furnish(node: Op, described: Json) -> None:
    for definition in described.get("custom", []):
        custom.add(node, definition)
    if "text" in described or "rows" in described:
        fill(find(node.path, "DAT"), described.get("text"), described.get("rows"))
    if "comment" in described:
        node.comment = described["comment"]


def wire_up(node: Op, described: Json) -> None:
    for index, wire in enumerate(described.get("inputs", [])):
        if wire:
            name, output = source_of(str(wire))
            connect(find(f"{node.parent().path.rstrip('/')}/{name}"), node, output, index)


def set_constants(node: Op, described: Json) -> None:
    values.set_all(node, described.get("parameters", {}))


def set_the_rest(node: Op, described: Json) -> None:
    for name, expression in described.get("expressions", {}).items():
        values.set_expression(find_par(node, name), str(expression))
    for name, master in described.get("binds", {}).items():
        par = find_par(node, name)
        par.bindExpr = str(master)
        par.mode = par.mode.__class__.BIND
    set_flags_of(node, described.get("flags", {}))


@method("network.build", Access.WRITE, stalls=True)
def build(parent: str, nodes: list[Any]) -> Json:
    """All of it or nothing."""
    holder = find_writable(parent, "COMP")
    if check(nodes) > MAX_NODES:
        raise bad_arguments(f"A network has at most {MAX_NODES} nodes.", "Build it in parts.")
    for described in nodes:
        if holder.op(described["name"]) is not None:
            say = f"{parent} already has a {described['name']}. Nothing changed."
            raise Refusal("name_taken", say, "Use other names, or build inside a new baseCOMP.")
    before = {child.id for child in holder.children}
    made: list[tuple[Op, Json]] = []
    try:
        make(holder, nodes, made)
        # In stages, since any node may refer to any other.
        for stage in (furnish, wire_up, set_constants, set_the_rest):
            for node, described in made:
                stage(node, described)
    except Exception as error:
        for child in holder.children:
            if child.valid and child.id not in before:
                child.destroy()
        refusal = as_refusal(error)
        refusal.hint += " Nothing of the network was kept."
        raise refusal from None
    faults = [fault for node, _ in made for fault in faults_of(node)]
    return {"parent": parent, "created": [node.path for node, _ in made], "faults": faults}


def describe(node: Op) -> Json:
    described: Json = {"name": node.name, "type": node.OPType, "x": node.nodeX, "y": node.nodeY}
    wires = {wire["input"]: wire for wire in inputs_of(node)}
    inputs = [""] * (max(wires, default=-1) + 1)
    for index, wire in wires.items():
        output = f":{wire['output']}" if wire["output"] else ""
        inputs[index] = wire["source"].rpartition("/")[2] + output
    by_mode: dict[str, Json] = {"constant": {}, "expression": {}, "bind": {}, "export": {}}
    for par in node.pars():
        if not (par.isDefault or par.readOnly or par.password or values.is_trigger(par)):
            mode = values.mode_of(par)
            sources = {"expression": par.expr, "bind": par.bindExpr}
            by_mode[mode][par.name] = sources[mode] if mode in sources else plain(par.val)
    flags = {flag: bool(getattr(node, flag)) for flag in USUAL_FLAGS}
    parts: Json = {
        "inputs": inputs,
        "custom": custom.describe(node),
        "parameters": by_mode["constant"],
        "expressions": by_mode["expression"],
        "binds": by_mode["bind"],
        "flags": {flag: value for flag, value in flags.items() if value != USUAL_FLAGS[flag]},
        "comment": node.comment,
    }
    if node.isDAT and node.isEditable:
        if node.isTable:
            parts["rows"] = [[cell.val for cell in row] for row in node.rows()]
        else:
            parts["text"] = node.text
    return {**described, **{field: part for field, part in parts.items() if part}}


@method("network.export", Access.READ)
def export(path: str) -> Job:
    counter = itertools.count(1)

    def children_of(holder: Op, depth: int) -> Generator[None, None, list[Json]]:
        nodes: list[Json] = []
        for child in holder.children:
            if not child.valid or child.id == context.component.id:
                continue
            if next(counter) > MAX_NODES or depth >= MAX_DEPTH:
                say = f"{path} has over {MAX_NODES} operators, or nests over {MAX_DEPTH} deep."
                raise Refusal("too_large", say, "Export a part of it, or use project_export_tox.")
            nodes.append(describe(child))
            if child.isCOMP:
                nodes[-1]["children"] = yield from children_of(child, depth + 1)
            yield None
        return nodes

    return {"parent": path, "nodes": (yield from children_of(find(path, "COMP"), 0))}
