"""The one table of methods, with what each may do. A method that is not in it does not exist."""

import inspect
import types
import typing
from collections.abc import Callable, Generator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from .api import Json, nearest, unknown
from .refusal import bad_arguments


class Access(Enum):
    READ = auto()
    # Sets or pulses the parameters that its arguments name.
    PARAMETER = auto()
    # A read, unless it is given a `file` to write.
    READ_OR_FILE = auto()
    WRITE = auto()
    # Passes during no show, whatever the rules say.
    DESTRUCTIVE = auto()


NEXT_FRAME = True

# A handler that takes long is a generator. `yield None` lets the frame end if its time is spent,
# and `yield NEXT_FRAME` ends it.
Job = Generator[bool | None, None, Json]


@dataclass(frozen=True)
class Method:
    name: str
    access: Access
    handler: Callable[..., Json | Job]
    # May hold the main thread for seconds, so the heartbeat says so beforehand.
    stalls: bool
    kinds: dict[str, tuple[type, ...]]
    required: list[str]

    def check(self, params: Json) -> None:
        for name, value in params.items():
            if name not in self.kinds:
                say = f"{self.name} has no argument {name[:80]!r}."
                takes = f"It takes: {', '.join(self.kinds) or 'nothing'}."
                raise unknown("bad_arguments", say, nearest(name, self.kinds), takes)
            if self.kinds[name] and type(value) not in self.kinds[name]:
                raise bad_arguments(f"`{name}` of {self.name} cannot be {repr(value)[:80]}.")
        for name in self.required:
            if name not in params:
                raise bad_arguments(f"`{name}` of {self.name} is missing.")


METHODS: dict[str, Method] = {}

Handler = TypeVar("Handler", bound=Callable[..., Json | Job])


def method(
    name: str, access: Access, *, alias: str = "", stalls: bool = False
) -> Callable[[Handler], Handler]:
    """Declares a method. Its arguments are those of the handler."""

    def declare(handler: Handler) -> Handler:
        parameters = inspect.signature(handler).parameters.values()
        kinds = {it.name: json_kinds(it.annotation) for it in parameters}
        required = [it.name for it in parameters if it.default is it.empty]
        declared = Method(name, access, handler, stalls, kinds, required)
        METHODS.update({known: declared for known in (name, alias) if known})
        return handler

    return declare


def json_kinds(annotation: Any) -> tuple[type, ...]:
    """The types that an annotation allows. None at all stands for any."""
    origin = typing.get_origin(annotation)
    if origin in (types.UnionType, typing.Union):
        return tuple(kind for part in typing.get_args(annotation) for kind in json_kinds(part))
    if annotation is Any:
        return ()
    return (float, int) if annotation is float else (origin or annotation,)


def resolve(name: Any, params: Any) -> Method:
    if not isinstance(name, str) or name not in METHODS:
        say = f"The bridge has no method {repr(name)[:80]}."
        meant = nearest(str(name), METHODS)
        raise unknown("unknown_method", say, meant, "bridge_router_version lists the methods.")
    if params.__class__ is not dict:
        raise bad_arguments(f"`params` of {name} must be an object.")
    METHODS[name].check(params)
    return METHODS[name]
