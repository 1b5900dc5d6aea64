"""A few operators of each family. The TOPs make real pixels."""

import struct
import types
import zlib
from pathlib import Path

import numpy

from .operators import OP
from .state import changed, sim

FROM_ZERO = {"clampMin": True}
OPERANDS = {"menuNames": ["add", "multiply", "over"], "menuLabels": ["Add", "Multiply", "Over"]}


class TOP(OP):
    width, height, pixelFormat = 320, 180, "8-bit fixed (RGBA)"
    # Set by tests, in place of what the operator makes.
    _pixels = _download = None

    def _flat(self, colour):
        return numpy.full((self.height, self.width, 4), colour, "float32")

    def _cook(self):
        return self.inputs[0]._image() if self.inputs else self._flat(0)

    def _image(self):
        """Row 0 is at the bottom."""
        return self._cook() if self._pixels is None else self._pixels

    def numpyArray(self, delayed=False):
        if not delayed:
            sim.stalls += 1
            return self._image()
        before, self._download = self._download, self._image()
        return before

    def saveByteArray(self, kind=".tif", quality=1.0):
        if kind != ".png":
            return bytearray(b"II*\0")
        rows = (numpy.nan_to_num(self.numpyArray()[::-1]).clip(0, 1) * 255).astype("uint8")
        header = b"IHDR" + struct.pack(">IIBBBBB", self.width, self.height, 8, 6, 0, 0, 0)
        data = b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
        chunks = (
            struct.pack(">I", len(it) - 4) + it + struct.pack(">I", zlib.crc32(it))
            for it in (header, data, b"IEND")
        )
        return bytearray(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))

    def save(self, path):
        sim.overwritten += [path] if Path(path).exists() else []
        Path(path).write_bytes(self.saveByteArray(Path(path).suffix))


class constantTOP(TOP):
    _pars = (
        *((f"color{it}", "RGB", 1.0) for it in "rgb"),
        ("alpha", "Float", 1.0),
        ("operand", "Menu", "over", OPERANDS),
    )

    def _cook(self):
        return self._flat([par.eval() for par in self.pars()[:4]])


class noiseTOP(TOP):
    _pars = (
        ("seed", "Float", 1.0),
        ("harmon", "Int", 2, FROM_ZERO),
        ("amp", "Float", 0.5),
        ("mono", "Toggle", True),
        *((f"t{it}", "Float", 0.0) for it in "xyz"),
    )

    def _cook(self):
        wave = numpy.sin(numpy.arange(self.width) / 9 + self.par.tz.eval() + self.par.seed.eval())
        return self._flat(1) * (0.5 + self.par.amp.eval() * wave)[:, None].astype("float32")


class levelTOP(TOP):
    _pars = (("opacity", "Float", 1.0, FROM_ZERO), ("invert", "Float", 0.0))

    def _cook(self):
        return super()._cook() * self.par.opacity.eval()


class compositeTOP(TOP):
    _pars = (("operand", "Menu", "multiply", OPERANDS),)
    isMultiInputs = True


class feedbackTOP(TOP):
    _pars = (("top", "TOP", ""), ("reset", "Toggle", False), ("resetpulse", "Pulse", False))


class moviefileinTOP(TOP):
    _pars = (("file", "File", ""), ("speed", "Float", 1.0), ("reloadpulse", "Pulse", False))


class nullTOP(TOP):
    pass


class syphonspoutinTOP(TOP):
    _pars = (("sendername", "StrMenu", ""),)


class ndiinTOP(TOP):
    """Receives through the real NDI runtime."""

    _pars = (("name", "StrMenu", ""),)
    _receiver = _latest = None

    def _cook(self):
        address = sim.ndi_sources.get(self.par.name.eval())
        if address is None:
            return self._flat(0)
        import NDIlib as ndi

        if self._receiver is None:
            ndi.initialize()
            source, options = ndi.Source(), ndi.RecvCreateV3()
            source.url_address, options.color_format = address, ndi.RECV_COLOR_FORMAT_RGBX_RGBA
            self._receiver = ndi.recv_create_v3(options)
            ndi.recv_connect(self._receiver, source)
        while (frame := ndi.recv_capture_v2(self._receiver, 0))[0] != ndi.FRAME_TYPE_NONE:
            if frame[0] == ndi.FRAME_TYPE_VIDEO:
                self._latest = frame[1].data[::-4, ::4].astype("float32") / 255
                ndi.recv_free_video_v2(self._receiver, frame[1])
        return self._flat(0) if self._latest is None else self._latest


