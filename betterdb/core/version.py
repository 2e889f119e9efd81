"""The program's version, and the version of what it stores."""

__version__ = "0.2.0"

STORE_FORMAT = 2
"""Format 2 adds annotations among the turns. A store of format 1 is a valid one of format 2."""
