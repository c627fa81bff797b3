# Bit-sliced counters: `planes[p]` holds bit p of the count of each of a vector's columns.
# The caller gives enough planes for the largest count, and at least four to add_16 and add_16_rows.

from libc.stdint cimport uint64_t

from bitvec_ext.isa cimport vec, vec_any, vec_load, vec_majority, vec_splat, vec_xor3


cdef inline vec carry_save(vec* plane, vec a, vec b) noexcept nogil:
    """Add a and b into a plane and return the carry."""
    cdef vec carry = vec_majority(a, b, plane[0])
    plane[0] = vec_xor3(a, b, plane[0])
    return carry


cdef inline void add_one(vec* planes, int n_planes, vec carry) noexcept nogil:
    cdef int p
    cdef vec plane
    for p in range(n_planes):
        plane = planes[p]
        planes[p] = plane ^ carry
        carry = plane & carry


cdef inline void add_counts(vec* planes, const vec* others, int n_planes) noexcept nogil:
    cdef vec carry = vec_splat(0)
    cdef int p
    for p in range(n_planes):
        carry = carry_save(planes + p, others[p], carry)


cdef inline vec add_4(vec* ones, vec* twos, const vec* terms) noexcept nogil:
    """Add four terms into the two lowest planes and return the carry, of weight four."""
    cdef vec first = carry_save(ones, terms[0], terms[1])
    return carry_save(twos, first, carry_save(ones, terms[2], terms[3]))


cdef inline vec add_8(vec* ones, vec* twos, vec* fours, const vec* terms) noexcept nogil:
    """The terms meet each other first, so that only one adder waits for each plane."""
    cdef vec first = terms[0], second = terms[3]
    cdef vec two = carry_save(&first, terms[1], terms[2]), other_two = carry_save(&second, terms[4], terms[5])
    cdef vec four = carry_save(&two, other_two, carry_save(&first, terms[6], terms[7]))
    return carry_save(fours, four, carry_save(twos, two, carry_save(ones, first, second)))


cdef inline void add_16(vec* planes, int n_planes, const vec* terms) noexcept nogil:
    cdef vec ones = planes[0], twos = planes[1], fours = planes[2], eights = planes[3]
    cdef vec first = add_8(&ones, &twos, &fours, terms)
    cdef vec sixteens = carry_save(&eights, first, add_8(&ones, &twos, &fours, terms + 8))
    planes[0], planes[1], planes[2], planes[3] = ones, twos, fours, eights
    add_one(planes + 4, n_planes - 4, sixteens)


cdef inline void add_16_rows(
    vec* planes, int n_planes, const uint64_t** rows, Py_ssize_t word
) noexcept nogil:
    """Add the vector at `word` of each of sixteen rows."""
    cdef vec terms[16]
    cdef int i
    for i in range(16):
        terms[i] = vec_load(rows[i] + word)
    add_16(planes, n_planes, terms)


cdef inline vec at_least(const vec* planes, int n_planes, Py_ssize_t threshold) noexcept nogil:
    """The columns whose count reaches the threshold."""
    cdef vec reached = ~vec_splat(0)
    cdef int p
    if threshold <= 0:
        return reached
    if threshold >> n_planes:
        return vec_splat(0)
    for p in range(n_planes):
        # An AND where the threshold's bit is set and an OR where it is clear.
        reached = vec_majority(reached, planes[p], vec_splat(<uint64_t>(((threshold >> p) & 1) - 1)))
    return reached


cdef inline Py_ssize_t keep_largest(const vec* planes, int n_planes, vec* columns) noexcept nogil:
    """Narrow a non-empty set of columns to those with the largest count, and return that count."""
    cdef Py_ssize_t largest = 0
    cdef vec narrowed
    cdef int p
    for p in range(n_planes - 1, -1, -1):
        narrowed = columns[0] & planes[p]
        if vec_any(narrowed):
            columns[0] = narrowed
            largest |= (<Py_ssize_t>1) << p
    return largest
