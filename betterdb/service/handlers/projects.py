"""Lists and merges projects."""

from betterdb.core.operations.base import Request
from betterdb.core.operations.projects import MERGE_PROJECTS, PROJECTS, MergeRequest, ProjectInfo, Projects
from betterdb.core.records import Visibility
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.store.project_lookup import existing_project
from betterdb.store.project_merging import merge_projects


@handles(PROJECTS)
def projects(context: Context, request: Request, owner: str) -> Projects:
    counts = context.store.memories.counts(Visibility(project=None, owner=owner))
    return Projects(
        projects=[
            ProjectInfo(id=each.pk, name=each.name, path=each.path, remote=each.remote, memories=counts.get(each.pk, 0))
            for each in context.store.catalog.projects()
        ]
    )


@handles(MERGE_PROJECTS)
def merge(context: Context, request: MergeRequest, owner: str) -> ProjectInfo:
    catalog = context.store.catalog
    source, target = (existing_project(catalog, request.folder, name) for name in (request.source, request.target))
    merge_projects(context.store, source, target)
    context.indexes.catch_up()
    return next(each for each in projects(context, request, owner).projects if each.id == target.pk)
