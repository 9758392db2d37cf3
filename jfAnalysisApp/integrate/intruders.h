/* Finds the frames on which something else lies in a reflection's peak: a grain of ice, a cluster
 * of hot pixels or another crystal's spot. An odd peak alone is no proof on a rotation, since a
 * real spot moves across the detector as it rocks. */
#ifndef JF_INTEGRATE_INTRUDERS_H
#define JF_INTEGRATE_INTRUDERS_H

#include "integrate/slices.h"

/* How unlike a spot a peak is, in its shape or its place. */
typedef struct jf_oddity {
    double degree; /* over 1 is beyond all chance */
    double counts; /* that it takes to explain it */
} jf_oddity;

JF_SHARED jf_oddity jf_oddity_of(const jf_estimates *all, const jf_partial *own,
                                 const jf_calibration *calibration)
{
    const double counts = JF_MAX(JF_MAX(all->values[JF_FLAT], all->values[JF_MATCHED]), 0);
    const double gain = calibration->gain; /* one photon is never beyond chance */
    const jf_uncertain apart = jf_disagreement(all, jf_expected_of(counts + gain, counts));
    const jf_uncertain away = jf_displacement(own, calibration, counts);
    const double of_shape = jf_square(apart.value) / (25 * (apart.variance + gain * gain));
    const double of_place =
        away.value / (16 * (away.variance + calibration->wander * counts * counts));
    const jf_oddity oddity = {JF_MAX(of_shape, of_place),
                              JF_MAX(fabs(apart.value), sqrt(away.value))};
    return oddity;
}

/* Of the full reflection. The variance is 0 if they hold too little of it to speak for the rest. */
JF_SHARED jf_uncertain jf_sum_of_ordinary(const jf_joining *all)
{
    double counts = 0, share = 0, total = 0, variance = 0;
    JF_FOR_EACH_SLICE (all, own) {
        total += own->share;
        if (own->foreign > 0)
            continue;
        const double value = own->estimates.values[JF_FLAT];
        counts += value, share += own->share;
        variance += jf_sum_on(own, jf_expected_of(JF_MAX(value, 0), 0)).variance;
    }
    return share > total / 4
               ? jf_uncertain_of(JF_MAX(counts, 0) / share, variance / jf_square(share))
               : jf_uncertain_of(0, 0);
}

/* Also lowers the foreign counts to those that the curve leaves room for. */
JF_SHARED bool jf_has_intruder(const jf_joining *all, jf_slice *own, jf_uncertain full)
{
    const double most_odd = 0.25; /* of a frame's sum, that may be the spot's own */
    const double counts = own->estimates.values[JF_FLAT];
    if (full.variance == 0)
        return own->offset < 1 && own->foreign > most_odd * counts;
    const double expected = full.value * own->share, excess = fabs(counts - expected);
    const double variance =
        jf_sum_on(own, jf_expected_of(expected, expected)).variance +
        full.variance * jf_square(own->share) +
        jf_square(full.value) * (jf_doubt_of_share(all, own) + jf_square(JF_IN_TAILS));
    own->foreign = JF_MIN(own->foreign, excess);
    return jf_square(excess) > 9 * variance && own->foreign > most_odd * counts;
}

/* Once the slices have their estimates and foreign counts. */
JF_SHARED void jf_give_up_intruded(jf_joining *all)
{
    const jf_uncertain full = jf_sum_of_ordinary(all);
    jf_slice *kept = all->slices;
    JF_FOR_EACH_SLICE (all, own)
        if (own->foreign == 0 || !jf_has_intruder(all, own, full))
            *kept++ = *own;
    all->count = (int)(kept - all->slices);
}

#endif
