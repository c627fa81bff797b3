/* Counts the instructions of the exported model and of plain scans over the same queries, on an emulated
 * mps2-an385. work.h has the patterns and the queries. Each line is: name, instructions, checksum of answers. */
#include <stdio.h>

#include "model.h"
#include "work.h"

/* The board's first timer counts down at 25 MHz, and the emulator runs one instruction a nanosecond. */
#define TIMER ((volatile uint32_t *)0x40000000)
#define INSTRUCTIONS_A_TICK 40

static uint32_t digest(int32_t row, int32_t distance, int ambiguous)
{
    return row < 0 ? 0 : (uint32_t)((row * 8191 + distance) * 2 + ambiguous);
}

static uint32_t exported(uint32_t i)
{
#if PERCEPTRON
    return (uint32_t)model_predict((const model_symbol *)queries + i * MODEL_QUERY_LENGTH).row;
#else
    const model_answer found = model_identify((const model_symbol *)queries + i * MODEL_QUERY_LENGTH, LIMIT, 1);
    return digest(found.row, found.distance, found.status == MODEL_AMBIGUOUS);
#endif
}

/* A scan that leaves each pattern as soon as it is further away than the best so far. */
#define SCAN(name, MEASURE)                                          \
    static uint32_t name(uint32_t i)                                 \
    {                                                                \
        const Cell *query = plain_queries + i * WIDTH;               \
        uint32_t limit = LIMIT;                                      \
        int32_t best = -1, tied = 0;                                 \
        for (int32_t row = 0; row < MODEL_PATTERNS; row++) {         \
            const Cell *pattern = plain_patterns + row * WIDTH;      \
            uint32_t distance = 0;                                   \
            for (uint32_t j = 0; j < WIDTH; j++) {                   \
                MEASURE;                                             \
            }                                                        \
            tied = best >= 0 && distance == limit;                   \
            best = tied ? best : row;                                \
            limit = distance;                                        \
        too_far:;                                                    \
        }                                                            \
        return digest(best, (int32_t)limit, tied);                   \
    }

#if PERCEPTRON
/* The same weights as bytes, [input][state][column], added into one counter a column. */
static uint32_t plain_sums(uint32_t i)
{
    uint16_t fields[WIDTH] = {0};
    uint32_t key[MODEL_OUTPUTS] = {0}, row = 0, base = WIDTH / MODEL_OUTPUTS;
    for (uint32_t j = 0; j < MODEL_POSITIONS; j++)
        for (uint32_t c = 0; c < WIDTH; c++)
            fields[c] += weights[(j * MODEL_STATES + queries[i * MODEL_POSITIONS + j]) * WIDTH + c];
    for (uint32_t output = 0; output < MODEL_OUTPUTS; output++)
        for (uint32_t state = 1; state < base; state++)
            if (fields[output * base + state] > fields[output * base + key[output]])
                key[output] = state;
    for (uint32_t output = MODEL_OUTPUTS; output--;)
        row = row * base + (output ? (key[output] + base - key[0]) % base : key[0]);
    (void)digest;
    return row < MODEL_PATTERNS ? row : UINT32_MAX;
}
#elif BITS
static inline uint32_t by_halving(uint32_t x)
{
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    return ((x + (x >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
}

SCAN(builtin_popcount, if ((distance += __builtin_popcount(query[j] ^ pattern[j])) > limit) goto too_far)
SCAN(inline_popcount, if ((distance += by_halving(query[j] ^ pattern[j])) > limit) goto too_far)
SCAN(bit_by_bit, for (uint32_t x = query[j] ^ pattern[j]; x; x &= x - 1) if (++distance > limit) goto too_far)
#else
SCAN(symbol_by_symbol, if (query[j] != pattern[j] && ++distance > limit) goto too_far)
#endif

/* Two instructions a turn, to check the clock. */
static uint32_t million(uint32_t i)
{
    uint32_t turns = 500000;
    __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(turns) : : "cc");
    return i;
}

static void count(const char *name, uint32_t (*answer)(uint32_t), uint32_t n_queries)
{
    uint32_t checksum = 0;
    const uint32_t began = TIMER[1];
    for (uint32_t i = 0; i < n_queries; i++)
        checksum = checksum * 31 + answer(i);
    const uint64_t instructions = (uint64_t)(began - TIMER[1]) * INSTRUCTIONS_A_TICK / n_queries;
    printf("%s %lu %lu\n", name, (unsigned long)instructions, (unsigned long)checksum);
}

#define COUNT(function) count(#function, function, N_QUERIES)

int main(void)
{
    TIMER[2] = TIMER[1] = UINT32_MAX;
    TIMER[0] = 1;
    count("million", million, 1);
    COUNT(exported);
#if PERCEPTRON
    COUNT(plain_sums);
#elif BITS
    COUNT(builtin_popcount);
    COUNT(inline_popcount);
    COUNT(bit_by_bit);
#else
    COUNT(symbol_by_symbol);
#endif
    return 0;
}
