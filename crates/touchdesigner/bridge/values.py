"""Checks a value before a parameter gets it, and reads it back after."""

import ast
import math
import re
from typing import Any

from .api import Json, Op, Par, find_par, nearest
from .encoding import plain
from .refusal import Refusal, describe

# The same spellings that the deck reads as numbers when it checks a rule's range.
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
TOGGLES = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


def mode_of(par: Par) -> str:
    return par.mode.name.lower()


def label(par: Par) -> str:
    return f"{par.owner.path}:{par.name}"


def is_fixed_menu(par: Par) -> bool:
    return par.style == "Menu"


def is_trigger(par: Par) -> bool:
    return par.isPulse or par.isMomentary


def read(par: Par) -> Json:
    state: Json = {"name": par.name, "mode": mode_of(par)}
    if state["mode"] == "expression":
        state["expression"] = par.expr
    elif state["mode"] == "bind":
        state["bind"] = par.bindExpr
    try:
        state["value"] = "(hidden)" if par.password else plain(par.eval())
    except Exception as error:
        state["fault"] = describe(error)
    return state


def bad_value(par: Par, value: Any, hint: str, meant: str | None = None) -> Refusal:
    say = f"{label(par)} cannot be {repr(value)[:80]}. Nothing changed."
    return Refusal("bad_value", say, hint, nearest=meant)


def check_settable(par: Par) -> None:
    if par.readOnly:
        raise Refusal("read_only", f"{label(par)} is read-only.", "Set what drives it instead.")


def validate(par: Par, value: Any) -> Any:
    """`value` as the parameter's own type. TouchDesigner would take a wrong one without a word."""
    check_settable(par)
    if is_trigger(par):
        raise bad_value(par, value, "It is a button: use par_pulse.")
    if not isinstance(value, (bool, int, float, str)):
        raise bad_value(par, value, "Give one number, text or boolean. tx, ty and tz are separate.")
    if is_fixed_menu(par):
        return menu_entry(par, value)
    if par.isToggle:
        word = str(value).strip().lower().removesuffix(".0")
        if word not in TOGGLES:
            raise bad_value(par, value, "Give true or false.")
        return TOGGLES[word]
    if par.isNumber:
        return number(par, value)
    return value if par.isPython else str(value)


def menu_entry(par: Par, value: Any) -> str:
    names: list[str] = list(par.menuNames or [])
    text = str(value)
    if text in names:
        return text
    if re.fullmatch(r"[0-9]{1,6}", text) and int(text) < len(names):
        return names[int(text)]
    by_label = {
        str(it).lower(): name for it, name in zip(par.menuLabels or [], names, strict=False)
    }
    meant = by_label.get(text.lower()) or nearest(text, names)
    raise bad_value(par, value, f"Choose from: {', '.join(names)}.", meant)


def menu_number(par: Par, entry: str) -> float:
    """What a range is held against: an entry's place from 0, or its name in a menu of numbers."""
    names: list[str] = list(par.menuNames)
    return float(entry) if all(NUMBER.fullmatch(name) for name in names) else names.index(entry)


def number(par: Par, value: Any) -> float:
    text = str(value).strip()
    if not NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        raise bad_value(par, value, "Give a finite number, with a point for decimals.")
    amount = float(text)
    if par.isInt and not amount.is_integer():
        raise bad_value(par, value, "Give a whole number.")
    if par.clampMin and amount < par.min:
        raise bad_value(par, value, f"The least that it takes is {par.min}.")
    if par.clampMax and amount > par.max:
        raise bad_value(par, value, f"The most that it takes is {par.max}.")
    return int(amount) if par.isInt else amount


class Saved:
    """A parameter's state, to go back to."""

    def __init__(self, par: Par) -> None:
        self.par = par
        self.state = (par.val, par.expr, par.mode)

    def restore(self) -> None:
        constant, expression, mode = self.state
        self.par.val = constant
        if expression or self.par.expr:
            self.par.expr = expression or ""
        self.par.mode = mode


def assign(par: Par, value: Any) -> None:
    """Sets a validated value, and raises if the parameter does not then have it."""
    par.val = value
    now = par.eval()
    if par.isOP:
        if now is None and value.strip() and not re.search(r"[*?\[^]", value):
            meant = nearest(value, [it.name for it in (par.owner.parent() or par.owner).children])
            raise bad_value(par, value, "No operator of the right family is there.", meant)
    elif isinstance(value, float):
        # Some parameters hold 32 bits.
        if not math.isclose(now, value, rel_tol=1e-6, abs_tol=1e-9):
            raise bad_value(par, value, f"It read back as {now}.")
    elif now != value and par.val != value:
        raise bad_value(par, value, f"It read back as {now!r}.")


def set_all(owner: Op, wanted: Json) -> list[Json]:
    """Sets all of them or none. Each is checked in its turn, as one can change another's menu."""
    pars = [(find_par(owner, name), value) for name, value in wanted.items()]
    touched: list[Saved] = []
    changed: list[Json] = []
    try:
        for par, value in pars:
            valid, previous = validate(par, value), read(par)
            touched.append(Saved(par))
            assign(par, valid)
            del previous["name"]
            changed.append(
                {"name": par.name, "value": read(par).get("value"), "previous": previous}
            )
    except Exception:
        for saved in reversed(touched):
            saved.restore()
        raise
    return changed


def set_expression(par: Par, expression: str) -> None:
    check_settable(par)
    saved = Saved(par)
    try:
        ast.parse(expression.strip(), mode="eval")
        par.expr = expression.strip()
        par.eval()
    except Exception as error:
        saved.restore()
        say = f"The expression for {label(par)} fails with {describe(error)}. Nothing changed."
        hint = "Correct it, or first make what it refers to."
        raise Refusal("bad_expression", say, hint) from error
