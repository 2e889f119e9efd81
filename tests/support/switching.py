"""Off switches over a `Pipeline`'s capture, and a talk with a turn each minute to try them on."""

from betterdb.core.times import MINUTE_MS
from betterdb.ingest.capture import Capture
from betterdb.ingest.switches import Switches

TALK = ["Plant the quince.", "Planted.", "Sell the medlar.", "Sold.", "Go on.", "Watered."]


def at(minute):
    return 1_770_000_000_000 + minute * MINUTE_MS


def add_switches(pipeline):
    switches = Switches(pipeline.folder, lambda: at(0))
    pipeline.capture = Capture(pipeline.folder / "cursors", switches.admit, pipeline.store.clock)
    return switches


def pause_for_the_medlar(switches):
    switches.turn_off("everything", from_ms=at(2))
    switches.turn_on("everything", at_ms=at(3))
