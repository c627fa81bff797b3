"""Compiled kernels. Reach them through `bitvec.engine.isa`: a module built for a missing ISA kills the process.

Each folder is a family of kernels, written once and built as FAMILY_ISA for every instruction set.

Bit i of a row of bits is bit i % 64 of its word i // 64. A counter is bit-sliced: plane p holds bit p of
the count of every column. No array's layout depends on the instruction set.
"""
