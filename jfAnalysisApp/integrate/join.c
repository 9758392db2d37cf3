/* Kabsch, Acta Cryst. D66 (2010) 133, with a profile that is a spot's shape times a rocking curve.
 * Each frame gives its own best estimate, and those are fitted to the curve. */
#include "integrate/join.h"

#include "base/algebra.h"
#include "integrate/slices.h"

enum { ROUNDS = 2 };
static const double least_partiality = 0.002;
/* Of ln σ², from one reflection to the next. */
static const double least_width_scatter = 0.003;
static const double clear_i_over_sigma = 4;

typedef struct edge {
    double place, below, density;
} edge;

static edge edge_at(const jf_passage *passage, int32_t frame)
{
    const double place = (frame - passage->centre) / passage->width;
    return (edge){place, erfc(-place / sqrt(2)) / 2, exp(-place * place / 2) / sqrt(2 * JF_PI)};
}

/* None if it lies in a shadow, whose edge does not show on every frame. */
static int cut_slices(const jf_passage *passage, jf_slice *slices)
{
    int count = 0;
    double shaded = 0;
    edge start = edge_at(passage, passage->first), end;
    for (int32_t i = 0; i < passage->count; i++, start = end) {
        end = edge_at(passage, passage->first + i + 1);
        shaded += passage->partials[i].flags & JF_PARTIAL_SHADED ? end.below - start.below : 0;
        if (jf_can_be_fitted(&passage->partials[i]))
            slices[count++] =
                (jf_slice){.partial = &passage->partials[i],
                           .z = passage->first + i + 0.5,
                           .offset = JF_MAX(JF_MAX(start.place, -end.place), 0),
                           .share = end.below - start.below,
                           .by_centre = start.density - end.density,
                           .by_width = (start.place * start.density - end.place * end.density) / 2};
    }
    return shaded > 0.1 ? 0 : count;
}

static jf_expected expected_on(const jf_joining *all, const jf_slice *own, double full)
{
    return (jf_expected){full * own->share, full * all->partiality};
}

static void estimate_slices(jf_joining *all)
{
    bool is_odd = false;
    JF_FOR_EACH_SLICE (all, own) {
        jf_estimate_counts(&own->estimates, own->partial, &all->calibration);
        own->foreign = jf_foreign_counts(&own->estimates, own->partial, &all->calibration);
        is_odd |= own->foreign > 0;
    }
    if (is_odd)
        jf_give_up_intruded(all);
    JF_FOR_EACH_SLICE (all, own)
        all->strays += jf_square(own->foreign) / 4, all->partiality += own->share;
}

/* With the variances that this full intensity would give. */
static void fit_to_curve(jf_joining *all, double expected)
{
    double weights = 0, weighted = 0;
    JF_FOR_EACH_SLICE (all, own) {
        const jf_expected counts = expected_on(all, own, expected);
        own->counts =
            own->foreign > 0 ? jf_sum_on(own, counts) : jf_best_mixture(&own->estimates, counts);
        const double weight = own->share / own->counts.variance;
        weights += weight * own->share, weighted += weight * own->counts.value;
    }
    all->fit = (jf_measure){weighted / weights, 1 / weights};
}

/* To count nothing does not prove that there is nothing, where the background is low enough for one
 * photon to matter. */
static double expected_of(const jf_joining *all)
{
    const double gain = all->calibration.gain / all->partiality;
    return JF_MAX(all->fit.value, 0) + JF_MIN(gain, sqrt(all->fit.variance)) / 2;
}

static double sum_of_strays(const jf_joining *all)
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
static double doubt_of_curve(const jf_joining *all, bool is_fitted)
{
    double share = 0, by_centre = 0, by_width = 0;
    JF_FOR_EACH_SLICE (all, own) {
        const double weight = is_fitted ? own->share / own->counts.variance : 1;
        share += weight * own->share;
        by_centre += weight * own->by_centre, by_width += weight * own->by_width;
    }
    return (all->scatter * jf_square(by_centre) +
            (all->scatter + least_width_scatter) * jf_square(by_width)) /
           jf_square(share);
}

/* Where the curve is wrong, the frames' plain sum is the better answer. Where one frame has gained
 * something else, it is the worse; a strong reflection gains little. */
