"""Runs one command: its checks, the lock, its undo step, and each step of a batch."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .api import Json, td
from .lock import Lock, writes
from .methods import Access, Job, Method, method, resolve
from .refusal import Refusal, as_refusal, bad_arguments

MAX_STEPS = 1000
MAX_NESTING = 8

Step = tuple[Method, Json]


@dataclass(frozen=True)
class Terms:
    """What holds for every step of one command."""

    deadline: float
    # Empty unless the operator sent it.
    shown_pass: str


@method("batch.execute", Access.READ)
def batch(operations: list[Any], stop_on_error: bool = True) -> Json:
    """Declares the arguments. The router runs the steps, since each must pass the lock."""
    return {"operations": operations, "stop_on_error": stop_on_error}


def flatten(operations: list[Any], depth: int = 0) -> list[Step]:
    steps: list[Step] = []
    for operation in operations:
        if operation.__class__ is not dict or set(operation) - {"method", "params"}:
            raise bad_arguments("Each operation must be an object with `method` and `params`.")
        params = operation.get("params", {})
        known = resolve(operation.get("method"), params)
        if known.handler is not batch:
            steps.append((known, params))
        elif depth < MAX_NESTING:
            steps += flatten(params["operations"], depth + 1)
        else:
            raise bad_arguments(f"Batches nest more than {MAX_NESTING} deep.")
        if len(steps) > MAX_STEPS:
            raise bad_arguments(f"A batch has at most {MAX_STEPS} steps.", "Send several.")
    return steps


def expired() -> Refusal:
    say = "The deadline passed before TouchDesigner got to it. It did not run."
    return Refusal("timeout", say, "Call again if it is still wanted.", ran=False)


class Router:
    def __init__(self, lock: Lock, announce: Callable[[str | None], None]) -> None:
        self.lock = lock
        self.announce = announce

    def run(self, known: Method, params: Json, terms: Terms) -> Job:
        if known.handler is batch:
            asked = batch(**params)
            steps = flatten(asked["operations"])
            return (yield from self.run_batch(steps, asked["stop_on_error"], terms))
        return (yield from self.run_step(known, params, terms))

    def run_batch(self, steps: list[Step], stop_on_error: bool, terms: Terms) -> Job:
        for known, params in steps:
            self.lock.admit(known, params, terms.shown_pass)
            yield None
        results: list[Json] = []
        for known, params in steps:
            try:
                result = {"ok": True, **(yield from self.run_step(known, params, terms))}
            except Exception as error:
                result = as_refusal(error).answer()
            result.pop("pixels", None)
            results.append({"method": known.name, **result})
            if stop_on_error and not result["ok"]:
                break
            yield None
        return {"results": results}

    def run_step(self, known: Method, params: Json, terms: Terms) -> Job:
        is_write = writes(known, params)
        if is_write and time.time() > terms.deadline:
            raise expired()
        self.lock.admit(known, params, terms.shown_pass)
        outcome = self.write(known, params) if is_write else known.handler(**params)
        return outcome if isinstance(outcome, dict) else (yield from outcome)

    def write(self, known: Method, params: Json) -> Json | Job:
        """A write never spans frames, or its undo step would take in what the person did."""
        if known.stalls:
            self.announce(known.name)
        td.ui.undo.startBlock(f"hydra-deck: {known.name}")
        try:
            return known.handler(**params)
        finally:
            td.ui.undo.endBlock()
            if known.stalls:
                self.announce(None)
