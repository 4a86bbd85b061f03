"""One module or package for each benchmark, which lists its objects in `BENCHMARKS`. See benchmark.py."""
