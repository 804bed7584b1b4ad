"""Gambit's C interface."""
