"""The guard rails' side of the hooks: what is said around a tool's use, and after a compaction."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from betterdb.clients.events import Event
from betterdb.clients.tool_calls import ToolCall, tool_call
from betterdb.core.errors import BetterDBError
from betterdb.core.ids import derive_id
from betterdb.core.operations.hooks import ADVISE, AdviceRequest, ContextItem
from betterdb.core.records import LOCAL_OWNER, ProjectLocation, Visibility
from betterdb.core.strings import count_tokens, one_line
from betterdb.git import locations
from betterdb.git.repository import find_repository
from betterdb.guard.advice import advise
from betterdb.guard.loops import Loops
from betterdb.guard.rule_files import RULE_CHARS
from betterdb.guard.rules import Layer, absolute, describe_broken_file, is_trusted, layers_for, rule_id, rule_line
from betterdb.recall.injection import fit_to_budget, wrap
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.hooks.item_wording import RULE_OF
from betterdb.service.hooks.reporting import report
from betterdb.service.hooks.sessions import Session
from betterdb.service.problems import explain
from betterdb.store.project_lookup import visibility_of
from betterdb.text.failures import failure_of

OUTAGE = "outage"
"""The id under which a session's notice of an outage counts as shown."""

_TOKENS = 2_500
"""For a hook's whole answer: 8,750 characters at most, which every client takes."""
_RULE_TOKENS = 1_500
_TIMEOUT_S = 0.35
"""Rules need no store, and must go out in time when it hangs."""
_STORED_S = 0.2
_FILES_IN_PLAY = 12
_FILES_LOOKED_UP = 5
_RULES = "Rules for the files that you are changing, from {file}. Follow them, and mend an edit that breaks one"
_MORE_RULES = "More rules apply than fit here. Call get_constraints with the paths that you are changing."


@handles(ADVISE, "server")
def advise_member(context: Context, request: AdviceRequest, owner: str) -> list[ContextItem]:
    visibility = visibility_of(context.store.catalog, request, owner)
    return advise(context.store, context.indexes, visibility, request) if visibility else []


