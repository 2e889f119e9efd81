"""Tests that run in one process, with a real Valkey."""
