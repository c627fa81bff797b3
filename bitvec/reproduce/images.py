"""Chapter 8's experiment on MNIST, and a picture of recall."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec import readers
from bitvec.networks import VectorNetwork, VectorPerceptron, damage
from bitvec.reproduce.result import Claim, Result, Row, Settings, cell, column

MNIST_NAMES = ("train-images-idx3-ubyte", "train-images.idx3-ubyte")
CONDITIONS = {"clean": "clean", "erased": "45% erased", "replaced": "45% replaced"}
SIDE, COLOURS = 32, 8


def mnist_file(settings: Settings) -> Path:
    if settings.mnist is None:
        raise ValueError(f"the mnist experiment needs --mnist DIR, the folder of {MNIST_NAMES[0]}.gz")
    for name in MNIST_NAMES:
        for path in (settings.mnist / name, settings.mnist / f"{name}.gz"):
            if path.is_file():
                return path
    raise FileNotFoundError(f"{settings.mnist} holds no {MNIST_NAMES[0]} or {MNIST_NAMES[0]}.gz")


def mnist(settings: Settings) -> Result:
    rng, images = settings.rng(), np.asarray(readers.read(mnist_file(settings)).patterns)
    count = len(images)
    asked = rng.permutation(count)
    queries = {
        "clean": images[asked],
        "erased": damage(images[asked], 256, erased=0.45, seed=rng),
        "replaced": damage(images[asked], 256, 0.45, seed=rng),
    }
    rows: list[Row] = []
    for kind, q in (("potts", 256), ("phaseless", 256), ("phaseless", 1024), ("phaseless", 4096)):
        model = VectorPerceptron(256, kind=kind, n_outputs=2, n_output_states=q).fit(images)
        part = slice(count // 10 + 1 if settings.quick and kind == "potts" else count)
        name = f"{'Potts' if kind == 'potts' else 'binarized'}, q={q}"
        row: Row = {"model": name, "weight_bytes": model.footprint().weight_bytes, "queries": len(asked[part])}
        for condition, damaged in queries.items():
            row[condition] = round(count * (1 - model.score(damaged[part], asked[part])))
        rows.append(row)

    def draw(figure: Any) -> None:
        axes, places = figure.subplots(), np.arange(len(rows))
        for number, (condition, label) in enumerate(CONDITIONS.items()):
            bars = axes.bar(places + 0.27 * (number - 1), column(rows, condition), 0.27, label=label)
            axes.bar_label(bars, fmt="{:,.0f}", fontsize=8)
        names = [f"{row['model']}\n{row['weight_bytes'] / 1e6:,.0f} MB" for row in rows]
        axes.set(xticks=places, xticklabels=names, yscale="symlog", ylabel=f"errors in {count:,} images")
        axes.set_ylim(0, 3 * count)
        axes.legend()

    published = {
        ("Potts, q=256", "clean"): 51020,
        ("binarized, q=256", "clean"): 13,
        ("binarized, q=256", "erased"): 57,
    }
    return Result(
        "MNIST: binarizing decorrelates",
        f"All {count:,} images are stored and then identified, with two outputs. The source gives neither q nor its "
        "kind of damage. Its figures fit q=256 with erased pixels; replaced pixels need a larger table. Errors are "
        "scaled to the whole set where the CSV shows fewer queries.",
        rows,
        [
            Claim(f"errors, {name}, {label}", published.get((name, condition)), None, cell(rows, condition, model=name))
            for name in column(rows, "model")
            for condition, label in CONDITIONS.items()
        ],
        draw,
    )


def _pictures(rng: np.random.Generator, count: int) -> NDArray[np.uint8]:
    """Rings, squares, diamonds, spokes, stripes and spirals, each with its own centre, scale and colours."""
    pictures = []
    for number in range(count):
        y, x = np.mgrid[:SIDE, :SIDE] - rng.uniform(0.3, 0.7, (2, 1, 1)) * SIDE
        radius, turn = np.hypot(x, y), np.arctan2(y, x) / (2 * np.pi) * COLOURS
        width, slope = rng.uniform(2.5, 4.5), rng.uniform(-1.5, 1.5)
        shapes = radius / width, np.maximum(abs(x), abs(y)) / width, (abs(x) + abs(y)) / width, turn
        bands = (*shapes, (x + slope * y) / width, turn + radius / width)[number % 6]
        pictures.append(rng.permutation(COLOURS)[np.floor(bands).astype(int) % COLOURS].reshape(-1))
    return np.array(pictures, np.uint8)


def recall(settings: Settings) -> Result:
    rng, count, shown = settings.rng(), 30, 6
    pictures = _pictures(rng, count)
    network = VectorNetwork(COLOURS).fit(pictures)
    hidden = np.broadcast_to(np.arange(SIDE**2) >= SIDE**2 // 2, pictures.shape)
    cues = {
        "50% replaced": damage(pictures, COLOURS, 0.5, fixed=True, seed=rng),
        "half hidden": np.ma.MaskedArray(pictures, hidden),
    }
    recalls = {name: network.recall(cue) for name, cue in cues.items()}
    rows: list[Row] = [
        {"cue": name, "picture": number, "wrong_pixels": int(wrong), "sweeps": int(result.sweeps[number])}
        for name, result in recalls.items()
        for number, wrong in enumerate((result.states != pictures).sum(axis=1))
    ]

    def draw(figure: Any) -> None:
        lines = [("stored", pictures)]
        for name, cue in cues.items():
            lines += [(name, cue), ("recalled", recalls[name].states)]
        figure.set_size_inches(7.5, 6)
        for line, (label, images) in zip(figure.subplots(len(lines), shown), lines, strict=True):
            line[0].set_ylabel(label)
            for axes, image in zip(line, images, strict=False):
                axes.imshow(image.reshape(SIDE, SIDE), cmap="viridis", vmin=0, vmax=COLOURS - 1)
                axes.set(xticks=[], yticks=[])

    return Result(
        "Recall of damaged pictures",
        f"A binarized phaseless network of {SIDE**2:,} neurons with {COLOURS} states holds {count} pictures. "
        f"The first {shown} are shown.",
        rows,
        [
            Claim(f"pictures recalled exactly, {name}", None, None, column(rows, "wrong_pixels", cue=name).count(0))
            for name in cues
        ],
        draw,
    )
