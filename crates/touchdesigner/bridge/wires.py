"""Wires between operators."""

from .api import Json, Op, find
from .context import find_writable
from .methods import Access, method
from .refusal import Refusal


def inputs_of(node: Op) -> list[Json]:
    return [
        {"input": connector.index, "source": far.owner.path, "output": far.index}
        for connector in node.inputConnectors
        for far in connector.connections
    ]


def cannot(say: str, hint: str) -> Refusal:
    return Refusal("cannot_connect", say, hint)


def connect(source: Op, target: Op, output: int, input: int) -> None:
    if source.parent() is None or source.parent().path != (target.parent() or target).path:
        say = f"{source.path} and {target.path} are in different networks."
        raise cannot(say, "Reach across with a Select, or with In and Out operators.")
    if source.family != target.family and not (source.isCOMP or target.isCOMP):
        say = f"A {source.family} cannot be wired into a {target.family}."
        raise cannot(say, "Put a converter between them, such as a choptoTOP.")
    for node, side, index, count in (
        (source, "outputs", output, len(source.outputConnectors)),
        (target, "inputs", input, len(target.inputConnectors)),
    ):
        if not 0 <= index < count:
            say = f"{node.path} has {count} {side}, so there is no number {index}."
            raise cannot(say, "They count from 0, and a multi-input operator fills up in order.")
    target.inputConnectors[input].connect(source.outputConnectors[output])
    if not any(wire["source"] == source.path for wire in inputs_of(target)):
        say = f"TouchDesigner did not wire {source.path} into {target.path}."
        raise cannot(say, "Check that both connectors carry the same family.")


@method("conn.create", Access.WRITE, alias="connection.create")
def create(source: str, target: str, output: int = 0, input: int = 0) -> Json:
    start, end = find(source), find_writable(target)
    before = [wire["source"] for wire in inputs_of(end) if wire["input"] == input]
    connect(start, end, output, input)
    return {"path": target, "inputs": inputs_of(end), "replaced": before[0] if before else None}


@method("conn.delete", Access.WRITE, alias="connection.delete")
def delete(target: str, input: int | None = None, source: str = "") -> Json:
    end = find_writable(target)
    if input is None and not source:
        input = 0
    wires = [
        wire
        for wire in inputs_of(end)
        if input in (None, wire["input"]) and source in ("", wire["source"])
    ]
    if not wires:
        raise Refusal("not_connected", f"{target} has no such wire.", "Call conn_get to see them.")
    # From the last, since a multi-input operator closes its gaps.
    for wire in reversed(wires):
        end.inputConnectors[wire["input"]].disconnect()
    return {"path": target, "inputs": inputs_of(end), "removed": wires}


@method("conn.get", Access.READ, alias="connection.get")
def get(path: str) -> Json:
    node = find(path)
    outputs = [
        {"output": connector.index, "target": far.owner.path, "input": far.index}
        for connector in node.outputConnectors
        for far in connector.connections
    ]
    return {"path": path, "inputs": inputs_of(node), "outputs": outputs}
