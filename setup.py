"""Build each kernel family of bitvec_ext once for every instruction set of the target machine.

BITVEC_BUILD_ISAS=avx512,portable builds only those. BITVEC_SANITIZE=1 adds ASan and UBSan.
"""

import os
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE = Path("bitvec_ext")
GENERATED = Path("build", "modules")

AVX2_FLAGS = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512_FLAGS = [*AVX2_FLAGS, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mavx512vpopcntdq"]
ISA_FLAGS = {
    "x86_64": {"avx512": [*AVX512_FLAGS, "-mprefer-vector-width=512"], "avx2": AVX2_FLAGS},
    "aarch64": {"neon": []},
    "arm64": {"neon": []},
}
# Without contraction, floating-point kernels round alike on every instruction set.
COMMON_FLAGS = ["-O3", "-g0", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno"]
SANITIZER_FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O1", "-g1"]


def instruction_sets() -> dict[str, list[str]]:
    machine = sysconfig.get_platform().rpartition("-")[2]
    flags = {**ISA_FLAGS.get(machine, {}), "portable": []}
    wanted = os.environ.get("BITVEC_BUILD_ISAS")
    return {isa: flags[isa] for isa in wanted.split(",")} if wanted else flags


def extension(name: str, source: Path, flags: list[str], macros: list[str]) -> Extension:
    sanitizers = SANITIZER_FLAGS if os.environ.get("BITVEC_SANITIZE") else []
    return Extension(
        f"bitvec_ext.{name}",
        [str(source)],
        include_dirs=[str(SOURCE), numpy.get_include()],
        depends=[str(header) for header in SOURCE.glob("*.h")],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            # Kernels specialise by calling an inline function with constants, so inlining must not be optional.
            ("CYTHON_INLINE", "inline" if sanitizers else "inline __attribute__((always_inline))"),
            *((macro, "1") for macro in macros),
        ],
        extra_compile_args=[*COMMON_FLAGS, *flags, *sanitizers],
        extra_link_args=sanitizers,
    )


def family_module(family: str, isa: str, flags: list[str]) -> Extension:
    """The module bitvec_ext.FAMILY_ISA, from a one-line source that includes the family's kernels."""
    source = GENERATED / f"{family}_{isa}.pyx"
    if not source.exists():
        GENERATED.mkdir(parents=True, exist_ok=True)
        source.write_text(f'include "bitvec_ext/{family}/module.pxi"\n')
    return extension(source.stem, source, flags, [f"BITVEC_{isa.upper()}"])


baseline = [extension(source.stem, source, [], []) for source in sorted(SOURCE.glob("*.pyx"))]
families = [
    family_module(entry.parent.name, isa, flags)
    for entry in sorted(SOURCE.glob("*/module.pxi"))
    for isa, flags in instruction_sets().items()
]
setup(
    ext_modules=cythonize(
        baseline + families,
        build_dir="build/c",
        include_path=["."],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
