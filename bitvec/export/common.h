/* Hints that keep speed and size much the same at every level of optimisation. */
#ifdef __GNUC__
#define INLINED inline __attribute__((always_inline))
#define APART __attribute__((noinline))
#else
#define INLINED inline
#define APART
#endif

#define NOTHING UINT32_MAX
#define ONE UINT32_C(1)

static INLINED uint32_t smaller(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static INLINED uint32_t count_bits(uint32_t bits)
{
    bits -= bits >> 1 & UINT32_C(0x55555555);
    bits = (bits & UINT32_C(0x33333333)) + (bits >> 2 & UINT32_C(0x33333333));
    return (uint32_t)(((bits + (bits >> 4)) & UINT32_C(0x0F0F0F0F)) * UINT32_C(0x01010101)) >> 24;
}

/* A slot is a pattern's place in the tables. */
static INLINED uint32_t row_of(uint32_t slot)
{
#if LISTED_ROWS
    return rows[slot];
#else
    return slot;
#endif
}

/* A slot's id, or the number of its text. */
static INLINED int64_t id_of(uint32_t slot)
{
#if LISTED_IDS
    return ids[slot];
#elif TEXT_IDS
    return slot;
#else
    return row_of(slot);
#endif
}

/* Give the answer the row and id of a slot, which may be NOTHING. */
static INLINED void set_row_and_id(model_answer *answer, uint32_t slot)
{
    const int found = slot != NOTHING;
    const int64_t id = found ? id_of(slot) : -1;
    answer->row = found ? (int32_t)row_of(slot) : -1;
#if TEXT_IDS
    answer->id = found ? (const char *)id_texts + id_starts[id] : "";
    answer->id_length = found ? (size_t)(id_starts[id + 1] - id_starts[id] - 1) : 0;
#elif FLOAT_IDS
    answer->id = -1;
    if (found)
        memcpy(&answer->id, &id, sizeof answer->id);
#else
    answer->id = id;
#endif
}
