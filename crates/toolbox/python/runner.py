"""Describes or runs one Python tool: a line of JSON in, and a line of JSON out."""

import ast
import asyncio
import inspect
import io
import json
import os
import re
import sys
import threading
import traceback
from typing import Any, NoReturn

TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "dict": "object"}
MAX_OUTPUT = 400_000
CONSOLE_KEPT = 8000
# The interpreter, its threads and native packages need this beside the tool's own memory.
BASE_MB = 512

# Whatever else writes to stdout must not reach the deck.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
# On Windows, a thread that waits on stdin hangs whatever else touches it, such as numpy's import.
deck = os.fdopen(os.dup(0), "rb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def finish(answer: dict[str, Any]) -> NoReturn:
    answers.write(json.dumps(answer) + "\n")
    answers.flush()
    os._exit(0)


class Console(io.StringIO):
    def write(self, text: str, /) -> int:
        if self.tell() + len(text) > MAX_OUTPUT:
            finish(
                {"failed": {"fault": "output", "message": f"It printed over {MAX_OUTPUT} bytes"}}
            )
        return super().write(text)

    def lines(self) -> list[str]:
        return self.getvalue()[:CONSOLE_KEPT].splitlines()


def schema_of(annotation: str) -> dict[str, Any] | None:
    """None for a type that a plain schema cannot state."""
    annotation = re.sub(r"^(?:typing\.)?Optional\[(.*)\]$", r"\1", annotation)
    annotation = annotation.removesuffix(" | None").lower()
    if annotation.startswith("list["):
        items = schema_of(annotation[5:-1])
        return items and {"type": "array", "items": items}
    kind = TYPES.get("dict" if annotation.startswith("dict[") else annotation)
    return {"type": kind} if kind else None


def describe(name: str, tree: ast.Module) -> dict[str, Any]:
    functions = [it for it in tree.body if isinstance(it, ast.FunctionDef | ast.AsyncFunctionDef)]
    run = next((function for function in functions if function.name == "run"), None)
    if run is None:
        raise ValueError("It defines no function `run`")
    parameters = run.args.args + run.args.kwonlyargs
    required = len(run.args.args) - len(run.args.defaults)
    defaults = [None] * required + run.args.defaults + run.args.kw_defaults
    properties: dict[str, Any] = {}
    needed: list[str] = []
    untyped: list[str] = []
    for parameter, default in zip(parameters, defaults, strict=True):
        sample = type(default.value).__name__ if isinstance(default, ast.Constant) else ""
        schema = schema_of(ast.unparse(parameter.annotation) if parameter.annotation else sample)
        if schema is None:
            untyped.append(parameter.arg)
            continue
        properties[parameter.arg] = schema
        if default is None:
            needed.append(parameter.arg)
    about = ast.get_docstring(tree) or ast.get_docstring(run) or f"The Python tool {name}."
    also = f" It also takes {', '.join(untyped)}." if untyped else ""
    is_open = bool(untyped or run.args.kwarg)
    return {
        "description": about[:800] + also,
        "schema": {"properties": properties, "required": needed, "additionalProperties": is_open},
    }


def plain(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)


def end_with_deck() -> None:
    os.read(deck.fileno(), 1)
    os._exit(0)


def perform(job: dict[str, Any]) -> Any:
    file = f"{job['name']}.py"
    tree = ast.parse(job["code"], file)
    if "arguments" not in job:
        return describe(job["name"], tree)
    threading.Thread(target=end_with_deck, daemon=True).start()
    if sys.platform == "linux":
        import resource

        limit = (job["memory_mb"] + BASE_MB) << 20
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    # Dataclasses and pydantic look a class's module up by name.
    module = sys.modules["tool"] = type(sys)("tool")
    exec(compile(tree, file, "exec"), module.__dict__)
    result = module.run(**job["arguments"])
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def main() -> None:
    job = json.loads(deck.readline())
    console = sys.stdout = sys.stderr = Console()
    try:
        result = json.loads(json.dumps(perform(job), default=plain, allow_nan=False))
    except MemoryError:
        finish({"failed": {"fault": "memory", "message": "It ran out of memory"}})
    except BaseException as error:
        stack = traceback.extract_tb(error.__traceback__)
        frames = [it for it in stack if it.filename == f"{job['name']}.py"]
        trace = "\n".join(f"at {it.name} ({it.filename}:{it.lineno})" for it in frames[:-11:-1])
        message = f"{type(error).__name__}: {error}"[:2000]
        finish({"failed": {"message": message, "trace": trace, "console": console.lines()}})
    finish({"done": {"result": result, "console": console.lines()}})


main()
