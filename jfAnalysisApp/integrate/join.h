/* Joins a reflection's partials into a whole one, by summation and by fitting its profile. */
#ifndef JF_INTEGRATE_JOIN_H
#define JF_INTEGRATE_JOIN_H

#include <string.h>

#include "integrate/curve_fit.h"
#include "integrate/witness.h"
#include "model/dataset.h"

enum { JF_MOST_PARTIALS = 2048 };

JF_SHARED uint16_t jf_pixel_within(double place, uint32_t first, uint32_t size)
{
    return (uint16_t)jf_within(place, first, first + size - 1);
}

JF_SHARED void jf_bound_peak(jf_whole_reflection *whole, const jf_integrate_plan *plan)
{
    const double x = whole->predicted.x, y = whole->predicted.y;
    const jf_covariance own = jf_covariance_at(&plan->shape, x, y);
    const double radius = plan->radii.radius, reach = jf_reach_for(&plan->shape, own);
    const double across = radius > 0 ? radius : reach * sqrt(own.xx),
                 down = radius > 0 ? radius : reach * sqrt(own.yy);
    const jf_window window = plan->window;
    whole->left = jf_pixel_within(x - across, window.x, window.width);
    whole->right = jf_pixel_within(x + across, window.x, window.width);
    whole->top = jf_pixel_within(y - down, window.y, window.height);
    whole->bottom = jf_pixel_within(y + down, window.y, window.height);
}

/* What prediction alone says of it. */
JF_SHARED void jf_begin_whole(jf_whole_reflection *whole, const jf_reflection *row, double centre,
                              const jf_integrate_plan *plan)
{
    const jf_scan_point predicted = {row->x, row->y, (float)centre};
    memset(whole, 0, sizeof *whole);
    whole->h = row->h, whole->k = row->k, whole->l = row->l;
    whole->partiality = 1;
    whole->observed = whole->predicted = predicted;
    whole->d = row->d, whole->zeta = row->zeta, whole->excitation = row->excitation;
    whole->lorentz = row->lorentz, whole->polarisation = row->polarisation;
    whole->sensor = row->sensor, whole->air = row->air;
    jf_bound_peak(whole, plan);
}

/* False if it is past fitting: the frames beside those that overloaded it say too little. */
JF_SHARED bool jf_note_overloads(jf_whole_reflection *whole, const jf_partial *partials,
                                 int32_t first, int32_t count)
{
    bool can_be_fitted = true;
    for (int32_t i = 0; i < count; i++) {
        if (!(partials[i].flags & JF_PARTIAL_SATURATED))
            continue;
        whole->first_frame = whole->flags ? whole->first_frame : first + i;
        whole->last_frame = first + i;
        whole->flags = JF_WHOLE_OVERLOADED;
        can_be_fitted &= jf_can_be_fitted(&partials[i]);
    }
    return can_be_fitted;
}

JF_SHARED void jf_find_centroid(jf_whole_reflection *whole, const jf_joining *all)
{
    double counts = 0, x = 0, y = 0, z = 0;
    JF_FOR_EACH_SLICE (all, own) {
        const double net = own->partial->net[JF_FLAT];
        counts += net, x += own->partial->x, y += own->partial->y, z += net * own->z;
    }
    if (counts < all->fit.value * all->partiality / 2)
        return;
    whole->observed.x += (float)(x / counts), whole->observed.y += (float)(y / counts);
    whole->observed.z =
        (float)jf_within(z / counts, all->slices[0].z, all->slices[all->count - 1].z);
}

JF_SHARED jf_estimate jf_estimate_from(double value, double variance)
{
    const jf_estimate made = {(float)value, (float)sqrt(variance)};
    return made;
}

