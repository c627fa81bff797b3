# Random thresholds, from eight xoshiro256++ streams and a logarithm that rounds alike everywhere.

cdef enum:
    BATCH = 256
    # Metropolis skips one visit in 32. Otherwise flips of no cost are certain, and sweeps can cycle.
    SKIP_MASK = 31

cdef struct Noise:
    uint64_t words[4][8]

cdef union FloatBits:
    float number
    int32_t bits


cdef inline uint64_t split_mix(uint64_t* counter) noexcept nogil:
    counter[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = counter[0]
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef void random_lines(Noise* noise, void* out, Py_ssize_t n_lines) noexcept nogil:
    """Fill lines of 64 bytes."""
    cdef vec a, b, c, d, shifted
    cdef Py_ssize_t piece, line
    cdef int word
    for piece in range(8 // VEC_WORDS):
        word = piece * VEC_WORDS
        a, b = vec_load(&noise.words[0][word]), vec_load(&noise.words[1][word])
        c, d = vec_load(&noise.words[2][word]), vec_load(&noise.words[3][word])
        for line in range(n_lines):
            vec_store(<uint64_t*>out + 8 * line + word, vec_rotate(a + d, 23) + a)
            shifted = b << 17
            c, d = c ^ a, d ^ b
            b, a = b ^ c, a ^ d
            c, d = c ^ shifted, vec_rotate(d, 45)
        vec_store(&noise.words[0][word], a)
        vec_store(&noise.words[1][word], b)
        vec_store(&noise.words[2][word], c)
        vec_store(&noise.words[3][word], d)


cdef inline float halvings(int32_t uniform) noexcept nogil:
    """-log2(uniform / 2^31), to within 0.0002."""
    cdef FloatBits value
    value.number = <float>uniform
    cdef float whole = <float>(158 - (value.bits >> 23))
    value.bits = (value.bits & 0x7FFFFF) | 0x3F800000
    cdef float x = value.number - <float>1
    cdef float bend = <float>0.43807 + x * (<float>-0.23669 + x * <float>0.08031)
    return whole - (x + x * (<float>1 - x) * bend)


cdef inline int64_t get_lane(const void* values, Py_ssize_t i, int size) noexcept nogil:
    if size == 2:
        return (<const int16_t*>values)[i]
    return (<const int32_t*>values)[i] if size == 4 else (<const int64_t*>values)[i]


cdef inline void set_lane(void* values, Py_ssize_t i, int64_t value, int size) noexcept nogil:
    if size == 2:
        (<int16_t*>values)[i] = <int16_t>value
    elif size == 4:
        (<int32_t*>values)[i] = <int32_t>value
    else:
        (<int64_t*>values)[i] = value


cdef inline void to_thresholds(
    const uint32_t* raw, char* out, Py_ssize_t count, float scale, bint heat_bath, int size
) noexcept nogil:
    """Floors of exponential (Metropolis) or logistic (heat bath) variates. A skip is the lowest integer."""
    cdef FloatBits value, limit
    cdef int32_t uniform, negative, narrow, skipped, may_skip = scale > 0
    cdef int64_t wide
    cdef Py_ssize_t k
    limit.number = 32766 if size == 2 else 2.0 ** (8 * size - 2)
    for k in range(count):
        uniform = (raw[k] >> 1) | 1
        value.number = halvings(uniform)
        negative = skipped = 0
        if heat_bath:
            value.number -= halvings(0x7FFFFFFF - uniform + 1)
            negative = value.bits >> 31
        else:
            skipped = -(((raw[k] & SKIP_MASK) == 0) & may_skip)
        value.number *= scale
        # Magnitudes compare as integers do, and that form of the clamp vectorises.
        value.bits = min(value.bits & <int32_t>0x7FFFFFFF, limit.bits)
        if size == 8:
            wide = <int64_t>value.number ^ negative
            set_lane(out, k, (wide | skipped) ^ (skipped & INT64_MAX), 8)
        else:
            narrow = <int32_t>value.number ^ negative
            set_lane(out, k, (narrow | skipped) ^ (skipped & <int32_t>(0x7FFF if size == 2 else 0x7FFFFFFF)), size)


cdef inline void draw_sized(
    Noise* noise, char* out, Py_ssize_t count, double temperature, bint heat_bath, int size
) noexcept nogil:
    cdef uint32_t raw[BATCH]
    cdef float scale = <float>min(temperature * 0.34657359027997264, 1e30)  # ln(2) / 2
    cdef Py_ssize_t n_lines
    while count > 0:
        n_lines = (min(count, <Py_ssize_t>BATCH) + 31) // 32 * 2
        random_lines(noise, raw, n_lines)
        if heat_bath:
            to_thresholds(raw, out, 16 * n_lines, scale, True, size)
        else:
            to_thresholds(raw, out, 16 * n_lines, scale, False, size)
        out += BATCH * size
        count -= BATCH


cdef void draw_thresholds(
    Noise* noise, void* out, Py_ssize_t count, double temperature, bint heat_bath, int size
) noexcept nogil:
    """Write `count` thresholds of `size` bytes, and up to 31 more."""
    if size == 2:
        draw_sized(noise, <char*>out, count, temperature, heat_bath, 2)
    elif size == 4:
        draw_sized(noise, <char*>out, count, temperature, heat_bath, 4)
    else:
        draw_sized(noise, <char*>out, count, temperature, heat_bath, 8)
