"""Parameters, with their modes and their silences."""

import enum
from types import SimpleNamespace

from .state import changed, sim

ParMode = enum.Enum("ParMode", "CONSTANT EXPRESSION EXPORT BIND")
OP_STYLES = ("OP", "TOP", "CHOP", "COMP")
DEFAULTS = {"Float": 0.0, "RGB": 0.0, "Int": 0, "Toggle": False, "Pulse": False}


class tdAttributeError(AttributeError):
    pass


class Par:
    def __init__(self, owner, name, style, default=None, page=None, **more):
        self.owner, self.name, self.style, self.label = owner, name, style, name.capitalize()
        self.page = page or SimpleNamespace(name="Main")
        self.isCustom = page is not None
        self.isFloat, self.isInt = style in ("Float", "RGB"), style == "Int"
        self.isToggle, self.isPulse = style == "Toggle", style == "Pulse"
        self.isNumber = self.isFloat or self.isInt
        self.isMenu, self.isOP = style in ("Menu", "StrMenu"), style in OP_STYLES
        self.isMomentary, self.isPython = style == "Momentary", style == "Python"
        self.menuNames = self.menuLabels = [] if self.isMenu else None
        self.min, self.max, self.clampMin, self.clampMax = 0.0, 1.0, False, False
        self.normMin, self.normMax = 0.0, 1.0
        self.enable, self.readOnly, self.password, self.help = True, False, False, ""
        self.default = DEFAULTS.get(style, "") if default is None else default
        self.mode, self.bindExpr, self._val, self._expr = ParMode.CONSTANT, "", self.default, ""
        vars(self).update(more)

    @property
    def isDefault(self):
        return self.mode is ParMode.CONSTANT and self._val == self.default

    @property
    def val(self):
        return self._val

    @val.setter
    def val(self, value):
        changed()
        if self.mode is ParMode.BIND:
            self._evaluate(self.bindExpr).val = value
            return
        if self.style == "Menu":
            is_index = type(value) is int and value < len(self.menuNames)
            value = self.menuNames[value] if is_index else value
            value = value if value in self.menuNames else self.menuNames[0]
        elif self.isNumber:
            value = float(value) if self.isFloat else int(value)
            value = max(value, self.min) if self.clampMin else value
            value = min(value, self.max) if self.clampMax else value
        elif not self.isPython:
            value = bool(value) if self.isToggle or self.isPulse else str(value)
        self._val, self.mode = value, ParMode.CONSTANT

    @property
    def expr(self):
        return self._expr

    @expr.setter
    def expr(self, expression):
        changed()
        self._expr, self.mode = expression, ParMode.EXPRESSION

    def _evaluate(self, source):
        near = {"me": self.owner, "op": self.owner.parent().op, "parent": self.owner.parent}
        return eval(source, {**sim.names, **near})

    def eval(self):
        value = self._val
        if self.mode in (ParMode.EXPRESSION, ParMode.BIND):
            value = self._evaluate(self._expr if self.mode is ParMode.EXPRESSION else self.bindExpr)
            value = float(value) if self.isFloat else value
        if self.isOP:
            return self.owner.parent().op(value) if value else None
        return value

    def pulse(self, value=1, frames=0, seconds=0):
        sim.pulses.append(f"{self.owner.path}:{self.name}")

    def __bool__(self):
        return bool(self.eval())

    def __float__(self):
        return float(self.eval())

    def __eq__(self, other):
        return self.eval() == other

    __hash__ = None


class ParCollection:
    def __init__(self, owner):
        self.owner, self._all = owner, {}

    def __getitem__(self, name):
        return self._all.get(name)

    def __getattr__(self, name):
        if name.startswith("_") or name not in self._all:
            raise tdAttributeError(f"'td.ParCollection' object has no attribute '{name}'")
        return self._all[name]


class ParGroup:
    def __init__(self, name, pars):
        self.name, self._pars = name, pars

    def __iter__(self):
        return iter(self._pars)


class Page:
    def __init__(self, owner, name):
        self.owner, self.name = owner, name


def appender(style):
    def append(page, name, label=None, size=1):
        numbered = [str(index + 1) for index in range(size)] if size > 1 else [""]
        suffixes = "rgb" if style == "RGB" else numbered
        pars = [
            Par(page.owner, name + it, style, page=page, label=label or name) for it in suffixes
        ]
        page.owner.par._all.update({par.name: par for par in pars})
        page.owner.customParGroups.append(ParGroup(name, pars))
        return page.owner.customParGroups[-1]

    return append


for style in ("Float", "Int", "Toggle", "Menu", "Str", "File", "Pulse", "RGB", *OP_STYLES):
    setattr(Page, f"append{style}", appender(style))
