# Hebbian learning: OR into bits, or add to 4-byte counts. `weights` holds the rows of inputs [start, stop).
# Threads take disjoint inputs, so no two write to one row.

cdef enum:
    # Patterns are read in tiles. Each input then takes its column of a tile while its rows are in the cache.
    TILE_INPUTS = 16
    TILE_PATTERNS = 8192 + 16  # Not a power of two, or all columns would share one set of the cache.


cdef inline void teach_input(
    void* rows, Py_ssize_t length, const int32_t* states, const int32_t* codes, Py_ssize_t count, bint bits, bint phase
) noexcept nogil:
    """`codes` gives each pattern's column, or for phase twice that plus the sign."""
    cdef Py_ssize_t pattern
    cdef int32_t state, code
    for pattern in range(count):
        state, code = states[pattern], codes[pattern]
        if (state | code) < 0:
            continue
        if bits:
            (<uint64_t*>rows)[state * length + (code >> 6)] |= (<uint64_t>1) << (code & 63)
        else:
            (<int32_t*>rows)[(state >> phase) * length + (code >> phase)] += 1 - 2 * ((state ^ code) & phase)


cdef inline int read_tile(
    Batch patterns, Py_ssize_t first, Py_ssize_t count, Py_ssize_t start, Py_ssize_t n_inputs, int32_t* tile
) except -1 nogil:
    """Fill tile[input, pattern] for `count` patterns from `first`, and inputs from `start`."""
    cdef int32_t states[TILE_INPUTS]
    cdef Py_ssize_t pattern, j
    for pattern in range(count):
        prefetch(patterns.values + ((first + pattern + 16) * patterns.length + start) * patterns.item_bytes)
        patterns.read(first + pattern, start, n_inputs, states)
        for j in range(n_inputs):
            tile[j * count + pattern] = states[j]
    return 0


def learn_by_column(
    cnp.ndarray weights, Batch patterns, const int32_t[:, ::1] codes, bint phase, Py_ssize_t start, Py_ssize_t stop
):
    """One weight at a time, which suits keys that name few of a row's columns. `codes` is [output, pattern]."""
    cdef bint bits = cnp.PyArray_ITEMSIZE(weights) == 8
    cdef Py_ssize_t length = weights.shape[2]
    cdef Py_ssize_t input_bytes = weights.shape[1] * length * cnp.PyArray_ITEMSIZE(weights)
    cdef uint8_t* rows = <uint8_t*>cnp.PyArray_DATA(weights)
    cdef Scratch scratch = Scratch()
    cdef int32_t* tile = <int32_t*>scratch.take(min(<Py_ssize_t>TILE_PATTERNS, patterns.n_rows) * TILE_INPUTS, 4)
    cdef const int32_t* states
    cdef uint8_t* own
    cdef Py_ssize_t first, i, j, n_inputs, count
    with nogil:
        while start < stop:
            n_inputs, first = min(<Py_ssize_t>TILE_INPUTS, stop - start), 0
            while first < patterns.n_rows:
                count = min(<Py_ssize_t>TILE_PATTERNS, patterns.n_rows - first)
                read_tile(patterns, first, count, start, n_inputs, tile)
                for j in range(n_inputs):
                    own, states = rows + j * input_bytes, tile + j * count
                    for i in range(codes.shape[0]):
                        if bits:
                            teach_input(own, length, states, &codes[i, first], count, True, False)
                        elif phase:
                            teach_input(own, length, states, &codes[i, first], count, False, True)
                        else:
                            teach_input(own, length, states, &codes[i, first], count, False, False)
                first += count
            rows += n_inputs * input_bytes
            start += n_inputs


def spell_keys(const int32_t[:, ::1] codes, uint64_t[:, :, ::1] key_rows):
    """Set the columns of [pattern, output] in zeroed rows of bits: one row a key, or for phase one a sign."""
    cdef bint phase = key_rows.shape[1] == 2
    cdef Py_ssize_t pattern, i
    cdef int32_t code
    with nogil:
        for pattern in range(codes.shape[0]):
            for i in range(codes.shape[1]):
                code = codes[pattern, i]
                if code != UNKNOWN:
                    key_rows[pattern, code & phase, code >> phase >> 6] |= (<uint64_t>1) << (code >> phase & 63)


