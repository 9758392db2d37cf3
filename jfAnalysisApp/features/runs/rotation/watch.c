#include "features/runs/rotation/watch.h"

#include <string.h>

#include "features/runs/rotation/overloads.h"

static const double assumed_step = 0.1, outage_share = 0.1;
/* Å. Further out, anisotropy moves the intensity as much as a change of volume does. */
static const double inner_d = 3;
/* In a shorter rotation, too few reflections come and go to tell them from hot pixels. */
static const double least_degrees = 1;
/* How long there must be no diffraction: with no spot that might be a crystal's, and with some. */
static const double degrees_if_bare = 4, degrees_if_not = 14;

void jf_watch_begin(jf_watch *watch, const jf_watch_limits *limits, const jf_bragg_settings *rule,
                    double step)
{
    memset(watch, 0, sizeof *watch);
    watch->rule = *rule;
    watch->alarms = (jf_alarms){*limits, .knows_angles = step != 0};
    watch->step = step;
    watch->degrees_a_frame = step != 0 ? fabs(step) : assumed_step;
    watch->frames_a_wedge =
        (int64_t)fmin(fmax(round(limits->wedge / watch->degrees_a_frame), 1), INT32_MAX);
    watch->frames_a_slice = (watch->frames_a_wedge - 1) / JF_SLICES_A_WEDGE + 1;
}

static double degrees_of(const jf_watch *watch, int64_t frames)
{
    return (double)frames * watch->degrees_a_frame;
}

static void judge_fade(jf_watch *watch, const jf_fading *fading)
{
    const jf_fade fade = {fading, degrees_of(watch, watch->last_place),
                          jf_decay_likely_rise(&watch->crystal.decay)};
    jf_judge_fade(&watch->alarms, watch->last_place, &fade);
}

static void end_slice(jf_watch *watch)
{
    judge_fade(watch, &watch->crystal.clear);
    if (!watch->has_ice)
        judge_fade(watch, &watch->crystal.inner);
    jf_fading_end_slice(&watch->crystal.clear);
    jf_fading_end_slice(&watch->crystal.inner);
}

/* A weak crystal may give only a few spots in a wedge, and a small cell among ice fewer still. */
static bool is_time_for(const jf_watch *watch, jf_diffraction verdict, bool is_last)
{
    const double degrees = degrees_of(watch, watch->frames);
    if (verdict == JF_DIFFRACTS || verdict == JF_TOO_EARLY_TO_SAY)
        return verdict == JF_DIFFRACTS;
    if (is_last)
        return watch->frames > 1 && degrees >= least_degrees;
    return degrees >= (watch->census.clear < 1 ? degrees_if_bare : degrees_if_not);
}

static void judge_diffraction(jf_watch *watch, bool is_last)
{
    const jf_diffraction verdict = jf_census_verdict(&watch->census);
    if (is_time_for(watch, verdict, is_last))
        jf_judge_diffraction(&watch->alarms, watch->last_place, verdict);
}

static void end_wedge(jf_watch *watch)
{
    jf_crystal_record *crystal = &watch->crystal;
    const int64_t place = watch->last_place;
    const double middle = degrees_of(watch, place - watch->frames_a_wedge / 2);
    watch->has_ice = watch->has_ice || jf_census_has_ice(&watch->census);
    judge_diffraction(watch, false);
    jf_judge_overloads(&watch->alarms, place, watch->wedge);
    jf_rim_shadows_end_wedge(&crystal->shadows, &crystal->decay.shells.shaded);
    jf_decay_end_wedge(&crystal->decay, degrees_of(watch, place), watch->alarms.knows_angles);
    jf_judge_decay(&watch->alarms, place, &crystal->decay);
    end_slice(watch);
    jf_fading_end_wedge(&crystal->clear, middle);
    jf_fading_end_wedge(&crystal->inner, middle);
    watch->wedge = (jf_wedge_counts){0};
}

/* Ends the slice or the wedge that is open, if the place lies past it. */
static void move_on_to(jf_watch *watch, int64_t place)
{
    const int64_t last = watch->last_place, wedge = watch->frames_a_wedge;
    if (watch->wedge.frames == 0)
        return;
    if (place / wedge > last / wedge)
        end_wedge(watch);
    else if (place > last && watch->crystal.clear.slices[0].frames > 0 &&
             place % wedge / watch->frames_a_slice > last % wedge / watch->frames_a_slice)
        end_slice(watch);
}

static void add_bragg_spot(jf_watch *watch, const jf_sighting *sighting)
{
    if (sighting->is_clear)
        jf_fading_add(&watch->crystal.clear, sighting);
    if (sighting->inverse_d2 < 1 / (inner_d * inner_d))
        jf_fading_add(&watch->crystal.inner, sighting);
    jf_mates_add(&watch->crystal.mates, sighting);
    jf_continuity_add(&watch->continuity, sighting);
}

static void add_spot(jf_watch *watch, const jf_view *view, const jf_spot *spot)
{
    const jf_trail_step step = jf_trails_follow(&watch->trails, spot);
    if (step == JF_TRAIL_FIXED)
        return;
    const jf_sighting sighting = jf_sighting_of(view, spot, step);
    const bool may_be_bragg = !jf_is_lone_pixel(spot) && jf_is_in_bragg_range(&watch->rule, spot);
    const bool is_bragg = may_be_bragg && !sighting.is_on_ice;
    jf_census_add(&watch->census, &sighting, is_bragg && !(spot->flags & JF_SPOT_ON_ICE));
    if (may_be_bragg) /* on a ring too, for not every frame shows its ice */
        jf_relative_b_add(&watch->crystal.decay.shells, &sighting);
    if (!is_bragg)
        return;
    add_bragg_spot(watch, &sighting);
    jf_frame_sample_add(&watch->sample, view, spot);
}

