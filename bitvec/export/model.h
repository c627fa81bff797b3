#ifndef MODEL_INCLUDED
#define MODEL_INCLUDED

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "interface.inc"

typedef enum {
    MODEL_NONE,      /* no stored pattern qualifies */
    MODEL_UNIQUE,
    MODEL_AMBIGUOUS, /* a pattern with another id is less than min_margin further away */
    MODEL_INVALID    /* Python refuses this query: a padding bit is set, or a state is out of range */
} model_status;

typedef struct {
    model_status status;
    int32_t row; /* as in Python; -1 without a match */
#if PERCEPTRON
    uint32_t key[MODEL_OUTPUTS]; /* the state of each output */
#else
    int32_t distance; /* -1 without a match */
    uint32_t compared; /* positions known on both sides */
#endif
#if TEXT_IDS
    const char *id; /* UTF-8, followed by a zero byte; "" without a match */
    size_t id_length;
#elif FLOAT_IDS
    double id; /* -1 without a match */
#else
    int64_t id; /* -1 without a match */
#endif
} model_answer;

#if PERCEPTRON
/* A query is the state of each input, from 0 to MODEL_STATES - 1.
#elif TEXTS
/* A query is one UTF-8 string for each column of the index, in order: numbers in decimal, and NULL for unknown.
#elif SYMBOLS
/* A query is one symbol for each position. The values that the index takes for missing mean unknown here too.
#else
/* A query is MODEL_QUERY_LENGTH bytes of packed bits, in the bit order of the index.
#endif
 * The functions keep no state, so any thread or interrupt may call them. */
#if PERCEPTRON

/* The pattern that the outputs name: what `predict` gives in Python, with its label as the id. */
model_answer model_predict(const model_symbol *query);

/* The same, passing over each input i for which unknown[i] is not 0. */
model_answer model_predict_partial(const model_symbol *query, const uint8_t *unknown);
#else

#define MODEL_NO_LIMIT UINT32_MAX

/* The nearest pattern within max_distance: what `identify` gives in Python, whose default min_margin is 1. */
model_answer model_identify(const model_symbol *query, uint32_t max_distance, uint32_t min_margin);
#if SYMBOLS

/* The same, passing over each position i for which unknown[i] is not 0. */
model_answer model_identify_partial(
    const model_symbol *query, const uint8_t *unknown, uint32_t max_distance, uint32_t min_margin);
#endif
#endif

#ifdef __cplusplus
}
#endif

#endif
