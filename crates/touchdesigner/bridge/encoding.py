"""TouchDesigner's values as strict JSON."""

import json
import math
from itertools import islice
from typing import Any

from .api import td
from .refusal import Refusal

MAX_DEPTH = 32
MAX_VALUES = 1_000_000


def unwrap(value: Any) -> Any:
    """The value that a parameter, channel or cell stands for."""
    if isinstance(value, (td.Par, td.Channel)):
        return value.eval()
    return value.val if isinstance(value, td.Cell) else value


def plain(value: Any) -> Any:
    """Operators become paths, and NaN and the infinities, which JSON lacks, become words."""
    left = MAX_VALUES

    def convert(value: Any, depth: int) -> Any:
        nonlocal left
        left -= 1
        if left < 0 or depth > MAX_DEPTH:
            say = f"The value has over {MAX_VALUES} parts, or nests over {MAX_DEPTH} deep."
            raise Refusal("too_large", say, "Ask for less.")
        value = unwrap(value)
        if value is None or isinstance(value, (bool, str)):
            return value
        if isinstance(value, int):
            return value if abs(value) < 2**63 else str(value)
        if isinstance(value, float):
            return value if math.isfinite(value) else json.dumps(value)
        if isinstance(value, td.OP):
            return value.path
        return convert_container(value, depth + 1)

    def convert_container(value: Any, depth: int) -> Any:
        kind: Any = value.__class__
        if issubclass(kind, dict):
            return {str(key): convert(item, depth) for key, item in value.items()}
        if issubclass(kind, (list, tuple, set, frozenset, range)):
            return [convert(item, depth) for item in islice(value, MAX_VALUES + 1)]
        if kind.__module__ == "numpy" and hasattr(value, "tolist") and value.size <= MAX_VALUES:
            return convert(value.tolist(), depth)
        return str(value)

    return convert(value, 0)


def encode(value: Any) -> bytes:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=plain)
    except ValueError:
        text = json.dumps(plain(value), ensure_ascii=False)
    return text.encode("utf-8", "replace")
