"""Writes a review for a person or an agent."""

from betterdb.core.operations.rules import Review
from betterdb.core.strings import one_line


def report_lines(review: Review) -> list[str]:
    """Return the verdict, which comes first so that no budget cuts it off, and then the findings or the rules."""
    lines = [_verdict(review)]
    for each in review.findings:
        lines += (
            "",
            f"{each.path}:{each.line}  {_labelled(each.level, each.rule, each.source)}",
            f"  {'-' if each.is_removed else '+'} {one_line(each.quote, 200)}",
            f"  {each.why}",
        )
    for file in review.files if review.model is None else ():
        rules = [f"  {_labelled(each.level, each.text, each.source)}" for each in file.rules]
        lines += ("", file.path, *(rules or ["  No rule applies."]))
    return lines


def _verdict(review: Review) -> str:
    if not review.files:
        return "There are no changes to review. For the last commit, give the revision HEAD^!"
    if review.model is None:
        return "Nothing was judged, as there is no chat model. These rules bear on the changed files:"
    judged = sum(file.is_judged for file in review.files)
    if review.error:
        return f"The review is not finished: {judged} of {len(review.files)} changed files were judged."
    if not judged:
        return "Nothing was judged: no rule or fact bears on a changed line that could be read."
    verdict = f"{review.model} judged {judged} of {len(review.files)} changed files: {len(review.findings)} finding(s)."
    doubt = f" It made {review.dropped} more that quoted no changed line or named no rule, so it may have missed some."
    return verdict + doubt if review.dropped else verdict


def _labelled(level: str, text: str, source: str) -> str:
    return f"{level.upper()}: {' '.join(text.split())} ({source})".removesuffix(" ()")
