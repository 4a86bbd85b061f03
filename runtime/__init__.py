"""Wires roles to drivers, and turns logs into reports."""
