"""Benchmarks beside peers. `python -m bench --data DIR` prints the table of ratios."""
