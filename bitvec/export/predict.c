/* The binarized vector perceptron. Each column of `synapses` serves 32 output axes, with one word for every
 * state of every input. An axis's field is the sum of its bits in the words that the query picks. */
#include "model.h"

#include <string.h>

#include "tables.inc"

#include "common.h"

#include "counting.h"

typedef struct {
    const model_symbol *states;
    const uint8_t *unknown; /* may be NULL */
    uint32_t first, count;  /* the block of inputs that `offsets` holds, and how many of them are known */
    Offset offsets[BLOCK_LENGTH];
} Query;

/* Pick the words of a block of inputs. Fails on a state that is out of range. */
static APART int pick_block(Query *query, uint32_t first)
{
    const uint32_t end = smaller(first + BLOCK_LENGTH, MODEL_POSITIONS);
    const model_symbol *states = query->states;
    const uint8_t *unknown = query->unknown;
    Offset *offset = query->offsets;
    for (uint32_t input = first; input < end; input++) {
        if (!unknown || !unknown[input]) {
            const uint32_t state = states[input];
            if (state >= MODEL_STATES)
                return 0;
            *offset++ = (Offset)(input * MODEL_STATES + state);
        }
    }
    query->first = first;
    query->count = (uint32_t)(offset - query->offsets);
    return 1;
}

#if PHASE
/* Turn each state into its opposite. */
static INLINED void negate(Query *query)
{
    for (uint32_t i = 0; i < query->count; i++)
        query->offsets[i] ^= 1;
}

/* Replace `fields` by its absolute difference from `opposed`. Returns the counters in which it was the smaller. */
static INLINED uint32_t subtract(Counts *fields, const Counts *opposed)
{
    uint32_t no_borrow = NOTHING, negative, carries;
    for (int b = 0; b < COUNT_BITS; b++)
        no_borrow = add_pair(fields->planes + b, ~opposed->planes[b], no_borrow);
    carries = negative = ~no_borrow;
    for (int b = 0; b < COUNT_BITS; b++) {
        fields->planes[b] ^= negative;
        carries = add_pair(fields->planes + b, carries, 0);
    }
    return negative;
}

#endif
/* The sizes of the fields of one column, and which of them are negative. */
static APART int sum_fields(Counts *fields, uint32_t *negative, Query *query, const uint32_t *column)
{
#if PHASE
    Counts opposed;
    clear_counts(&opposed);
#endif
    clear_counts(fields);
    for (uint32_t first = 0; first < MODEL_POSITIONS; first += BLOCK_LENGTH) {
        if (query->first != first && !pick_block(query, first))
            return 0;
        add_synapses(fields, column, query->offsets, query->count);
#if PHASE
        negate(query);
        add_synapses(&opposed, column, query->offsets, query->count);
        negate(query);
#endif
    }
#if PHASE
    *negative = subtract(fields, &opposed);
#else
    *negative = 0;
#endif
    return 1;
}

/* Give each output its strongest state, the lowest among equals. Outputs lie end to end along the columns. */
static INLINED int find_key(uint32_t *key, Query *query)
{
    Counts fields;
    uint32_t negative = 0, place = 0;
    for (uint32_t output = 0; output < MODEL_OUTPUTS; output++) {
        uint32_t strongest = 0;
        for (uint32_t axis = 0; axis < N_AXES;) {
            const uint32_t shift = place % 32, width = smaller(32 - shift, N_AXES - axis);
            uint32_t leaders = NOTHING >> (32 - width) << shift, strength;
            if (!shift && !sum_fields(&fields, &negative, query, synapses + place / 32 * COLUMN_LENGTH))
                return 0;
            strength = highest_count(&fields, &leaders);
            if (!axis || strength > strongest) {
                const uint32_t bit = lowest_bit(leaders);
                strongest = strength;
                key[output] = (axis + bit - shift) * (KEY_BASE / N_AXES) + (negative >> bit & 1);
            }
            axis += width;
            place += width;
        }
    }
    return 1;
}

#if OWN_KEYS
/* The slot of a key among the sorted `keys`, or NOTHING. */
static APART uint32_t slot_of(const uint32_t *key)
{
    uint32_t low = 0, high = N_KEYS;
    while (low < high) {
        const uint32_t middle = (low + high) / 2, first = middle * MODEL_OUTPUTS;
        uint32_t i = 0;
        while (key[i] == keys[first + i])
            if (++i == MODEL_OUTPUTS)
                return middle;
        if (key[i] < keys[first + i])
            high = middle;
        else
            low = middle + 1;
    }
    return NOTHING;
}
#else
static INLINED uint32_t digit_of(uint32_t state)
{
#if PHASE
    return state / 2 + state % 2 * N_AXES;
#else
    return state;
#endif
}

/* Output 0 is the lowest digit of the row, and each other output a higher digit plus the lowest. */
static APART uint32_t slot_of(const uint32_t *key)
{
    const uint32_t lowest = digit_of(key[0]);
    uint64_t row = 0;
    for (uint32_t output = MODEL_OUTPUTS; output--;) {
        uint32_t digit = digit_of(key[output]);
        if (output)
            digit += (digit < lowest ? KEY_BASE : 0) - lowest;
        row = row * KEY_BASE + digit;
        if (row >= MODEL_PATTERNS)
            return NOTHING;
    }
    return (uint32_t)row;
}
#endif

APART model_answer model_predict_partial(const model_symbol *states, const uint8_t *unknown)
{
    model_answer answer;
    Query query;
    uint32_t slot = NOTHING;
    query.states = states;
    query.unknown = unknown;
    query.first = NOTHING;
    memset(&answer, 0, sizeof answer);
    answer.status = MODEL_INVALID;
    if (find_key(answer.key, &query)) {
        slot = slot_of(answer.key);
        answer.status = slot == NOTHING ? MODEL_NONE : MODEL_UNIQUE;
    }
    set_row_and_id(&answer, slot);
    return answer;
}

model_answer model_predict(const model_symbol *query)
{
    return model_predict_partial(query, NULL);
}
