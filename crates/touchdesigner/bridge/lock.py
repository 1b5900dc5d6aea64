"""The show lock, as `mode.json` states it. It holds for every client but the operator."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from . import disk, values
from .api import Json, Par, find, find_par
from .context import FORMAT, context
from .methods import Access, Method
from .refusal import Refusal


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """`*` and `?` stay within one segment of a path, and letter case counts."""
    wild = {"*": "[^/]*", "?": "[^/]"}
    return re.compile("".join(wild.get(it) or re.escape(it) for it in re.sub(r"\*+", "*", pattern)))


@dataclass(frozen=True)
class Rule:
    path: re.Pattern[str]
    name: re.Pattern[str]
    is_exact: bool
    limits: tuple[float, float] | None

    @staticmethod
    def parse(entry: Json) -> "Rule":
        limits = (float(entry["min"]), float(entry["max"])) if "min" in entry else None
        is_exact = not re.search(r"[*?]", entry["name"])
        return Rule(
            compile_pattern(entry["path"]), compile_pattern(entry["name"]), is_exact, limits
        )

    def covers(self, par: Par) -> bool:
        if not (self.path.fullmatch(par.owner.path) and self.name.fullmatch(par.name)):
            return False
        # A wildcard would otherwise open files, clones and reinit buttons. They have no range.
        is_dial = par.isNumber or par.isToggle or values.is_fixed_menu(par)
        return (self.is_exact and not self.limits) or (is_dial and not values.is_trigger(par))

    def holds(self, par: Par, value: Any) -> bool:
        if self.limits is None:
            return True
        amount = values.menu_number(par, value) if values.is_fixed_menu(par) else value
        return isinstance(amount, (int, float)) and self.limits[0] <= amount <= self.limits[1]


def locked(why: str) -> Refusal:
    return Refusal(
        "show_locked",
        f"A show is on, and {why}. Nothing changed.",
        "You can still read. bridge_mode says what you may change; leave the rest to the person "
        "at the deck.",
        refused_by="touchdesigner",
    )


class Lock:
    def __init__(self, path: str) -> None:
        self.path = path
        self.is_show = True
        self.epoch = -1
        self.rules: list[Rule] = []
        self.methods: list[str] = []
        self.pass_sha256: str | None = None
        self.fault: str | None = None

    def refresh(self) -> bool:
        """Reads the mode. False if the file cannot be opened now, which leaves all as it was."""
        try:
            self.adopt(disk.read_json(self.path))
        except FileNotFoundError:
            self.close("mode.json is missing")
        except OSError:
            return False
        except (ValueError, LookupError, TypeError) as error:
            self.close(f"mode.json cannot be read ({error})")
        return True

    def adopt(self, record: Json) -> None:
        epoch, mode = record["epoch"], record["mode"]
        if record["version"] != FORMAT or type(epoch) is not int or mode not in ("show", "prep"):
            raise ValueError(f"it is not a mode of version {FORMAT}")
        # An older record may lock, but never unlocks.
        if epoch <= self.epoch and (self.is_show or mode == "prep"):
            return
        rules = [Rule.parse(entry) for entry in record.get("parameters", [])]
        methods = [str(name) for name in record.get("methods", [])]
        context.tox_roots = [str(root) for root in record.get("tox_roots", [])]
        self.is_show, self.epoch, self.fault = mode == "show", max(epoch, self.epoch), None
        self.rules, self.methods, self.pass_sha256 = rules, methods, record.get("pass_sha256")

    def close(self, fault: str) -> None:
        self.is_show, self.rules, self.methods, self.fault = True, [], [], fault

    def view(self) -> Json:
        return {
            "mode": "show" if self.is_show else "prep",
            "epoch": self.epoch,
            "fault": self.fault,
        }

    def admit(self, method: Method, params: Json, shown_pass: str) -> None:
        if not self.is_show or not writes(method, params):
            return
        if hashlib.sha256(shown_pass.encode(errors="replace")).hexdigest() == self.pass_sha256:
            return
        if self.fault:
            raise locked(f"nothing is allowed, since {self.fault}")
        if method.access is Access.DESTRUCTIVE:
            raise locked(f"{method.name} can lose work for good, so no rule allows it")
        if method.name in self.methods:
            return
        if method.access is not Access.PARAMETER:
            raise locked(f"no rule allows {method.name}")
        owner = find(params["path"])
        if method.name == "par.pulse":
            self.admit_change(find_par(owner, params["name"]), None)
            return
        for name, value in changes(params).items():
            par = find_par(owner, name)
            if values.mode_of(par) != "constant":
                raise locked(f"a value would end the {values.mode_of(par)} of {values.label(par)}")
            self.admit_change(par, values.validate(par, value))

    def admit_change(self, par: Par, value: Any) -> None:
        if not any(rule.covers(par) and rule.holds(par, value) for rule in self.rules):
            to = "" if value is None else f" to {repr(value)[:80]}"
            raise locked(f"no rule allows a change of {values.label(par)}{to}")


def writes(method: Method, params: Json) -> bool:
    if method.access is Access.READ_OR_FILE:
        return bool(params.get("file"))
    return method.access is not Access.READ


def changes(params: Json) -> Json:
    """What a `par.set` asks for, in either of its forms."""
    single = {params["name"]: params.get("value")} if params.get("name") else {}
    return {**(params.get("values") or {}), **single}
