"""Forgetting: select what a request is about, erase it from the store, and purge it from the disk."""
