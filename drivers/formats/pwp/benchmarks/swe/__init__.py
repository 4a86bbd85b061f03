"""SWE-bench, its Java and multimodal editions, and SWT-Bench, which all share one kind of row."""

from drivers.formats.pwp.benchmarks.swe.base import SweBench
from drivers.formats.pwp.benchmarks.swe.editions import Java, Multimodal
from drivers.formats.pwp.benchmarks.swe.swt import SwtBench

BENCHMARKS = (SweBench(), Java(), Multimodal(), SwtBench())
