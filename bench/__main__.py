"""python -m bench [--data DIR] [-k WORDS]: run the benchmarks and print the table of ratios."""

import os
import sys
from pathlib import Path

import pytest

# Peers run on one thread, as we do. Their libraries read these when they load.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
options = ["-q", "-o", "python_files=bench_*.py", "--benchmark-quiet"]
sys.exit(pytest.main([str(Path(__file__).parent), *options, *sys.argv[1:]]))
