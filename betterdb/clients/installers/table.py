"""The table of clients, for the commands that install."""

from betterdb.clients.client import Client
from betterdb.clients.table import known_clients

__all__ = ["Client", "known_clients"]
