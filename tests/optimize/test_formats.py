import gzip
import random

import numpy as np
import pytest

from bitvec import read_problem
from bitvec.cli import main

# name: (text, a state, its objective, whether it is maximised)
FILES = {
    "graph.txt": ("# a triangle\n3 3\n1 2 1\n2 3 -2\n3 1 4.5\n", [1, -1, -1], 5.5, True),
    "biq.sparse": ("3 3\n1 1 -5\n1 2 3\n2 3 7\n", [1, 1, 0], 1, False),
    "no-diagonal.SPARSE": ("3 2\n1 2 3\n2 3 7\n", [1, 1, 0], 6, False),
    "bqp.txt": (" 1\n 3 3\n 1 1 -5\n 1 2 3\n 2 3 7\n", [1, 1, 0], 1, True),
    "a.qubo": ("c gaps\np qubo 0 5 2 1\nc nodes\n0 0 2\n4 4 -1.5\nc couplers\n0 4 3\n", [1, 0, 0, 0, 1], 3.5, False),
    "spin.coo": ("# vartype=SPIN\n0 0 1e-3\n0 1 2.\n1 0 1\n", [-1, 1], -3.001, False),
    "gaps.coo": ("# vartype=BINARY\n5 5 1\n5 9000000000 -3\n", {5: 1, 9000000000: 1}, -2, False),
}
SAVED = {
    "clean": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "spaced": lambda text: ("\n" + text.replace("\n", "  \n\n ")).encode(),
    "unended": lambda text: text.rstrip().encode(),
    "commented": lambda text: text.replace("\n", " # 1 2\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def read(folder, text, name="file.txt", **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_problem(folder / name, **options)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FILES)
def test_each_format_in_its_own_convention(tmp_path, name, saved):
    text, state, objective, maximize = FILES[name]
    problem = read(tmp_path, SAVED[saved](text), name)
    assert (problem.objective(state), problem.maximize) == (pytest.approx(objective), maximize)
    assert read(tmp_path, text, name, maximize=not maximize).maximize != maximize


def test_other_readings(tmp_path):
    graph = "3 2\n1 2 3\n2 3 7\n"
    assert read(tmp_path, graph, kind="ising").objective([1, 1, -1]) == -4
    assert read(tmp_path, graph, format="biqmac").objective([1, 1, 0]) == 6
    assert read(tmp_path, graph, "a.sparse", format="gset").objective([1, 1, -1]) == 7
    assert read(tmp_path, "0 1 2\n", kind="max_cut").objective([1, -1]) == 2
    assert read(tmp_path, "2\n1 1\n1 1 5\n2 1\n1 2 4\n", number=2).objective([1, 1]) == 8
    assert read(tmp_path, "4 0\n").n_variables == 4


def test_what_dimod_writes(tmp_path):
    dimod = pytest.importorskip("dimod")
    from dimod.serialization import coo

    bqm = dimod.generators.ran_r(5, 6, seed=0)
    bqm.set_linear(2, 0.25)
    state = dict(enumerate([1, -1, -1, 1, 1, -1]))
    assert read(tmp_path, coo.dumps(bqm, vartype_header=True)).objective(state) == bqm.energy(state)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends where a problem should begin"),
        ("3 2\n1 2 1\n", "promises 2 entries, but the file holds 1"),
        ("3 1\n1 2 1\n2 3 1\n", "promises 1 entries, but the file holds 2"),
        ("# note\n3 2\n1 2 1\n\n2 4 1\n", r"line 5 \('2 4 1'\) has an index out of the range 1 to 3"),
        ("3 1\n0 2 1\n", "line 2 .* out of the range"),
        ("3 1\n1.5 2 1\n", "line 2 .* whole number"),
        ("3 2\n1 2 1\n2 3 nan\n", "line 3 .* not finite"),
        ("3 1\n1 2 1e999\n", "line 2 .* not finite"),
        ("3 2\n1 2 1\n2 3\n", "line 3 .* two indices and a weight"),
        ("3 1\n1 2 1,5\n", "line 2 .* two indices and a weight"),
        ("3 2\n1 2 1\n2 1 1\n", "line 3 .* repeats a pair"),
        ("1\n3 2\n1 1 1\n1 1 1\n", "line 4 .* repeats a pair"),
        ("3 1\n1 2 9007199254740993\n", "line 2 .* would round"),
        ("99999999999 0\n", "at most 50,000,000"),
        ("nodes edges\n", "line 1 .* numbers of variables"),
        ("a b c d e\n", "none of the formats"),
        ("0 1 2\n", "say what it is"),
        ("p qubo 0 2 1 1\n0 0 1\n", "promises 1 couplers"),
        ("p qubo 0 2 0 1\nc note\n0 2 1\n", "line 3 .* range 0 to 1"),
        ("p cnf 3 2\n", "p qubo"),
        ("2\n1 1\n1 1 5\n", "promises 2 problems"),
        ("2\n1 1\n1 1 5\n1 1\n1 1 5\n", "choose one by its number"),
        ("3 1\n1 2 1\n".encode("utf-16"), "not UTF-8"),
        (gzip.compress(b"3 1\n1 2 1\n")[:-6], "cut short"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"file.txt: .*{message}"):
        read(tmp_path, text)


def test_a_graph_with_a_loop_is_not_taken_for_a_qubo(tmp_path):
    text = "3 3\n1 2 1\n2 2 1\n2 3 1\n"
    with pytest.raises(ValueError, match="--as biqmac"):
        read(tmp_path, text)
    assert read(tmp_path, text, format="gset").objective([1, -1, 1]) == 2


def test_edges_listed_from_both_ends_do_not_double_the_cut(tmp_path):
    for text in "5 7 1\n7 9 1\n7 5 1\n", "p qubo 0 2 0 2\n0 1 1\n1 0 1\n":
        with pytest.raises(ValueError, match=r"line 3 .* repeats a pair"):
            read(tmp_path, text, kind="max_cut")


def test_damaged_files_give_a_problem_or_a_value_error(tmp_path):
    rng, outcomes = random.Random(0), set()
    pieces = [*"0123456789 \n\t#cp.-+e,\0\x0c\x85٣", "nan", "1e400", "9" * 30, "9" * 5000, "qubo", " 1 1 1\n", ""]
    for _ in range(800):
        name = rng.choice(list(FILES))
        text = list(FILES[name][0])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 2)] = [rng.choice(pieces)]
        options = rng.choice([{}, {}, {"kind": "max_cut"}, {"format": rng.choice(["coo", "orlib", "qbsolv", "gset"])}])
        try:
            problem = read(tmp_path, "".join(text), name, **options)
        except ValueError as error:
            assert name in str(error)
            assert len(str(error)) < 400
            outcomes.add("refused")
        else:
            assert np.isfinite(problem.objective(np.ones(problem.n_variables)))
            outcomes.add("read")
    assert outcomes == {"refused", "read"}


