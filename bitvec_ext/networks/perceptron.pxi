# One pass from inputs to outputs.

cdef enum:
    NEIGHBOUR_ROWS = 2048  # Listed before they are summed.


@cython.final
cdef class Neighbours:
    """A proximity measure applied to the query: each state also picks the rows of the states near it.

    `states[x, bounds[x, v]:bounds[x, v + 1]]` are the states whose rows count `weights[v]` for input state x.
    """

    cdef const int32_t[:, ::1] states, bounds
    cdef const int32_t[::1] weights

    def __init__(self, states, bounds, weights):
        self.states, self.bounds, self.weights = states, bounds, weights

    cdef void sum_fields(self, Table table, int32_t* fields, Terms* terms, const int32_t* query) noexcept nogil:
        cdef Py_ssize_t level, j, at, n_rows
        memset(fields, 0, 4 * table.n_fields)
        terms.n_subtracted = 0
        for level in range(self.weights.shape[0]):
            n_rows = 0
            for j in range(table.n_inputs):
                if query[j] != UNKNOWN:
                    for at in range(self.bounds[query[j], level], self.bounds[query[j], level + 1]):
                        terms.added[n_rows] = table.row(j, self.states[query[j], at])
                        n_rows += 1
                if n_rows >= NEIGHBOUR_ROWS or j == table.n_inputs - 1:
                    terms.n_added, n_rows = n_rows, 0
                    table.add_terms(fields, terms, 0, table.n_columns, self.weights[level])


def answer(
    Table table,
    Neighbours neighbours,
    Batch queries,
    int32_t[:, ::1] keys,
    int32_t[:, ::1] winning_fields,
    int32_t[:, ::1] all_fields,
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Fill `all_fields` if it is given; otherwise `keys`, and `winning_fields` if that is given."""
    cdef Scratch scratch = Scratch()
    cdef bint smooth = neighbours is not None
    cdef bint want_winning = winning_fields is not None, want_all = all_fields is not None
    cdef Terms terms = table.new_terms(scratch, NEIGHBOUR_ROWS + table.n_states if smooth else table.n_inputs)
    cdef int32_t* states = <int32_t*>scratch.take(table.n_inputs, 4)
    cdef void* sums = scratch.take(4 * table.n_fields if smooth or want_all else table.sums_bytes(table.n_columns), 1)
    cdef int32_t* fields = <int32_t*>sums
    cdef Py_ssize_t query, i, column, first = 0, slot, known = 0
    cdef Py_ssize_t stacked = 1 if smooth or want_all or stop - start == 1 else queries_a_vector(table)
    cdef Stack stack = Stack(table) if stacked > 1 else None
    cdef bint abreast = table.last_columns != 0 and not (smooth or want_winning)
    cdef Leaders leaders
    cdef Choice best
    memset(&leaders, 0, sizeof(leaders))
    with nogil:
        for query in range(start, stop):
            if stacked > 1:
                slot = (query - start) & (stacked - 1)
                first = slot * 8 * table.row_bytes
                if slot == 0:
                    stack.tally(sums, queries, query, min(stacked, stop - query))
            else:
                queries.read(query, 0, table.n_inputs, states)
                if smooth:
                    neighbours.sum_fields(table, fields, &terms, states)
                elif want_all:
                    table.sum_fields(fields, &terms, states)
                else:
                    table.gather(&terms, states)
                    table.sum_afresh(sums, &terms, 0, table.n_columns)
            if want_all:
                memcpy(&all_fields[query, 0], fields, 4 * table.n_columns)
                continue
            if abreast:
                for i in range(table.n_outputs):
                    column = first + i * table.width
                    if <size_t>column % VEC_COLUMNS == 0:
                        table.lead(&leaders, sums, column, table.phase)
                    keys[query, i] = choose_leader(&leaders, column, UNKNOWN, table.phase)
                continue
            if table.loads != NULL:
                known = count_known(states, table.n_inputs)
            for i in range(table.n_outputs):
                column = first + i * table.width
                if smooth or not table.bits:
                    best = table.choose_in_fields(fields + column, i, UNKNOWN, known)
                elif table.phase:
                    best = choose_in_tally(<vec*>sums, table.n_planes, column, table.width, UNKNOWN, True)
                else:
                    best = choose_in_tally(<vec*>sums, table.n_planes, column, table.width, UNKNOWN, False)
                keys[query, i] = best.state
                if want_winning:
                    winning_fields[query, i] = best.strength


def balanced_rows(const int32_t[:, ::1] keys, int64_t base, bint phase, int64_t n_patterns, int64_t[::1] rows):
    """Invert balanced keys, with -1 for a key that no pattern has."""
    cdef Py_ssize_t query, i
    cdef int64_t row, digit, lowest
    with nogil:
        for query in range(keys.shape[0]):
            row, lowest = 0, key_digit(keys[query, 0], base, phase)
            for i in range(keys.shape[1] - 1, 0, -1):
                digit = key_digit(keys[query, i], base, phase) - lowest
                row = min(row * base + digit + base * (digit < 0), n_patterns)
            row = row * base + lowest
            rows[query] = row if row < n_patterns else -1


cdef inline int64_t key_digit(int32_t state, int64_t base, bint phase) noexcept nogil:
    return (state >> 1) + (state & 1) * (base // 2) if phase else state


def sum_surprises(
    const int32_t[:, ::1] keys,
    const int32_t[:, ::1] winning_fields,
    bint phase,
    const Py_ssize_t[:, ::1] load_index,
    const double[:, ::1] surprises,
    double[::1] totals,
):
    """Sum `surprises[load_index[output, axis], field]` over the outputs. False if a field lies past that table."""
    cdef Py_ssize_t query, i
    for query in range(keys.shape[0]):
        totals[query] = 0
        for i in range(keys.shape[1]):
            if not 0 <= winning_fields[query, i] < surprises.shape[1]:
                return False
            totals[query] += surprises[load_index[i, keys[query, i] >> phase], winning_fields[query, i]]
    return True
