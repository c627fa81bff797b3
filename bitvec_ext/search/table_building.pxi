# Trains the binarized perceptron: a group's bit in a row is the OR over its patterns.

cdef void train_tile(
    const Store* store, const Table* table, const uint64_t* wildcards, Py_ssize_t w, int n_positions,
    Py_ssize_t column_word, uint64_t* tile,
) noexcept nogil:
    """Fill the bits of 64 positions and 64 groups, through a tile that stays in cache."""
    cdef Py_ssize_t n_symbols = 1 << table.symbol_bits, group, slot, s
    cdef uint64_t* bits = <uint64_t*>table.bits + 64 * w * n_symbols * table.row_words + column_word
    cdef uint64_t everywhere[64]
    cdef uint64_t planes[8]
    cdef uint8_t symbols[64]
    cdef uint64_t bit, wild
    cdef int j
    memset(tile, 0, 8 * 64 * n_symbols)
    memset(everywhere, 0, sizeof(everywhere))
    for group in range(64 * column_word, min(64 * column_word + 64, table.n_groups)):
        bit = (<uint64_t>1) << (group & 63)
        for slot in range(group * table.group_size, min((group + 1) * table.group_size, store.n_patterns)):
            read_planes(planes, store, slot, w, table.symbol_bits)
            planes_to_bytes(symbols, planes, table.symbol_bits)
            for j in range(n_positions):
                tile[symbols[j] * 64 + j] |= bit
        wild = 0 if wildcards == NULL else wildcards[group * store.n_words + w]
        while wild:
            everywhere[lowest_bit(wild)] |= bit
            wild &= wild - 1
    for j in range(n_positions):
        for s in range(n_symbols):
            bits[(j * n_symbols + s) * table.row_words] = tile[s * 64 + j] | everywhere[j]


def train_table(patterns, table, wildcards, Py_ssize_t start, Py_ssize_t stop):
    """Fill tiles start to stop, numbered by word of positions and then by word of groups.

    wildcards[group, word], if given, holds the positions at which a group matches every symbol.
    """
    cdef Store store = read_store(patterns)
    cdef Table view = read_table(table)
    cdef const uint64_t* wild = <const uint64_t*>address(wildcards)
    cdef Py_ssize_t n_positions = patterns.alphabet.n_positions, number, w
    spare = np.empty(64 << view.symbol_bits, np.uint64)
    cdef uint64_t* tile = <uint64_t*>address(spare)
    with nogil:
        for number in range(start, stop):
            w = number // view.row_words
            train_tile(&store, &view, wild, w, min(64, n_positions - 64 * w), number % view.row_words, tile)
