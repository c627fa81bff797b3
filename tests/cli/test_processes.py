"""What only a real process can show."""

import gzip
import re
import resource
import time
from functools import partial
from pathlib import Path

import numpy as np

import bitvec


def test_help_loads_nothing_heavy(start):
    out, imports = start("--help", python=["-X", "importtime"]).communicate()
    assert b"identify" in out
    assert b"numpy" not in imports


def test_an_allele_table_is_searched_without_the_table_libraries(start):
    _, imports = start("identify store.tsv queries.tsv", python=["-X", "importtime"]).communicate()
    assert re.findall(rb"\| +(numpy|pandas|pyarrow)\n", imports) == [b"numpy"]


def test_compressed_queries_from_standard_input(start, run):
    process = start("identify hashes.csv -")
    out, _ = process.communicate(gzip.compress(Path("uploads.txt").read_bytes()))
    assert out.decode() == run("identify hashes.csv uploads.txt").out


def test_a_reader_that_leaves_early_gets_no_traceback(start):
    Path("many.txt").write_text(Path("uploads.txt").read_text() * 20_000)
    with start("identify hashes.csv many.txt") as process:
        assert process.stdout.readline().startswith(b"query")
        process.stdout.close()
        assert process.stderr.read().decode().splitlines()[2:] == []


def test_adds_at_once_lose_nothing(start, run):
    run("index hashes.csv -o store.bv")
    processes = [start("add store.bv -") for _ in range(3)]
    for number, process in enumerate(processes):
        process.stdin.write(f"new{number},{'a1' * 32}\n".encode())
    for process in processes:
        process.stdin.close()
    for process in processes:
        with process:
            assert process.wait() == 0
    assert sorted(bitvec.load("store.bv").ids[20:]) == ["new0", "new1", "new2"]


def test_a_kill_during_add_leaves_a_whole_file(start, folder):
    bitvec.Identifier.from_bits(np.random.default_rng(0).integers(0, 256, (2_000, 8_192), np.uint8)).save("store.bv")
    Path("new.txt").write_text("a1" * 8_192)
    with start("add store.bv new.txt") as process:
        while process.poll() is None and not any(folder.glob(".store.bv.*.tmp")):
            time.sleep(0.001)
        process.kill()
    # The rename may have won the race. If it has not, the temporary file is still there.
    assert len(bitvec.load("store.bv")) == (2_000 if any(folder.glob(".store.bv.*.tmp")) else 2_001)


def test_no_room_during_add_leaves_the_old_file(start, run, folder):
    run("index hashes.csv -o store.bv")
    before, names = Path("store.bv").read_bytes(), set(folder.iterdir())
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (len(before) // 2,) * 2)
    process = start("add store.bv hashes.csv", python=["-B"], preexec_fn=limit)
    _, err = process.communicate()
    assert (process.returncode, err.decode().splitlines()[-1]) == (2, "Error: store.bv: File too large")
    assert (Path("store.bv").read_bytes(), set(folder.iterdir())) == (before, names)


def test_results_do_not_replace_the_file_on_standard_input(start, folder):
    before = (folder / "queries.tsv").read_bytes()
    with open(folder / "queries.tsv", "rb") as queries:
        _, err = start("identify store.tsv - -o queries.tsv", stdin=queries).communicate()
    assert b"is an input of this command" in err
    assert (folder / "queries.tsv").read_bytes() == before


def test_a_log_that_the_shell_opened_is_not_replaced(start, folder):
    (folder / "log").write_text("earlier\n")
    with open(folder / "log", "ab") as log:
        start("cluster store.tsv --radius 1 -o /dev/fd/1", stdout=log).communicate()
    assert (folder / "log").read_text().startswith("earlier\nid\tcluster\n")