/* The Lorentz factor has the relative error of the speed. */
JF_SHARED void jf_complete_whole(jf_whole_reflection *whole, const jf_joining *all,
                                 double speed_error)
{
    jf_uncertain sum;
    const double fitted = all->fit.value * all->partiality, squared = jf_square(fitted);
    const double extra = jf_square(speed_error) * squared + all->strays;
    const double variance = all->fit.variance * jf_square(all->partiality);
    double background = 0, leak = 0;
    JF_FOR_EACH_SLICE (all, own) {
        background += jf_background_of(own->partial) / all->count;
        leak += own->partial->leak[JF_FLAT];
    }
    whole->flags |= (uint32_t)(JF_WHOLE_FITTED | (jf_sum_frames(all, &sum) ? JF_WHOLE_SUMMED : 0) |
                               (jf_square(leak) > variance ? JF_WHOLE_OVERLAPPED : 0));
    whole->summed = jf_estimate_from(sum.value, sum.variance + extra + all->doubt_of_sum * squared);
    whole->fitted = jf_estimate_from(fitted, variance + extra + all->doubt_of_fit * squared);
    whole->background = (float)background, whole->partiality = (float)all->partiality;
    whole->first_frame = (int32_t)floor(all->slices[0].z);
    whole->last_frame = (int32_t)floor(all->slices[all->count - 1].z);
    if (jf_is_clear(all))
        jf_find_centroid(whole, all);
}

/* How much better a background that is pooled over the frames serves their fit. */
JF_SHARED double jf_pooling_of(const jf_joining *all)
{
    double shares = 1e-12, squares = 1e-24;
    JF_FOR_EACH_SLICE (all, own)
        shares += own->share, squares += own->share * own->share;
    return all->count * squares / jf_square(shares);
}

/* `slices` has room for the passage's frames. The witness's basis and width stay. The whole gets no
 * flags if nothing of it was measured, and only that of an overload if it is past fitting. */
JF_SHARED void jf_join_passage(const jf_passage *passage, jf_slice *slices,
                               const jf_integrate_plan *plan, double scatter,
                               jf_whole_reflection *whole, jf_witness *witness)
{
    const double least_partiality = 0.002;
    const jf_site site = {passage->row.x, passage->row.y, 1};
    jf_joining all;
    all.slices = slices, all.scatter = scatter, all.count = jf_cut_slices(passage, slices);
    witness->of_rocking.slope = 0, witness->tells_of_shape = false;
    jf_begin_whole(whole, &passage->row, passage->centre, plan);
    if (!jf_note_overloads(whole, passage->partials, passage->first, passage->count) || !all.count)
        return;
    /* An overload's fit leans on the curve's flanks, of which such strong ones taught nothing. */
    all.scatter += whole->flags ? 2e-4 : 0;
    jf_calibrate(&all.calibration, plan, site, passage->partials, (size_t)passage->count);
    all.calibration.pooling = jf_pooling_of(&all);
    jf_estimate_slices(&all);
    if (all.partiality < least_partiality)
        return;
    jf_fit_profile(&all);
    jf_doubt_curve(&all);
    jf_complete_whole(whole, &all, passage->speed_error);
    const jf_partial stack = jf_stack_frames(&all);
    witness->tells_of_shape = jf_witness_shape(&witness->of_shape, plan, site, &stack);
    if (whole->flags & JF_WHOLE_SUMMED && all.partiality > 0.5 && jf_is_clear(&all))
        jf_witness_rocking(&witness->of_rocking, &all);
}

/* False if the whole gets no flags. */
JF_SHARED bool jf_join_still(const jf_reflection *row, const jf_partial *partial,
                             const jf_integrate_plan *plan, jf_whole_reflection *whole)
{
    const jf_site site = {row->x, row->y, row->partiality};
    jf_slice only;
    jf_joining all;
    only.partial = partial, only.z = 0.5, only.share = 1;
    only.offset = only.by_centre = only.by_width = 0;
    all.slices = &only, all.scatter = 0, all.count = jf_can_be_fitted(partial);
    jf_begin_whole(whole, row, only.z, plan);
    jf_note_overloads(whole, partial, 0, 1);
    if (all.count > 0) {
        jf_calibrate(&all.calibration, plan, site, partial, 1);
        jf_estimate_slices(&all);
    }
    if (all.count > 0) {
        jf_fit_profile(&all);
        jf_complete_whole(whole, &all, 0);
    }
    whole->partiality = row->partiality;
    return whole->flags != 0;
}

#endif
