"""Chapter 7: binary patterns, mapped to Q-ary ones."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec import theory
from bitvec.networks import BinaryMapping, Hopfield, VectorPerceptron
from bitvec.reproduce.result import Claim, Result, Row, Settings, cell, column
from bitvec.reproduce.simulation import mean_error, measured_capacity, random_patterns
from bitvec.theory.predictor import largest_passing

N_BITS, FLIPS = 1000, 0.3
FORMS: dict[str, dict[str, Any]] = {
    "plain": {"kind": "linear"},
    "proximity": {"kind": "linear"},
    "binarized_weights": {"smooth": "weights"},
    "binarized_query": {"smooth": "query"},
}


def flipped(rng: np.random.Generator, bits: NDArray[Any], chance: float) -> NDArray[Any]:
    result: NDArray[Any] = bits ^ (rng.integers(2**16, size=bits.shape, dtype=np.uint16) < chance * 2**16)
    return result


def output_error(rng: np.random.Generator, r: int, form: str, n_patterns: int, n_queries: int) -> float:
    """The error of one output of 2**r states, with loads as equal as they can be."""
    proximity = None if form == "plain" else theory.bit_flip_proximity(r, FLIPS)
    model = VectorPerceptron(2**r, n_output_states=2**r, proximity=proximity, **FORMS[form])
    mapping, keys = BinaryMapping(r), np.arange(n_patterns) % 2**r

    def trial(count: int) -> NDArray[Any]:
        patterns, rows = (
            random_patterns(rng, n_patterns, N_BITS // r * r, 2),
            rng.integers(n_patterns, size=count),
        )
        model.fit(mapping.transform(patterns), keys=keys)
        wrong: NDArray[Any] = (
            model.predict_keys(mapping.transform(flipped(rng, patterns[rows], FLIPS)))[:, 0] != keys[rows]
        )
        return wrong

    return mean_error(trial, n_queries, 10 if r < 7 else 2)


def mapped_capacities(rng: np.random.Generator, r: int, forms: list[str], n_queries: int) -> Row:
    design, distortion = (
        theory.Design(N_BITS // r, 2**r, 1, 2**r, "linear"),
        theory.mapped_distortion(r, FLIPS),
    )
    predictor = theory.ProximityPredictor(theory.bit_flip_proximity(r, FLIPS), distortion)
    row: Row = {
        "r": r,
        "plain_published": theory.mapped_capacity(N_BITS, r, FLIPS),
        "plain_predicted": theory.predicted_capacity(design, distortion=distortion, ties="random"),
        "proximity_published": theory.proximity_capacity(N_BITS, r, FLIPS),
        "proximity_predicted": largest_passing(lambda count: predictor.error(design, count) <= 0.01),
    }
    for form in forms:
        guess = row["plain_predicted" if form == "plain" else "proximity_predicted"]
        error = partial(output_error, rng, r, form, n_queries=n_queries)
        row[form] = measured_capacity(error, guess * (0.7 if form == "binarized_weights" else 1), least=2**r)
    return row


def figure12(settings: Settings) -> Result:
    rng = settings.rng()
    rows = [mapped_capacities(rng, r, list(FORMS), max(4000, settings.n_queries)) for r in range(1, 9)]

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

    def gain(suffix: str) -> float:
        return float(cell(rows, f"proximity{suffix}", r=7) / cell(rows, f"plain{suffix}", r=7))

    return Result(
        "Figure 12: the mapping, with and without the proximity measure",
        "Patterns of 1,000 bits, each flipped with chance 0.3. The proximity measure gains nearly the order of magnitude "
        "that the source reports. The plain mapping peaks near r=6, against (38); a capacity below 2^r is not measured.",
        rows,
        [
            Claim("capacity, r=1", 30, cell(rows, "plain_predicted", r=1), cell(rows, "plain", r=1)),
            Claim("gain from proximity, r=7", "nearly 10", gain("_predicted"), gain("")),
            Claim(
                "plain capacity, r=6",
                *(cell(rows, f"plain{end}", r=6) for end in ("_published", "_predicted", "")),
            ),
        ],
        draw,
    )


def decorrelation(settings: Settings) -> Result:
    rng, count, drift, noise = settings.rng(), 64, 0.2, 0.1
    patterns = flipped(rng, random_patterns(rng, 1, 960, 2).repeat(count, axis=0), drift)
    asked = np.arange(settings.n_queries) % count
    cues = flipped(rng, patterns[asked], noise)
    rows: list[Row] = []
    for r in (1, 2, 3, 4, 5, 6, 8):
        states, chance = BinaryMapping(r).transform(patterns), 2.0**-r
        agreement = (states[:, None] == states).mean(axis=2)[np.triu_indices(count, 1)].mean()
        row: Row = {
            "r": r,
            "correlation_predicted": ((drift**2 + (1 - drift) ** 2) ** r - chance) / (1 - chance),
            "correlation_measured": float(agreement - chance) / (1 - chance),
        }
        for kind in ("potts", "phaseless"):
            model = BinaryMapping(r, VectorPerceptron(2**r, kind=kind, n_outputs=2, n_output_states=8))
            row[f"{kind}_error"] = 1 - model.fit(patterns).score(cues, asked)
        rows.append(row)
    hopfield_error = float((Hopfield().fit(patterns).predict(cues) != patterns[asked]).any(axis=1).mean())

    def draw(figure: Any) -> None:
        (left, right), lengths = figure.subplots(1, 2), column(rows, "r")
        left.plot(lengths, column(rows, "correlation_predicted"), "C0", label="predicted")
        left.plot(lengths, column(rows, "correlation_measured"), "C0o", label="measured")
        left.set(xlabel="bits in a fragment, r", ylabel="correlation of two patterns", ylim=(0, None))
        right.plot(lengths, column(rows, "potts_error"), "C1o-", label="Potts perceptron")
        right.plot(lengths, column(rows, "phaseless_error"), "C2s-", label="binarized perceptron")
        right.axhline(hopfield_error, color="C3", linestyle="--", label="Hopfield, on the bits")
        right.set(xlabel="bits in a fragment, r", ylabel="error")
        left.legend()
        right.legend()

    return Result(
        "The mapping decorrelates",
        "64 patterns of 960 bits each differ from one template in 20% of their bits, and 10% of a query's bits are "
        "flipped. Two fragments agree only if all their bits do, so correlation falls with r. The perceptrons keep "
        "two outputs of 8 states throughout.",
        rows,
        [
            *(
                Claim(
                    f"correlation, r={r}",
                    None,
                    *(cell(rows, f"correlation_{s}", r=r) for s in ("predicted", "measured")),
                )
                for r in (1, 8)
            ),
            Claim("error of a Hopfield network", None, None, hopfield_error),
            *(
                Claim(
                    f"error of the binarized perceptron, r={r}",
                    None,
                    None,
                    cell(rows, "phaseless_error", r=r),
                )
                for r in (1, 8)
            ),
        ],
        draw,
    )
