/* Replays queries that Python has answered. `main` returns 0 if the model agrees on all of them, and otherwise
 * the number of the first on which it does not, from 1 up to 255. It prints nothing, so that it links anywhere. */
#include "model.h"

#include <string.h>

#include "tables.inc"

static model_answer ask(uint32_t i)
{
#if TEXTS
    static model_symbol query[MODEL_QUERY_LENGTH];
    for (uint32_t j = 0; j < MODEL_QUERY_LENGTH; j++) {
        const int32_t start = queries[i * MODEL_QUERY_LENGTH + j];
        query[j] = start < 0 ? NULL : (const char *)texts + start;
    }
#else
    const model_symbol *query = (const model_symbol *)queries + i * MODEL_QUERY_LENGTH;
#endif
#if PERCEPTRON
    if (i < N_PARTIAL)
        return model_predict_partial(query, unknown + i * MODEL_QUERY_LENGTH);
    return model_predict(query);
#else
#if PARTIAL
    if (i < N_PARTIAL)
        return model_identify_partial(query, unknown + i * MODEL_QUERY_LENGTH, max_distances[i], min_margins[i]);
#endif
    return model_identify(query, max_distances[i], min_margins[i]);
#endif
}

static int agrees(const model_answer *answer, uint32_t i)
{
    if (answer->status != (model_status)statuses[i] || answer->row != rows[i])
        return 0;
#if PERCEPTRON
    if (memcmp(answer->key, keys + i * MODEL_OUTPUTS, sizeof answer->key))
        return 0;
#else
    if (answer->distance != distances[i] || answer->compared != compared[i])
        return 0;
#endif
#if TEXT_IDS
    return answer->id_length + 1 == (size_t)(id_starts[i + 1] - id_starts[i])
        && !memcmp(answer->id, id_texts + id_starts[i], answer->id_length + 1);
#else
    return !memcmp(&answer->id, ids + i, sizeof answer->id);
#endif
}

int main(void)
{
    for (uint32_t i = 0; i < N_VECTORS; i++) {
        const model_answer answer = ask(i);
        if (!agrees(&answer, i))
            return i < 255 ? (int)i + 1 : 255;
    }
    return 0;
}