static void doubt_curve(jf_joining *all)
{
    jf_measure sum = {0, 0};
    const double strays = sum_of_strays(all) / 16;
    JF_FOR_EACH_SLICE (all, own) {
        sum.value += own->counts.value / all->partiality;
        sum.variance += own->counts.variance / jf_square(all->partiality);
    }
    const bool is_summed = strays > 0 && fabs(sum.value - all->fit.value) < 0.4 * sum.value;
    all->strays += strays;
    all->doubt_of_sum = doubt_of_curve(all, false);
    all->doubt_of_fit = is_summed ? all->doubt_of_sum : doubt_of_curve(all, true);
    if (is_summed)
        all->fit = sum;
}

static void fit_profile(jf_joining *all)
{
    double summed = 0;
    JF_FOR_EACH_SLICE (all, own)
        summed += own->estimates.values[JF_FLAT];
    /* From the filter alone, a strong spot that misses its prediction would look weak. */
    fit_to_curve(all, JF_MAX(summed, 0) / all->partiality);
    for (int round = 0; round < ROUNDS; round++)
        fit_to_curve(all, expected_of(all));
}

/* False if a frame that matters has lost part of its peak. */
static bool sum_frames(const jf_joining *all, jf_measure *sum)
{
    const double expected = JF_MAX(all->fit.value, 0);
    double spoilt = 0;
    *sum = (jf_measure){0, 0};
    JF_FOR_EACH_SLICE (all, own) {
        const jf_measure counts = jf_sum_on(own, expected_on(all, own, expected));
        sum->value += counts.value, sum->variance += counts.variance;
        spoilt += jf_can_be_summed(own->partial) ? 0 : own->share;
    }
    return spoilt < 0.02 * all->partiality;
}

static bool is_clear(const jf_joining *all)
{
    return all->fit.value > clear_i_over_sigma * sqrt(all->fit.variance);
}

static jf_scan_point centroid_of(const jf_joining *all, jf_scan_point predicted)
{
    double counts = 0, x = 0, y = 0, z = 0;
    if (!is_clear(all))
        return predicted;
    JF_FOR_EACH_SLICE (all, own) {
        const double net = own->partial->net[JF_FLAT];
        counts += net, x += own->partial->x, y += own->partial->y, z += net * own->z;
    }
    if (counts < all->fit.value * all->partiality / 2)
        return predicted;
    const double first = all->slices[0].z, last = all->slices[all->count - 1].z;
    return (jf_scan_point){predicted.x + (float)(x / counts), predicted.y + (float)(y / counts),
                           (float)fmin(fmax(z / counts, first), last)};
}

static uint16_t pixel_within(double place, uint32_t first, uint32_t size)
{
    return (uint16_t)JF_MIN(JF_MAX(place, first), first + size - 1);
}

static void bound_peak(jf_whole_reflection *whole, const jf_integrate_plan *plan, jf_site site)
{
    const jf_covariance own = jf_covariance_at(&plan->shape, site.x, site.y);
    const double radius = plan->radii.radius, reach = jf_reach_for(&plan->shape, own);
    const double across = radius > 0 ? radius : reach * sqrt(own.xx),
                 down = radius > 0 ? radius : reach * sqrt(own.yy);
    const jf_window window = plan->window;
    whole->left = pixel_within(site.x - across, window.x, window.width);
    whole->right = pixel_within(site.x + across, window.x, window.width);
    whole->top = pixel_within(site.y - down, window.y, window.height);
    whole->bottom = pixel_within(site.y + down, window.y, window.height);
}

static jf_whole_reflection unmeasured(const jf_passage *passage, const jf_integrate_plan *plan)
{
    const jf_reflection *row = &passage->row;
    const jf_scan_point predicted = {row->x, row->y, (float)passage->centre};
    jf_whole_reflection whole = {.h = row->h,
                                 .k = row->k,
                                 .l = row->l,
                                 .partiality = 1,
                                 .predicted = predicted,
                                 .observed = predicted,
                                 .first_frame = INT32_MAX,
                                 .d = row->d,
                                 .zeta = row->zeta,
                                 .excitation = row->excitation,
                                 .lorentz = row->lorentz,
                                 .polarisation = row->polarisation,
                                 .sensor = row->sensor,
                                 .air = row->air};
    for (int32_t i = 0; i < passage->count; i++)
        if (passage->partials[i].flags & JF_PARTIAL_SATURATED) {
            whole.flags = JF_WHOLE_OVERLOADED;
            whole.first_frame = JF_MIN(whole.first_frame, passage->first + i);
            whole.last_frame = passage->first + i;
        }
    bound_peak(&whole, plan, (jf_site){row->x, row->y, 1});
    return whole;
}

