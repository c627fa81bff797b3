"""Chapters 5 and 6: perceptrons and their committees."""

from functools import partial
from typing import Any

import numpy as np

from bitvec import theory
from bitvec.networks import VectorNetwork, VectorPerceptron, damage
from bitvec.reproduce.result import Claim, Result, Row, Settings, cell, column
from bitvec.reproduce.simulation import identification_error, measured_capacity, random_patterns
from bitvec.theory import Design

FORMS = {
    "phase": ("phase", False),
    "phaseless": ("phaseless", False),
    "linear term": ("linear", False),
    "Potts": ("potts", False),
    "binarized phase": ("phase", True),
    "binarized phaseless": ("phaseless", True),
}
ALPHABETS, MEMBERS = (8, 16, 32), (1, 2, 4, 8, 16)  # Of Figure 10.
SOURCES = ("published", "predicted", "measured")


def table2(settings: Settings) -> Result:
    rng, rows = settings.rng(), []
    for form, (kind, binarized) in FORMS.items():
        design = Design(100, 32, 3, 32, kind, binarized)
        predicted = theory.predicted_capacity(design, distortion=0.3, fixed=True, ties="random")
        error = partial(identification_error, rng, design, n_queries=2 * settings.n_queries, distortion=0.3)
        model = VectorPerceptron(32, kind=kind, binarized=binarized, n_outputs=3, n_output_states=32)
        footprint = model.fit(random_patterns(rng, predicted, 100, 32)).footprint()
        rows.append(
            {
                "model": form,
                "published": theory.perceptron_capacity(design, distortion=0.3),
                "predicted": predicted,
                "measured": measured_capacity(error, predicted),
                "formula_bytes": footprint.formula_bytes,
                "weight_bytes": footprint.weight_bytes,
                "operations": footprint.operations,
                "word_operations": footprint.word_operations,
            }
        )

    def draw(figure: Any) -> None:
        capacity, memory = figure.subplots(1, 2, sharey=True)
        places = np.arange(len(rows))
        for number, source in enumerate(SOURCES):
            capacity.barh(places + 0.27 * (number - 1), column(rows, source), 0.27, label=source)
        memory.barh(places - 0.2, column(rows, "formula_bytes"), 0.4, label="Table 2")
        memory.barh(places + 0.2, column(rows, "weight_bytes"), 0.4, color="C2", label="held")
        capacity.set(yticks=places, yticklabels=list(FORMS), xlabel="patterns at 1% error")
        capacity.invert_yaxis()
        memory.set(xscale="log", xlabel="bytes of weights", xlim=(1e4, None))
        capacity.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
        memory.legend(loc="lower right")

    return Result(
        "Table 2: the six perceptrons",
        "N=100, Q=q=32 states, n=3, balanced keys, and 30% of each query replaced. The memory is as printed, plus the "
        "padding of each row to whole words. The phase capacities are too high. Balanced keys give the plain phaseless "
        "perceptron the capacity of the Potts one.",
        rows,
        [
            *(Claim(f"capacity, {row['model']}", *(row[source] for source in SOURCES)) for row in rows),
            *(Claim(f"bytes, {row['model']}", row["formula_bytes"], None, row["weight_bytes"]) for row in rows),
        ],
        draw,
    )


def saving(settings: Settings) -> Result:
    rng, rows = settings.rng(), []
    for size in (50, 100, 200, 400, 800):
        patterns = random_patterns(rng, 200, size, 16)
        network, perceptron = (VectorNetwork(16).fit(patterns), VectorPerceptron(16, n_output_states=16).fit(patterns))
        asked = np.arange(settings.n_queries) % len(patterns)
        cues = damage(patterns[asked], 16, 0.2, fixed=True, seed=rng)
        whole, small = network.footprint(), perceptron.footprint()
        rows.append(
            {
                "inputs": size,
                "n_over_outputs": size / perceptron.n_outputs_,
                "formula_bytes_ratio": whole.formula_bytes / small.formula_bytes,
                "held_bytes_ratio": whole.weight_bytes / small.weight_bytes,
                "operations_ratio": whole.operations / small.operations,
                "network_error": float((network.predict(cues) != patterns[asked]).any(axis=1).mean()),
                "perceptron_error": 1 - perceptron.score(cues, asked),
            }
        )

    def draw(figure: Any) -> None:
        axes, sizes = figure.subplots(), column(rows, "inputs")
        axes.plot(sizes, sizes, "C0--", label="published: N")
        axes.plot(sizes, column(rows, "n_over_outputs"), "C0", label="N / n, with n = 2 outputs")
        axes.plot(sizes, column(rows, "operations_ratio"), "C1o", label="operations in one pass")
        axes.plot(sizes, column(rows, "held_bytes_ratio"), "C2s", label="bytes held, with padding")
        axes.set(xlabel="inputs, N (Q = q = 16)", ylabel="full network over perceptron")
        axes.legend()

    at = partial(cell, rows, inputs=400)
    return Result(
        "The perceptron's saving over a full network",
        "Both are binarized, and hold 200 patterns of which 20% is replaced. The saving is N/n, where the source "
        "says N. A row of 32 bits is padded to a word, which halves the real saving in bytes here.",
        rows,
        [
            Claim("operations, N=400", 400, at("n_over_outputs"), at("operations_ratio")),
            Claim("bytes, N=400", 400, at("formula_bytes_ratio"), at("held_bytes_ratio")),
            Claim("error of the network, N=400", None, None, at("network_error")),
            Claim("error of the perceptron, N=400", None, None, at("perceptron_error")),
        ],
        draw,
    )


def committee_capacities(rng: np.random.Generator, n_states: int, n_members: int, n_queries: int) -> Row:
    design = Design(100, n_states, 2, n_states, "potts", n_members=n_members)
    predicted = theory.predicted_capacity(design, distortion=0.6, fixed=True, ties="random")
    error = partial(identification_error, rng, design, n_queries=n_queries, distortion=0.6, confidence="published")
    return {
        "states": n_states,
        "members": n_members,
        "published": theory.committee_capacity(design, distortion=0.6),
        "predicted": predicted,
        "measured": measured_capacity(error, predicted, least=n_members, most=n_members * n_states**2),
    }


def figure10(settings: Settings) -> Result:
    rng = settings.rng()
    rows = [committee_capacities(rng, q, k, 2 * settings.n_queries) for q in ALPHABETS for k in MEMBERS]

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        for number, q in enumerate(ALPHABETS):
            members = column(rows, "members", states=q)
            axes.plot(members, column(rows, "predicted", states=q), f"C{number}", label=f"Q = q = {q}")
            axes.plot(members, column(rows, "published", states=q), f"C{number}--")
            axes.plot(members, column(rows, "measured", states=q), f"C{number}o")
        axes.set(xlabel="members, K", ylabel="patterns at 1% error")
        axes.legend(title="dashed: (34)\nsolid: predicted\npoints: measured")

    return Result(
        "Figure 10: capacity of a committee",
        "Potts members with N=100 and n=2, the confidence of (31), and 60% of each query replaced. Capacity grows "
        "almost in proportion to K. (34) is mostly pessimistic, because the confidence pools the outputs.",
        rows,
        [Claim(f"Q=16, K={k}", *(cell(rows, source, states=16, members=k) for source in SOURCES)) for k in (1, 4, 16)],
        draw,
    )
