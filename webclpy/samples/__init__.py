"""Tuned programs, written on the public API only."""
