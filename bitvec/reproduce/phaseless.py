"""Chapter 4: the binarized phaseless network."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bitvec import theory
from bitvec.networks import VectorNetwork
from bitvec.reproduce.result import Claim, Result, Row, Settings, cell, column
from bitvec.reproduce.simulation import measured_capacity, one_step_error
from bitvec.theory.predictor import largest_passing

# The grid of Figures 6 and 7.
ALPHABETS, SIZES = (8, 16, 32, 64), (16, 32, 64, 100, 300, 1000, 3000)


def tie_capacity(n_neurons: int, n_states: int) -> int:
    """The root of PN = 1/M."""
    return largest_passing(lambda count: theory.binarized_phaseless_error(count, n_neurons, n_states) <= 1 / count)


def figure4(settings: Settings) -> Result:
    rng = settings.rng()
    counts = {8: range(60, 161, 10), 16: range(300, 701, 50)}
    rows: list[Row] = [
        {
            "states": n_states,
            "patterns": count,
            "load": count / (100 * n_states**2),
            "published": theory.binarized_phaseless_error(count, 100, n_states),
            "predicted": theory.predicted_network_error(count, 100, n_states),
            "measured": one_step_error(rng, VectorNetwork(n_states), 100, count, 2 * settings.n_queries, 40),
        }
        for n_states in counts
        for count in counts[n_states]
    ]

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        for number, n_states in enumerate(counts):
            loads = column(rows, "load", states=n_states)
            axes.plot(loads, column(rows, "published", states=n_states), f"C{number}", label=f"(25), Q = {n_states}")
            axes.plot(
                loads, column(rows, "measured", states=n_states), f"C{number}o", label=f"measured, Q = {n_states}"
            )
        axes.set(xlabel="load, M / (N Q²), with N = 100", ylabel="patterns with a tie")
        axes.legend()

    return Result(
        "Figure 4: error of the binarized phaseless network",
        "(25) holds, as the chance that a wrong state ties with the right one on an undamaged pattern. If ties keep "
        "the state, every stored pattern is a fixed point at any load, so a tie counts as an error here.",
        rows,
        [
            Claim(
                f"Q={q}, M={m}",
                *(cell(rows, name, states=q, patterns=m) for name in ("published", "predicted", "measured")),
            )
            for q, m in ((8, 100), (16, 500))
        ],
        draw,
    )


def figure5(settings: Settings) -> Result:
    rng, rows = settings.rng(), []
    for size in (20, 50, 100, 200, 500, 1000, 2000, 3000):
        root, measured = tie_capacity(size, 16), None
        if size <= (200 if settings.quick else 1000):
            error = partial(one_step_error, rng, VectorNetwork(16), size, n_queries=4 * settings.n_queries)
            measured = measured_capacity(error, root, lambda count: 1 / count)
        estimate = theory.binarized_phaseless_capacity(size, 16, 1 / root)
        for _ in range(8):  # Its own error rate is 1/M too.
            estimate = theory.binarized_phaseless_capacity(size, 16, 1 / estimate)
        rows.append({"neurons": size, "published": estimate, "root": root, "measured": measured})

    def draw(figure: Any) -> None:
        axes, sizes = figure.subplots(), column(rows, "neurons")
        axes.plot(sizes, column(rows, "published"), "C0--", label="(27)")
        axes.plot(sizes, column(rows, "root"), "C0", label="root of (25) = 1/M")
        axes.plot(sizes, column(rows, "measured"), "C1o", label="measured")
        axes.set(xlabel="neurons, N (Q = 16)", ylabel="patterns at an error of 1/M")
        axes.legend()

    excess = cell(rows, "published", neurons=1000) / cell(rows, "root", neurons=1000)
    return Result(
        "Figure 5: capacity of the binarized phaseless network",
        "Capacity follows the root of (25), and (27) overstates it by about as much as the source says.",
        rows,
        [
            Claim("capacity, N=100", *(cell(rows, name, neurons=100) for name in ("published", "root", "measured"))),
            Claim("(27) over the root, N=1,000", "1.15 to 1.20", excess, None),
        ],
        draw,
    )


def _capacity_ratios(
    settings: Settings, kind: str, formula: Callable[[int, int, float], float]
) -> tuple[list[Row], Callable[[Any], None]]:
    """The binarized network's capacity over that of a 4-byte kind, at 1% strict one-step error, and its plot."""
    rng, rows = settings.rng(), []
    for n_states in ALPHABETS:
        for size in SIZES:
            networks = VectorNetwork(n_states), VectorNetwork(n_states, kind=kind, binarized=False)
            predicted = [
                theory.predicted_network_capacity(size, n_states, kind=network.kind, binarized=network.binarized)
                for network in networks
            ]
            row: Row = {
                "states": n_states,
                "neurons": size,
                "published": theory.binarized_phaseless_capacity(size, n_states) / formula(size, n_states, 0.01),
                "predicted": predicted[0] / predicted[1],
            }
            if size <= 100 and n_states <= (16 if settings.quick else 32):
                binarized, other = (
                    measured_capacity(partial(one_step_error, rng, network, size, n_queries=settings.n_queries), guess)
                    for network, guess in zip(networks, predicted, strict=True)
                )
                row["measured"] = binarized / other if binarized and other else None
            rows.append(row)

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        for number, q in enumerate(ALPHABETS):
            sizes = column(rows, "neurons", states=q)
            axes.plot(sizes, column(rows, "predicted", states=q), f"C{number}", label=f"Q = {q}")
            axes.plot(sizes, column(rows, "published", states=q), f"C{number}--")
            axes.plot(sizes, column(rows, "measured", states=q), f"C{number}o")
        axes.axhline(1, color="grey", linewidth=0.8)
        axes.set(
            xscale="log",
            xlabel="neurons, N",
            ylabel=f"capacity, binarized over {'Potts' if kind == 'potts' else 'plain'}",
        )
        axes.legend(title="dashed: published\nsolid: predicted\npoints: measured")

    return rows, draw


def _ratio_claim(rows: list[Row], n_neurons: int, n_states: int) -> Claim:
    values = (cell(rows, name, neurons=n_neurons, states=n_states) for name in ("published", "predicted", "measured"))
    return Claim(f"ratio, N={n_neurons:,}, Q={n_states}", *values)


def figure6(settings: Settings) -> Result:
    rows, draw = _capacity_ratios(settings, "phaseless", theory.phaseless_capacity)
    return Result(
        "Figure 6: what binarizing gains a phaseless network",
        "Binarizing removes the bias towards crowded states, so it always gains. The source gives 2 to 30 times; "
        "over these sizes it is 2 to 19.",
        rows,
        [_ratio_claim(rows, 100, 16), _ratio_claim(rows, 3000, 8)],
        draw,
    )


def figure7(settings: Settings) -> Result:
    rows, draw = _capacity_ratios(settings, "potts", theory.potts_capacity)
    return Result(
        "Figure 7: the binarized phaseless network against the Potts network",
        "The binarized network holds more while it is small, in a 32nd of the memory. The source puts the boundary at "
        "N = 2Q; it lies near N = 35 for Q=8 and N = 70 for Q=64.",
        rows,
        [_ratio_claim(rows, 32, 16), _ratio_claim(rows, 100, 16)],
        draw,
    )
