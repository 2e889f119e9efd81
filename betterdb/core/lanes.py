"""The table of lanes. A lane is one sort of background work, with its backlog and the step that works through it."""

from typing import Literal, NamedTuple

RESIDENT = "store"
"""The worker that stays while any conversation is live, and on a server always. The others run while they have work."""


class Lane(NamedTuple):
    step: str
    """`module:function`. The function does one piece of work, and returns False if none was due."""
    worker: str = RESIDENT
    """Lanes share a process only if none would hold up another."""
    timeout_s: int = 120
    """Above the model's own time-outs, so that those speak first."""
    takes: Literal["models", "chat"] | None = None
    """What the step is given after the store."""
    needs_chat: bool = False
    """With no chat model its backlog just waits, which is no fault."""
    follows: Literal["any turn", "talk", "quiet"] | None = None
    """When a changed conversation joins its backlog: at once; at once, but no subagent's; or once that is quiet."""
    progress: str = ""
    """What `ingest --wait` calls it. It does not wait for a lane with none."""


LANES: dict[str, Lane] = {
    "store": Lane("ingest.storing:store_next"),
    "extract": Lane("derive.extracting:extract_next", follows="any turn", progress="summing up"),
    "find-mistakes": Lane("derive.storing_mistakes:mistakes_next", follows="any turn", progress="finding mistakes"),
    "link": Lane("derive.linking:link_next", progress="linking"),
    "embed": Lane("ingest.embedding:embed_next", "embed", 600, "models", progress="embedding"),
    "find-decisions": Lane("derive.storing_decisions:decisions_next", follows="talk", progress="finding decisions"),
    "summarize": Lane(
        "derive.summarizing:summarize_next",
        "summarize",
        1_500,
        "chat",
        needs_chat=True,
        follows="quiet",
        progress="summarizing",
    ),
    "migrate": Lane("ingest.migrating:migrate_next", "migrate", 1_800),
    "reembed": Lane("ingest.embedding:reembed_next", "migrate", 600, "models"),
    "upkeep": Lane("upkeep.schedule:upkeep_next", "upkeep", 3_600, "chat"),
}
WORKERS = {each.worker: [name for name, lane in LANES.items() if lane.worker == each.worker] for each in LANES.values()}
"""Each worker's lanes, the most urgent first."""
