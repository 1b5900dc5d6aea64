"""Runs as a DAT's module. Imports its sibling DATs as one package, and starts the service."""

import importlib
import importlib.abc
import importlib.machinery
import json
import os
import sys
import types
from typing import Any

PACKAGE = "hydra_deck_bridge"


class DatFinder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, component: Any) -> None:
        self.component = component

    def find_spec(
        self, fullname: str, path: Any = None, target: Any = None
    ) -> importlib.machinery.ModuleSpec | None:
        is_ours = fullname.startswith(f"{PACKAGE}.")
        return importlib.machinery.ModuleSpec(fullname, self) if is_ours else None

    def exec_module(self, module: types.ModuleType) -> None:
        dat = self.component.op(module.__name__.rpartition(".")[2])
        exec(compile(dat.text, dat.path, "exec"), vars(module))


def running() -> Any:
    """The service of this process. It is kept outside the DAT, whose module may be made anew."""
    service = getattr(sys.modules.get(PACKAGE), "current", None)
    return service if service and not service.is_closed and service.component.valid else None


def start(component: Any) -> None:
    """Does nothing while another copy of the component serves this process."""
    if running():
        return
    stop()
    for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
        del sys.modules[name]
    package: Any = types.ModuleType(PACKAGE)
    package.__path__ = []
    sys.modules[PACKAGE] = package
    settings = json.loads(component.op("settings").text)
    finder = DatFinder(component)
    sys.meta_path.insert(0, finder)
    try:
        for name in settings["modules"]:
            importlib.import_module(f"{PACKAGE}.{name}")
    finally:
        sys.meta_path.remove(finder)
    folder = os.path.expanduser(os.environ.get("TOUCHBRIDGE_DIR", "").strip() or settings["folder"])
    package.current = package.service.Service(component, os.path.abspath(folder), settings["build"])
    package.current.arm()


def revive(component: Any) -> None:
    service = running()
    if service is None:
        start(component)
    elif service.component.id == component.id:
        service.revive()


def stop() -> None:
    service = getattr(sys.modules.get(PACKAGE), "current", None)
    if service and not service.is_closed:
        service.close()
