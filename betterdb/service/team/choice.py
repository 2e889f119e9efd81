"""Which projects the user chose for a team."""

from betterdb.core.records import ProjectLocation
from betterdb.git.locations import locate
from betterdb.git.repository import normalize_remote


def covers(chosen: ProjectLocation, location: ProjectLocation) -> bool:
    """Say whether a location is the chosen project: any of its clones, worktrees or sub-projects.

    Another repository that merely lies in its folder, or has its name, is not.
    """
    if not chosen.path or not location.path:
        return not location.path and chosen.name.casefold() == location.name.casefold()
    if _is_within(location.remote, chosen.remote) or _is_within(location.clone, chosen.clone):
        return True
    if chosen.is_repository and location.remote == normalize_remote(chosen.path):  # a clone of the folder
        return True
    is_other_clone = chosen.remote and (location.remote or not location.is_gone)
    return location.path == chosen.path and not is_other_clone


def with_new_remotes(chosen: tuple[ProjectLocation, ...], seen: ProjectLocation) -> tuple[ProjectLocation, ...]:
    """Add each chosen clone again if its remote or id has changed. The old entry stays, for clones that lag behind."""
    if not seen.remote or any((each.remote, each.clone) == (seen.remote, seen.clone) for each in chosen):
        return chosen
    for now in (seen, *(locate(each.path) for each in chosen if each.clone)):
        is_known = any((each.remote, each.clone) == (now.remote, now.clone) for each in chosen)
        is_same = any(each.clone == now.clone or (each.path, each.remote) == (now.path, now.remote) for each in chosen)
        if now.remote and now.clone and is_same and not is_known:
            chosen = (*chosen, now)
    return chosen


def describe_all(chosen: tuple[ProjectLocation, ...]) -> list[str]:
    """Describe each chosen project once, as it was last seen."""
    latest = {each.clone or each.path or each.name: each for each in chosen}
    return list(dict.fromkeys(map(describe, latest.values())))


def names_of(chosen: ProjectLocation) -> set[str]:
    """Return its names here and on the server, which takes the remote's. They are case-folded."""
    return {chosen.name.casefold(), chosen.remote.rpartition("/")[2].casefold()} - {""}


def describe(chosen: ProjectLocation) -> str:
    return f"{chosen.name} ({chosen.remote or chosen.path})" if chosen.path else chosen.name


def _is_within(alias: str, whole: str) -> bool:
    """Say whether a remote or a clone's id is `whole`, or that of one of its sub-projects."""
    return bool(whole) and f"{alias}/".startswith(f"{whole}/")
