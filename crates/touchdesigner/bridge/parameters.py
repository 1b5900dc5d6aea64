"""Reading and setting parameters."""

import fnmatch
from typing import Any

from . import values as checked
from .api import Json, Par, find, find_par
from .context import find_writable
from .encoding import plain
from .lock import changes
from .methods import Access, method
from .refusal import Refusal, bad_arguments


@method("par.get", Access.READ)
def get(path: str, name: str) -> Json:
    return {"path": path, **checked.read(find_par(find(path), name))}


@method("par.get_all", Access.READ)
def get_all(path: str, pattern: str = "*", changed_only: bool = False) -> Json:
    pars = [
        par
        for par in find(path).pars()
        if fnmatch.fnmatchcase(par.name.lower(), pattern.lower())
        and not (changed_only and par.isDefault)
    ]
    return {"path": path, "parameters": [short(checked.read(par)) for par in pars]}


def short(state: Json) -> Json:
    return {key: value for key, value in state.items() if (key, value) != ("mode", "constant")}


@method("par.info", Access.READ)
def info(path: str, name: str) -> Json:
    par = find_par(find(path), name)
    return {
        "path": path,
        **checked.read(par),
        "label": par.label,
        "page": par.page.name,
        "style": par.style,
        "default": plain(par.default),
        "custom": par.isCustom,
        "enabled": par.enable,
        "read_only": par.readOnly,
        "help": par.help or None,
        **limits(par),
    }


def limits(par: Par) -> Json:
    if par.isMenu:
        return {"menu_names": list(par.menuNames or []), "menu_labels": list(par.menuLabels or [])}
    if not par.isNumber:
        return {}
    return {
        "min": par.min if par.clampMin else None,
        "max": par.max if par.clampMax else None,
        "slider": [par.normMin, par.normMax],
    }


@method("par.set", Access.PARAMETER)
def set_values(path: str, name: str = "", value: Any = None, values: Json | None = None) -> Json:
    wanted = changes({"name": name, "value": value, "values": values})
    if not wanted or bool(name) == (value is None):
        raise bad_arguments("Give `name` and `value`, or `values`.")
    return {"path": path, "changed": checked.set_all(find_writable(path), wanted)}


@method("par.set_expression", Access.WRITE)
def set_expression(path: str, name: str, expression: str) -> Json:
    par = find_par(find_writable(path), name)
    previous = checked.read(par)
    checked.set_expression(par, expression)
    return {"path": path, **checked.read(par), "previous": previous}


@method("par.pulse", Access.PARAMETER)
def pulse(path: str, name: str) -> Json:
    par = find_par(find_writable(path), name)
    if not checked.is_trigger(par):
        raise Refusal("not_a_pulse", f"{checked.label(par)} is not a button.", "Use par_set.")
    par.pulse()
    return {"path": path, "name": name}