@pytest.fixture
def solve(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, (text, *_) in FILES.items():
        (tmp_path / name).write_text(text)

    def invoke(line):
        with pytest.raises(SystemExit) as end:
            main(["solve", *line.split()])
        return end.value.code, *capsys.readouterr()

    return invoke


@pytest.mark.parametrize(
    ("line", "objective", "state"),
    [
        ("graph.txt", "5.5", "1 1\n2 -1\n3 -1\n"),
        ("graph.txt --minimize --sweeps 10 --seed 1", "-1", "1 1\n2 -1\n3 1\n"),
        ("a.qubo --maximize --time 0.01 --threads 1", "3.5", None),
        ("biq.sparse --as biqmac --as qubo --maximize --target 15", "15", "1 1\n2 1\n3 1\n"),
        ("gaps.coo", "-2", "5 1\n9000000000 1\n"),
    ],
)
def test_solve_prints_the_objective_and_writes_the_state(solve, tmp_path, line, objective, state):
    status, out, err = solve(f"{line} -o state.txt")
    assert (status, out) == (0, objective + "\n")
    assert "variables" in err
    assert state in (None, (tmp_path / "state.txt").read_text())


def test_solve_reports_a_missed_target_and_bad_paths(solve, tmp_path):
    assert solve("graph.txt --target 6 --sweeps 5 -q") == (1, "5.5\n", "")
    for line in "absent.txt", "graph.txt -o graph.txt", "graph.txt -o no/state.txt", "graph.txt --time -1":
        status, out, err = solve(line)
        assert (status, out) == (2, "")
        assert "Error" in err
    assert (tmp_path / "graph.txt").read_text() == FILES["graph.txt"][0]


def test_solve_plots(solve, tmp_path):
    pytest.importorskip("matplotlib")
    for plot in "no/trace.png", "trace.xyz", "trace.png -o trace.png":
        assert solve(f"graph.txt --plot {plot}")[:2] == (2, "")
    assert solve("graph.txt --plot trace.png")[0] == 0
    assert (tmp_path / "trace.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("header", ["5 4 1", "5 5 4"])
def test_a_header_of_three_counts_is_not_taken_for_an_edge(tmp_path, header):
    path = tmp_path / "graph.txt"
    path.write_text(f"{header}\n1 2 1\n2 3 1\n3 4 1\n1 5 1\n")
    with pytest.raises(ValueError, match=r"line 1 .* header of counts"):
        read_problem(path, kind="max_cut")
