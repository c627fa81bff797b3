"""Chapter 7: binary patterns, mapped to Q-ary ones."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec import theory
from bitvec.networks import BinaryMapping, Hopfield, VectorNetwork, VectorPerceptron
from bitvec.reproduce.result import Claim, Result, Row, Settings, cell, column
from bitvec.reproduce.simulation import mean_error, measured_capacity, random_patterns
from bitvec.theory.predictor import largest_passing

N_BITS, FLIPS, FRAGMENT_BITS = 1000, 0.3, range(1, 9)
FORMS: dict[str, dict[str, Any]] = {
    "plain": {"binarized": False},
    "proximity": {"binarized": False},
    "binarized_weights": {"smooth": "weights"},
    "binarized_query": {"smooth": "query"},
}
NETWORKS = {"Potts": "potts", "binarized": "phaseless"}


def flipped(rng: np.random.Generator, bits: NDArray[Any], chance: float) -> NDArray[Any]:
    result: NDArray[Any] = bits ^ (rng.integers(2**16, size=bits.shape, dtype=np.uint16) < chance * 2**16)
    return result


def output_error(rng: np.random.Generator, r: int, form: str, n_patterns: int, n_queries: int) -> float:
    """The error of one output of 2**r states, with loads as equal as they can be."""
    proximity = None if form == "plain" else theory.bit_flip_proximity(r, FLIPS)
    model = VectorPerceptron(2**r, n_output_states=2**r, proximity=proximity, **FORMS[form])
    if form == "plain" and n_patterns > 2**r:
        model.set_params(kind="linear")  # It evens out loads that differ by one, but would favour an empty state.
    mapping, keys = BinaryMapping(r), np.arange(n_patterns) % 2**r

    def trial(count: int) -> NDArray[Any]:
        patterns, rows = (random_patterns(rng, n_patterns, N_BITS // r * r, 2), rng.integers(n_patterns, size=count))
        model.fit(mapping.transform(patterns), keys=keys)
        wrong: NDArray[Any] = (
            model.predict_keys(mapping.transform(flipped(rng, patterns[rows], FLIPS)))[:, 0] != keys[rows]
        )
        return wrong

    return mean_error(trial, n_queries, 10 if r < 7 else 2)


def mapped_capacities(rng: np.random.Generator, r: int, forms: list[str], n_queries: int) -> Row:
    distortion = theory.mapped_distortion(r, FLIPS)
    design, centred = (theory.Design(N_BITS // r, 2**r, 1, 2**r, kind, False) for kind in ("phaseless", "linear"))

    def plain_error(count: int) -> float:
        return theory.predicted_error(centred if count > 2**r else design, count, distortion=distortion, ties="random")

    predictor = theory.ProximityPredictor(theory.bit_flip_proximity(r, FLIPS), distortion)
    row: Row = {
        "r": r,
        "plain_published": theory.mapped_capacity(N_BITS, r, FLIPS),
        "plain_predicted": largest_passing(lambda count: plain_error(count) <= 0.01),
        "proximity_published": theory.proximity_capacity(N_BITS, r, FLIPS),
        "proximity_predicted": largest_passing(lambda count: predictor.error(design, count) <= 0.01),
    }
    for form in forms:
        guess = row["plain_predicted" if form == "plain" else "proximity_predicted"]
        error = partial(output_error, rng, r, form, n_queries=n_queries)
        row[form] = measured_capacity(error, guess * (0.7 if form == "binarized_weights" else 1))
    return row


def figure12(settings: Settings) -> Result:
    rng = settings.rng()
    rows = [mapped_capacities(rng, r, list(FORMS), 2 * settings.n_queries) for r in FRAGMENT_BITS]

    def draw(figure: Any) -> None:
        axes, lengths = figure.subplots(), column(rows, "r")
        for color, form, equation in (("C0", "plain", "(38)"), ("C1", "proximity", "(41)")):
            axes.plot(lengths, column(rows, f"{form}_published"), color + "--", label=f"{form}, {equation}")
            axes.plot(lengths, column(rows, f"{form}_predicted"), color, label=f"{form}, predicted")
            axes.plot(lengths, column(rows, form), color + "o", label=f"{form}, measured")
        axes.plot(lengths, column(rows, "binarized_weights"), "C2v", label="one bit, smoothed weights")
        axes.plot(lengths, column(rows, "binarized_query"), "C3x", label="one bit, smoothed query")
        axes.set(yscale="log", xlabel="bits in a fragment, r", ylabel="patterns at 1% error an output")
        axes.legend()

    # The plain error at r=7 hardly depends on the load, so its capacity at exactly 1% says little.
    full = output_error(rng, 7, "plain", 2**7, 4 * 2 * settings.n_queries)
    error = partial(output_error, rng, 7, "proximity", n_queries=2 * settings.n_queries)
    matched = measured_capacity(error, cell(rows, "proximity", r=7), lambda count: full)

    def gain(suffix: str) -> float:
        return float(cell(rows, f"proximity{suffix}", r=7) / cell(rows, f"plain{suffix}", r=7))

    return Result(
        "Figure 12: the mapping, with and without the proximity measure",
        "Patterns of 1,000 bits, each flipped with chance 0.3. The proximity measure gains nearly the order of "
        "magnitude that the source reports. The plain mapping peaks near r=6, against (38).",
        rows,
        [
            Claim("capacity, r=1", 30, cell(rows, "plain_predicted", r=1), cell(rows, "plain", r=1)),
            Claim("gain from proximity, r=7", "nearly 10", gain("_predicted"), gain("")),
            Claim("plain error with one pattern a state, r=7", None, None, full),
            Claim("gain from proximity at that error", "nearly 10", None, matched and matched / 2**7),
            Claim("plain capacity, r=6", *(cell(rows, f"plain{end}", r=6) for end in ("_published", "_predicted", ""))),
        ],
        draw,
    )


def decorrelation(settings: Settings) -> Result:
    rng, count, drift, noise = settings.rng(), 24, 0.3, 0.1
    patterns = flipped(rng, random_patterns(rng, 1, 480, 2).repeat(count, axis=0), drift)
    wanted = patterns[np.arange(settings.n_queries) % count]
    cues = flipped(rng, wanted, noise)
    rows: list[Row] = []
    for r in range(1, 7):
        mapping, chance = BinaryMapping(r), 2.0**-r
        states = mapping.fit_transform(patterns)
        agreement = (states[:, None] == states).mean(axis=2)[np.triu_indices(count, 1)].mean()
        row: Row = {
            "r": r,
            "correlation_predicted": ((drift**2 + (1 - drift) ** 2) ** r - chance) / (1 - chance),
            "correlation_measured": float(agreement - chance) / (1 - chance),
        }
        for name, kind in NETWORKS.items():
            recalled = VectorNetwork(2**r, kind=kind).fit(states).predict(mapping.transform(cues))
            row[f"{name}_error"] = float((mapping.inverse_transform(recalled) != wanted).mean())
        rows.append(row)
    hopfield_error = float((Hopfield().fit(patterns).predict(cues) != wanted).mean())

    def draw(figure: Any) -> None:
        (left, right), lengths = figure.subplots(1, 2), column(rows, "r")
        left.plot(lengths, column(rows, "correlation_predicted"), "C0", label="predicted")
        left.plot(lengths, column(rows, "correlation_measured"), "C0o", label="measured")
        left.set(xlabel="bits in a fragment, r", ylabel="correlation of two patterns", ylim=(0, None))
        for number, name in enumerate(NETWORKS, 1):
            right.plot(lengths, column(rows, f"{name}_error"), f"C{number}o-", label=f"{name} network")
        right.axhline(hopfield_error, color="C3", linestyle="--", label="Hopfield, on the bits")
        right.set(xlabel="bits in a fragment, r", ylabel="wrong bits after recall")
        left.legend()
        right.legend(loc="lower left", bbox_to_anchor=(0, 1))

    def correlation(r: int) -> list[float]:
        return [cell(rows, f"correlation_{source}", r=r) for source in ("predicted", "measured")]

    return Result(
        "The mapping decorrelates",
        "24 patterns of 480 bits each differ from one template in 30% of their bits, and 10% of a cue's "
        "bits are flipped. Two fragments agree only if all their bits do, so correlation falls with r. "
        "A Hopfield network falls towards the template, and vector networks on the fragments do not.",
        rows,
        [
            *(Claim(f"correlation, r={r}", None, *correlation(r)) for r in (1, 6)),
            Claim("wrong bits, Hopfield", None, None, hopfield_error),
            *(Claim(f"wrong bits, {name}, r=6", None, None, cell(rows, f"{name}_error", r=6)) for name in NETWORKS),
        ],
        draw,
    )
