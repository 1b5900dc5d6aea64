"""Read-only Python expressions. They are interpreted from an allowed syntax, and never run."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from .api import Op, Par, find, find_par, td
from .encoding import unwrap
from .refusal import Refusal, describe

MAX_CHARACTERS = 1000
MAX_NODES = 200
MAX_MAGNITUDE = 1e100

ROOTS = ("absTime", "app", "project", "root", "ui")
ATTRIBUTES = frozenset(
    """
    name path valid family type OPType id tags comment children numChildren inputs outputs
    isCOMP isTOP isCHOP isSOP isDAT bypass lock display render viewer allowCooking nodeX nodeY
    cpuCookTime gpuCookTime totalCooks cookFrame cookAbsFrame cpuMemory gpuMemory
    width height aspect pixelFormat numChans numSamples rate numPoints numPrims numVertices
    numRows numCols text val expr label default menuNames menuIndex
    time frame seconds play start end rangeStart rangeEnd loop
    cookRate realTime folder version build product osName performMode
    """.split()  # noqa: SIM905
)
METHODS = frozenset(("eval", "chan", "errors", "warnings", "scriptErrors", "parent"))


def rounded(value: float, digits: int = 0) -> float:
    return round(float(value), max(-20, min(int(digits), 20)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "op": find,
    "len": len,
    "min": min,
    "max": max,
    "abs": abs,
    "round": rounded,
}
ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda left, right: left / right,
    ast.FloorDiv: lambda left, right: left // right,
    ast.Mod: operator.mod,
}
COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, group: item in group,
    ast.NotIn: lambda item, group: item not in group,
}

Thunk = Callable[[], Any]


def not_allowed(what: str) -> Refusal:
    return Refusal(
        "not_read_only",
        f"A read-only expression cannot have {what}.",
        "Use op('/path'), .par.Name, .eval(), ['channel'], plain members, arithmetic and "
        "comparisons.",
    )


def evaluate(source: str) -> Any:
    if len(source) > MAX_CHARACTERS:
        raise not_allowed(f"more than {MAX_CHARACTERS} characters")
    try:
        tree = ast.parse(source.strip(), mode="eval")
        if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > MAX_NODES:
            raise not_allowed(f"more than {MAX_NODES} parts")
        # The whole tree is vetted before any of it is evaluated.
        return value_of(tree.body)()
    except Refusal:
        raise
    except Exception as error:
        say = f"The expression fails with {describe(error)}."
        raise Refusal("bad_expression", say, "Correct it and call again.") from error


def value_of(node: ast.expr) -> Thunk:
    thing = build(node)
    return lambda: unwrap(thing())


def number(value: Any) -> Any:
    if not isinstance(value, (int, float)):
        raise not_allowed("arithmetic on anything but numbers")
    if isinstance(value, int) and abs(value) > MAX_MAGNITUDE:
        raise not_allowed(f"whole numbers over {MAX_MAGNITUDE}")
    return value


def open_par(owner: Op, name: str) -> Par:
    par = find_par(owner, name)
    if par.password:
        raise not_allowed("a password parameter")
    return par


def build(node: ast.expr) -> Thunk:
    match node:
        case ast.Constant(value=None | bool() | int() | float() | str() as constant):
            return lambda: constant
        case ast.Name(id=name) if name in ROOTS:
            return lambda: getattr(td, name)
        case ast.Tuple(elts=items) | ast.List(elts=items):
            parts = [value_of(item) for item in items]
            return lambda: [part() for part in parts]
        case ast.Attribute(value=ast.Attribute(value=owner, attr="par"), attr=name):
            holder = build(owner)
            return lambda: open_par(holder(), name)
        case ast.Subscript(value=ast.Attribute(value=owner, attr="par"), slice=key):
            holder, named = build(owner), value_of(key)
            return lambda: open_par(holder(), str(named()))
        case ast.Attribute(value=owner, attr=name) if name in ATTRIBUTES:
            holder = build(owner)
            return lambda: getattr(holder(), name)
        case ast.Subscript(value=owner, slice=key):
            holder, index = build(owner), value_of(key)
            return lambda: holder()[tuple(index()) if isinstance(key, ast.Tuple) else index()]
        case ast.Call(func=function, args=given, keywords=[]):
            return build_call(function, [value_of(it) for it in given])
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            inner = value_of(operand)
            return lambda: not inner()
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            inner = value_of(operand)
            return lambda: -number(inner())
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in ARITHMETIC:
            first, second = value_of(left), value_of(right)
            return lambda: number(ARITHMETIC[type(sign)](number(first()), number(second())))
        case ast.IfExp(test=test, body=body, orelse=orelse):
            condition, yes, no = value_of(test), value_of(body), value_of(orelse)
            return lambda: yes() if condition() else no()
        case ast.BoolOp(op=sign, values=items):
            parts = [value_of(item) for item in items]
            return lambda: first_deciding(parts, isinstance(sign, ast.Or))
        case ast.Compare(left=left, ops=signs, comparators=others):
            parts = [value_of(item) for item in (left, *others)]
            return lambda: all(
                COMPARISONS[type(sign)](parts[at](), parts[at + 1]())
                for at, sign in enumerate(signs)
            )
        case _:
            raise not_allowed(f"`{ast.unparse(node)[:80]}`")


def build_call(function: ast.expr, arguments: list[Thunk]) -> Thunk:
    match function:
        case ast.Name(id=name) if name in FUNCTIONS:
            return lambda: FUNCTIONS[name](*(argument() for argument in arguments))
        case ast.Attribute(value=owner, attr=name) if name in METHODS:
            holder = build(owner)
            return lambda: getattr(holder(), name)(*(argument() for argument in arguments))
        case _:
            raise not_allowed(f"a call of `{ast.unparse(function)[:80]}`")


def first_deciding(parts: list[Thunk], deciding: bool) -> Any:
    value = None
    for part in parts:
        value = part()
        if bool(value) == deciding:
            break
    return value
