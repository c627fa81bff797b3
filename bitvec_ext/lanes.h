/* Vectors of signed lanes of 2, 4 or 8 bytes. `size` must be a constant, so that each choice folds away. */
#ifndef BITVEC_LANES_H
#define BITVEC_LANES_H

#include "isa.h"

#define LANES_BYTES (VEC_WORDS > 2 ? 8 * VEC_WORDS : 16)
#define LANES_OF(type) type __attribute__((vector_size(LANES_BYTES)))
typedef uint64_t lanes __attribute__((vector_size(LANES_BYTES), aligned(8)));

#define LANEWISE(type, a, op, b) (lanes)((LANES_OF(type))a op (LANES_OF(type))b)
#define BY_SIZE(kind, a, op, b) \
    (size == 2 ? LANEWISE(kind##16_t, a, op, b) : size == 4 ? LANEWISE(kind##32_t, a, op, b) : LANEWISE(kind##64_t, a, op, b))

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

#endif
