"""What the benchmarks that are given as a picture share. Its modules import numpy, so import them late."""
