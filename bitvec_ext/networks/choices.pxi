# How a neuron picks its state: the one `held` if it ties for the best, else the lowest of the best.

cdef struct Choice:
    int32_t state, strength


cdef inline int32_t strength(int32_t field, bint either_sign) noexcept nogil:
    return max(field, -field) if either_sign else field


cdef inline Choice choose_strongest(const int32_t* fields, int32_t width, int32_t held, bint phase) noexcept nogil:
    """The lowest is found as a minimum, which unlike a search vectorises and has no branch to mispredict."""
    cdef uint32_t column, first = width
    cdef int32_t k, differs, top = -0x7FFFFFFF
    for k in range(width):
        top = max(top, strength(fields[k], phase))
    if held != UNKNOWN and fields[held >> phase] * (1 - 2 * (held & phase)) == top:
        return Choice(held, top)
    for k in range(width):
        differs = strength(fields[k], phase) != top
        column = k | -differs
        first = min(first, column)
    return Choice(first << phase | (phase & (fields[first] < 0)), top)


cdef inline Choice choose_centred(
    const int32_t* fields, const int64_t* loads, int64_t width, int32_t held, int64_t n_states, int64_t known
) noexcept nogil:
    """With the linear term, a state scores Q times its field, less its load for each known input."""
    cdef uint64_t column, first = width
    cdef int64_t k, differs, top = n_states * fields[0] - known * loads[0]
    for k in range(width):
        top = max(top, n_states * fields[k] - known * loads[k])
    if held != UNKNOWN and n_states * fields[held] - known * loads[held] == top:
        return Choice(held, fields[held])
    for k in range(width):
        differs = n_states * fields[k] - known * loads[k] != top
        column = k | -differs
        first = min(first, column)
    return Choice(<int32_t>first, fields[first])


cdef inline uint64_t narrowed(uint64_t columns, uint64_t plane, int32_t* largest) noexcept nogil:
    """A step of `keep_largest` within a word, where it needs no branch."""
    cdef uint64_t none = -<uint64_t>((columns & plane) == 0)
    largest[0] = 2 * largest[0] + 1 + <int32_t>none
    return columns & (plane | none)


cdef inline Choice choose_in_word(
    const uint64_t* word, Py_ssize_t n_planes, uint64_t columns, uint64_t held, bint phase
) noexcept nogil:
    """Among some columns of one word of a tally. States are numbered through the word; `held` may lie outside it."""
    cdef uint64_t sizes[MOST_PLANES]
    cdef uint64_t lower = 0, negative = 0, lane, agreeing
    cdef int32_t top = 0
    cdef Py_ssize_t p
    if phase:  # Negating a number inverts its bits above the lowest one that is set.
        negative = word[(n_planes - 1) * VEC_WORDS]
        for p in range(n_planes - 1):
            sizes[p] = word[p * VEC_WORDS] ^ (negative & lower)
            lower |= word[p * VEC_WORDS]
        for p in range(n_planes - 2, -1, -1):
            columns = narrowed(columns, sizes[p], &top)
        agreeing = columns & ((negative ^ ((held & 1) - 1)) | ~lower)
    else:
        for p in range(n_planes - 1, -1, -1):
            columns = narrowed(columns, word[p * VEC_WORDS], &top)
        agreeing = columns
    if held >> phase < 64 and (agreeing >> (held >> phase)) & 1:
        return Choice(<int32_t>held, top)
    lane = lowest_bit(columns)
    return Choice(<int32_t>(lane << phase | (negative >> lane) & 1), top)


cdef inline vec reaching(const vec* planes, int n_planes, Py_ssize_t size, bint phase) noexcept nogil:
    """The columns whose count reaches a size, for phase with either sign."""
    if not phase:
        return at_least(planes, n_planes, size)
    cdef vec negative = planes[n_planes - 1]
    cdef vec too_near_zero = at_least(planes, n_planes - 1, ((<Py_ssize_t>1) << (n_planes - 1)) - size + 1)
    return ~negative & at_least(planes, n_planes - 1, size) | negative & ~too_near_zero


cdef inline Choice choose_in_tally(
    const vec* planes, int n_planes, size_t first, size_t width, int32_t held, bint phase
) noexcept nogil:
    """For the neuron in columns [first, first + width)."""
    cdef size_t w, last = first + width - 1
    cdef uint64_t every = ~<uint64_t>0, head = every << first % 64, tail = every >> (63 - last % 64), columns
    # What turns a state of the neuron into a state of the word.
    cdef int64_t shift = first % 64 << phase
    cdef Choice other, best
    cdef uint64_t rivals[VEC_WORDS]
    vec_store(rivals, ~vec_splat(0))
    if first // 64 == last // 64:
        head &= tail
    best = choose_in_word(
        planes_of_word(planes, n_planes, first // 64), n_planes, head, every if held < 0 else held + shift, phase
    )
    best.state -= shift
    for w in range(first // 64 + 1, last // 64 + 1):
        shift, columns = shift - (64 << phase), tail if w == last // 64 else every
        if w % VEC_WORDS == 0:
            vec_store(rivals, reaching(planes + w // VEC_WORDS * n_planes, n_planes, best.strength, phase))
        if not rivals[w % VEC_WORDS]:
            continue
        other = choose_in_word(planes_of_word(planes, n_planes, w), n_planes, columns, held + shift, phase)
        other.state -= shift
        if other.strength > best.strength or (other.strength == best.strength and other.state == held):
            best = other
    return best


cdef struct Leaders:
    # The best states of every neuron in one vector of a tally: by sign, the columns of their axes.
    uint64_t columns[2][VEC_WORDS]


cdef inline vec narrowed_abreast(vec columns, vec plane, vec highest, uint64_t span) noexcept nogil:
    """`narrowed` for each neuron. `highest` marks their last columns, each `span` past the first."""
    cdef vec kept = columns & plane
    cdef vec none = ~(((kept & ~highest) + ~highest) | kept) & highest
    return kept | (columns & (none | (none - (none >> span))))


cdef inline void find_leaders(
    Leaders* leaders, const vec* planes, Py_ssize_t n_planes, uint64_t last_columns, uint64_t width, bint phase
) noexcept nogil:
    """Decide all the neurons of a vector at once, which needs a width that divides 64."""
    cdef vec sizes[MOST_PLANES]
    cdef vec highest = vec_splat(last_columns), columns = ~vec_splat(0), lower = vec_splat(0)
    cdef vec negative = planes[n_planes - 1] if phase else lower
    cdef Py_ssize_t p
    if phase:
        for p in range(n_planes - 1):
            sizes[p] = planes[p] ^ (negative & lower)
            lower = lower | planes[p]
    for p in range(n_planes - 1 - phase, -1, -1):
        columns = narrowed_abreast(columns, sizes[p] if phase else planes[p], highest, width - 1)
    vec_store(leaders.columns[0], columns & ~negative)
    vec_store(leaders.columns[1], columns & (negative | ~lower))


cdef inline int32_t choose_leader(const Leaders* leaders, size_t first, int32_t held, bint phase) noexcept nogil:
    """For the neuron whose columns begin at `first`."""
    cdef size_t word = first // 64 % VEC_WORDS, bit = first % 64
    cdef uint64_t positive = leaders.columns[0][word] >> bit
    cdef int axis
    if held != UNKNOWN and (leaders.columns[held & phase][word] >> (bit + (held >> phase))) & 1:
        return held
    if not phase:
        return lowest_bit(positive)
    axis = lowest_bit(positive | leaders.columns[1][word] >> bit)
    return 2 * axis + <int32_t>(~positive >> axis & 1)
