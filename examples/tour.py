"""Find a short tour of random cities with Hopfield and Tank's encoding, and draw it.

python examples/tour.py [CITIES [SECONDS]] writes tour.png. It needs the `plot` extra.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import bitvec
from bitvec.optimize import TourEncoding

n_cities = int(sys.argv[1]) if len(sys.argv) > 1 else 14
seconds = float(sys.argv[2]) if len(sys.argv) > 2 else 2
cities = np.random.default_rng(1).random((n_cities, 2))

encoding = TourEncoding(np.linalg.norm(cities[:, None] - cities, axis=2))
solution = bitvec.anneal(encoding.problem, time_limit=seconds, seed=0)
tour = encoding.decode(solution.state)
if tour is None:
    sys.exit("The best state is not a tour. Give the search more time.")
print(f"length {encoding.length(tour):.3f}: {tour}")

figure = Figure(figsize=(9, 4), layout="tight")
chart, trace = figure.subplots(1, 2)
chart.plot(*cities[[*tour, 0]].T, "o-")
chart.set(aspect="equal", title=f"{n_cities} cities, length {encoding.length(tour):.3f}")
solution.plot(trace)
figure.savefig("tour.png")