class Channel:
    def __init__(self, name, vals):
        self.name, self.vals = name, vals

    def eval(self):
        return self.vals[0]

    def __getitem__(self, index):
        return self.vals[index]

    def __bool__(self):
        return bool(self.eval())


class CHOP(OP):
    rate = 60.0

    def _data(self):
        return vars(self).get("_channels", {"chan1": [0.0]})

    @property
    def numChans(self):
        return len(self._data())

    @property
    def numSamples(self):
        return max(map(len, self._data().values()), default=0)

    def chans(self):
        return [Channel(name, vals) for name, vals in self._data().items()]

    def chan(self, name):
        data = self._data()
        return Channel(name, data[name]) if name in data else None

    def __getitem__(self, name):
        return self.chan(name)


class constantCHOP(CHOP):
    pass


class performCHOP(CHOP):
    _pars = tuple(
        (name, "Toggle", False)
        for name in ("fps", "msec", "droppedframes", "gpumemused", "totalgpumem", "cpumemused")
    )
    _cooked = (None, None)

    def _data(self):
        # Like any operator it cooks once in a frame, and not at all while time stands still.
        if self._cooked[0] != sim.names["absTime"].frame:
            self._cooked = (sim.names["absTime"].frame, self._cook())
        return self._cooked[1]

    def _cook(self):
        channels = {
            "fps": sim.fps,
            "msec": 3.3,
            "dropped_frames": sim.dropped,
            "gpu_mem_used": 512.0,
            "total_gpu_mem": 8192.0,
            "cpu_mem_used": 900.0,
            **sim.perform,
        }
        is_on = {par.name: par.val for par in self.pars()}
        return {
            name: [value]
            for name, value in channels.items()
            if value is not None and is_on[name.replace("_", "")]
        }

    def _before_frame(self):
        self._data()


class Position:
    def __init__(self, x, y, z):
        self.x, self.y, self.z = x, y, z


class Point(Position):
    pass


class Attribute:
    name = "P"


class SOP(OP):
    numPoints, numPrims, numVertices = 8, 6, 24
    min, max = Position(-0.5, -0.5, -0.5), Position(0.5, 0.5, 0.5)
    pointAttribs = (Attribute(),)
    points = tuple(Point(at % 2 - 0.5, at // 2 % 2 - 0.5, at // 4 - 0.5) for at in range(8))


class boxSOP(SOP):
    pass


class POP(OP):
    def numPoints(self, delayed=False):
        return 24

    def numPrims(self, delayed=False):
        return 6


class boxPOP(POP):
    pass


class Cell:
    def __init__(self, val):
        self.val = val


class DAT(OP):
    _pars = (("file", "File", ""), ("syncfile", "Toggle", False))
    isTable, _text = False, ""

    @property
    def isEditable(self):
        return not self.inputs

    @property
    def text(self):
        return self._text

    @text.setter
    def text(self, text):
        changed()
        self._text = text
        modules.pop(self.id, None)
        if self.par.syncfile.eval():
            Path(self.par.file.eval()).write_text(text, encoding="utf-8")

    @property
    def module(self):
        if self.id not in modules:
            modules[self.id] = types.ModuleType(self.name)
            near = Near(self.parent())
            vars(modules[self.id]).update(sim.names, me=self, op=near, parent=self.parent)
            exec(compile(self.text, self.path, "exec"), vars(modules[self.id]))
        return modules[self.id]

    def rows(self):
        return [[Cell(it) for it in line.split("\t")] for line in self.text.splitlines()]

    def row(self, index):
        return self.rows()[index] if index < self.numRows else None

    @property
    def numRows(self):
        return len(self.text.splitlines())

    @property
    def numCols(self):
        return max(map(len, self.rows()), default=0)

    def clear(self):
        self.text = ""

    def appendRow(self, cells):
        self.text += "\t".join(cells) + "\n"

    def __getitem__(self, at):
        return self.rows()[at[0]][at[1]]


modules = {}


class Near:
    """`op`, as a script in some network has it."""

    TDResources = object()

    def __init__(self, network=None):
        self._network = network

    def __call__(self, patterns):
        return (self._network or sim.root).op(patterns)


class textDAT(DAT):
    pass


class tableDAT(DAT):
    isTable = True


class executeDAT(DAT):
    _pars = (
        *DAT._pars,
        ("active", "Toggle", True),
        *((name, "Toggle", False) for name in ("start", "create", "framestart", "exit")),
    )

    def _callback(self, toggle, name):
        is_on = self.par.active.val and self.par[toggle].val
        return getattr(self.module, name) if is_on else lambda *_: None
