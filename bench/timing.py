"""Timing and its formats."""

from time import perf_counter


def format_seconds(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def format_ratio(ratio):
    return f"{float(f'{ratio:.3g}' if ratio >= 100 else f'{ratio:.2g}'):,g}x"


def best_seconds(call, rounds=3):
    times = []
    for _ in range(rounds):
        began = perf_counter()
        call()
        times.append(perf_counter() - began)
    return min(times)
