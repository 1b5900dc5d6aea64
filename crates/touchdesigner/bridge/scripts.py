"""Users' Python, and help on TouchDesigner's classes."""

import ast
import contextlib
import inspect
import io
import sys
import traceback
from typing import Any

from .api import Json, nearest, td, td_globals, unknown
from .encoding import plain
from .methods import Access, method
from .refusal import Refusal, describe

SCRIPT = "<script>"
MAX_OUTPUT = 100_000
MAX_HELP = 8000
MISSING = object()


@method("script.exec", Access.DESTRUCTIVE, stalls=True)
def execute(code: str) -> Json:
    """The value is that of a last expression, or else of the variable `result`."""
    namespace: Json = {**td_globals(), "td": td, "__name__": "script"}
    namespace.pop("result", None)
    output = io.StringIO()
    try:
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            tree = ast.parse(code, SCRIPT)
            last = tree.body[-1] if tree.body else None
            if isinstance(last, ast.Expr):
                tree.body.pop()
            exec(compile(tree, SCRIPT, "exec"), namespace)
            value = None
            if isinstance(last, ast.Expr):
                value = eval(compile(ast.Expression(last.value), SCRIPT, "eval"), namespace)
    # That includes SystemExit, which would otherwise leave the loop.
    except BaseException as error:
        lines = [
            it.lineno for it in traceback.extract_tb(error.__traceback__) if it.filename == SCRIPT
        ]
        raise Refusal(
            "script_error",
            f"The script raised {describe(error)}",
            "What ran before that has had its effect.",
            line=lines[-1] if lines else getattr(error, "lineno", None),
            output=output.getvalue()[:MAX_OUTPUT] or None,
        ) from error
    value = namespace.get("result") if value is None else value
    return {"value": plain(value), "output": output.getvalue()[:MAX_OUTPUT]}


@method("script.class_list", Access.READ)
def class_list(contains: str = "", family: str = "") -> Json:
    if family:
        if family.upper() not in td.families:
            say = f"There is no family {family[:80]!r}."
            raise unknown("not_found", say, None, f"Choose from {', '.join(td.families)}.")
        names = [kind.__name__ for kind in td.families[family.upper()]]
    else:
        names = [name for name, value in td_globals().items() if isinstance(value, type)]
    return {"classes": sorted(name for name in names if contains.lower() in name.lower())}


def look_up(dotted: str) -> Any:
    """Neither imports nor reads a property, since either would run code."""
    first, *rest = dotted.split(".")
    known = {**sys.modules, **td_globals()}
    found, names, name = known.get(first, MISSING), list(known), first
    for part in rest:
        if found is MISSING:
            break
        names, name = members(found), part
        found = MISSING if part.startswith("_") else inspect.getattr_static(found, part, MISSING)
    if found is MISSING:
        say = f"TouchDesigner has loaded nothing called {dotted[:200]!r}."
        raise unknown("not_found", say, nearest(name, names), "Call script_class_list.")
    return found


def members(thing: Any) -> list[str]:
    holder = thing if inspect.isclass(thing) or inspect.ismodule(thing) else thing.__class__
    names: list[str] = dir(holder)
    return [name for name in names if not name.startswith("_")]


def help_of(thing: Any) -> str:
    text = getattr(thing, "__doc__", None)
    return inspect.cleandoc(text)[:MAX_HELP] if isinstance(text, str) else ""


@method("script.class_detail", Access.READ)
def class_detail(name: str) -> Json:
    found = look_up(name)
    kind: Any = found if inspect.isclass(found) else found.__class__
    listed: Json = {"methods": [], "members": []}
    for member in members(kind):
        thing = inspect.getattr_static(kind, member, None)
        entry = {"name": member, "help": help_of(thing).partition("\n")[0]}
        listed["methods" if callable(thing) else "members"].append(entry)
    bases = [base.__name__ for base in kind.__mro__[1:-1]]
    return {"name": kind.__name__, "help": help_of(kind), "bases": bases, **listed}


@method("script.module_help", Access.READ)
def module_help(name: str) -> Json:
    found = look_up(name)
    return {"name": name, "help": help_of(found), "members": members(found)}
