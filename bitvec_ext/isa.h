/* All that differs between instruction sets. A `vec` is VEC_WORDS lanes of uint64 and takes C's operators. */
#ifndef BITVEC_ISA_H
#define BITVEC_ISA_H

#include <stdint.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "bitvec needs a little-endian machine"
#endif

#define PRIMITIVE static inline __attribute__((always_inline))

/* The costs are the operations in a carry-save adder and in vec_popcount, for kernels that have a choice. */
#if defined(BITVEC_AVX512)
#include <immintrin.h>
#define VEC_WORDS 8
enum { ADDER_COST = 2, POPCOUNT_COST = 1 };
#elif defined(BITVEC_AVX2)
#include <immintrin.h>
#define VEC_WORDS 4
enum { ADDER_COST = 5, POPCOUNT_COST = 9 };
#elif defined(BITVEC_NEON)
#include <arm_neon.h>
#define VEC_WORDS 2
enum { ADDER_COST = 3, POPCOUNT_COST = 4 };
#else
#define VEC_WORDS 1
enum { ADDER_COST = 5, POPCOUNT_COST = 12 };
#endif

#if VEC_WORDS > 1
/* Aligned as a word only, so a vec may live anywhere: in an array, a struct or an object. */
typedef uint64_t vec __attribute__((vector_size(8 * VEC_WORDS), aligned(8)));
#else
typedef uint64_t vec;
#endif

PRIMITIVE vec vec_load(const void *from) { vec v; memcpy(&v, from, sizeof v); return v; }
PRIMITIVE void vec_store(void *to, vec v) { memcpy(to, &v, sizeof v); }
PRIMITIVE vec vec_splat(uint64_t word) { return (vec){0} + word; }
PRIMITIVE int popcount(uint64_t word) { return __builtin_popcountll(word); }
PRIMITIVE int lowest_bit(uint64_t word) { return __builtin_ctzll(word); }
PRIMITIVE int bit_length(uint64_t word) { return word ? 64 - __builtin_clzll(word) : 0; }
PRIMITIVE void prefetch(const void *address) { __builtin_prefetch(address); }
PRIMITIVE void prefetch_once(const void *address) { __builtin_prefetch(address, 0, 0); }

/* Three-input logic. Compilers fuse these into one instruction only some of the time. */
#if defined(BITVEC_AVX512)
#define TERNARY(a, b, c, truth) (vec)_mm512_ternarylogic_epi64((__m512i)a, (__m512i)b, (__m512i)c, truth)
PRIMITIVE vec vec_xor3(vec a, vec b, vec c) { return TERNARY(a, b, c, 0x96); }
PRIMITIVE vec vec_majority(vec a, vec b, vec c) { return TERNARY(a, b, c, 0xE8); }
PRIMITIVE vec vec_or_xor(vec a, vec b, vec c) { return TERNARY(a, b, c, 0xF6); }
#else
PRIMITIVE vec vec_xor3(vec a, vec b, vec c) { return a ^ b ^ c; }
PRIMITIVE vec vec_majority(vec a, vec b, vec c) { return (a & b) | ((a ^ b) & c); }
PRIMITIVE vec vec_or_xor(vec a, vec b, vec c) { return a | (b ^ c); }
#endif

/* vec_popcount counts each lane. vec_signs gathers the top bit of each lane. vec_any tests for a set bit.
   bytes_to_plane gathers one bit of each of 64 bytes; plane_to_bytes ORs it back. */
