"""Reads short English statements, and compares them by rules."""
