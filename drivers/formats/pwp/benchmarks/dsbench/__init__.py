"""DSBench: Kaggle competitions, and questions about spreadsheets."""

from drivers.formats.pwp.benchmarks.dsbench.analysis import DSBenchAnalysis
from drivers.formats.pwp.benchmarks.dsbench.modelling import DSBenchModelling

BENCHMARKS = (DSBenchModelling(), DSBenchAnalysis())
