"""Tests of the real service and its processes."""
