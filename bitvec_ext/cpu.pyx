"""Asks the processor what it can run. Built without any instruction-set flag."""

from bitvec_ext.isa cimport cpu_has_avx2, cpu_has_avx512, cpu_has_neon


def supported():
    """The instruction sets that this processor runs, fastest first."""
    found = {"avx512": cpu_has_avx512(), "avx2": cpu_has_avx2(), "neon": cpu_has_neon(), "portable": True}
    return [name for name, present in found.items() if present]
