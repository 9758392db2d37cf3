#include "merge/stills/running_sums.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_UNIQUES = 1 << 23 };

static bool number_uniques(jf_running_sums *own, const jf_orbits *orbits, jf_error *error)
{
    const jf_basis reciprocal = jf_reciprocal(&orbits->lattice.axes);
    if (!jf_buffer_reserve(&own->firsts, orbits->count * sizeof(uint32_t), error))
        return false;
    for (; own->orbit_count < orbits->count; own->orbit_count++) {
        const size_t end =
            own->count + own->classes.counts[jf_orbit_at(orbits, own->orbit_count)->kind];
        if (end > MOST_UNIQUES)
            return jf_fail(error, "the stills have over %d unique reflections", MOST_UNIQUES);
        if (!jf_buffer_reserve(&own->lengths, end * sizeof(float), error))
            return false;
        int32_t hkl[3];
        jf_orbit_member(orbits, own->orbit_count, 0, hkl);
        ((uint32_t *)own->firsts.data)[own->orbit_count] = (uint32_t)own->count;
        const float length = (float)jf_length(jf_combine(&reciprocal, jf_row(hkl)));
        while (own->count < end)
            ((float *)own->lengths.data)[own->count++] = length;
    }
    return true;
}

bool jf_running_sums_extend(jf_running_sums *own, const jf_orbits *orbits, unsigned wanted,
                            jf_error *error)
{
    const size_t each = JF_PARTS * sizeof(jf_running_sum);
    own->classes = jf_classes_of(orbits, own->subgroup);
    if (!number_uniques(own, orbits, error))
        return false;
    for (int set = 0; set < JF_SUM_SETS; set++) {
        size_t *count = &own->set_counts[set];
        if (*count == 0 && !(wanted >> set & 1))
            continue;
        if (!jf_buffer_reserve(&own->sets[set], own->count * each, error))
            return false;
        memset(jf_parts_of(own, set, *count), 0, (own->count - *count) * each);
        *count = own->count;
    }
    return true;
}

void jf_running_sums_clear(jf_running_sums *own)
{
    for (int set = 0; set < JF_SUM_SETS; set++)
        if (own->set_counts[set] > 0)
            memset(own->sets[set].data, 0,
                   own->set_counts[set] * JF_PARTS * sizeof(jf_running_sum));
}

void jf_running_sums_free(jf_running_sums *own)
{
    free(own->firsts.data);
    free(own->lengths.data);
    free(own->references.data);
    for (int set = 0; set < JF_SUM_SETS; set++)
        free(own->sets[set].data);
    *own = (jf_running_sums){0};
}

void jf_pool_sum(jf_pooled *pooled, const jf_running_sum *sum)
{
    if (sum->count == 0)
        return;
    const double variance = 1 / sum->weight, mean = sum->values * variance;
    pooled->fair_weight += sum->fair_weight, pooled->weight += sum->weight;
    pooled->values += sum->fair_weight * mean;
    pooled->variances += jf_square(sum->fair_weight) * variance;
    pooled->chi_squared += fmax(sum->squares - sum->values * mean, 0);
    pooled->count += sum->count, pooled->parts++;
}

static jf_pooled take_reference(const jf_running_sums *own, size_t unique)
{
    jf_reference *halves = (jf_reference *)own->references.data + unique * JF_HALVES;
    jf_pooled all = {0};
    for (int set = 0; set < JF_SUM_SETS; set++)
        for (int part = 0; part < JF_PARTS && own->set_counts[set] > 0; part++) {
            const jf_running_sum *sum = jf_parts_of(own, set, unique) + part;
            halves[part / 2].weight += (float)sum->weight;
            halves[part / 2].weighted += (float)sum->values;
            jf_pool_sum(&all, sum);
        }
    return all;
}

bool jf_take_references(jf_running_sums *own, double usual_length, jf_wilson_curve *curve,
                        jf_error *error)
{
    if (!jf_buffer_zero(&own->references, own->count * JF_HALVES * sizeof(jf_reference), error))
        return false;
    own->reference_count = own->count;
    jf_wilson_sums sums = {0};
    for (size_t i = 0; i < own->count; i++) {
        const jf_pooled all = take_reference(own, i);
        if (all.count > 0)
            jf_wilson_add(&sums, ((const float *)own->lengths.data)[i] / usual_length,
                          all.values / all.fair_weight, all.fair_weight / (1 + all.fair_weight));
    }
    jf_wilson_fit(&sums, curve);
    return true;
}
