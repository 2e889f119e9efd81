"""Keeps the store true and tidy: duplicates, digests, the archive, repairs and checks against git."""
