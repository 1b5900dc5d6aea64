"""What handlers know of the bridge that runs them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from .api import Json, Op, find, is_within
from .refusal import Refusal

# The version of the files in the bridge folder.
FORMAT = 1


@dataclass
class Context:
    component: Op = None
    # A digest of the bridge's source.
    build: str = ""
    tox_roots: list[str] = field(default_factory=list[str])
    status: Callable[[], Json] = dict


context = Context()


def find_writable(path: str, family: str = "", *, with_contents: bool = False) -> Op:
    """Like `find`, but never the bridge, nor with `with_contents` anything that holds it."""
    found = find(path, family)
    own = context.component.path
    if is_within(path, own) or (with_contents and is_within(own, path)):
        say = f"The bridge itself is in {own}, and no command may change it."
        raise Refusal("protected", say, "Work elsewhere in the project.")
    return found