class Guard:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._threads = ThreadPoolExecutor(4, "guard")
        self._outage = ""

    def items(
        self, event: Event, session: Session, home: ProjectLocation, beside: Sequence[ContextItem]
    ) -> list[ContextItem]:
        """Return what to inject before `beside`, which the hook says anyway. `home` is the session's project."""
        items = self._after_compaction(event, session, home) if session.needs_checkpoint else []
        if event.is_about_tool and (call := tool_call(event)):
            at_call = self._at_edit if call.files else self._at_command
            items += at_call(event, session, home, call)
            self._context.sessions.save(session)
        distinct = list({item.id: item for item in items}.values())
        return fit_to_budget(distinct, _TOKENS - count_tokens(wrap(beside))) if distinct else []

    def _at_edit(self, event: Event, session: Session, home: ProjectLocation, call: ToolCall) -> list[ContextItem]:
        """Return the rules and advice for an edit: before it or, if they were not delivered then, after it."""
        if call.error is not None:  # Gemini CLI drops what a hook adds to an error, and it would count as shown
            return []
        named = (absolute(event.text("cwd") or session.folder, path) for path in call.files)
        targets = self._switched_on(session, named)
        if event.moment != "tool" and targets:
            for path in map(str, targets):
                session.loops.setdefault(event.agent, Loops()).edited(path)
                session.edited = [*(each for each in session.edited if each != path), path][-_FILES_IN_PLAY:]
            report(self._context, event, session, home, call, is_news=False)
        layers = self._layers(session, targets)
        files: dict[ProjectLocation, dict[str, tuple[str, ...]]] = {}
        for target in list(targets)[:_FILES_LOOKED_UP]:
            components = tuple(name for layer in layers[target] for name in layer.components())
            for location in dict.fromkeys((targets[target], home)):
                if (location == home or location.is_repository) and target.is_relative_to(location.worktree):
                    files.setdefault(location, {})[str(target.relative_to(location.worktree))] = components
        asks = {
            location: AdviceRequest(folder="/", session_id=session.id, files=paths) for location, paths in files.items()
        }
        return [*_rules(event, session, layers.values()), *_unseen(event, session, self._ask(asks))]

    def _at_command(self, event: Event, session: Session, home: ProjectLocation, call: ToolCall) -> list[ContextItem]:
        loops = session.loops.setdefault(event.agent, Loops())
        if call.error is None:
            report(self._context, event, session, home, call, is_news=loops.passed(call.command))
            return []
        if (failure := failure_of(call.command, call.error)) is None:
            return []
        streak = loops.failed(call.command, failure)
        report(self._context, event, session, home, call, is_news=True)
        warnings = [
            ContextItem(
                f"loop:{derive_id(path, streak.state)}",
                f"Edit loop: {locations.relative(path, home, '')} was edited {edits} times, and "
                f"`{one_line(call.command, 140)}` still fails in the same way. Before another edit, read the error "
                "again and question your assumption: the cause may lie elsewhere.",
                "an edit loop",
                is_history=False,
            )
            for path, edits in streak.repeatedly_edited()
        ]
        advice = self._ask({home: AdviceRequest(folder="/", session_id=session.id, signature=failure.signature)})
        # A fix that was shown long before, among other memories, is worth repeating when its error strikes.
        again = [item for item in advice if item.is_history and streak.runs == 1]
        return [*_unseen(event, session, [*warnings, *advice]), *again]

    def _after_compaction(self, event: Event, session: Session, home: ProjectLocation) -> list[ContextItem]:
        if event.agent:
            return []
        layers = self._layers(session, self._switched_on(session, map(Path, session.edited)))
        ask = AdviceRequest(folder="/", session_id=session.id, wants_checkpoint=True)
        advice = self._ask({home: ask})
        # One that came too late for the session start is tried again, but only until the next prompt.
        session.needs_checkpoint = event.moment != "prompt"
        return [*_rules(event, session, layers.values(), _RULE_TOKENS // 3), *_unseen(event, session, advice)]

    def _switched_on(self, session: Session, targets: Iterable[Path]) -> dict[Path, ProjectLocation]:
        located = {path: locations.locate(str(next(filter(Path.exists, path.parents), path))) for path in targets}
        is_off = self._context.switches.is_off
        return {path: location for path, location in located.items() if not is_off(location, str(path), session.id)}

    def _layers(self, session: Session, targets: Iterable[Path]) -> dict[Path, list[Layer]]:
        """Return each target's rules files, less those of folders that the user did not trust this session with."""
        files, folder = self._context.rule_files, Path(session.folder).resolve()
        repository = find_repository(folder)

        def may_instruct(layer: Layer) -> bool:
            return is_trusted(files, layer, folder) or bool(repository and find_repository(layer.root) == repository)

        return {target: list(filter(may_instruct, layers_for(files, target, folder))) for target in targets}

    def _ask(self, asks: dict[ProjectLocation, AdviceRequest]) -> list[ContextItem]:
        if not asks:
            return []
        answer = self._threads.submit(self._advice, asks)
        with contextlib.suppress(TimeoutError):
            if (items := answer.result(_TIMEOUT_S)) is not None:
                return items
        answer.cancel()
        text = f"Tell the user once: BetterDB Memory has a problem, but rules still work. {one_line(self._outage, 300)}"
        return [ContextItem(OUTAGE, text, "an outage", is_history=False)] if self._outage else []

    def _advice(self, asks: dict[ProjectLocation, AdviceRequest]) -> list[ContextItem] | None:
        try:
            items = [item for location, request in asks.items() for item in self._advice_in(location, request)]
        except BetterDBError as error:
            self._outage = str(explain(self._context, error))
            return None
        self._outage = ""
        return items

    def _advice_in(self, location: ProjectLocation, request: AdviceRequest) -> list[ContextItem]:
        context = self._context
        if team := context.team_for(location):
            return team.call(ADVISE, request, location=location, timeout_s=2)
        context.open()
        give_up = time.monotonic() + _STORED_S
        while request.wants_checkpoint and context.store.queued() and time.monotonic() < give_up:
            time.sleep(0.01)  # the last turns before the compaction may still be on their way
        project = context.store.catalog.find(location)
        visibility = project and Visibility(project=project.pk, owner=LOCAL_OWNER)
        return advise(context.store, context.indexes, visibility, request) if visibility else []


def _unseen(event: Event, session: Session, items: Iterable[ContextItem]) -> list[ContextItem]:
    return [item for item in items if event.in_context(item.id) not in session.shown]


def _rules(
    event: Event, session: Session, layers: Iterable[list[Layer]], tokens: int = _RULE_TOKENS
) -> list[ContextItem]:
    """Return as many unseen rules as fit. The others come at the next edit."""
    kept: list[ContextItem] = []
    offered = {item.id: item for each in layers for layer in each for item in _rule_items(layer)}
    for item in _unseen(event, session, offered.values()):
        heading = "" if any(each.section == item.section for each in kept) else item.section
        if (tokens := tokens - count_tokens(heading + item.text) - 1) < 0:
            return [*kept, ContextItem("more-rules", _MORE_RULES, "not all rules fit", item.section, is_history=False)]
        kept.append(item)
    return kept


def _rule_items(layer: Layer) -> Iterator[ContextItem]:
    file = layer.file
    section = _RULES.format(file=one_line(str(file.path), 300))
    if file.error:
        text = f"Tell the user once: {describe_broken_file(file)}"
        yield ContextItem(f"broken:{derive_id(file.path, file.error)}", text, "a broken rules file", is_history=False)
    for rule in layer.rules():
        if rule.level == "must" and len(rule.text) <= RULE_CHARS:
            line = rule_line(rule, is_stale=bool(file.error))
            yield ContextItem(rule_id(rule), line, f"{RULE_OF}{file.path}", section, is_history=False)
