"""Asks the agent to save what a prompt says, if that looks meant to last."""

from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import ProjectLocation
from betterdb.service.context import Context
from betterdb.service.hooks.sessions import Session


def reminder(context: Context, session: Session, location: ProjectLocation, prompt: str) -> list[ContextItem]:
    return []
