# Open-addressing hash tables that give each column's values small codes. A slot holds a code + 1, or 0.

cdef inline size_t home_slot(uint64_t value, size_t n_slots) noexcept nogil:
    return ((value ^ (value >> 29)) * <uint64_t>0x9E3779B97F4A7C15ULL >> 32) & (n_slots - 1)


cdef inline size_t find_slot(
    const uint32_t* slots, size_t n_slots, const uint64_t* values, uint64_t value
) noexcept nogil:
    """The slot that holds a value, or the empty one where it belongs."""
    cdef size_t slot = home_slot(value, n_slots)
    while slots[slot] and values[slots[slot] - 1] != value:
        slot = (slot + 1) & (n_slots - 1)
    return slot


cdef inline void look_up(const Alphabet* alphabet, uint64_t* cells, Py_ssize_t position, int n) noexcept nogil:
    """Replace the values of n columns with their codes, or with all ones."""
    cdef const int64_t* slot_starts = alphabet.slot_starts + position
    cdef const int64_t* value_starts = alphabet.value_starts + position
    cdef const uint32_t* slots
    cdef int j
    cdef const uint32_t* homes[64]
    # Two passes without branches come first, so that the cache misses overlap.
    for j in range(n):
        homes[j] = alphabet.slots + slot_starts[j] + home_slot(cells[j], slot_starts[j + 1] - slot_starts[j])
        prefetch(homes[j])
    for j in range(n):
        prefetch(alphabet.values + value_starts[j] + homes[j][0] - 1)
    for j in range(n):
        slots = alphabet.slots + slot_starts[j]
        cells[j] = <uint64_t>slots[
            find_slot(slots, slot_starts[j + 1] - slot_starts[j], alphabet.values + value_starts[j], cells[j])
        ] - 1


cdef void insert_values(uint32_t* slots, size_t n_slots, const uint64_t* values, size_t count) noexcept nogil:
    cdef size_t code
    for code in range(count):
        slots[find_slot(slots, n_slots, values, values[code])] = code + 1


def fill_slots(alphabet):
    """Fill the alphabet's zeroed hash tables from its values."""
    cdef Alphabet a = read_alphabet(alphabet)
    cdef Py_ssize_t j
    with nogil:
        for j in range(a.n_positions):
            insert_values(
                <uint32_t*>a.slots + a.slot_starts[j], a.slot_starts[j + 1] - a.slot_starts[j],
                a.values + a.value_starts[j], a.value_starts[j + 1] - a.value_starts[j],
            )


def keep_distinct(cnp.ndarray column):
    """Move the distinct values of a contiguous uint64 array to its front, in order of appearance; count them."""
    cdef uint64_t* values = <uint64_t*>address(column)
    cdef size_t length = len(column), count = 0, n_slots = 1024, slot, i
    cdef uint32_t* slots = <uint32_t*>calloc(n_slots, 4)
    with nogil:
        for i in range(length):
            if slots == NULL:
                break
            slot = find_slot(slots, n_slots, values, values[i])
            if slots[slot]:
                continue
            values[count] = values[i]
            count += 1
            slots[slot] = count
            if 4 * count > n_slots:
                n_slots *= 4
                free(slots)
                slots = <uint32_t*>calloc(n_slots, 4)
                if slots != NULL:
                    insert_values(slots, n_slots, values, count)
    if slots == NULL:
        raise MemoryError
    free(slots)
    return count