/* The Lorentz factor has the relative error of the speed. */
static void describe(jf_whole_reflection *whole, const jf_joining *all, double speed_error)
{
    jf_measure sum;
    const double fitted = all->fit.value * all->partiality,
                 extra = jf_square(speed_error * fitted) + all->strays;
    const double variance = all->fit.variance * jf_square(all->partiality);
    double background = 0, leak = 0;
    JF_FOR_EACH_SLICE (all, own) {
        background += jf_background_of(own->partial) / all->count;
        leak += own->partial->leak[JF_FLAT];
    }
    whole->flags |= JF_WHOLE_FITTED | (sum_frames(all, &sum) ? JF_WHOLE_SUMMED : 0) |
                    (jf_square(leak) > variance ? JF_WHOLE_OVERLAPPED : 0);
    whole->summed = (jf_estimate){
        (float)sum.value, (float)sqrt(sum.variance + extra + all->doubt_of_sum * fitted * fitted)};
    whole->fitted = (jf_estimate){
        (float)fitted, (float)sqrt(variance + extra + all->doubt_of_fit * fitted * fitted)};
    whole->background = (float)background, whole->partiality = (float)all->partiality;
    whole->observed = centroid_of(all, whole->predicted);
    whole->first_frame = (int32_t)floor(all->slices[0].z);
    whole->last_frame = (int32_t)floor(all->slices[all->count - 1].z);
}

/* How much better a background that is pooled over the frames serves their fit. */
static double pooling_of(const jf_joining *all)
{
    double shares = 1e-12, squares = 1e-24;
    JF_FOR_EACH_SLICE (all, own)
        shares += own->share, squares += own->share * own->share;
    return all->count * squares / jf_square(shares);
}

/* The frames beside those that overloaded a reflection say too little of it. */
static bool is_past_fitting(const jf_passage *passage)
{
    for (const jf_partial *own = passage->partials; own < passage->partials + passage->count; own++)
        if (own->flags & JF_PARTIAL_SATURATED && !jf_can_be_fitted(own))
            return true;
    return false;
}

bool jf_join_passage(const jf_passage *passage, const jf_integrate_plan *plan, double scatter,
                     jf_whole_reflection *whole, jf_witness *witness)
{
    jf_slice slices[JF_MOST_PARTIALS];
    jf_joining all = {.slices = slices, .scatter = scatter, .count = cut_slices(passage, slices)};
    const jf_site site = {passage->row.x, passage->row.y, 1};
    *whole = unmeasured(passage, plan);
    witness->of_rocking.slope = 0, witness->stacked.pixels = 0;
    if (all.count == 0 || (whole->flags && is_past_fitting(passage)))
        return whole->flags;
    all.calibration = jf_calibration_at(&plan->shape, plan->gain, site, passage->partials,
                                        (size_t)passage->count);
    all.calibration.pooling = pooling_of(&all);
    estimate_slices(&all);
    if (all.partiality < least_partiality)
        return whole->flags;
    fit_profile(&all);
    doubt_curve(&all);
    describe(whole, &all, passage->speed_error);
    jf_stack_frames(&all, &witness->stacked);
    if (whole->flags & JF_WHOLE_SUMMED && all.partiality > 0.5 && is_clear(&all))
        jf_bear_witness(&all, &witness->of_rocking);
    return true;
}

bool jf_join_still(const jf_reflection *row, const jf_partial *partial,
                   const jf_integrate_plan *plan, jf_whole_reflection *whole)
{
    const jf_site site = {row->x, row->y, row->partiality};
    jf_partial copy = *partial;
    jf_slice only = {.partial = partial, .z = 0.5, .share = 1};
    jf_joining all = {.slices = &only, .count = jf_can_be_fitted(partial)};
    *whole = unmeasured(&(jf_passage){*row, only.z, .count = 1, .partials = &copy}, plan);
    if (all.count > 0) {
        all.calibration = jf_calibration_at(&plan->shape, plan->gain, site, partial, 1);
        estimate_slices(&all);
    }
    if (all.count > 0) {
        fit_profile(&all);
        describe(whole, &all, 0);
    }
    whole->partiality = row->partiality;
    return whole->flags;
}
