/* Checks each primitive of isa.h against a loop over bits. Prints the vector's width in words. */
#include <stdio.h>
#include <stdlib.h>

#include "isa.h"

#define CHECK(condition) if (!(condition)) { printf("failed: %s\n", #condition); exit(1); }

static uint64_t draw(int round) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    uint64_t word = state ^ state >> 31;
    switch (round % 5) {
    case 0: return 0;
    case 1: return ~(uint64_t)0;
    case 2: return (uint64_t)1 << word % 64;
    default: return word;
    }
}

static void check_vectors(const uint64_t *a, const uint64_t *b, const uint64_t *c) {
    uint64_t sum[8], carry[8], mixed[8], counts[8], same[8], least[8], any = 0;
    unsigned signs = 0;
    vec x = vec_load(a), y = vec_load(b), z = vec_load(c);
    vec_store(sum, vec_xor3(x, y, z));
    vec_store(carry, vec_majority(x, y, z));
    vec_store(mixed, vec_or_xor(x, y, z));
    vec_store(counts, vec_popcount(x));
    vec_store(same, vec_splat(b[0]));
    vec_store(least, vec_min(x >> 33, y >> 33));
    for (int w = 0; w < VEC_WORDS; w++) {
        CHECK(least[w] == (a[w] < b[w] ? a[w] : b[w]) >> 33);
        uint64_t count = 0;
        for (int i = 0; i < 64; i++) {
            unsigned p = a[w] >> i & 1, q = b[w] >> i & 1, r = c[w] >> i & 1;
            CHECK((sum[w] >> i & 1) + 2 * (carry[w] >> i & 1) == p + q + r);
            CHECK((mixed[w] >> i & 1) == (p || q != r));
            count += p;
        }
        CHECK(counts[w] == count && (uint64_t)popcount(a[w]) == count && same[w] == b[0]);
        signs |= (unsigned)(a[w] >> 63) << w;
        any |= a[w];
    }
    CHECK(vec_signs(x) == signs && vec_any(x) == (any != 0));
}

static void check_planes(const uint8_t *bytes, uint64_t word, uint64_t mask, int n) {
    uint8_t back[64] = {0};
    uint32_t numbers[64], chosen[80];
    uint64_t packed = 0;
    int count = 0;
    for (int bit = 0; bit < 8; bit++) {
        uint64_t plane = bytes_to_plane(bytes, bit);
        for (int i = 0; i < 64; i++) CHECK((plane >> i & 1) == (bytes[i] >> bit & 1u));
        plane_to_bytes(back, plane, bit);
    }
    CHECK(!memcmp(back, bytes, 64));
    copy_padded(back, bytes, n);
    for (int i = 0; i < 64; i++) {
        CHECK(back[i] == (i < n ? bytes[i] : 0));
        numbers[i] = 1000 + i;
    }
    CHECK(select_marked(chosen, numbers, mask) == popcount(mask));
    for (int i = 0; i < 64; i++) {
        if (!(mask >> i & 1)) continue;
        CHECK(chosen[count] == numbers[i]);
        packed |= (word >> i & 1) << count++;
    }
    CHECK(extract_bits(word, mask) == packed);
}

int main(void) {
    for (int round = 0; round < 2000; round++) {
        uint64_t a[8], b[8], c[8];
        for (int w = 0; w < 8; w++) {
            a[w] = draw(round % 7 ? round : w == round % 8 ? 2 : 0);
            b[w] = draw(round / 5);
            c[w] = draw(round / 25);
        }
        check_vectors(a, b, c);
        check_planes((const uint8_t *)a, b[0], c[0], round % 65);
    }
    printf("%d\n", VEC_WORDS);
    return 0;
}
