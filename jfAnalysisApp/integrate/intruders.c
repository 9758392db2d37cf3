/* Finds the frames on which something else lies in a reflection's peak. An odd peak alone is no
 * proof on a rotation, since a real spot moves across the detector as it rocks. */
#include "base/algebra.h"
#include "integrate/slices.h"

/* Of a frame's sum. More is not put down to a spot's own oddity. */
static const double most_foreign = 0.25;
/* The share of the curve that the ordinary frames must hold, to speak for the others. */
static const double least_ordinary = 0.25;
/* Of a full reflection, that a real curve may have on any frame beyond the Gaussian's. */
static const double in_tails = 0.005;

/* Of the full reflection; a variance of 0 if it is not known. */
static jf_measure sum_of_ordinary(const jf_joining *all)
{
    double counts = 0, share = 0, total = 0, variance = 0;
    JF_FOR_EACH_SLICE (all, own) {
        total += own->share;
        if (own->foreign > 0)
            continue;
        const double value = own->estimates.values[JF_FLAT];
        counts += value, share += own->share;
        variance += jf_sum_on(own, (jf_expected){JF_MAX(value, 0), 0}).variance;
    }
    if (!(share > least_ordinary * total))
        return (jf_measure){0, 0};
    return (jf_measure){JF_MAX(counts, 0) / share, variance / jf_square(share)};
}

/* Also lowers the foreign counts to those that the curve leaves room for. */
static bool has_intruder(const jf_joining *all, jf_slice *own, jf_measure full)
{
    const double counts = own->estimates.values[JF_FLAT];
    if (full.variance == 0)
        return own->offset < 1 && own->foreign > most_foreign * counts;
    const double expected = full.value * own->share, excess = fabs(counts - expected);
    const double variance =
        jf_sum_on(own, (jf_expected){expected, expected}).variance +
        full.variance * jf_square(own->share) +
        jf_square(full.value) * (jf_doubt_of_share(all, own) + jf_square(in_tails));
    own->foreign = JF_MIN(own->foreign, excess);
    return jf_square(excess) > 9 * variance && own->foreign > most_foreign * counts;
}

void jf_give_up_intruded(jf_joining *all)
{
    const jf_measure full = sum_of_ordinary(all);
    jf_slice *kept = all->slices;
    JF_FOR_EACH_SLICE (all, own)
        if (own->foreign == 0 || !has_intruder(all, own, full))
            *kept++ = *own;
    all->count = (int)(kept - all->slices);
}
