"""Tests of the viewer in Chromium."""
