"""What `fixloop setup --task NAME` can set up, besides the data of benchmarks.

To add a set-up, put a module or package here that has `SETUP = Setup(name, summary, run)`, with the types of
protocol.py. Only `fixloop setup` imports them. fetch.py downloads with progress and a cache.
"""
