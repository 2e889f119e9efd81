"""Writes the answer of `why` for a person or an agent."""

from betterdb.core.ids import short_session_id
from betterdb.core.operations.why import TracedConversation, Why
from betterdb.core.strings import one_line
from betterdb.core.times import day_of


def report_lines(why: Why) -> list[str]:
    lines = [f"{why.target}  {one_line(why.code, 160)}"] if why.code else []
    if why.is_uncommitted:
        lines.append("Not committed yet.")
    for commit in why.commits:
        lines.append(f"Commit {commit.hash[:8]}  {day_of(commit.authored_at)}  {commit.author}: {commit.subject}")
    if not why.conversations:
        lines.append(f"No conversation in memory matches {why.target}.")
    for conversation in why.conversations:
        lines += ("", *conversation_lines(conversation)) if lines else conversation_lines(conversation)
    return lines


def conversation_lines(conversation: TracedConversation) -> list[str]:
    lines = [
        f"{short_session_id(conversation.session_id)}  {day_of(conversation.ended_at)}  {conversation.title}",
        f"  {conversation.confidence.capitalize()}: {'; '.join(conversation.evidence)}.",
    ]
    for passage in conversation.passages:
        lines.append(f'  {"Reason" if passage.is_reason else "Said"} ({passage.role}): "{passage.text}"')
    if not any(passage.is_reason for passage in conversation.passages):
        lines.append("  No stated reason was found.")
    return lines
