# The sparse binary memory: a table of bits with one row an input. Patterns come packed, in whole words.

cdef inline Py_ssize_t list_set_bits(int32_t* positions, const uint64_t* words, Py_ssize_t n_words) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    cdef uint64_t word
    for i in range(n_words):
        word = words[i]
        while word:
            positions[count] = <int32_t>(64 * i + lowest_bit(word))
            word &= word - 1
            count += 1
    return count


def associate(
    uint64_t[:, :, ::1] table,
    const uint64_t[:, ::1] inputs,
    const uint64_t[:, ::1] outputs,
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """OR each output pattern into the rows of its input's active units. One thread at a time."""
    cdef Scratch scratch = Scratch()
    cdef int32_t* active = <int32_t*>scratch.take(64 * inputs.shape[1], 4)
    cdef Py_ssize_t pattern, a, word, n_words = outputs.shape[1]
    cdef const uint64_t* output
    cdef uint64_t* row
    with nogil:
        for pattern in range(start, stop):
            output = &outputs[pattern, 0]
            for a in range(list_set_bits(active, &inputs[pattern, 0], inputs.shape[1])):
                row = &table[active[a], 0, 0]
                for word in range(n_words):
                    row[word] |= output[word]


cdef inline Py_ssize_t count_reaching(const int32_t* fields, Py_ssize_t n_fields, int32_t threshold) noexcept nogil:
    cdef int32_t count = 0
    cdef Py_ssize_t i
    for i in range(n_fields):
        count += fields[i] >= threshold
    return count


def fire_strongest(
    Table table, const uint64_t[:, ::1] cues, Py_ssize_t n_active, uint8_t[:, ::1] out,
    Py_ssize_t start, Py_ssize_t stop
):
    """Fire the units whose field reaches the `n_active`-th largest, and is not zero."""
    cdef Scratch scratch = Scratch()
    cdef Terms terms = table.new_terms(scratch, table.n_inputs)
    cdef int32_t* active = <int32_t*>scratch.take(64 * cues.shape[1], 4)
    cdef int32_t* fields = <int32_t*>scratch.take(table.n_fields, 4)
    cdef Py_ssize_t cue, i, n_columns = table.n_columns
    cdef int32_t low, high, middle
    cdef uint8_t* fired
    with nogil:
        for cue in range(start, stop):
            terms.n_added = list_set_bits(active, &cues[cue, 0], cues.shape[1])
            for i in range(terms.n_added):
                terms.added[i] = table.row(active[i], 0)
            memset(fields, 0, 4 * table.n_fields)
            table.add_terms(fields, &terms, 0, n_columns, 1)
            # The first guess is Willshaw's own threshold, which is right for a cue with no false unit.
            low, high, middle = 1, <int32_t>terms.n_added, <int32_t>terms.n_added
            while low < high:
                if count_reaching(fields, n_columns, middle) >= n_active:
                    low = middle
                else:
                    high = middle - 1
                middle = (low + high + 1) // 2
            fired = &out[cue, 0]
            for i in range(n_columns):
                fired[i] = fields[i] >= low
