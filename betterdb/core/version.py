"""The program's version, and the version of what it stores."""

__version__ = "0.2.0"

STORE_FORMAT = 1
