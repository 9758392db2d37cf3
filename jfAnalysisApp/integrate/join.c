/* Kabsch, Acta Cryst. D66 (2010) 133, with a profile that is a spot's shape times a rocking curve.
 * Each frame gives its own best estimate, and those are fitted to the curve. */
#include "integrate/join.h"

#include "base/algebra.h"
#include "integrate/slices.h"

enum { ROUNDS = 2 };
static const double least_partiality = 0.002;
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

/* With the variances that this full intensity would give. */
static void fit_to_curve(jf_joining *all, double expected)
{
    double weights = 0, weighted = 0;
    JF_FOR_EACH_SLICE (all, own) {
        own->counts =
            jf_wary_mixture(&own->estimates, &all->calibration, expected_on(all, own, expected));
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
        const double of_curve =
            all->scatter * (jf_square(own->by_centre) + jf_square(own->by_width)) +
            1e-4 * own->share;
        const double variance =
            own->counts.variance + full * full * of_curve +
            all->calibration.gain * (all->calibration.gain + fabs(own->counts.value) / 4);
        sum += squared > 25 * variance ? squared : 0;
    }
    return sum;
}

/* Where the curve is wrong, the frames' plain sum is the better answer. Where one frame has gained
 * something else, it is the worse; a strong reflection gains little. */
static void doubt_curve(jf_joining *all)
{
    jf_measure sum = {0, 0};
    all->strays = sum_of_strays(all) / 16;
    JF_FOR_EACH_SLICE (all, own) {
        sum.value += own->counts.value / all->partiality;
        sum.variance += own->counts.variance / jf_square(all->partiality);
    }
    if (all->strays > 0 && fabs(sum.value - all->fit.value) < 0.4 * sum.value)
        all->fit = sum;
}

static void fit_profile(jf_joining *all)
{
    double summed = 0;
    JF_FOR_EACH_SLICE (all, own) {
        jf_estimate_counts(&own->estimates, own->partial, &all->calibration);
        summed += own->estimates.values[JF_FLAT];
    }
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
        sum->value += own->estimates.values[JF_FLAT];
        sum->variance +=
            jf_covariance_of(&own->estimates, JF_FLAT, JF_FLAT, expected_on(all, own, expected));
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

/* `doubt` is the relative variance of the partiality and the Lorentz factor. */
static void describe(jf_whole_reflection *whole, const jf_joining *all, const jf_reflection *row,
                     double centre, double doubt)
{
    jf_measure sum;
    const double fitted = all->fit.value * all->partiality,
                 extra = doubt * jf_square(fitted) + all->strays;
    const double variance = all->fit.variance * jf_square(all->partiality);
    double background = 0, leak = 0;
    uint32_t flags = JF_WHOLE_FITTED | (sum_frames(all, &sum) ? JF_WHOLE_SUMMED : 0);
    JF_FOR_EACH_SLICE (all, own) {
        background += jf_background_of(own->partial) / all->count;
        leak += own->partial->leak[JF_FLAT];
        flags |= own->partial->flags & JF_PARTIAL_SATURATED ? JF_WHOLE_OVERLOADED : 0;
    }
    const jf_scan_point predicted = {row->x, row->y, (float)centre};
    *whole = (jf_whole_reflection){.h = row->h,
                                   .k = row->k,
                                   .l = row->l,
                                   .flags = flags |
                                            (jf_square(leak) > variance ? JF_WHOLE_OVERLAPPED : 0),
                                   .summed = {(float)sum.value, (float)sqrt(sum.variance + extra)},
                                   .fitted = {(float)fitted, (float)sqrt(variance + extra)},
                                   .background = (float)background,
                                   .partiality = (float)all->partiality,
                                   .predicted = predicted,
                                   .observed = centroid_of(all, predicted),
                                   .first_frame = (int32_t)floor(all->slices[0].z),
                                   .last_frame = (int32_t)floor(all->slices[all->count - 1].z),
                                   .d = row->d,
                                   .zeta = row->zeta,
                                   .excitation = row->excitation,
                                   .lorentz = row->lorentz,
                                   .polarisation = row->polarisation,
                                   .sensor = row->sensor,
                                   .air = row->air};
}

bool jf_join_passage(const jf_passage *passage, const jf_integrate_plan *plan, double scatter,
                     jf_whole_reflection *whole, jf_witness *witness)
{
    jf_slice slices[JF_MOST_PARTIALS];
    jf_joining all = {.slices = slices, .scatter = scatter, .count = cut_slices(passage, slices)};
    const jf_site site = {passage->row.x, passage->row.y, 1};
    double by_centre = 0, by_width = 0, squares = 0;

    JF_FOR_EACH_SLICE (&all, own) {
        all.partiality += own->share, squares += own->share * own->share;
        by_centre += own->by_centre, by_width += own->by_width;
    }
    if (all.count == 0 || all.partiality < least_partiality)
        return false;
    all.calibration = jf_calibration_at(&plan->shape, plan->gain, site, passage->partials,
                                        (size_t)passage->count);
    all.calibration.pooling = all.count * squares / jf_square(all.partiality);
    fit_profile(&all);
    doubt_curve(&all);

    describe(whole, &all, &passage->row, passage->centre,
             scatter * (jf_square(by_centre) + jf_square(by_width)) / jf_square(all.partiality) +
                 jf_square(passage->speed_error));
    bound_peak(whole, plan, site);
    jf_stack_frames(&all, &witness->stacked);
    witness->of_rocking.slope = 0;
    if (whole->flags & JF_WHOLE_SUMMED && all.partiality > 0.5 && is_clear(&all))
        jf_bear_witness(&all, &witness->of_rocking);
    return true;
}

bool jf_join_still(const jf_reflection *row, const jf_partial *partial,
                   const jf_integrate_plan *plan, jf_whole_reflection *whole)
{
    const jf_site site = {row->x, row->y, row->partiality};
    if (!jf_can_be_fitted(partial))
        return false;
    jf_slice only = {.partial = partial, .z = 0.5, .share = 1};
    jf_joining all = {.slices = &only,
                      .count = 1,
                      .calibration = jf_calibration_at(&plan->shape, plan->gain, site, partial, 1),
                      .partiality = 1};
    fit_profile(&all);
    describe(whole, &all, row, only.z, 0);
    bound_peak(whole, plan, site);
    whole->partiality = row->partiality;
    return true;
}
