/* 32 counters side by side: bit i of planes[b] is bit b of counter i. */
typedef struct {
    uint32_t planes[COUNT_BITS];
} Counts;

static INLINED void clear_counts(Counts *counts)
{
    for (int b = 0; b < COUNT_BITS; b++)
        counts->planes[b] = 0;
}

/* A carry-save adder: adds a and b to *sum, and returns the carries. */
static INLINED uint32_t add_pair(uint32_t *sum, uint32_t a, uint32_t b)
{
    const uint32_t odd = a ^ b, carries = (a & b) | (odd & *sum);
    *sum ^= odd;
    return carries;
}

static INLINED uint32_t add_four(uint32_t *ones, uint32_t *twos, const uint32_t *column, const Offset *at)
{
    const uint32_t carries = add_pair(ones, column[at[0]], column[at[1]]);
    return add_pair(twos, carries, add_pair(ones, column[at[2]], column[at[3]]));
}

/* Add column[offsets[i]] for each i below n. `offsets` has room to be padded to a multiple of 8. */
static APART void add_synapses(Counts *counts, const uint32_t *column, Offset *offsets, uint32_t n)
{
    uint32_t ones = counts->planes[0], twos = counts->planes[1], fours = counts->planes[2];
    while (n % 8)
        offsets[n++] = EMPTY_OFFSET;
    for (const Offset *at = offsets, *end = offsets + n; at < end; at += 8) {
        uint32_t carries = add_four(&ones, &twos, column, at);
        carries = add_pair(&fours, carries, add_four(&ones, &twos, column, at + 4));
        for (uint32_t *plane = counts->planes + 3; carries; plane++) {
            const uint32_t before = *plane;
            *plane = before ^ carries;
            carries &= before;
        }
    }
    counts->planes[0] = ones;
    counts->planes[1] = twos;
    counts->planes[2] = fours;
}

/* The highest count among some counters, which are narrowed to those that have it. */
static APART uint32_t highest_count(const Counts *counts, uint32_t *chosen)
{
    uint32_t highest = 0, leaders = *chosen;
    for (int b = COUNT_BITS; b--;) {
        highest *= 2;
        if (leaders & counts->planes[b]) {
            leaders &= counts->planes[b];
            highest++;
        }
    }
    *chosen = leaders;
    return highest;
}

static INLINED uint32_t lowest_bit(uint32_t bits)
{
    return count_bits(~bits & (bits - 1));
}
