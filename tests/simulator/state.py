"""What tests can see and turn, beside TouchDesigner's own names. The Textport has it as `sim`."""

from types import SimpleNamespace

sim = SimpleNamespace(
    names={},
    # The open undo block, and the names of the blocks that changed something.
    block=None,
    undo_steps=[],
    changes_outside_blocks=0,
    pulses=[],
    # Readbacks that waited for the GPU.
    stalls=0,
    overwritten=[],
    # Values that replace the Perform CHOP's own. None removes a channel.
    perform={},
    frame_seconds=1 / 60,
    # The time that Python took in each frame: on the clock, and on the processor.
    script_seconds=[],
    script_cpu_seconds=[],
    fps=60.0,
    dropped=0,
    # Names of NDI sources, and their addresses.
    ndi_sources={},
    save_seconds=0,
)


def changed():
    if sim.block is None:
        sim.changes_outside_blocks += 1
    else:
        sim.block["changes"] += 1