#if defined(BITVEC_AVX512)
PRIMITIVE vec vec_popcount(vec v) { return (vec)_mm512_popcnt_epi64((__m512i)v); }
PRIMITIVE unsigned vec_signs(vec v) { return _mm512_movepi64_mask((__m512i)v); }
PRIMITIVE int vec_any(vec v) { return _mm512_test_epi64_mask((__m512i)v, (__m512i)v) != 0; }
PRIMITIVE uint64_t bytes_to_plane(const uint8_t *bytes, int bit) {
    return _mm512_test_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8((char)(1 << bit)));
}
PRIMITIVE void plane_to_bytes(uint8_t *bytes, uint64_t plane, int bit) {
    vec_store(bytes, vec_load(bytes) | (vec)_mm512_maskz_set1_epi8(plane, (char)(1 << bit)));
}
#elif defined(BITVEC_AVX2)
PRIMITIVE vec vec_popcount(vec v) {
    const __m256i counts = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const vec nibble = vec_splat(0x0F0F0F0F0F0F0F0F);
    __m256i low = _mm256_shuffle_epi8(counts, (__m256i)(v & nibble));
    __m256i high = _mm256_shuffle_epi8(counts, (__m256i)((v >> 4) & nibble));
    return (vec)_mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
}
PRIMITIVE unsigned vec_signs(vec v) { return (unsigned)_mm256_movemask_pd((__m256d)v); }
PRIMITIVE int vec_any(vec v) { return !_mm256_testz_si256((__m256i)v, (__m256i)v); }
PRIMITIVE uint64_t bytes_to_plane(const uint8_t *bytes, int bit) {
    uint64_t low = (uint32_t)_mm256_movemask_epi8((__m256i)(vec_load(bytes) << (7 - bit)));
    uint64_t high = (uint32_t)_mm256_movemask_epi8((__m256i)(vec_load(bytes + 32) << (7 - bit)));
    return low | high << 32;
}
#elif defined(BITVEC_NEON)
PRIMITIVE vec vec_popcount(vec v) { return (vec)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vcntq_u8((uint8x16_t)v)))); }
PRIMITIVE unsigned vec_signs(vec v) { return (unsigned)(v[0] >> 63 | v[1] >> 63 << 1); }
PRIMITIVE int vec_any(vec v) { return vmaxvq_u32((uint32x4_t)v) != 0; }
#else
PRIMITIVE vec vec_popcount(vec v) { return (vec)popcount(v); }
PRIMITIVE unsigned vec_signs(vec v) { return (unsigned)(v >> 63); }
PRIMITIVE int vec_any(vec v) { return v != 0; }
#endif

/* vec_min is for lanes below 2^31. */
PRIMITIVE vec vec_min(vec a, vec b) {
#if defined(BITVEC_AVX512)
    return (vec)_mm512_min_epi32((__m512i)a, (__m512i)b);
#elif defined(BITVEC_AVX2)
    return (vec)_mm256_min_epi32((__m256i)a, (__m256i)b);
#else
    return b + ((a - b) & -((a - b) >> 63));
#endif
}

#define BYTE_LOWS 0x0101010101010101u
#if defined(BITVEC_AVX2)
PRIMITIVE void plane_to_bytes(uint8_t *bytes, uint64_t plane, int bit) {
    const vec select = vec_splat(0x8040201008040201u);
    for (uint64_t half = 0; half < 2; half++) {
        vec which = ((vec){0, 1, 2, 3} + 4 * half) * BYTE_LOWS;
        vec spread = (vec)_mm256_shuffle_epi8((__m256i)vec_splat(plane), (__m256i)which);
        vec set = (vec)_mm256_cmpeq_epi8((__m256i)(spread & select), (__m256i)select);
        vec_store(bytes + 32 * half, vec_load(bytes + 32 * half) | (set & vec_splat(BYTE_LOWS << bit)));
    }
}
#elif !defined(BITVEC_AVX512)
PRIMITIVE void plane_to_bytes(uint8_t *bytes, uint64_t plane, int bit) {
    for (int i = 0; i < 8; i++) {
        uint64_t eight, spread = ((plane >> 8 * i & 0xFF) * BYTE_LOWS) & 0x8040201008040201u;
        memcpy(&eight, bytes + 8 * i, 8);
        eight |= ((spread + 0x7F * BYTE_LOWS) >> 7 & BYTE_LOWS) << bit;
        memcpy(bytes + 8 * i, &eight, 8);
    }
}
#endif

/* extract_bits packs the bits of `word` that `mask` selects into the low end.
   Some processors with AVX2 take hundreds of cycles for the instruction that does it. */
#if defined(BITVEC_AVX512)
PRIMITIVE uint64_t extract_bits(uint64_t word, uint64_t mask) { return _pext_u64(word, mask); }
#else
PRIMITIVE uint64_t extract_bits(uint64_t word, uint64_t mask) {
    uint64_t packed = 0;
    if (!(mask & (mask + 1))) return word & mask;
    for (int i = 0; mask; mask &= mask - 1, i++) packed |= (word >> lowest_bit(mask) & 1) << i;
    return packed;
}
#endif

#if !defined(BITVEC_AVX512) && !defined(BITVEC_AVX2)
PRIMITIVE uint64_t bytes_to_plane(const uint8_t *bytes, int bit) {
    uint64_t plane = 0, eight;
    for (int i = 0; i < 8; i++) {
        memcpy(&eight, bytes + 8 * i, 8);
        plane |= ((eight >> bit & BYTE_LOWS) * 0x0102040810204080u >> 56) << 8 * i;
    }
    return plane;
}
#endif

/* copy_padded copies up to 64 bytes and zeroes the rest of 64. */
PRIMITIVE void copy_padded(uint8_t *to, const void *from, int n) {
#if defined(BITVEC_AVX512)
    _mm512_storeu_si512(to, _mm512_maskz_loadu_epi8(_bzhi_u64(~0ull, n), from));
#else
    memset(to, 0, 64);
    memcpy(to, from, n);
#endif
}

