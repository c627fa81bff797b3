# Hebbian learning. Threads take disjoint inputs, so no two write to one row.

cdef enum:
    TILE_INPUTS = 32
    TILE_BYTES = 1 << 19


cdef struct Key:
    # The columns that a pattern's key names, with their signs, and if `dense` the same as a row of the table.
    Py_ssize_t length
    int32_t* columns
    int32_t* signs
    void* dense


cdef inline void spell_key(
    Key* key, const int32_t* states, Py_ssize_t n_outputs, int32_t width, bint phase, bint bits, Py_ssize_t row_bytes
) noexcept nogil:
    cdef int32_t i
    key.length = n_outputs
    for i in range(<int32_t>n_outputs):
        key.columns[i] = i * width + (max(states[i], 0) >> phase)
        key.signs[i] = (states[i] != UNKNOWN) * (1 - 2 * (states[i] & phase))
    if key.dense == NULL:
        return
    memset(key.dense, 0, row_bytes)
    for i in range(<int32_t>n_outputs):
        if bits:
            (<uint64_t*>key.dense)[key.columns[i] >> 6] |= <uint64_t>key.signs[i] << (key.columns[i] & 63)
        else:
            (<int32_t*>key.dense)[key.columns[i]] = key.signs[i]


cdef inline void set_bits(
    uint64_t* rows, Py_ssize_t n_states, Py_ssize_t n_words, const int32_t* states, Py_ssize_t n_inputs, Key* key
) noexcept nogil:
    cdef const uint64_t* dense = <uint64_t*>key.dense
    cdef uint64_t* row
    cdef uint64_t bit
    cdef Py_ssize_t i, j, word
    if dense == NULL:
        for i in range(key.length):
            row, bit = rows + (key.columns[i] >> 6), <uint64_t>key.signs[i] << (key.columns[i] & 63)
            for j in range(n_inputs):
                if states[j] != UNKNOWN:
                    row[states[j] * n_words] |= bit
                row += n_states * n_words
        return
    for j in range(n_inputs):
        if states[j] != UNKNOWN:
            row = rows + (j * n_states + states[j]) * n_words
            for word in range(n_words):
                row[word] |= dense[word]


cdef inline void add_counts(int32_t* row, Py_ssize_t n_columns, int32_t sign, Key* key) noexcept nogil:
    cdef const int32_t* dense = <int32_t*>key.dense
    cdef const int32_t* columns = key.columns
    cdef const int32_t* signs = key.signs
    cdef Py_ssize_t i, length = key.length
    if dense == NULL:
        for i in range(length):
            row[columns[i]] += sign * signs[i]
    else:
        for i in range(n_columns):
            row[i] += sign * dense[i]


cdef inline void clear_columns(uint8_t* row, bint bits, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t column
    if not bits:
        memset(row + 4 * first, 0, 4 * count)
        return
    for column in range(first, first + count):
        row[column >> 3] &= ~(1 << (column & 7))


def learn(
    cnp.ndarray weights,
    Batch patterns,
    Batch keys,
    int32_t width,
    bint phase,
    bint recurrent,
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Teach inputs [start, stop), whose rows are `weights`: OR into bits, or add to 4-byte counts.

    In a `recurrent` network, input j is output j, and its connection to itself stays zero.
    """
    cdef Scratch scratch = Scratch()
    cdef bint bits = cnp.PyArray_ITEMSIZE(weights) == 8
    cdef Py_ssize_t n_rows = weights.shape[1], row_length = weights.shape[2]
    cdef Py_ssize_t row_bytes = row_length * cnp.PyArray_ITEMSIZE(weights)
    cdef uint8_t* rows = <uint8_t*>cnp.PyArray_DATA(weights)
    cdef int32_t* key_states = <int32_t*>scratch.take(3 * keys.length, 4)
    cdef Key key = Key(0, key_states + keys.length, key_states + 2 * keys.length, NULL)
    cdef int32_t states[TILE_INPUTS]
    cdef Py_ssize_t pattern, j, count, tile = TILE_INPUTS
    if keys.length > 8:
        if row_bytes <= <Py_ssize_t>sizeof(vec) * keys.length:
            key.dense = scratch.take(row_bytes, 1)
        # A long key touches whole rows, which then have to stay in the cache.
        tile = max(4, min(tile, TILE_BYTES // (n_rows * row_bytes)))
    with nogil:
        while start < stop:
            count = min(tile, stop - start)
            for pattern in range(patterns.n_rows):
                prefetch(patterns.values + ((pattern + 8) * patterns.length + start) * patterns.item_bytes)
                patterns.read(pattern, start, count, states)
                keys.read(pattern, 0, keys.length, key_states)
                spell_key(&key, key_states, keys.length, width, phase, bits, row_bytes)
                if bits:
                    set_bits(<uint64_t*>rows, n_rows, row_length, states, count, &key)
                    continue
                for j in range(count):
                    if states[j] != UNKNOWN:
                        add_counts(
                            <int32_t*>(rows + (j * n_rows + (states[j] >> phase)) * row_bytes),
                            row_length,
                            1 - 2 * (states[j] & phase),
                            &key,
                        )
            if recurrent:
                for j in range(count * n_rows):
                    clear_columns(rows + j * row_bytes, bits, (start + j // n_rows) * width, width)
            rows += count * n_rows * row_bytes
            start += count
