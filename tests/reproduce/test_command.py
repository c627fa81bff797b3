import csv
import gzip
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

from bitvec.cli import main
from bitvec.reproduce import EXPERIMENTS, Settings, binary, perceptrons, phaseless, run_experiment


def reproduce(*arguments):
    return CliRunner().invoke(main, ["reproduce", *map(str, arguments)])


def test_it_writes_a_plot_a_table_and_the_page(tmp_path):
    result = reproduce("recall", "saving", "--quick", "-o", tmp_path / "new")
    assert result.exit_code == 0, result.output
    folder = tmp_path / "new"
    assert {path.name for path in folder.iterdir()} == {
        "recall.csv",
        "recall.png",
        "saving.csv",
        "saving.png",
        "results.md",
    }
    assert "| operations, N=400 | 400 | 200 | 200 |" in (folder / "results.md").read_text(encoding="utf-8")
    with (folder / "recall.csv").open() as file:
        assert {row["wrong_pixels"] for row in csv.DictReader(file)} == {"0"}


class Rough(Settings):
    n_queries = 200


@pytest.mark.parametrize("name", sorted(set(EXPERIMENTS) - {"mnist", "recall", "saving"}))
def test_every_experiment_runs_and_draws(name, monkeypatch):
    # Only the points that a claim names.
    monkeypatch.setattr(phaseless, "ALPHABETS", (8, 16))
    monkeypatch.setattr(phaseless, "SIZES", (32, 100) if name == "figure7" else (100, 3000))
    monkeypatch.setattr(perceptrons, "ALPHABETS", (16,))
    monkeypatch.setattr(perceptrons, "MEMBERS", (1, 4, 16))
    monkeypatch.setattr(binary, "FRAGMENT_BITS", (1, 6, 7))
    result, figure = run_experiment(name, Rough(quick=True)), Figure()
    result.draw(figure)
    assert all(axes.has_data() for axes in figure.axes)
    assert any(claim.measured is not None for claim in result.claims)


def test_the_mnist_experiment_reads_an_idx_file(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(50, 5, 5), dtype=np.uint8)
    header = b"\0\0\x08\x03" + np.array(images.shape, ">u4").tobytes()
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(header + images.tobytes()))
    assert reproduce("mnist", "--mnist", tmp_path, "-o", tmp_path).exit_code == 0
    assert "| errors, binarized, q=256, clean | 13 |  | 0 |" in (tmp_path / "results.md").read_text(encoding="utf-8")


def test_mistakes_are_named_before_anything_runs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    for arguments, message in [
        (["figure9"], "no experiment 'figure9'"),
        (["mnist"], "needs --mnist"),
        (["--mnist", tmp_path], "holds no train-images"),
        (["saving"], "`plot` extra"),
    ]:
        result = reproduce(*arguments, "-o", tmp_path / "out")
        assert result.exit_code == 2 and message in result.output
    assert not (tmp_path / "out").exists()
    assert reproduce("saving", "--quick", "--no-plots", "-o", tmp_path / "out").exit_code == 0
