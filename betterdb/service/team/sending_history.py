"""`send-history`: copies what the own store has of the chosen projects to the team's server.

Every step can be repeated, so a run that was cut short is finished by the next. `receiving_history` is the other end.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from betterdb.backup.exporting import saved_memories
from betterdb.core.batching import batched, packed
from betterdb.core.erased import is_erased
from betterdb.core.errors import BetterDBError, InputError, OutageError
from betterdb.core.ids import derive_id
from betterdb.core.kinds import TRAITS
from betterdb.core.operations import send_history as operations
from betterdb.core.operations.base import Progress
from betterdb.core.operations.send_history import (
    AT_ONCE,
    EarlierConversation,
    SavedMemory,
    SendHistoryRequest,
    SentHistory,
    UserMarks,
)
from betterdb.core.profile import PROFILE_ID
from betterdb.core.records import BY_REQUEST, LOCAL_OWNER, Batch, Memory, Origin, ProjectLocation
from betterdb.derive.model_facts import fact_ids
from betterdb.ingest.capture import without_recaps
from betterdb.memories.from_files import MEMORY_FILE
from betterdb.recall.cards import card_id
from betterdb.service.background.memory_files import take_in_memory_files
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.team import choice
from betterdb.service.team.forgetting import fetch_erasures
from betterdb.service.team.forgotten import digests_of
from betterdb.service.team.locating import location_of_project
from betterdb.service.team.uploading import CHARS_AT_ONCE, POLL_S, STALL_S, Upload
from betterdb.store.catalog import Conversation
from betterdb.store.inbox import SET_ASIDE

_FIELDS_CHARS = CHARS_AT_ONCE // AT_ONCE
"""What a turn or a memory counts in a request besides its text, which also bounds their number."""


@handles(operations.SEND_HISTORY)
def send_history(context: Context, request: SendHistoryRequest, owner: str) -> Iterator[Progress | SentHistory]:
    if not (context.team and context.team.projects):
        raise InputError("No project goes to a team. Choose one first: `betterdb connect URL --project NAME`.")
    history = History(context)
    of_files: list[str] = []
    if not request.dry_run:
        yield from history.send()
        of_files = take_in_memory_files(context, (), again=True).notices
    sent = history.result()
    yield replace(sent, notices=[*sent.notices, *of_files])


class History:
    """The local user's conversations and saved memories in the chosen projects, less those that are switched off."""

    def __init__(self, context: Context, includes: Callable[[Conversation | Memory], bool] = lambda _: True) -> None:
        self._context, self._store = context, context.store
        self._upload = Upload(context)
        self._team, self._ledger = self._upload.team, context.spool.sent
        self._notices: list[str] = []
        self._counts = Counter[str]()
        self._locations = dict(self._chosen_projects())
        conversations = (each for id in self._locations for each in reversed(self._store.catalog.conversations(id)))
        self._conversations = [
            each for each in conversations if each.owner == LOCAL_OWNER and includes(each) and self._is_on(each)
        ]
        saved = (each for each in saved_memories(self._store, LOCAL_OWNER) if each.project in self._locations)
        own = (each for each in saved if not each.basis and each.made_by != MEMORY_FILE)  # those two are made anew
        self._saved = [each for each in own if includes(each) and self._is_on(each)]

    def send(self) -> Iterator[Progress]:
        """Send the conversations first, so that the server can tie the saved memories to their turns."""
        if not (self._conversations or self._saved):
            return
        fetch_erasures(self._context, self._team)
        for page in batched(self._conversations, AT_ONCE):
            announced = operations.AnnounceRequest(conversations=tuple(map(self._announcement, page)))
            servers_own = self._upload.ask(operations.ANNOUNCE, announced)
            for conversation in page:
                yield Progress(step="sending", done=self._counts["sent"], total=len(self._conversations))
                self._counts["sent"] += 1
                for batch in () if conversation.pk in servers_own else self._batches(conversation):
                    self._upload.push(self._context.spool.for_team(batch))
        yield from self._upload.await_storing()
        yield from self._send_saved()
        yield from self._send_marks()
        self._context.drop_cached_briefs()
        if SET_ASIDE in self._upload.stored:
            raise BetterDBError("The team's server could not store some turns. `betterdb failed`, run there, says why.")

    def result(self) -> SentHistory:
        current = [each for each in self._saved if each.is_current]
        projects = {each.project for each in self._conversations} | {each.project for each in current}
        unpinned = self._counts["unpinned"]
        at_limit = f"{unpinned} memories are not pinned on the server, as the pinned ones there are at their limit."
        return SentHistory(
            projects=sorted(self._store.catalog.names(projects).values()),
            conversations=sum(not each.is_subagent for each in self._conversations),
            memories=len(current),
            new_turns=sum(count for count in self._upload.stored if count != SET_ASIDE),
            new_memories=self._counts["new"],
            notices=[*self._notices, *([at_limit] if unpinned else [])],
        )

    def _chosen_projects(self) -> Iterator[tuple[str, ProjectLocation]]:
        for project in self._store.catalog.projects():
            location = location_of_project(project)
            if project.pk == PROFILE_ID or project.is_teams or not self._team.takes(location):
                continue
            if not location.path:  # saved under a bare name
                location = next(each for each in self._team.projects if choice.covers(each, location))
            if self._context.switches.is_off(location, location.worktree, ""):
                self._notices.append(f"Nothing of {project.name} goes to the team while memory is off for it.")
            else:
                yield project.pk, location

    def _is_on(self, record: Conversation | Memory) -> bool:
        location, switches = self._locations[record.project], self._context.switches
        if isinstance(record, Memory):
            names_off_file = any(each.covers_files(record.files, location) for each in switches.off_now())
            return not (names_off_file or switches.is_off(location, location.worktree, record.session_id))
        return not (switches.off_now() and switches.is_off(location, self._folder_of(record), record.session_id))

    def _folder_of(self, conversation: Conversation) -> str:
        started_in = self._context.capture.folder_of(Path(conversation.source))
        return started_in or self._locations[conversation.project].worktree

    def _announcement(self, conversation: Conversation) -> EarlierConversation:
        turns = self._store.turns.all(conversation.pk) if conversation.forgets else ()
        said = (turn for turn in turns if turn.role in ("user", "assistant"))
        facts = {id: (turn.id, number) for turn in said for number, id in enumerate(fact_ids(turn.id))}
        forgotten = self._store.memories.forgotten([card_id(conversation.pk), *facts])
        return EarlierConversation(
            id=conversation.pk,
            is_card_forgotten=card_id(conversation.pk) in forgotten,
            forgotten_facts=tuple(fact for id, fact in facts.items() if id in forgotten),
        )

    def _batches(self, conversation: Conversation) -> list[Batch]:
        """Return the turns that the off switches let through. Titles and summaries go only if all do."""
        location, switches = self._locations[conversation.project], self._context.switches
        names = {name: getattr(conversation, name) for name in ("session_id", "client", "source", "is_subagent")}
        origin = Origin(conversation=conversation.pk, location=location, **names)
        turns = [turn for turn in self._store.turns.all(conversation.pk, annotations=True) if not is_erased(turn)]
        off = [turn for turn in turns if any(each.covers_files(turn.files, location) for each in switches.off_now())]
        ids, calls = {turn.id for turn in off}, {turn.call for turn in off} - {""}
        on = tuple(turn for turn in turns if ids.isdisjoint((turn.id, turn.parent)) and turn.call not in calls)
        whole = switches.admit(Batch(format=1, origin=origin, turns=on), self._folder_of(conversation))
        if whole is None:
            return []
        if len(whole.turns) < len(turns):
            whole = without_recaps(whole)
        pages = packed(whole.turns, (len(turn.text) + _FIELDS_CHARS for turn in whole.turns), CHARS_AT_ONCE)
        return [replace(whole, turns=tuple(page), ended=page is pages[-1]) for page in pages]

    def _send_saved(self) -> Iterator[Progress]:
        """Send those that are current. The replaced, closed and archived ones stay here, where searches find them."""
        done = 0
        for project, location in self._locations.items():
            ours = [each for each in self._saved if each.project == project]
            for page in packed(ours, (len(each.text) + _FIELDS_CHARS for each in ours), CHARS_AT_ONCE):
                yield Progress(step="sending memories", done=done, total=len(self._saved))
                done += len(page)
                now = self._store.memories.get([each.id for each in page])  # one may have been forgotten meanwhile
                current = {id: each for id, each in now.items() if each.is_current}
                memories = msgspec.convert(list(current.values()), tuple[SavedMemory, ...], from_attributes=True)
                request = operations.SavedMemoriesRequest(folder="/", memories=memories)
                kept = self._upload.ask(operations.KEEP_SAVED, request, location=location)
                self._ledger.add(self._team, zip(current, kept.ids, strict=True))
                self._counts.update(new=kept.new, unpinned=kept.unpinned)

    def _send_marks(self) -> Iterator[Progress]:
        """Have the server's copies pinned, confirmed, closed or archived as ours are, once it has derived them."""
        unsent = (pair for pair in self._marks() if not self._ledger.has_mark(self._team, derive_id(pair[1])))
        for page in batched(unsent, AT_ONCE):
            conversations, marks = tuple({id for id, _ in page if id}), tuple(each for _, each in page)
            request = operations.MarksRequest(conversations=conversations, marks=marks)
            moved, left = time.monotonic(), 0
            while (answer := self._upload.ask(operations.MARK, request)).deriving:
                if answer.deriving != left:
                    moved, left = time.monotonic(), answer.deriving
                elif time.monotonic() - moved > STALL_S:
                    raise OutageError("The team's server has the text, but derives nothing. Check its workers.")
                yield Progress(step="deriving", done=max(0, len(conversations) - left), total=len(conversations))
                time.sleep(POLL_S)
            self._ledger.add(self._team, marks=(derive_id(marks[at]) for at in answer.found))

    def _marks(self) -> Iterator[tuple[str, UserMarks]]:
        """Yield each mark after its conversation's id, if it has one."""
        memories, copies = self._store.memories, self._ledger.copies(self._team)
        current = {copies.get(each.id) for each in self._saved if each.is_current}
        for memory in self._saved:  # sent earlier, and since then put aside here
            if memory.id in copies and copies[memory.id] not in current and (memory.closed or self._is_dropped(memory)):
                yield "", UserMarks(id=copies[memory.id], is_closed=memory.closed, is_archived=self._is_dropped(memory))
        for conversation in self._conversations:
            passages = memories.get(memories.passage_ids(conversation.pk)).values()
            for memory in (*passages, *memories.derived(conversation.pk)):
                marks = UserMarks(
                    pinned=memory.pinned,
                    is_confirmed=TRAITS[memory.kind].is_fact and not memory.is_suggested,
                    is_closed=memory.closed,
                    is_archived=self._is_dropped(memory),
                )
                for each in digests_of([memory]) if marks != UserMarks() else ():
                    yield conversation.pk, replace(marks, session_id=each.session_id, digest=each.digest)

    def _is_dropped(self, memory: Memory) -> bool:
        """Say whether the user archived or corrected it. What a later turn replaced, the server finds by itself."""
        successors: Sequence[Memory] = list(self._store.memories.get(memory.replaced_by).values())
        is_corrected = len(successors) < len(memory.replaced_by) or any(not each.conversation for each in successors)
        return memory.archived == BY_REQUEST or is_corrected
