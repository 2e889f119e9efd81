"""Says how a later statement bears on an earlier one, by rules.

Hiding a true memory is worse than keeping a stale one. So a statement replaces another only if it says that
something changed, or gives the same thing another figure. Where the two merely disagree, both stay.
"""

from betterdb.core.records import Relation
from betterdb.text.statements.claims import Clause, Statement, Words
from betterdb.text.statements.phrasing import MANY_VALUED

_CLAIMS_REPLACED = 3
"""A memory that says more than this is likely to stay true in part."""
_MOSTLY = 0.6


def relate(earlier: Statement, later: Statement) -> Relation | None:
    if restates(earlier, later):
        return None
    found = {_clash(old, new, later.announces_change) for old in earlier.claims for new in later.claims}
    if not later.adds and found & {"updates", "contradicts"}:
        return "updates" if "updates" in found and len(earlier.claims) <= _CLAIMS_REPLACED else "contradicts"
    if len(earlier.words & later.reason) >= max(2, _MOSTLY * len(earlier.words)):
        return "derives"
    is_marked = later.adds or later.announces_change
    goes_on = any(_goes_on(old, new, is_marked) for old in earlier.claims for new in later.claims)
    return "extends" if goes_on and len(earlier.claims) <= _CLAIMS_REPLACED else None


def restates(one: Statement, other: Statement) -> bool:
    def gist(statement: Statement) -> set[object]:
        return {(claim.words, claim.rejected, claim.is_denied) for claim in statement.claims}

    return bool(one.claims) and gist(one) == gist(other)


def _clash(old: Clause, new: Clause, is_announced: bool) -> Relation | None:
    outcome: Relation = "updates" if is_announced else "contradicts"
    if _differ_in_subject(old, new):
        return None
    if old.is_denied != new.is_denied:
        return outcome if _denies(*((old, new) if old.is_denied else (new, old))) else None
    if old.is_denied:
        return None
    if _gives_up(new, old):
        return "updates"
    if _gives_up(old, new) and new.value <= frozenset().union(*old.rejected):
        return outcome  # a return to what was given up
    if not (old.value - new.words and new.value - old.words and _same_subject(old, new)):
        return None
    if (old.words | new.words) & MANY_VALUED and not (old.sorts & new.sorts and _is_figure(old)):
        return None
    if shared := old.sorts & new.sorts:
        is_same_slot = new.subject <= old.subject and len(old.subject - new.subject) < len(new.subject)
        is_figure = any(sort.startswith(("number", "day", "frequency")) for sort in shared)
        return "updates" if is_same_slot and is_figure and _is_figure(old) and _is_figure(new) else outcome
    return outcome if _same_attribute(old, new, is_announced) else None


def _goes_on(old: Clause, new: Clause, is_marked: bool) -> bool:
    """The new claim says something more of the same thing."""
    shared = old.words & new.words.union(*new.rejected)
    if _differ_in_subject(old, new):
        return False
    if is_marked:
        return len(shared) > 1 or (bool(shared & old.subject) and len(old.subject) <= 3)
    return len(shared) >= max(2, len(old.words) / 2)


def _gives_up(new: Clause, old: Clause) -> bool:
    """The old claim chose what the new one names as given up, for the same purpose if both name one."""
    for rejected in new.rejected:
        named = rejected & old.words
        if not named & old.value or len(named) < _MOSTLY * len(rejected) or (new.value and new.value <= old.words):
            continue
        ours, theirs = new.subject - rejected, old.subject - rejected
        if not ours or not theirs or new.words & theirs:
            return True
    return False


def _denies(denial: Clause, claim: Clause) -> bool:
    shared = denial.words & claim.words
    is_narrower = bool(denial.scope - claim.words or claim.scope - denial.words) and bool(denial.words - claim.words)
    if is_narrower or (denial.words - shared and claim.words - shared):
        return False
    return len(shared) >= max(1, _MOSTLY * max(len(denial.words), len(claim.words)))


def _differ_in_subject(old: Clause, new: Clause) -> bool:
    """One is about the staging database and the other about production's, or about shard 1 and shard 2."""
    only_old = old.subject - new.words - frozenset().union(*new.rejected)
    only_new = new.subject - old.words - frozenset().union(*old.rejected)
    if old.scope & only_old and new.scope & only_new:
        return True
    return any(_qualified(old, only_old, side) & _qualified(new, only_new, side) for side in (0, 1))


def _qualified(claim: Clause, qualifiers: Words, side: int) -> set[str]:
    return {pair[1 - side] for pair in claim.pairs if pair[side] in qualifiers and pair[1 - side] in claim.subject}


def _same_subject(old: Clause, new: Clause) -> bool:
    if not old.subject or not new.subject:
        return False
    if len(old.subject & new.subject) > 1:
        return True
    return (old.subject <= new.words or new.subject <= old.words) and max(len(old.subject), len(new.subject)) <= 2


def _is_figure(claim: Clause) -> bool:
    """Little more than a number and its unit, or a day."""
    return len(claim.value) <= 3 and any(sort.startswith(("number", "day", "frequency")) for sort in claim.sorts)


def _same_attribute(old: Clause, new: Clause, is_announced: bool) -> bool:
    """With values of no known sort, the wording has to show that both fill the same place."""
    if (old.sorts and new.sorts) or _is_figure(old) != _is_figure(new) or max(len(old.value), len(new.value)) > 4:
        return False
    if len(new.subject) > 1 and new.subject <= old.subject and not (old.is_choice or new.is_choice):
        return True  # the same verb
    if new.is_move and new.subject <= old.words and not old.is_choice:
        return True
    if old.has_name and new.has_name:
        is_renamed = is_announced and new.is_choice and new.subject <= old.words and not old.sorts | new.sorts
        return old.subject == new.subject or is_renamed
    return old.subject == new.subject and (bool(old.value & new.value) or (is_announced and len(old.subject) > 1))
