"""Listing and merging projects."""

from betterdb.core.operations.base import Answer, Operation, Request


class MergeRequest(Request, frozen=True, kw_only=True):
    folder: str
    source: str
    target: str


class ProjectInfo(Answer, frozen=True, kw_only=True):
    id: str
    name: str
    path: str
    remote: str
    memories: int


class SuggestedMerge(Answer, frozen=True, kw_only=True):
    """Two projects, by id, that may be one repository."""

    source: str
    target: str


class Projects(Answer, frozen=True, kw_only=True):
    projects: list[ProjectInfo]
    suggested_merges: list[SuggestedMerge] = []


PROJECTS = Operation("projects", Request, Projects, team="forwarded")
MERGE_PROJECTS = Operation("projects/merge", MergeRequest, ProjectInfo)
