/* Kabsch, Acta Cryst. D66 (2010) 133, with a profile that is a spot's shape times a rocking curve.
 * Each frame gives its own best estimate, and those are fitted to the curve. */
#ifndef JF_INTEGRATE_CURVE_FIT_H
#define JF_INTEGRATE_CURVE_FIT_H

#include "integrate/intruders.h"
#include "integrate/pedestal.h"

JF_SHARED jf_expected jf_expected_on(const jf_joining *all, const jf_slice *own, double full)
{
    return jf_expected_of(full * own->share, full * all->partiality);
}

/* Some may be given up. */
JF_SHARED void jf_estimate_slices(jf_joining *all)
{
    bool is_odd = false;
    JF_FOR_EACH_SLICE (all, own)
        jf_estimate_counts(&own->estimates, own->partial, &all->calibration);
    if (all->calibration.ridges[JF_FLAT].variance > 0)
        jf_take_off_pedestal(all);
    JF_FOR_EACH_SLICE (all, own) {
        const jf_oddity oddity = jf_oddity_of(&own->estimates, own->partial, &all->calibration);
        own->foreign = oddity.degree > 1 ? oddity.counts : 0;
        is_odd |= own->foreign > 0;
    }
    if (is_odd)
        jf_give_up_intruded(all);
    all->strays = all->partiality = all->doubt_of_sum = all->doubt_of_fit = 0;
    JF_FOR_EACH_SLICE (all, own)
        all->strays += jf_square(own->foreign) / 4, all->partiality += own->share;
}

/* With the variances that this full intensity would give. */
JF_SHARED void jf_fit_to_curve(jf_joining *all, double expected)
{
    double weights = 0, weighted = 0;
    JF_FOR_EACH_SLICE (all, own) {
        const jf_expected counts = jf_expected_on(all, own, expected);
        own->counts =
            own->foreign > 0 ? jf_sum_on(own, counts) : jf_best_mixture(&own->estimates, counts);
        const double weight = own->share / own->counts.variance;
        weights += weight * own->share, weighted += weight * own->counts.value;
    }
    all->fit = jf_uncertain_of(weighted / weights, 1 / weights);
}

/* To count nothing does not prove that there is nothing, where the background is low enough for one
 * photon to matter. */
JF_SHARED double jf_expected_full(const jf_joining *all)
{
    const double gain = all->calibration.gain / all->partiality;
    return JF_MAX(all->fit.value, 0) + JF_MIN(gain, sqrt(all->fit.variance)) / 2;
}

JF_SHARED void jf_fit_profile(jf_joining *all)
{
    double summed = 0;
    JF_FOR_EACH_SLICE (all, own)
        summed += own->estimates.values[JF_FLAT];
    /* From the filter alone, a strong spot that misses its prediction would look weak. */
    jf_fit_to_curve(all, JF_MAX(summed, 0) / all->partiality);
    for (int round = 0; round < 2; round++)
        jf_fit_to_curve(all, jf_expected_full(all));
}

JF_SHARED double jf_sum_of_strays(const jf_joining *all)
{
    const double full = JF_MAX(all->fit.value, 0);
    double sum = 0;
    JF_FOR_EACH_SLICE (all, own) {
        const double squared = jf_square(own->counts.value - full * own->share);
        const double variance =
            own->counts.variance + full * full * jf_doubt_of_share(all, own) +
            all->calibration.gain * (all->calibration.gain + fabs(own->counts.value) / 4);
        sum += squared > 25 * variance ? squared : 0;
    }
    return sum;
}

/* The relative variance that an error of the curve gives a sum of the frames, or their fit. */
JF_SHARED double jf_doubt_of_curve(const jf_joining *all, bool is_fitted)
{
    double share = 0, by_centre = 0, by_width = 0;
    JF_FOR_EACH_SLICE (all, own) {
        const double weight = is_fitted ? own->share / own->counts.variance : 1;
        share += weight * own->share;
        by_centre += weight * own->by_centre, by_width += weight * own->by_width;
    }
    return all->scatter * (jf_square(by_centre) + jf_square(by_width)) / jf_square(share);
}

/* Where the curve is wrong, the frames' plain sum is the better answer. Where one frame has gained
 * something else, it is the worse; a strong reflection gains little. */
JF_SHARED void jf_doubt_curve(jf_joining *all)
{
    jf_uncertain sum = {0, 0};
    const double strays = jf_sum_of_strays(all) / 16;
    JF_FOR_EACH_SLICE (all, own) {
        sum.value += own->counts.value / all->partiality;
        sum.variance += own->counts.variance / jf_square(all->partiality);
    }
    const double squared = jf_square(all->fit.value);
    all->strays += strays;
    all->doubt_of_sum = jf_doubt_of_curve(all, false),
    all->doubt_of_fit = jf_doubt_of_curve(all, true);
    if ((strays > 0 && fabs(sum.value - all->fit.value) < 0.4 * sum.value) ||
        sum.variance + all->doubt_of_sum * squared <
            all->fit.variance + all->doubt_of_fit * squared)
        all->fit = sum, all->doubt_of_fit = all->doubt_of_sum;
}

/* False if a frame that matters has lost part of its peak. */
JF_SHARED bool jf_sum_frames(const jf_joining *all, jf_uncertain *sum)
{
    const double expected = JF_MAX(all->fit.value, 0);
    double spoilt = 0;
    *sum = jf_uncertain_of(0, 0);
    JF_FOR_EACH_SLICE (all, own) {
        const jf_uncertain counts = jf_sum_on(own, jf_expected_on(all, own, expected));
        sum->value += counts.value, sum->variance += counts.variance;
        spoilt += jf_can_be_summed(own->partial) ? 0 : own->share;
    }
    return spoilt < 0.02 * all->partiality;
}

JF_SHARED bool jf_is_clear(const jf_joining *all)
{
    return all->fit.value > 4 * sqrt(all->fit.variance);
}

#endif
