"""Seeded property tests of the bridge's expression interpreter and of its lock."""

import importlib
import json
import pathlib
import random
import sys

import pytest
from simulator import application

application.boot(None)
sys.path.insert(0, str(pathlib.Path(__file__).parent.parent / "crates/touchdesigner"))
expressions = importlib.import_module("bridge.expressions")
lock = importlib.import_module("bridge.lock")
Refusal = importlib.import_module("bridge.refusal").Refusal

FORMS = [
    *(f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "//", "%", "<", "==", "and", "or")),
    *("(-{})", "(not {})", "({} if {} else {})", "({} <= {} < {})", "({} in ({}, {}))"),
    *("min({}, {})", "abs({})", "len([{}, {}])", "[{}, {}][1]"),
]


def expression(dice, depth):
    if depth == 0:
        return dice.choice(["0", "1", "7", "2.5", "True", "project.cookRate"])
    form = dice.choice(FORMS)
    return form.format(*(expression(dice, dice.randrange(depth)) for _ in range(3)))


def test_the_interpreter_agrees_with_python():
    dice = random.Random(6)
    for _ in range(2000):
        source = expression(dice, 3)
        try:
            expected = eval(source, {"project": sys.modules["td"].project})
        except ZeroDivisionError:
            with pytest.raises(Refusal, match="ZeroDivisionError"):
                expressions.evaluate(source)
        else:
            assert expressions.evaluate(source) == expected, source


def test_the_lock_opens_only_for_a_whole_prep_record_that_is_the_newest(tmp_path):
    dice, path = random.Random(6), tmp_path / "mode.json"
    opened = 0
    for _ in range(50):
        state, newest = lock.Lock(str(path)), -1
        for _ in range(20):
            mode, epoch = dice.choice(["show", "prep"]), dice.randrange(12)
            text = json.dumps({"version": 1, "mode": mode, "epoch": epoch})
            is_whole = dice.random() < 0.7
            path.write_text(text if is_whole else text[: dice.randrange(len(text))])
            was_show = state.is_show
            state.refresh()
            is_prep = is_whole and mode == "prep"
            assert state.is_show != (is_prep and (epoch > newest or not was_show))
            newest = max(newest, epoch) if is_whole else newest
            opened += was_show and not state.is_show
    assert opened > 20
