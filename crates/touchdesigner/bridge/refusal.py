"""Why a command did not do what it was asked."""

from typing import Any


class Refusal(Exception):
    def __init__(self, error: str, say: str, hint: str, **extra: Any) -> None:
        super().__init__(say)
        self.error = error
        self.say = say
        self.hint = hint
        self.extra = {name: value for name, value in extra.items() if value is not None}

    def answer(self) -> dict[str, Any]:
        return {"ok": False, "error": self.error, "say": self.say, "hint": self.hint, **self.extra}


def bad_arguments(say: str, hint: str = "Correct it and call again.") -> Refusal:
    return Refusal("bad_arguments", say, hint)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:2000]


def as_refusal(error: BaseException) -> Refusal:
    if isinstance(error, Refusal):
        return error
    say = f"TouchDesigner raised {describe(error)}"
    return Refusal("td_error", say, "It may have had part of its effect. Read the state first.")