/* select_marked copies those of 64 numbers that `marks` selects, and counts them. It may write 16 more. */
PRIMITIVE int select_marked(uint32_t *to, const uint32_t *from, uint64_t marks) {
    int count = 0;
#if defined(BITVEC_AVX512)
    for (int i = 0; i < 64; i += 16) {
        __m512i chosen = _mm512_maskz_compress_epi32((__mmask16)(marks >> i), _mm512_loadu_si512(from + i));
        _mm512_storeu_si512(to + count, chosen);
        count += popcount(marks >> i & 0xFFFF);
    }
#else
    for (; marks; marks &= marks - 1) to[count++] = from[lowest_bit(marks)];
#endif
    return count;
}

/* `lanes` are vectors of signed numbers of 2, 4 or 8 bytes. `size` must be a constant, so that each choice folds. */
#define LANES_BYTES (VEC_WORDS > 2 ? 8 * VEC_WORDS : 16)
#define LANES_OF(type) type __attribute__((vector_size(LANES_BYTES)))
typedef uint64_t lanes __attribute__((vector_size(LANES_BYTES), aligned(8)));

#define LANEWISE(type, a, op, b) (lanes)((LANES_OF(type))a op (LANES_OF(type))b)
#define BY_SIZE(kind, a, op, b) \
    (size == 2 ? LANEWISE(kind##16_t, a, op, b) : \
     size == 4 ? LANEWISE(kind##32_t, a, op, b) : LANEWISE(kind##64_t, a, op, b))

PRIMITIVE lanes lanes_load(const void *from) { lanes v; memcpy(&v, from, sizeof v); return v; }
PRIMITIVE void lanes_store(void *to, lanes v) { memcpy(to, &v, sizeof v); }
PRIMITIVE lanes lanes_splat(int64_t value, int size) {
    if (size == 2) return (lanes)((LANES_OF(int16_t)){0} + (int16_t)value);
    if (size == 4) return (lanes)((LANES_OF(int32_t)){0} + (int32_t)value);
    return (lanes){0} + (uint64_t)value;
}
/* Sums and products wrap around. A comparison fills each lane with ones or zeros. */
PRIMITIVE lanes lanes_add(lanes a, lanes b, int size) { return BY_SIZE(uint, a, +, b); }
PRIMITIVE lanes lanes_subtract(lanes a, lanes b, int size) { return BY_SIZE(uint, a, -, b); }
PRIMITIVE lanes lanes_multiply(lanes a, lanes b, int size) { return BY_SIZE(uint, a, *, b); }
PRIMITIVE lanes lanes_at_most(lanes a, lanes b, int size) { return BY_SIZE(int, a, <=, b); }

/* Every bit set, or none, from a byte of -1 or 0. */
#if VEC_WORDS > 2
PRIMITIVE vec vec_splat_byte(int8_t byte) { return (vec)((LANES_OF(int8_t)){0} + byte); }
#else
PRIMITIVE vec vec_splat_byte(int8_t byte) { return vec_splat((uint64_t)(int64_t)byte); }
#endif

/* lanes_signs gathers the top bit of each byte. vec_rotate turns each word left by 0 to 63 bits. */
#if defined(BITVEC_AVX512)
PRIMITIVE uint64_t lanes_signs(lanes v) { return _mm512_movepi8_mask((__m512i)v); }
PRIMITIVE vec vec_rotate(vec v, unsigned bits) { return (vec)_mm512_rolv_epi64((__m512i)v, _mm512_set1_epi64(bits)); }
#else
#if defined(BITVEC_AVX2)
PRIMITIVE uint64_t lanes_signs(lanes v) { return (uint32_t)_mm256_movemask_epi8((__m256i)v); }
#else
PRIMITIVE uint64_t lanes_signs(lanes v) {
    v = (v >> 7 & BYTE_LOWS);
    return v[0] * 0x0102040810204080u >> 56 | v[1] * 0x0102040810204080u >> 56 << 8;
}
#endif
PRIMITIVE vec vec_rotate(vec v, unsigned bits) { return v << bits | v >> (-bits & 63); }
#endif

/* These builtins also ask whether the operating system saves the wide registers. */
#if defined(__x86_64__)
PRIMITIVE int cpu_has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("popcnt");
}
PRIMITIVE int cpu_has_avx512(void) {
    return cpu_has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vpopcntdq");
}
#else
PRIMITIVE int cpu_has_avx2(void) { return 0; }
PRIMITIVE int cpu_has_avx512(void) { return 0; }
#endif
#if defined(__aarch64__)
PRIMITIVE int cpu_has_neon(void) { return 1; }
#else
PRIMITIVE int cpu_has_neon(void) { return 0; }
#endif

#endif
