"""The tree of operators, and the wires between them."""

import copy
import fnmatch
import itertools
import pickle
import re
from pathlib import Path

from .parameters import Page, Par, ParCollection
from .state import changed, sim

TYPES = {}
ids = itertools.count(1)


class Connector:
    def __init__(self, owner, index, is_input):
        self.owner, self.index, self.isInput = owner, index, is_input

    @property
    def connections(self):
        if self.isInput:
            source = self.owner._sources.get(self.index)
            return [Connector(source, 0, False)] if source and source.valid else []
        return [
            Connector(other, index, True)
            for other in self.owner.parent().children
            for index, source in other._sources.items()
            if source is self.owner
        ]

    def connect(self, target):
        inlet, outlet = (self, target) if self.isInput else (target, self)
        here, there = inlet.owner, outlet.owner
        # A wire that cannot be made fails without a word.
        if here.family == there.family and here.parent() is there.parent() and here is not there:
            changed()
            here._sources[inlet.index] = there

    def disconnect(self):
        changed()
        for inlet in [self] if self.isInput else self.connections:
            sources = inlet.owner._sources
            sources.pop(inlet.index, None)
            if inlet.owner.isMultiInputs:
                inlet.owner._sources = dict(enumerate(sources[at] for at in sorted(sources)))


class OP:
    """An operator."""

    _pars = ()
    maxInputs, isMultiInputs = 1, False
    bypass = lock = display = render = viewer = activeViewer = selected = cloneImmune = False
    expose = allowCooking = valid = True
    nodeX = nodeY = totalCooks = cookAbsFrame = gpuMemory = 0
    nodeWidth, nodeHeight = 130, 90
    cpuCookTime = gpuCookTime = 0.0
    comment = _errors = _warnings = _script_errors = ""
    _fails_each_frame = False

    def __init_subclass__(cls):
        if found := re.fullmatch("([a-z]+)([A-Z]+)", cls.__name__):
            cls.OPType, (cls.type, cls.family) = cls.__name__, found.groups()
            for family in ("COMP", "TOP", "CHOP", "SOP", "DAT"):
                setattr(cls, f"is{family}", family == cls.family)
            TYPES[cls.__name__] = cls

    def __init__(self, parent, name):
        self._parent, self._name, self._children, self._sources = parent, name, {}, {}
        self.id, self.tags, self.customParGroups = next(ids), set(), []
        self.par = ParCollection(self)
        for par_name, style, default, *more in self._pars:
            self.par._all[par_name] = Par(self, par_name, style, default, **dict(*more))

    def __setattr__(self, name, value):
        if name in ("bypass", "display", "nodeX", "nodeY", "allowCooking", "comment"):
            changed()
        super().__setattr__(name, value)

    @property
    def name(self):
        return self._name

    @name.setter
    def name(self, name):
        siblings = self._parent._children
        if not name.isidentifier() or siblings.get(name, self) is not self:
            raise ValueError("Invalid name")
        changed()
        siblings[name], self._name = siblings.pop(self._name), name

    @property
    def path(self):
        if not self.valid:
            raise RuntimeError("Invalid OP object. The node has likely been deleted.")
        return f"{self._parent.path.rstrip('/')}/{self._name}" if self._parent else "/"

    @property
    def children(self):
        return list(self._children.values())

    @property
    def numChildren(self):
        return len(self._children)

    @property
    def inputConnectors(self):
        count = len(self._sources) + 1 if self.isMultiInputs else self.maxInputs
        return [Connector(self, index, True) for index in range(count)]

    @property
    def outputConnectors(self):
        return [] if self.isCOMP else [Connector(self, 0, False)]

    @property
    def inputs(self):
        return [far.owner for inlet in self.inputConnectors for far in inlet.connections]

    @property
    def outputs(self):
        return [far.owner for outlet in self.outputConnectors for far in outlet.connections]

    def parent(self):
        return self._parent

    def op(self, patterns):
        """The first match of patterns, ids and relative paths."""
        for pattern in str(patterns).split():
            if pattern.isdecimal():
                return next((it for it in sim.root.findChildren() if it.id == int(pattern)), None)
            found = [sim.root if pattern.startswith("/") else self]
            for part in filter(None, pattern.split("/")):
                found = [match for holder in found for match in holder._step(part)]
            if found:
                return found[0]
        return None

    def _step(self, part):
        if part in (".", ".."):
            return [self._parent or self] if part == ".." else [self]
        if part in self._children:
            return [self._children[part]]
        names = fnmatch.filter(self._children, part) if set(part) & set("*?[") else []
        return [self._children[name] for name in names]

    def pars(self):
        return list(self.par._all.values())

    def errors(self, recurse=False):
        """Its errors, as one string."""
        return self._errors

    def warnings(self, recurse=False):
        return self._warnings

    def scriptErrors(self, recurse=False):
        below = [it.scriptErrors(True) for it in self.children] if recurse else []
        return "\n".join(filter(None, [self._script_errors, *below]))

    def clearScriptErrors(self, recurse=False, error="*"):
        if not self._fails_each_frame:
            self._script_errors = ""
        for child in self.children if recurse else ():
            child.clearScriptErrors(True)

    def destroy(self):
        changed()
        for child in self.children:
            child.destroy()
        del self._parent._children[self.path.rpartition("/")[2]]
        self.valid = False


class COMP(OP):
    maxInputs = 0

    def _free_name(self, name):
        numbered = (f"{name.rstrip('0123456789')}{number}" for number in itertools.count(1))
        return next(it for it in itertools.chain([name], numbered) if it not in self._children)

    def create(self, kind, name=None):
        changed()
        kind = TYPES[kind] if isinstance(kind, str) else kind
        name = self._free_name(name or f"{kind.type}1")
        self._children[name] = kind(self, name)
        return self._children[name]

    def _adopt(self, node, name):
        changed()
        node._parent, node._name, node._sources = self, self._free_name(name), {}
        self._children[node._name] = node
        for each in [node, *(node.findChildren() if node.isCOMP else ())]:
            each.id = next(ids)
            if each.OPType == "executeDAT":
                each._callback("create", "onCreate")()
        return node

    def copy(self, node, name=None, includeDocked=True):
        outside = {id(it): it for it in (node._parent, *node._sources.values())}
        return self._adopt(copy.deepcopy(node, outside), name or node.name)

    def findChildren(self, tags=()):
        below = [it for child in self.children for it in [child, *COMP.findChildren(child)]]
        return [it for it in below if not tags or it.tags & set(tags)]

    def appendCustomPage(self, name):
        return Page(self, name)

    def saveByteArray(self):
        parent, self._parent = self._parent, None
        try:
            return bytearray(pickle.dumps(self))
        finally:
            self._parent = parent

    def loadTox(self, path):
        node = pickle.loads(Path(path).read_bytes())
        return self._adopt(node, node._name)


class baseCOMP(COMP):
    pass


class geometryCOMP(COMP):
    def __init__(self, parent, name):
        super().__init__(parent, name)
        self.create("boxSOP")
