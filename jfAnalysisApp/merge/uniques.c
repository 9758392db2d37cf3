#include "merge/uniques.h"

#include "merge/equivalents.h"
#include "merge/falloff.h"
#include "merge/possible.h"
#include "model/cell.h"

enum { LEAST_IN_A_SHELL = 10 };
/* Takes in the reflections that lie on the outermost edges, whatever their rounding. */
static const double margin = 1e-6;

/* Of 1/d². */
typedef struct range {
    double least, most;
} range;

/* False if it is absent. */
static bool describe(jf_unique *own, const jf_space_group *group, const jf_equivalents *all,
                     const jf_basis *reciprocal)
{
    const int32_t hkl[3] = {own->hkl[0], own->hkl[1], own->hkl[2]};
    const jf_index_key key = jf_key_of(hkl[0], hkl[1], hkl[2]);
    const jf_vec3 point = jf_combine(reciprocal, jf_row(hkl));
    bool is_special = false, is_centric = false;
    for (uint32_t i = 1; i < all->count; i++) {
        const jf_index_key other = jf_equivalent_key(all, i, own->hkl);
        is_special |= other == key, is_centric |= other == -key;
    }
    own->is_centric = is_centric;
    own->inverse_d_squared = (float)jf_dot(point, point);
    if (is_centric)
        own->plus = own->minus = (jf_estimate){0}, own->anomalous_scatter = NAN;
    return key != 0 && !(is_special && jf_is_absent(group, hkl));
}

static void keep_measured(jf_uniques *own, const jf_space_group *group, const jf_basis *axes)
{
    static const jf_change same = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    const jf_equivalents all = jf_equivalents_of(group, &same);
    const jf_basis reciprocal = jf_reciprocal(axes);
    size_t kept = 0;
    for (jf_unique *each = own->all; each < own->all + own->count; each++)
        if (each->count > 0 && each->mean.sigma > 0 && describe(each, group, &all, &reciprocal))
            own->all[kept++] = *each;
    own->count = kept;
}

static range keep_within(jf_uniques *own, double most)
{
    range left = {INFINITY, 0};
    size_t kept = 0;
    for (const jf_unique *each = own->all; each < own->all + own->count; each++) {
        if (each->inverse_d_squared > most)
            continue;
        left.least = JF_MIN(left.least, each->inverse_d_squared);
        left.most = JF_MAX(left.most, each->inverse_d_squared);
        own->all[kept++] = *each;
    }
    own->count = kept;
    return left;
}

static double volume_within(double inverse_d_squared)
{
    return inverse_d_squared * sqrt(inverse_d_squared);
}

/* Into shells of equal volume. */
static void sum_shells(const jf_uniques *own, range all, uint32_t count, jf_shell_sums *sums)
{
    const double first = volume_within(all.least * (1 - margin));
    const double density = count / (volume_within(all.most * (1 + margin)) - first);
    for (const jf_unique *each = own->all; each < own->all + own->count; each++)
        jf_shell_sums_add(
            &sums[(size_t)((volume_within(each->inverse_d_squared) - first) * density)], each);
}

/* Evenly in 1/d², so that data which end far inside the detector's edge still have many. */
static void sum_thin_shells(const jf_uniques *own, range all, jf_shell_sums *thin)
{
    const double density = JF_THIN_SHELLS / (all.most * (1 + margin));
    for (const jf_unique *each = own->all; each < own->all + own->count; each++)
        jf_shell_sums_add(&thin[(size_t)(each->inverse_d_squared * density)], each);
}

/* Returns the limit as 1/d², or infinity. */
static double follow_falloff(jf_uniques *own, range all)
{
    jf_shell_sums thin[JF_THIN_SHELLS] = {{0}};
    sum_thin_shells(own, all, thin);
    const double limit = jf_cc_half_limit(thin);
    own->statistics.ends_before_limit = isinf(limit);
    own->statistics.cc_half_limit = 1 / sqrt(isinf(limit) ? all.most : limit);
    for (jf_shell_sums *each = thin; each < thin + JF_THIN_SHELLS; each++)
        if (each->inverse_d_squared > limit * each->uniques)
            *each = (jf_shell_sums){0};
    own->statistics.wilson_b = jf_wilson_b(thin);
    return isnan(limit) ? INFINITY : limit;
}

static jf_shell shell_between(const jf_shell_sums *sums, double possible, double least, double most)
{
    jf_shell shell = jf_shell_of(sums, possible);
    shell.d_max = 1 / sqrt(least), shell.d_min = 1 / sqrt(most);
    return shell;
}

static void tabulate(jf_uniques *own, range all, const jf_space_group *group, const jf_basis *axes)
{
    const uint32_t count =
        (uint32_t)JF_MIN(JF_MAX(own->count / LEAST_IN_A_SHELL, 1), JF_MOST_MERGE_SHELLS);
    const double first = volume_within(all.least * (1 - margin));
    const double each = (volume_within(all.most * (1 + margin)) - first) / count;
    jf_shell_sums sums[JF_MOST_MERGE_SHELLS] = {{0}}, total = {0};
    double edges[JF_MOST_MERGE_SHELLS + 1], possible[JF_MOST_MERGE_SHELLS], all_possible = 0;
    for (uint32_t i = 0; i <= count; i++)
        edges[i] = jf_square(cbrt(first + i * each));
    sum_shells(own, all, count, sums);
    jf_count_possible(group, axes, edges, count, possible);
    for (uint32_t i = 0; i < count; i++) {
        own->statistics.shells[i] = shell_between(&sums[i], possible[i], edges[i], edges[i + 1]);
        jf_shell_sums_join(&total, &sums[i]);
        all_possible += possible[i];
    }
    own->statistics.shell_count = count;
    own->statistics.overall = shell_between(&total, all_possible, edges[0], edges[count]);
}

bool jf_assess_uniques(jf_uniques *uniques, const jf_space_group *group, const jf_unit_cell *cell,
                       double d_min, jf_error *error)
{
    jf_basis axes;
    if (!jf_axes_of(cell, &axes, error))
        return false;
    keep_measured(uniques, group, &axes);
    range all = keep_within(uniques, d_min > 0 ? 1 / jf_square(d_min) : INFINITY);
    if (uniques->count == 0)
        return d_min > 0 ? jf_fail(error, "no reflection is within the MergeDMin of %g A", d_min)
                         : jf_fail(error, "there are no reflections to merge");
    const double limit = follow_falloff(uniques, all);
    if (d_min == 0 && limit < all.most)
        all = keep_within(uniques, limit);
    tabulate(uniques, all, group, &axes);
    return true;
}
