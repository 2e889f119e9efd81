"""The write path: read transcripts, spool, store, embed and migrate."""
