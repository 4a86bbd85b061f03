"""Confined places to run untrusted commands."""
