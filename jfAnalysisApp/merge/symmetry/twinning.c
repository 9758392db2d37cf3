#include "merge/symmetry/twinning.h"

#include <stdlib.h>

enum { LEAST_PAIRS = 40 };
/* Noise widens L. Choosing pairs by their sum does not bias it, since L is independent of that. */
#define LEAST_SUM 6.0  /* sigmas */
#define MOST_NOISE 0.5 /* of the mean intensity */

typedef struct unique {
    jf_index_key key;
    const jf_normalised *row;
} unique;

/* One observation of each, in a table with linear probing. */
typedef struct unique_table {
    jf_equivalents equivalents;
    unique *slots;
    size_t size;
} unique_table;

/* 0 for one that is centric or enhanced. */
static jf_index_key general_key(const jf_equivalents *all, const int16_t hkl[3])
{
    const jf_index_key own = llabs(jf_equivalent_key(all, 0, hkl));
    jf_index_key most = own;
    for (uint32_t i = 1; i < all->count; i++) {
        const jf_index_key key = llabs(jf_equivalent_key(all, i, hkl));
        if (key == own)
            return 0;
        most = JF_MAX(most, key);
    }
    return most;
}

static unique *slot_of(const unique_table *table, jf_index_key key)
{
    size_t place = (size_t)(jf_lot_of_key(key) * (double)table->size);
    while (table->slots[place].key && table->slots[place].key != key)
        place = place + 1 < table->size ? place + 1 : 0;
    return &table->slots[place];
}

static void fill_table(const jf_sample *sample, unique_table *table)
{
    const jf_normalised_rows *rows = &sample->neighbours;
    for (const jf_normalised *row = rows->all; row < rows->all + rows->count; row++) {
        int16_t hkl[3];
        jf_aligned_indices(sample, row, hkl);
        const jf_index_key key = general_key(&table->equivalents, hkl);
        if (key && row->sigma < MOST_NOISE * (row->parity + fabsf(row->value) / 2) &&
            !slot_of(table, key)->key)
            *slot_of(table, key) = (unique){key, row};
    }
}

/* Twice the shortest rows of the reciprocal lattice. */
static jf_change offsets_of(const jf_lattice_group *lattice)
{
    const jf_basis reciprocal = jf_reciprocal(&lattice->axes);
    jf_basis shortest = jf_niggli(reciprocal);
    for (int i = 0; i < 3; i++)
        shortest.v[i] = jf_scale(shortest.v[i], 2);
    return jf_change_between(&reciprocal, &shortest);
}

/* Negative if the pair is of no use. */
static double size_of_l(const jf_normalised *one, const jf_normalised *other)
{
    if (!other || other == one)
        return -1;
    const double sum = (double)one->value + other->value;
    if (sum < LEAST_SUM * sqrt(jf_square(one->sigma) + jf_square(other->sigma)))
        return -1;
    return fmin(fabs((double)one->value - other->value) / sum, 1);
}

static jf_l_test test_pairs(const jf_sample *sample, const unique_table *table)
{
    const jf_change offsets = offsets_of(&sample->lattice.group);
    double sum = 0, count = 0;
    for (const unique *one = table->slots; one < table->slots + table->size; one++)
        for (int i = 0; i < 3 && one->key; i++) {
            int16_t hkl[3];
            jf_aligned_indices(sample, one->row, hkl);
            for (int j = 0; j < 3; j++)
                hkl[j] = (int16_t)(hkl[j] + offsets.rows[i][j]);
            const jf_index_key key = general_key(&table->equivalents, hkl);
            const double size = size_of_l(one->row, slot_of(table, key)->row);
            if (size >= 0)
                sum += size, count++;
        }
    /* Pairs share reflections, and so count for less. */
    return count < LEAST_PAIRS ? (jf_l_test){NAN, NAN}
                               : (jf_l_test){sum / count, 0.4 / sqrt(count)};
}

bool jf_run_l_test(const jf_sample *sample, jf_rotations rotations, jf_l_test *test,
                   jf_error *error)
{
    const jf_lattice_group *lattice = &sample->lattice.group;
    unique_table table = {jf_equivalents_under(lattice, rotations, &lattice->rotations[0]),
                          .size = 2 * sample->neighbours.count + 1};
    table.slots = jf_allocate(table.size, sizeof *table.slots, error);
    if (!table.slots)
        return false;
    fill_table(sample, &table);
    *test = test_pairs(sample, &table);
    free(table.slots);
    return true;
}

static double mean_at(double fraction)
{
    const double product = fraction * (1 - fraction), rest = 1 - 4 * product;
    return (rest * (1 - 6 * product) - 8 * product * product * log(4 * product)) /
           (2 * rest * rest);
}

double jf_twin_fraction(double mean)
{
    if (isnan(mean))
        return NAN;
    int hundredths = 0;
    while (hundredths < 50 && mean_at((hundredths + 0.5) / 100) > mean)
        hundredths++;
    return hundredths / 100.0;
}
