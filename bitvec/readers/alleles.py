"""The words of allele tables, as chewBBACA, EnteroBase, GrapeTree, PubMLST and their kin write them."""

import re

from bitvec.readers.numbers import whole_number_of

FIRST_HEADERS = {"file", "st", "#st", "cgst", "rst", "#name", "genome", "sample_id"}
# HC5, or "HC0 (indistinguishable)", is one of EnteroBase's levels of clustering.
NOT_LOCI = re.compile(r"#.*|(cg|r)?st|clonal_complex|(collection_)?year|hc\d+(_\(.*\))?", re.DOTALL)
CALLER_CODES = {"LNF", "PLNF", "PLOT3", "PLOT5", "LOTSC", "NIPH", "NIPHEM", "ALM", "ASM", "PAMA"}
MISSING = {"", "-", "?", "_", "N", "NA", "N/A", "#N/A", "NAN", "NONE", "NULL", *CALLER_CODES}
HASH = re.compile(r"[0-9A-F]{16,128}")
UNKNOWN = 0


def allele_of(cell: str) -> int | str | None:
    """The allele's number or hash, UNKNOWN for a missing one, or None if the cell is no allele call."""
    if len(cell) < 20 and cell.isdigit() and cell.isascii():
        return int(cell)
    cell = cell.upper()
    if cell in MISSING:
        return UNKNOWN
    # chewBBACA puts INF- before an allele that it has just added, and * before one that is only local.
    cell = cell.removeprefix("INF-").removeprefix("*")
    number = whole_number_of(cell.lstrip("0") or cell[:1] if cell.isdigit() else cell)
    if number is not None and len(cell) < 32:
        return max(number, UNKNOWN)
    return cell.lower() if HASH.fullmatch(cell) else None


def is_caller_code(cell: str) -> bool:
    cell = cell.upper()
    return cell in CALLER_CODES or (cell.startswith("INF-") and allele_of(cell) is not None)


def is_padded(cell: str) -> bool:
    """Whether it is like 007, which no allele caller writes."""
    return 1 < len(cell) < 16 and cell.startswith("0") and cell.isdecimal()


def is_locus(name: str) -> bool:
    return not NOT_LOCI.fullmatch(name.lower().replace(" ", "_"))