cdef inline void unite_rows(uint64_t* target, Row* rows, Py_ssize_t n_rows, Py_ssize_t n_words) noexcept nogil:
    cdef Py_ssize_t i, word
    cdef Row row
    for i in range(n_rows):
        row = rows[i]
        for word in range(n_words):
            target[word] |= row[word]


def learn_by_row(
    cnp.ndarray weights, Batch patterns, const uint64_t[:, :, ::1] key_rows, Py_ssize_t start, Py_ssize_t stop
):
    """A row of weights is the sum of the keys of the patterns that pick it, so it is summed as fields are.

    `key_rows` are whole cache lines long, and end with an extra key of zeros.
    """
    cdef Scratch scratch = Scratch()
    cdef bint bits = cnp.PyArray_ITEMSIZE(weights) == 8, phase = key_rows.shape[1] == 2
    cdef Py_ssize_t n_rows = weights.shape[1], length = weights.shape[2], n_patterns = patterns.n_rows
    cdef uint8_t* row = <uint8_t*>cnp.PyArray_DATA(weights)
    cdef int32_t* tile = <int32_t*>scratch.take(n_patterns * TILE_INPUTS, 4)
    cdef const int32_t* states
    cdef int32_t* fields = <int32_t*>scratch.take(length + 64, 4)
    # The patterns that pick a row are a linked list.
    cdef int32_t* heads = <int32_t*>scratch.take(n_rows, 4)
    cdef int32_t* links = <int32_t*>scratch.take(n_patterns, 4)
    cdef Terms terms = new_terms(scratch, n_patterns, False)
    cdef Py_ssize_t pattern, j, index, count
    cdef int32_t state
    with nogil:
        for j in range(stop - start):
            if j % TILE_INPUTS == 0:
                count = min(<Py_ssize_t>TILE_INPUTS, stop - start - j)
                read_tile(patterns, 0, n_patterns, start + j, count, tile)
            states = tile + j % TILE_INPUTS * n_patterns
            memset(heads, 0xFF, 4 * n_rows)
            for pattern in range(n_patterns):
                state = states[pattern]
                if state != UNKNOWN:
                    links[pattern], heads[state >> phase] = heads[state >> phase], pattern
            for index in range(n_rows):
                pattern, count = heads[index], 0
                while pattern >= 0:
                    state = states[pattern]
                    terms.added[count] = &key_rows[pattern, state & phase, 0]
                    terms.subtracted[count] = &key_rows[pattern, ~state & phase, 0]
                    pattern, count = links[pattern], count + 1
                if bits:
                    unite_rows(<uint64_t*>row, terms.added, count, length)
                elif count:
                    terms.n_added, terms.n_subtracted = count, count * phase
                    memcpy(fields, row, 4 * length)
                    memset(fields + length, 0, 4 * 64)
                    add_bit_rows(fields, &terms, &key_rows[n_patterns, 0, 0], 0, (length + 63) // 64, 1)
                    memcpy(row, fields, 4 * length)
                row += length * (8 if bits else 4)


def clear_self_connections(cnp.ndarray weights, Py_ssize_t width, Py_ssize_t start):
    """In a recurrent network, input j is output j."""
    cdef Py_ssize_t j, index, column, item_bytes = cnp.PyArray_ITEMSIZE(weights)
    cdef uint8_t* row = <uint8_t*>cnp.PyArray_DATA(weights)
    for j in range(start, start + weights.shape[0]):
        for index in range(weights.shape[1]):
            if item_bytes == 4:
                memset(row + 4 * j * width, 0, 4 * width)
            else:
                for column in range(j * width, (j + 1) * width):
                    row[column >> 3] &= ~(1 << (column & 7))
            row += weights.shape[2] * item_bytes
