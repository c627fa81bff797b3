import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from bitvec.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return [line.split("\t") for line in self.out.splitlines()]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, which holds the example files."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(folder, capsys):
    """Run a command line in this process."""

    def invoke(line):
        with pytest.raises(SystemExit) as end:
            main(line.split(), prog_name="bitvec")
        return Outcome(end.value.code, *capsys.readouterr())

    return invoke


@pytest.fixture
def start(folder, monkeypatch):
    """Start a command line as a process, with the bitvec that is under test."""
    monkeypatch.setenv("PYTHONPATH", str(Path(sys.modules["bitvec"].__file__).parents[1]))

    def popen(line, python=(), **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([sys.executable, *python, "-m", "bitvec", *line.split()], **pipes | options)

    return popen
