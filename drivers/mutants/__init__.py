"""Mutants: copies of an app with one small fault each, to find out what its checks would notice."""

from drivers.mutants.catalogue import mutants
from drivers.mutants.mutant import LOOKS, PROBE, Kind, Mutant, add_probes

__all__ = ["LOOKS", "PROBE", "Kind", "Mutant", "add_probes", "mutants"]
