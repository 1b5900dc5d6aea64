"""TOPs: their pixels, statistics and files."""

import importlib
import zlib
from collections.abc import Generator
from pathlib import Path
from typing import Any

from . import disk
from .api import Json, find, td
from .methods import NEXT_FRAME, Access, Job, method
from .refusal import Refusal

# TouchDesigner ships it.
numpy: Any = importlib.import_module("numpy")

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".exr", ".dds")
LUMA = (0.2126, 0.7152, 0.0722)
SAMPLE_SIDE = 96
BAND_PIXELS = 12_000
MAX_READBACK_FRAMES = 30
DARK_BELOW = 0.02
SOLID_BELOW = 0.004


def read_back(path: str) -> Generator[bool | None, None, Any]:
    """The TOP's pixels, top row first, without waiting for the GPU."""
    # This starts a download, and returns the one before, however old that is.
    find(path, "TOP").numpyArray(delayed=True)
    for _ in range(MAX_READBACK_FRAMES):
        yield NEXT_FRAME
        pixels = find(path, "TOP").numpyArray(delayed=True)
        if pixels is not None and pixels.size:
            return pixels[::-1]
    raise Refusal("no_picture", f"{path} gave no pixels.", "Call node_errors on it.")


def spread(pixels: Any, height: int, width: int) -> tuple[Any, Any]:
    """Evenly spaced rows and columns."""
    pairs = zip(pixels.shape[:2], (height, width), strict=True)
    rows, columns = (
        ((numpy.arange(some) + 0.5) * every / some).astype(int) for every, some in pairs
    )
    return rows, columns


def colours(pixels: Any, rows: Any, columns: Any) -> Any:
    """RGB as it is shown: one channel is grey, and a missing blue is zero."""
    picked = pixels[rows[:, None], columns]
    if picked.shape[2] == 1:
        return picked.repeat(3, axis=2)
    return numpy.pad(picked, ((0, 0), (0, 0), (0, 1))) if picked.shape[2] == 2 else picked[..., :3]


def statistics(pixels: Any) -> Job:
    height, width = pixels.shape[:2]
    sample = colours(pixels, *spread(pixels, min(height, SAMPLE_SIDE), min(width, SAMPLE_SIDE)))
    yield None
    planes = numpy.ascontiguousarray(sample.reshape(-1, 3).T)
    is_finite = numpy.isfinite(planes)
    planes = numpy.where(is_finite, planes, 0).astype(float)
    yield None
    luma = numpy.dot(LUMA, planes)
    figures = {"mean": luma.mean(), "min": luma.min(), "max": luma.max(), "std": luma.std()}
    yield None
    return {
        "width": width,
        "height": height,
        "luma": {name: round(float(value), 5) for name, value in figures.items()},
        "rgb": [round(float(value), 5) for value in planes.mean(axis=1)],
        "dark": bool(planes.max() < DARK_BELOW),
        "solid": bool(planes.std(axis=1).max() < SOLID_BELOW),
        "clipped": bool((luma >= 0.99).mean() > 0.5),
        "not_finite": round(float(1 - is_finite.all(axis=0).mean()), 5),
        "digest": f"{zlib.crc32(planes):08x}",
    }


def preview(path: str, max_width: int) -> Job:
    """8-bit RGB under `pixels`, which travels in a file of its own."""
    pixels = yield from read_back(path)
    height, width = pixels.shape[:2]
    scale = min(1, max(max_width, 1) / width, 2000 / max(height, width))
    size = [max(1, round(width * scale)), max(1, round(height * scale))]
    rows, columns = spread(pixels, size[1], size[0])
    step = max(1, BAND_PIXELS // size[0])
    content = bytearray()
    for top in range(0, size[1], step):
        band = numpy.nan_to_num(colours(pixels, rows[top : top + step], columns))
        content += (band.clip(0, 1) * 255 + 0.5).astype("uint8").tobytes()
        yield None
    return {"picture_size": size, "pixels": content}


@method("data.pixel_sample", Access.READ)
def pixel_sample(path: str) -> Job:
    pixels = yield from read_back(path)
    return {"path": path, **(yield from statistics(pixels))}


@method("data.top", Access.READ)
def top(path: str, picture: bool = False, max_width: int = 640) -> Job:
    node = find(path, "TOP")
    about = {
        "path": path,
        "width": node.width,
        "height": node.height,
        "pixel_format": node.pixelFormat,
        "gpu_bytes": node.gpuMemory,
    }
    return {**about, **(yield from preview(path, max_width))} if picture else about


def in_project(file: str) -> Path:
    return Path(td.project.folder) / Path(file).expanduser()


@method("render.export", Access.WRITE, stalls=True)
def export(path: str, file: str, overwrite: bool = False) -> Json:
    node, target = find(path, "TOP"), in_project(file)
    disk.check_target(target, IMAGE_SUFFIXES, overwrite)
    # TOP.save would write over whatever is there.
    content = bytes(node.saveByteArray(target.suffix.lower()))
    written = disk.export(target, content, overwrite)
    return {"path": path, "width": node.width, "height": node.height, **written}


@method("render.screenshot", Access.READ_OR_FILE, stalls=True)
def screenshot(path: str, file: str = "", overwrite: bool = False, max_width: int = 640) -> Job:
    node = find(path, "TOP")
    about = {"path": path, "width": node.width, "height": node.height}
    written = export(path, file, overwrite) if file else {}

    def look() -> Job:
        return {**about, **written, **(yield from preview(path, max_width))}

    return look()
