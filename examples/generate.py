"""Writes the example files beside it. All of their content is made up, from a fixed seed."""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent
rng = np.random.default_rng(7)


def write(name, lines):
    (FOLDER / name).write_text("".join(f"{line}\n" for line in lines))


def changed(pattern, n_changes, new_symbols):
    pattern = pattern.copy()
    places = rng.choice(len(pattern), n_changes, replace=False)
    pattern[places] = new_symbols(pattern[places])
    return pattern


def alleles():
    """Five lineages of eight isolates at 40 loci, and five new isolates."""

    def mutant(profile, n_changes):
        return changed(profile, n_changes, lambda old: old + rng.integers(20, 90, len(old)))

    def table(profiles):
        yield "\t".join(["FILE", *(f"locus{j:02}" for j in range(1, 41))])
        for name, profile in profiles.items():
            yield "\t".join([name, *(str(allele) if allele else "LNF" for allele in profile)])

    founders = rng.integers(1, 20, (5, 40))
    store = [mutant(founder, n_changes) for founder in founders for n_changes in (0, 2, 2, 3, 3, 3, 4, 4)]
    write("store.tsv", table({f"isolate{i:02}": profile for i, profile in enumerate(store, 1)}))
    # Halfway between a founder and a descendant that is two changes from it.
    between, place = store[16].copy(), np.flatnonzero(store[16] != store[17])[0]
    between[place] = store[17][place]
    queries = {
        "exact": store[3],
        "mutated": mutant(store[14], 3),
        "incomplete": changed(mutant(store[30], 1), 6, np.zeros_like),
        "between": between,
        "unrelated": rng.integers(1, 20, 40),
    }
    write("queries.tsv", table(queries))


def hashes():
    """Twenty hashes of 256 bits, two damaged copies and a stranger."""
    bits = rng.integers(0, 2, (21, 256), np.uint8)
    digits = [np.packbits(row).tobytes().hex() for row in bits]
    write("hashes.csv", ["file,hash", *(f"photo{i:02}.jpg,{text}" for i, text in enumerate(digits[:20], 1))])
    copies = [np.packbits(changed(bits[row], n, lambda old: 1 - old)).tobytes().hex() for row, n in ((4, 6), (11, 25))]
    write("uploads.txt", [*copies, digits[20]])


def barcodes():
    """Twelve barcodes of 10 bases, and reads that carry them after 4 other bases."""

    def spell(bases):
        return "".join("ACGT"[base] for base in bases)

    codes = rng.integers(0, 4, (12, 10))
    write("barcodes.txt", map(spell, codes))
    carried = [changed(codes[row], n, lambda old: (old + 1) % 4) for row, n in ((2, 0), (7, 1), (9, 4))]
    reads = [spell([*rng.integers(0, 4, 4), *code, *rng.integers(0, 4, 10)]) for code in carried]
    write("reads.fastq", (f"@read{i}\n{read}\n+\n{'F' * len(read)}" for i, read in enumerate(reads, 1)))


alleles()
hashes()
barcodes()
