"""Holds each TouchDesigner name in the bridge and the simulator against its documentation."""

import ast
import builtins
import collections
import importlib
import inspect
import io
import json
import os
import pathlib
import queue
import re
import sys
import traceback
import uuid

import numpy
import pytest
from simulator import application, families, operators, parameters

ROOT = pathlib.Path(__file__).parent.parent
BRIDGE = ROOT / "crates/touchdesigner/bridge"
# The list is not ours, so it lies beside the checkout.
NAMES = pathlib.Path(
    os.environ.get("HYDRA_DECK_TD_NAMES", ROOT.parent / "shared/facts/td-api-names.json")
)
# What the list lacks: older spellings, an enum, and a component that every project has.
GAPS = {"OPType", "ParMode", "BIND", "TDResources"}


@pytest.fixture(scope="module")
def documented():
    if not NAMES.exists():
        pytest.skip("set HYDRA_DECK_TD_NAMES to the list of TouchDesigner's names")
    return json.loads(NAMES.read_text(encoding="utf-8"))


def names_of(documented, kind):
    return {*documented["classes"][kind]["members"], *documented["classes"][kind]["methods"]}


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def bridge_nodes():
    return [node for file in BRIDGE.glob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))]


def python_names(nodes):
    """Attributes that the bridge defines itself, or that belong to Python and numpy."""
    imported = {alias.name for it in nodes if isinstance(it, ast.Import) for alias in it.names}
    modules = [importlib.import_module(name) for name in imported - {"msvcrt"}]
    kinds = (str, dict, list, set, float, type, collections.deque, pathlib.Path, re.Pattern)
    kinds += (os.DirEntry, os.stat_result, io.StringIO, inspect.Parameter, inspect.Signature)
    kinds += (uuid.UUID, traceback.FrameSummary, numpy.ndarray, StopIteration, queue.SimpleQueue)
    names = {name for it in (*modules, *kinds, os.path, numpy, importlib) for name in dir(it)}
    names |= {"locking", "LK_NBLCK", "body", "hex", "hexdigest"}
    for node in nodes:
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            names.add(node.name)
        if isinstance(node, ast.ClassDef):
            targets = [it.target for it in node.body if isinstance(it, ast.AnnAssign)]
            targets += [it.targets[0] for it in node.body if isinstance(it, ast.Assign)]
            names |= {it.id for it in targets}
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("self", "package"):
            names.add(node.attr)
    return names


def test_the_bridge_uses_only_documented_names(documented):
    nodes = bridge_nodes()
    known = {name for kind in documented["classes"] for name in names_of(documented, kind)}
    used = {it.attr for it in nodes if isinstance(it, ast.Attribute) and it.attr[0] != "_"}
    assert len(used & known) > 120
    assert used - known - GAPS - python_names(nodes) - set(documented["classes"]) == set()

    of_module = {"td": "td", "td.app": "App", "td.project": "Project", "td.ui": "UI"}
    for node in nodes:
        if isinstance(node, ast.Attribute) and (kind := of_module.get(ast.unparse(node.value))):
            assert node.attr in names_of(documented, kind) | set(documented["classes"])


def test_the_bridge_passes_only_documented_keywords(documented):
    keywords = collections.defaultdict(set)
    for kind in documented["classes"].values():
        for name, takes in kind["methods"].items():
            keywords[name] |= set(takes)
    calls = [it for it in bridge_nodes() if isinstance(it, ast.Call) and it.keywords]
    methods = [it for it in calls if getattr(it.func, "attr", None) in keywords]
    # These two are numpy's as well.
    methods = [it for it in methods if it.func.attr not in ("max", "min")]
    assert len(methods) > 5
    for call in methods:
        assert {it.arg for it in call.keywords} <= keywords[call.func.attr], ast.unparse(call)


def constant(module, name):
    tree = ast.parse((BRIDGE / f"{module}.py").read_bytes())
    assignments = [it for it in ast.walk(tree) if isinstance(it, ast.Assign)]
    source = next(it.value for it in assignments if ast.unparse(it.targets[0]) == name)
    return eval(ast.unparse(source), vars(builtins).copy())


def test_names_in_the_bridges_tables_are_documented(documented):
    known = {name for kind in documented["classes"] for name in names_of(documented, kind)}
    assert (
        constant("expressions", "ATTRIBUTES") | constant("expressions", "METHODS") <= known | GAPS
    )
    assert set(constant("expressions", "ROOTS")) <= names_of(documented, "td")
    assert set(constant("nodes", "FLAGS")) <= names_of(documented, "OP")
    assert set(constant("projects", "TIMELINE").values()) <= names_of(documented, "TimeCOMP")
    assert {f"append{it}" for it in constant("custom", "STYLES")} <= names_of(documented, "Page")
    perform = documented["operator_parameters"]["performCHOP"]
    assert set(constant("installer", "toggles")) <= set(perform)


def test_the_simulator_has_only_documented_names(documented):
    application.boot(None)
    td = sys.modules["td"]
    nodes = [td.root.create(kind) for kind in operators.TYPES]
    page = td.root.appendCustomPage("Page")
    group = page.appendFloat("Amount")
    things = [
        *(td.app, td.project, td.ui, td.ui.undo, td.absTime, td.licenses, td.root.time),
        *(td.run("0"), page, group, *group, parameters.ParCollection(None)),
        *(operators.Connector(None, 0, True), families.Channel("", []), families.Cell("")),
        *(families.SOP.min, families.SOP.points[0], families.Attribute()),
    ]
    for thing in things:
        kind = type(thing).__name__
        assert public(thing) - names_of(documented, kind) == set(), kind
    for node in nodes:
        known = names_of(documented, node.family) | names_of(documented, "OP") | GAPS
        assert public(node) - known == set(), node.OPType
        # The list has a tuple's name, without its parts' suffixes.
        listed = documented["operator_parameters"][node.OPType]
        assert [it.name for it in node.pars() if not {it.name, it.name[:-1]} & {*listed}] == []
    known = {
        *names_of(documented, "td"),
        *documented["classes"],
        *documented["operator_parameters"],
    }
    assert public(td) - known == set()
