"""Tests that need no Valkey and no service."""
