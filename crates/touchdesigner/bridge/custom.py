"""Custom parameters, as a network's description has them."""

import re
from typing import Any

from .api import Json, Op, nearest, unknown
from .encoding import plain
from .refusal import bad_arguments

# Each has a method `append<Style>` on a page.
STYLES = """
    Float Int Toggle Menu StrMenu Str Pulse Momentary Python Header File FileSave Folder
    XY XYZ XYZW UV UVW WH RGB RGBA OP COMP Object PanelCOMP TOP CHOP SOP POP MAT DAT
    """.split()  # noqa: SIM905
SIZED = ("Float", "Int")
FIELDS = ("name", "style", "page", "label", "size", "default", "min", "max", "slider", "menu")


def describe(node: Op) -> list[Json]:
    definitions: list[Json] = []
    for group in node.customParGroups:
        pars = list(group)
        first = pars[0]
        definition: Json = {
            "name": group.name,
            "style": first.style,
            "page": first.page.name,
            "label": first.label,
            "default": [plain(par.default) for par in pars],
        }
        if first.style in SIZED:
            definition["size"] = len(pars)
        if first.isMenu:
            definition["menu"] = dict(zip(first.menuNames, first.menuLabels, strict=False))
        elif first.isNumber:
            definition["slider"] = [first.normMin, first.normMax]
            definition |= {"min": first.min} if first.clampMin else {}
            definition |= {"max": first.max} if first.clampMax else {}
        definitions.append(definition)
    return definitions


def add(node: Op, definition: Any) -> None:
    if not node.isCOMP and not hasattr(node, "appendCustomPage"):
        raise bad_arguments(f"{node.path} cannot have custom parameters.", "Put them on a COMP.")
    if definition.__class__ is not dict or set(definition) - set(FIELDS):
        raise bad_arguments(f"A custom parameter is an object of: {', '.join(FIELDS)}.")
    name, style = str(definition.get("name")), str(definition.get("style", "Float"))
    if not re.fullmatch(r"[A-Z][a-z0-9]*", name):
        say = f"{name[:80]!r} cannot name a custom parameter."
        raise bad_arguments(say, "Use one capital, then small letters and digits.")
    if style not in STYLES:
        say = f"There is no parameter style {style[:80]!r}."
        raise unknown("bad_arguments", say, nearest(style, STYLES), f"Use {', '.join(STYLES)}.")
    page = node.appendCustomPage(definition.get("page", "Custom"))
    size = {"size": definition.get("size", 1)} if style in SIZED else {}
    group = getattr(page, f"append{style}")(name, label=definition.get("label", name), **size)
    default: Any = definition.get("default")
    for index, par in enumerate(group):
        if "menu" in definition:
            par.menuNames = list(definition["menu"])
            par.menuLabels = list(definition["menu"].values())
        if "slider" in definition:
            par.normMin, par.normMax = definition["slider"]
        if "min" in definition:
            par.min, par.clampMin = definition["min"], True
        if "max" in definition:
            par.max, par.clampMax = definition["max"], True
        value = default[index] if default.__class__ is list else default
        if value is not None and not (par.isPulse or par.isMomentary):
            par.default = par.val = value
