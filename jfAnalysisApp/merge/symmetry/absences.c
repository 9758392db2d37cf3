#include "merge/symmetry/absences.h"

#include <stdlib.h>

enum { MOST_IN_ZONES = 500, STEPS = 16 };
#define MISLEADING 0.01 /* the share that a zinger, a shadow or multiple scattering falsifies */

typedef struct entry {
    jf_index_key key;
    const jf_normalised *row;
    int enhancement;
    bool is_centric;
} entry;

static entry entry_of(const jf_sample *sample, const jf_equivalents *all, const jf_normalised *row)
{
    int16_t hkl[3];
    jf_aligned_indices(sample, row, hkl);
    const jf_index_key own = jf_equivalent_key(all, 0, hkl);
    entry made = {.key = llabs(jf_signed_key(all, hkl)), .row = row};
    for (uint32_t i = 0; i < all->count; i++) {
        made.enhancement += jf_equivalent_key(all, i, hkl) == own;
        made.is_centric |= jf_equivalent_key(all, i, hkl) == -own;
    }
    return made;
}

static size_t list_entries(const jf_absence_question *question, entry *entries)
{
    const jf_sample *sample = question->sample;
    const jf_lattice_group *lattice = &sample->lattice.group;
    const jf_equivalents all =
        jf_equivalents_under(lattice, question->rotations, lattice->rotations);
    size_t count = 0, families = 0;
    for (size_t i = 0; i < sample->axial.count; i++)
        entries[count++] = entry_of(sample, &all, &sample->axial.all[i]);
    for (size_t i = 0; question->with_zones && i < sample->families.count; i++) {
        const jf_normalised *row = &sample->families.all[i];
        if (!row->is_special || !(entries[count] = entry_of(sample, &all, row)).is_centric)
            continue;
        families += count == 0 || entries[count - 1].row->family != row->family;
        if (families > MOST_IN_ZONES)
            break;
        count++;
    }
    return count;
}

static int by_key_and_value(const void *a, const void *b)
{
    const entry *one = a, *other = b;
    if (one->key != other->key)
        return one->key > other->key ? 1 : -1;
    return (one->row->value > other->row->value) - (one->row->value < other->row->value);
}

/* The weighted mean of those that are like the median. */
static jf_estimate merged(const entry *entries, size_t count)
{
    const jf_normalised *middle = entries[(count - 1) / 2].row;
    double sum = 0, weight = 0;
    for (size_t i = 0; i < count; i++) {
        const jf_normalised *row = entries[i].row;
        if (fabsf(row->value - middle->value) >
            3 * (row->sigma + middle->sigma) + fabsf(middle->value) / 2)
            continue;
        sum += row->value / jf_square(row->sigma), weight += 1 / jf_square(row->sigma);
    }
    return (jf_estimate){(float)(sum / weight), (float)(1 / sqrt(weight))};
}

/* Wilson's distribution with that mean, and normal noise; summed over the amplitude. */
static double density(double value, double sigma, double mean, bool is_centric)
{
    const double from = sqrt(fmax(value - 4 * sigma, 0) / mean);
    const double to = fmin(sqrt((fmax(value, 0) + 4 * sigma) / mean), from + 5);
    double sum = 0;
    for (int i = 0; i < STEPS; i++) {
        const double e = from + (i + 0.5) * (to - from) / STEPS;
        const double miss = jf_square((value - mean * e * e) / sigma) / 2;
        sum += is_centric ? sqrt(2 / JF_PI) * exp(-e * e / 2 - miss) : 2 * e * exp(-e * e - miss);
    }
    return sum * (to - from);
}

static jf_special_reflection judge(const jf_absence_question *question, const entry *entries,
                                   size_t count)
{
    /* Shares of the usual intensity. Electrons are scattered many times. */
    static const double leaks[2][JF_LEAKS] = {{1e-4, 0.003, 0.02}, {1e-4, 0.01, 0.06}};
    const jf_estimate estimate = merged(entries, count);
    const double sigma = 1.2 * question->sigma_factor * estimate.sigma;
    const double value = fmax(estimate.value, -sigma), parity = entries->row->parity;
    /* A pseudo-translation is strongest at low resolution, where there is least to measure it by.
     */
    const double usual = entries->enhancement * parity * fmin(parity, 1);
    const double present = density(value, sigma, usual, entries->is_centric) + 1e-200;
    jf_special_reflection made;
    int16_t hkl[3];
    jf_indices_of(entries->key, hkl);
    for (int i = 0; i < 3; i++)
        made.hkl[i] = hkl[i];
    for (int i = 0; i < JF_LEAKS; i++) {
        const double absent =
            density(value, sigma, usual * leaks[question->sample->is_rough][i], true);
        made.evidence[i] =
            (float)log((absent + MISLEADING * present) / (present + MISLEADING * absent));
    }
    return made;
}

bool jf_measure_absences(const jf_absence_question *question, jf_absences *absences,
                         jf_error *error)
{
    const jf_sample *sample = question->sample;
    const size_t most = sample->axial.count + (question->with_zones ? sample->families.count : 0);
    entry *entries = jf_allocate(most, sizeof *entries, error);
    if (!entries)
        return false;
    const size_t count = list_entries(question, entries);
    qsort(entries, count, sizeof *entries, by_key_and_value);
    *absences = (jf_absences){jf_allocate(count, sizeof *absences->all, error), 0};
    for (size_t first = 0, end = 0; absences->all && first < count; first = end) {
        while (end < count && entries[end].key == entries[first].key)
            end++;
        absences->all[absences->count++] = judge(question, entries + first, end - first);
    }
    free(entries);
    return absences->all != NULL;
}

bool jf_extinguishes(const jf_space_group *group, const jf_change *setting, const int32_t hkl[3])
{
    int32_t own[3];
    jf_reindex(setting, hkl, own);
    return jf_is_absent(group, own);
}

double jf_evidence_for(const jf_absences *absences, const jf_space_group *group,
                       const jf_change *setting)
{
    static const double chances[JF_LEAKS] = {0.6, 0.3, 0.1};
    double sums[JF_LEAKS] = {0}, most = -INFINITY, odds = 0;
    for (size_t i = 0; i < absences->count; i++)
        if (jf_extinguishes(group, setting, absences->all[i].hkl))
            for (int leak = 0; leak < JF_LEAKS; leak++)
                sums[leak] += absences->all[i].evidence[leak];
    for (int leak = 0; leak < JF_LEAKS; leak++)
        most = fmax(most, sums[leak]);
    for (int leak = 0; leak < JF_LEAKS; leak++)
        odds += chances[leak] * exp(sums[leak] - most);
    return most + log(odds);
}
