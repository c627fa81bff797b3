from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t


cdef extern from "isa.h" nogil:
    # Declared as an integer so that Cython passes C's operators through. Make one with vec_splat, and test
    # one with vec_any: C has no cast from a number to a vector, nor from a vector to a truth value.
    ctypedef uint64_t vec
    enum: VEC_WORDS, ADDER_COST, POPCOUNT_COST

    vec vec_min(vec a, vec b)
    vec vec_load(const void* source)
    void vec_store(void* target, vec v)
    vec vec_splat(uint64_t word)
    vec vec_xor3(vec a, vec b, vec c)
    vec vec_majority(vec a, vec b, vec c)
    vec vec_or_xor(vec a, vec b, vec c)
    vec vec_popcount(vec v)
    vec vec_rotate(vec v, unsigned bits)
    vec vec_splat_byte(int8_t byte)
    unsigned vec_signs(vec v)
    bint vec_any(vec v)

    int popcount(uint64_t word)
    int lowest_bit(uint64_t word)
    int bit_length(uint64_t word)
    uint64_t extract_bits(uint64_t word, uint64_t mask)
    uint64_t bytes_to_plane(const uint8_t* sixty_four, int bit)
    void plane_to_bytes(uint8_t* sixty_four, uint64_t plane, int bit)
    void copy_padded(uint8_t* sixty_four, const void* source, int n)
    int select_marked(uint32_t* target, const uint32_t* sixty_four, uint64_t marks)
    void prefetch(const void* address)
    void prefetch_once(const void* address)

    # Like a vec, it takes C's logical operators as they are.
    ctypedef uint64_t lanes
    enum: LANES_BYTES

    lanes lanes_load(const void* source)
    void lanes_store(void* target, lanes v)
    lanes lanes_splat(int64_t value, int size)
    lanes lanes_add(lanes a, lanes b, int size)
    lanes lanes_subtract(lanes a, lanes b, int size)
    lanes lanes_multiply(lanes a, lanes b, int size)
    lanes lanes_at_most(lanes a, lanes b, int size)
    uint64_t lanes_signs(lanes v)

    bint cpu_has_avx2()
    bint cpu_has_avx512()
    bint cpu_has_neon()
