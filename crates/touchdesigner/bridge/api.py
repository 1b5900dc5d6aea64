"""TouchDesigner's `td` module, and exact look-ups of operators and parameters in it."""

import difflib
import importlib
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from .refusal import Refusal

td: Any = importlib.import_module("td")

# TouchDesigner's classes exist only inside it. The tests check every name that we use on them.
Op = Any
Par = Any
Json = dict[str, Any]

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
PATH = re.compile(r"/|(/[A-Za-z0-9_]+)+")
MAX_CANDIDATES = 500


def td_globals() -> Json:
    """All that the Textport knows, which is more than `td` holds."""
    both: Json = {**vars(sys.modules["__main__"]), **vars(td)}
    return {name: value for name, value in both.items() if not name.startswith("_")}


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    by_lower = {candidate.lower(): candidate for candidate in candidates}
    wanted = name.lower()[:128]
    if wanted in by_lower:
        return by_lower[wanted]
    # difflib is too slow for a frame on thousands of names, so the likeliest go first.
    likeliest = sorted(by_lower, key=lambda it: (it[:2] != wanted[:2], abs(len(it) - len(wanted))))
    close = difflib.get_close_matches(wanted, likeliest[:MAX_CANDIDATES], n=1)
    return by_lower[close[0]] if close else None


def unknown(error: str, say: str, meant: str | None, otherwise: str) -> Refusal:
    return Refusal(error, say, f"Did you mean {meant}?" if meant else otherwise, nearest=meant)


def find(path: str, family: str = "") -> Op:
    """The operator at exactly this path. `op()` alone would also take patterns, lists and ids."""
    if not PATH.fullmatch(path):
        raise Refusal(
            "bad_path",
            f"{path[:200]!r} is not an operator's exact path.",
            "Give the whole path, such as /project1/noise1, with no pattern, space or `..`.",
        )
    found = td.op(path)
    if found is None or found.path != path:
        say = f"There is no operator {path[:200]}."
        raise unknown("not_found", say, nearest_path(path), "Call node_list or node_find.")
    if family and found.family != family:
        say = f"{path} is a {found.family}, and this needs a {family}."
        raise Refusal("wrong_family", say, f"Name a {family}.")
    return found


def nearest_path(path: str) -> str | None:
    current = td.root
    for name in path.strip("/").split("/"):
        children = {child.name: child for child in current.children}
        meant = nearest(name, children)
        if meant is None:
            return None
        current = children[meant]
    return current.path


def find_par(owner: Op, name: str) -> Par:
    par = owner.par[name] if NAME.fullmatch(name) else None
    if par is None:
        pars = owner.pars()
        labelled = [it.name for it in pars if it.label.lower() == name.lower()]
        meant = labelled[0] if labelled else nearest(name, [it.name for it in pars])
        say = f"{owner.path} has no parameter {name[:200]!r}."
        raise unknown("unknown_parameter", say, meant, "Call par_get_all to see its parameters.")
    return par


def find_type(name: str) -> Any:
    types = {kind.__name__: kind for family in td.families.values() for kind in family}
    if name not in types:
        say = f"There is no operator type {name[:200]!r}."
        raise unknown("unknown_type", say, nearest(name, types), "Call script_class_list.")
    return types[name]


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        say = f"{name[:200]!r} cannot name an operator."
        raise Refusal("bad_name", say, "Use ASCII letters, digits and _, and no digit first.")


def is_within(path: str, ancestor: str) -> bool:
    return path == ancestor or path.startswith(ancestor.rstrip("/") + "/")


def walk(top: Op, depth: int = 1000) -> Iterator[Op]:
    """`top`, then all below it. Frames may pass between steps, so the destroyed are skipped."""
    stack = [iter([top])]
    while stack:
        current = next(stack[-1], None)
        if current is None:
            stack.pop()
        elif current.valid:
            yield current
            if len(stack) <= depth and current.valid and current.isCOMP:
                stack.append(iter(current.children))


def brief(node: Op) -> Json:
    return {"path": node.path, "type": node.OPType}
