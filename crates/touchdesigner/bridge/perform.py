"""TouchDesigner's own measurements, from the bridge's Perform CHOP."""

from .api import Json, Op, td

# Channels are named differently from their toggles, and underscores vary between builds.
FIGURES = {
    "fps": "fps",
    "msec": "frame_ms",
    "gpumemused": "gpu_memory_mb",
    "totalgpumem": "gpu_memory_total_mb",
    "cpumemused": "cpu_memory_mb",
}


def key(channel_name: str) -> str:
    return channel_name.replace("_", "").lower()


class Perform:
    def __init__(self, chop: Op) -> None:
        self.chop = chop
        self.drops_channel: str | None = None
        self.dropped = 0
        self.counted_frame = -1

    def count_drops(self) -> None:
        """The channel holds the drops since the last frame, so every frame must add it up."""
        frame = td.absTime.frame
        # While the timeline is paused it keeps its last value.
        if frame != self.counted_frame and self.drops_channel and self.chop.valid:
            self.counted_frame = frame
            channel = self.chop.chan(self.drops_channel)
            drops = 0 if channel is None else channel.eval()
            if drops > 0:
                self.dropped += int(drops)

    def figures(self) -> Json:
        """A figure whose channel is absent is left out: it is unknown, not zero."""
        figures: Json = {
            "cook_rate": td.project.cookRate,
            "realtime": bool(td.project.realTime),
            "playing": bool(td.root.time.play),
        }
        for channel in self.chop.chans() if self.chop is not None and self.chop.valid else ():
            name = key(channel.name)
            if name in FIGURES:
                figures[FIGURES[name]] = round(channel.eval(), 2)
            elif name == "droppedframes":
                self.drops_channel = channel.name
                figures["dropped_frames"] = self.dropped
        return figures