/* All the first frame's spots are taken for fixed ones, so it has no part in intensities. */
static void add_exposure(jf_watch *watch, const jf_view *view, jf_window window)
{
    const double frames = watch->frames > 0 ? view->share : 0;
    watch->census.pixels += frames * window.width * window.height;
    watch->crystal.decay.shells.frames += frames;
    watch->crystal.clear.slices[0].frames += frames;
    watch->crystal.inner.slices[0].frames += frames;
}

static void add_spots(jf_watch *watch, const jf_view *view, const jf_result *result)
{
    watch->trails.frame++;
    for (int32_t i = 0; i < result->scalars.spots; i++) {
        const jf_spot *spot = &result->spots[i];
        if (watch->frames == 0 || jf_is_in_share(view, view->share, spot))
            add_spot(watch, view, spot);
    }
}

/* Whether the angle has kept step with the place, as it does not in a run of several sweeps. */
static bool keeps_step(const jf_watch *watch, int64_t place, const jf_result *result)
{
    const double skipped = (double)(place - watch->last_place - 1) * watch->step;
    const double gap = fabs(result->place.angle - watch->next_angle - skipped); /* NaN if unknown */
    return !(gap > watch->degrees_a_frame / 2);
}

static void begin_mates(jf_watch *watch, int64_t place, const jf_view *view,
                        const jf_result *result)
{
    jf_mates *mates = &watch->crystal.mates;
    if (place > watch->last_place && mates->count > 0 && !keeps_step(watch, place, result))
        memset(mates, 0, sizeof *mates);
    jf_mates_begin_frame(mates, view, degrees_of(watch, place), watch->step);
}

/* Indexing gives a lattice of its own, and a frame that comes late belongs to another wedge. */
static void begin_sample(jf_watch *watch, int64_t place, const jf_view *view,
                         const jf_result *result)
{
    const bool is_wanted = result->scalars.index.status == JF_INDEX_IS_OFF &&
                           result->has_geometry && isfinite(result->place.angle) &&
                           watch->alarms.limits.slip > 0 && place >= watch->last_place;
    jf_frame_sample_begin(&watch->sample, view, is_wanted ? watch->step : 0,
                          keeps_step(watch, place, result));
}

static void follow_crystal(jf_watch *watch, int64_t place, const jf_view *view,
                           const jf_result *result)
{
    const bool follows = place == watch->last_place + 1 && keeps_step(watch, place, result);
    const bool has_jumped = jf_continuity_end_frame(&watch->continuity, follows, view->share) ||
                            jf_mates_are_missing(&watch->crystal.mates);
    const double turn = jf_orientation_follow(&watch->orientation, view, result);
    jf_judge_movement(&watch->alarms, place, has_jumped, turn);
    jf_note_doubted_turn(&watch->alarms, place, watch->orientation.doubted);
    if (isinf(turn))
        watch->orientation = (jf_orientation){0};
    if (has_jumped || isinf(turn))
        memset(&watch->crystal, 0, sizeof watch->crystal);
}

/* Spots that were taken for a crystal's may have been ice's, if no geometry said where that lies.
 */
static void note_ice(jf_watch *watch, const jf_result *result)
{
    if (!result->ice.rings || watch->has_seen_rings)
        return;
    watch->has_seen_rings = watch->has_ice = true;
    if (!result->has_geometry)
        watch->census = (jf_census){0};
}

/* What was measured on more or less of the detector cannot be compared. */
static void note_outage(jf_watch *watch, const jf_result *result)
{
    if (fabs(result->scalars.unreadable - watch->unreadable) < outage_share)
        return;
    watch->unreadable = result->scalars.unreadable;
    memset(&watch->crystal, 0, sizeof watch->crystal);
}

/* A frame that comes late counts in the slice that is open. */
int32_t jf_watch_add(jf_watch *watch, int64_t place, const jf_result *result)
{
    move_on_to(watch, place);
    note_ice(watch, result);
    note_outage(watch, result);
    const jf_view view = jf_view_of(result, watch->step);
    begin_mates(watch, place, &view, result);
    begin_sample(watch, place, &view, result);
    add_spots(watch, &view, result);
    add_exposure(watch, &view, result->window);
    if (result->areas)
        jf_rim_shadows_add(&watch->crystal.shadows, result->areas);
    watch->alarms.has_geometry = result->has_geometry;
    const int32_t overloads = jf_count_overloads(&watch->rule, &view, result);
    watch->wedge.frames++;
    watch->wedge.spots += result->scalars.bragg_spots;
    watch->wedge.overloads += overloads;
    follow_crystal(watch, place, &view, result);
    watch->frames++;
    if (place >= watch->last_place)
        watch->next_angle = result->place.angle + result->place.width;
    watch->last_place = JF_MAX(watch->last_place, place);
    move_on_to(watch, watch->last_place + 1);
    return overloads;
}

void jf_watch_end(jf_watch *watch)
{
    if (watch->wedge.frames > 0)
        end_wedge(watch);
    judge_diffraction(watch, true);
}
