"""The profile: the facts that hold in all of a user's projects. It is kept as a project with no folder."""

from betterdb.core.ids import derive_id

PROFILE_NAME = "(profile)"
PROFILE_ID = derive_id(f"name:{PROFILE_NAME}")
"""The same on every machine, so that an import joins two profiles."""
