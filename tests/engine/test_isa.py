"""The header of primitives and the choice of instruction set."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bitvec.engine import isa
from tests.tools import require

HERE = Path(__file__).parent
WORDS = {"avx512": 8, "avx2": 4, "neon": 2, "portable": 1}


def run_primitives(folder, name, compiler, emulator=()):
    program, headers = folder / "primitives", HERE.parents[1] / "bitvec_ext"
    options = ["-O2", "-Wall", "-Wextra", "-Werror", f"-DBITVEC_{name.upper()}", f"-I{headers}"]
    subprocess.run([*compiler, *options, HERE / "primitives.c", "-o", program], check=True)
    return subprocess.run([*emulator, program], capture_output=True, text=True).stdout


@pytest.mark.parametrize("name", isa.usable())
def test_primitives(tmp_path, name):
    require("cc")
    native = ["-march=native"] if name.startswith("avx") else []
    assert run_primitives(tmp_path, name, ["cc", *native]) == f"{WORDS[name]}\n"


def test_neon_primitives_under_emulation(tmp_path):
    require("aarch64-linux-gnu-gcc", "qemu-aarch64")
    assert run_primitives(tmp_path, "neon", ["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64"]) == "2\n"


def run_python(code, **variables):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | variables)


def test_the_environment_chooses_the_instruction_set():
    code = "from bitvec.engine import isa; print(isa.search.__name__)"
    assert run_python(code, BITVEC_ISA="portable").stdout == "bitvec_ext.search_portable\n"
    assert "'mmx' is not usable here" in run_python(code, BITVEC_ISA="mmx").stderr


def test_the_models_import_nothing_heavier_than_numpy():
    code = """
import sys, numpy
before = {name.partition(".")[0] for name in sys.modules}
import bitvec
bitvec.Identifier([[1, 2]]).identify([1, 2]).status, bitvec.VectorPerceptron, bitvec.anneal
after = {name.partition(".")[0] for name in sys.modules}
print(*sorted(name for name in after - before - sys.stdlib_module_names if "cython" not in name))
"""
    assert run_python(code).stdout == "bitvec bitvec_ext\n"
