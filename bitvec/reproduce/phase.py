"""Chapter 3: the binarized phase network."""

import math
from functools import partial
from typing import Any

import numpy as np

from bitvec import theory
from bitvec.networks import VectorNetwork, VectorPerceptron
from bitvec.reproduce.result import Claim, Result, Row, Settings, cell, column
from bitvec.reproduce.simulation import converged_error, measured_capacity, one_step_error, random_patterns
from bitvec.theory.predictor import largest_passing

AXES = 16


def snr_gain(load: float, n_axes: int, with_rival: bool = False) -> float:
    """gamma / gamma0 at M = load Q^2."""
    sizes = round(load * n_axes**2), 100, n_axes
    return theory.binarized_phase_snr(*sizes, with_rival=with_rival) / theory.phase_snr(*sizes, with_rival=with_rival)


def crossover(with_rival: bool = False) -> float:
    """The load up to which binarizing raises the ratio, for large Q."""
    return largest_passing(lambda thousandths: snr_gain(thousandths / 1000, 400, with_rival) > 1) / 1000


def _measured_gains(settings: Settings, load: float) -> tuple[float, float]:
    """The gain on the right axis alone, and against a rival. A perceptron has the equal loads that (18) assumes."""
    rng, count = settings.rng(), round(load * AXES**2)
    ratios = []
    for binarized in (True, False):
        model = VectorPerceptron(2 * AXES, kind="phase", binarized=binarized, n_output_states=2 * AXES)
        samples = []
        for _ in range(max(2, 2 * settings.n_queries // count)):
            patterns, rows = random_patterns(rng, count, 100, 2 * AXES), np.arange(count)
            fields = model.fit(patterns, keys=2 * (rows % AXES)).fields(patterns)[:, 0]
            samples.append([fields[rows, rows % AXES], fields[rows, (rows + 1) % AXES]])
        right, rival = np.concatenate(samples, axis=1)
        ratios.append(np.array([right.mean() / right.std(), right.mean() / (right - rival).std()]))
    alone, against = ratios[0] / ratios[1]
    return float(alone), float(against)


def figure2(settings: Settings) -> Result:
    rows: list[Row] = []
    for load in (0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 4, 6, 10, 16, 30, 100):
        alone, against = _measured_gains(settings, load) if 0.25 <= load <= 30 else (None, None)
        published, corrected = snr_gain(load, 400), snr_gain(load, 400, True)
        rows.append(
            {
                "load": load,
                "published": published,
                "measured": alone,
                "with_rival": corrected,
                "measured_with_rival": against,
            }
        )

    def draw(figure: Any) -> None:
        axes, loads = figure.subplots(), column(rows, "load")
        axes.plot(loads, column(rows, "published"), "C0", label="(18) over (19)")
        axes.plot(loads, column(rows, "measured"), "C0o", label="measured on the right axis")
        axes.plot(loads, column(rows, "with_rival"), "C1", label="with the rival axis's noise")
        axes.plot(loads, column(rows, "measured_with_rival"), "C1s", label="measured against a rival")
        axes.axhline(1, color="grey", linewidth=0.8)
        axes.set(xscale="log", xlabel="load, M / Q²", ylabel="signal-to-noise ratio, binarized over plain")
        axes.legend()

    return Result(
        "Figure 2: what binarizing does to a phase network's signal-to-noise ratio",
        "(18) holds for the field of the right axis, but a decision also faces the noise of the rival axis, which "
        "lowers the gain and the load at which it ends. Curves are for large Q; points for 16 axes and equal loads.",
        rows,
        [
            Claim("load at which the gain is 1", 2.45, crossover(), None),
            Claim("the same, with the rival's noise", None, crossover(True), None),
            Claim("gain at load 1", None, cell(rows, "published", load=1), cell(rows, "measured", load=1)),
            Claim(
                "the same, with the rival's noise",
                None,
                cell(rows, "with_rival", load=1),
                cell(rows, "measured_with_rival", load=1),
            ),
        ],
        draw,
    )


def table1(settings: Settings) -> Result:
    rng, rows = settings.rng(), []
    for n_neurons in (5, 10, 20, 50, 100) if settings.quick else (5, 10, 20, 50, 100, 200):
        row: Row = {"neurons": n_neurons}
        for form, formula in (("plain", theory.phase_capacity), ("binarized", theory.binarized_phase_capacity)):
            network = VectorNetwork(2 * AXES, kind="phase", binarized=form == "binarized")
            predicted = theory.predicted_network_capacity(
                n_neurons, 2 * AXES, kind="phase", binarized=network.binarized
            )
            error = partial(one_step_error, rng, network, n_neurons, n_queries=settings.n_queries)
            row[f"{form}_published"], row[f"{form}_predicted"] = formula(n_neurons, AXES), predicted
            row[f"{form}_measured"] = measured_capacity(error, predicted)
        rows.append(row)

    def values(form: str, n_neurons: int) -> list[Any]:
        return [cell(rows, f"{form}_{source}", neurons=n_neurons) for source in ("published", "predicted", "measured")]

    def draw(figure: Any) -> None:
        axes, sizes = figure.subplots(), column(rows, "neurons")
        for color, form in (("C0", "plain"), ("C1", "binarized")):
            axes.plot(sizes, column(rows, f"{form}_published"), color + "--", label=f"{form}, published")
            axes.plot(sizes, column(rows, f"{form}_predicted"), color, label=f"{form}, predicted")
            axes.plot(sizes, column(rows, f"{form}_measured"), color + "o", label=f"{form}, measured")
        axes.set(xscale="log", yscale="log", xlabel="neurons, N (16 axes)", ylabel="patterns at 1% error")
        axes.legend()

    return Result(
        "Table 1: capacity of the binarized phase network",
        "The limits of (18) are as printed. The capacities are not reached: (19) is too high, and binarizing a small "
        "network does not double its capacity. Capacity here is at 1% strict one-step error, with 16 axes.",
        rows,
        [
            Claim("squared gain at load 0.01", 2, snr_gain(0.01, 400) ** 2, None),
            Claim("squared gain at load 10,000", 2 / math.pi, snr_gain(10**4, 400) ** 2, None),
            Claim("critical size (20), Q=1", 10, theory.phase_critical_size(1), None),
            Claim("critical size (20), Q=400", 50, theory.phase_critical_size(400), None),
            *(
                Claim(f"capacity, N={n}, {form}", *values(form, n))
                for n in (10, 100)
                for form in ("plain", "binarized")
            ),
        ],
        draw,
    )


def figure3(settings: Settings) -> Result:
    rng, flips, rows = settings.rng(), (0.0, 0.2, 0.3), []
    for sign_flips in flips:
        for count in (20, 60, 100, 150, 200, 250, 300, 400, 500, 630):
            row: Row = {"sign_flips": sign_flips, "patterns": count, "load": count / 20}
            for form in ("plain", "binarized"):
                network = VectorNetwork(2 * AXES, kind="phase", binarized=form == "binarized")
                row[form] = converged_error(rng, network, 20, count, settings.n_queries, sign_flips=sign_flips)
            rows.append(row)

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        for number, a in enumerate(flips):
            loads = column(rows, "load", sign_flips=a)
            axes.plot(loads, column(rows, "plain", sign_flips=a), f"C{number}", label=f"plain, a = {a:g}")
            axes.plot(loads, column(rows, "binarized", sign_flips=a), f"C{number}o", label=f"binarized, a = {a:g}")
        axes.set(xlabel="load, M / N (N = 20, 16 axes)", ylabel="patterns not recalled")
        axes.legend()

    claims = [
        Claim(
            f"error after settling, a=0.3, M=100, {form}", verdict, None, cell(rows, form, sign_flips=0.3, patterns=100)
        )
        for form, verdict in (("plain", "higher"), ("binarized", "lower"))
    ]
    for form, snr in (("plain", theory.phase_snr), ("binarized", theory.binarized_phase_snr)):
        network = VectorNetwork(2 * AXES, kind="phase", binarized=form == "binarized")
        claims.append(
            Claim(
                f"strict one-step error, M=200, {form}",
                theory.phase_error(snr(200, 20, AXES), 20, AXES),
                theory.predicted_network_error(200, 20, 2 * AXES, kind="phase", binarized=network.binarized),
                one_step_error(rng, network, 20, 200, settings.n_queries),
            )
        )
    return Result(
        "Figure 3: recall by a small phase network",
        "Binarizing does help at low load when signs are flipped, and hurts slightly at high load. The error of "
        "(17) is too low by orders of magnitude.",
        rows,
        claims,
        draw,
    )
