"""InterCode: a bash command, a SQL query, or a flag to capture."""

from drivers.formats.pwp.benchmarks.intercode.bash import InterCodeBash
from drivers.formats.pwp.benchmarks.intercode.ctf import InterCodeCTF
from drivers.formats.pwp.benchmarks.intercode.sql import InterCodeSQL

BENCHMARKS = (InterCodeBash(), InterCodeSQL(), InterCodeCTF())
