"""Builds the bridge component. The deck appends the call, with the sources as its data."""


def hydra_deck_install(payload: str, tox: str) -> None:
    # This runs in the Textport's namespace, so it keeps its names to itself.
    import importlib
    import json
    import sys
    from typing import Any

    if sys.version_info < (3, 10):  # noqa: UP036
        raise RuntimeError("The hydra-deck bridge needs TouchDesigner 2023 or later.")
    td: Any = importlib.import_module("td")
    name, tag = "hydra_deck", "hydra-deck-bridge"
    toggles = ["fps", "msec", "droppedframes", "gpumemused", "totalgpumem", "cpumemused"]
    callbacks = """\
import itertools

frames = itertools.count()

def onStart():
    op('loader').module.start(me.parent())

def onCreate():
    # The other DATs may not be there yet.
    run('args[0].op("loader").module.start(args[0])', me.parent(),
        delayFrames=1, delayRef=op.TDResources)

def onFrameStart(frame):
    if next(frames) % 30 == 29:
        op('loader').module.revive(me.parent())

def onExit():
    op('loader').module.stop()
"""

    old = td.root.findChildren(tags=[tag])
    in_the_way = td.root.op(name)
    if in_the_way is not None and tag not in in_the_way.tags:
        raise RuntimeError(f"/{name} is not the bridge. Rename it, and paste the line again.")
    for component in old:
        if component.valid:
            component.destroy()

    component = td.root.create("baseCOMP", name)
    component.tags = {tag}
    component.comment = "hydra-deck's bridge. Made by `hydra-deck touchdesigner install`."
    for dat_name, text in json.loads(payload).items():
        component.create("textDAT", dat_name).text = text
    perform = component.create("performCHOP", "perform_stats")
    for toggle in toggles:
        if perform.par[toggle] is not None:
            perform.par[toggle].val = True
    execute = component.create("executeDAT", "callbacks")
    execute.text = callbacks
    for toggle in ["start", "create", "framestart", "exit", "active"]:
        execute.par[toggle].val = True
    for index, child in enumerate(component.children):
        child.nodeX, child.nodeY = index % 6 * 200, index // 6 * -150

    component.op("loader").module.start(component)
    print(f"hydra-deck: the bridge runs in {component.path}. Save the project to keep it.")
    if tox:
        try:
            content = bytes(component.saveByteArray())
            with open(tox, "xb") as file:
                file.write(content)
            print(f"hydra-deck: saved {tox}")
        except OSError as error:
            print(f"hydra-deck: {tox} was not saved: {error}")
