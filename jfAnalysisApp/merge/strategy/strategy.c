#include "merge/strategy/strategy.h"

#include <stdio.h>
#include <stdlib.h>

#include "merge/strategy/forecast.h"
#include "merge/strategy/groups.h"
#include "model/like_axes.h"

enum { POINTS = 120000, MOST_RANGE = 10 * JF_TURN };
/* Completeness that is not worth more frames, where the goal is out of reach. */
static const double dregs = 0.005;
/* What a sweep aims past its goals, so that a forecast's errors seldom call for another. */
static const jf_promise spare = {0.004, 1.01};
/* Radians, and a share of an axis. */
static const double mount_tolerance = 0.03;
/* As the merge's, it takes in the reflections that lie on the limits. */
static const double margin = 1e-6;

typedef struct planning {
    const jf_strategy_request *request;
    jf_goniometer goniometer;
    jf_group_choice choice;
    jf_placed_group placed;
    const jf_measured *measured; /* or NULL */
    jf_forecast *forecasts;      /* one for each way in which the group lies */
} planning;

/* However the group lies. */
static jf_promise promise_of(const planning *own, int start, int range)
{
    jf_promise least = jf_promise_of(own->forecasts, start, range);
    for (int way = 1; way < own->choice.count; way++) {
        const jf_promise each = jf_promise_of(&own->forecasts[way], start, range);
        least = (jf_promise){JF_MIN(least.completeness, each.completeness),
                             JF_MIN(least.multiplicity, each.multiplicity)};
    }
    return least;
}

static bool meets(jf_promise promise, jf_promise aim)
{
    return promise.completeness >= aim.completeness && promise.multiplicity >= aim.multiplicity;
}

/* The one that gives the most completeness, and of equals the most multiplicity; or -1. */
static int best_start(const planning *own, jf_promise aim, int range)
{
    int best = -1;
    double most = -1;
    for (int start = 0; start < (range < JF_TURN ? JF_TURN : 1); start++) {
        const jf_promise each = promise_of(own, start, range);
        const double merit = each.completeness + 1e-9 * each.multiplicity;
        if (meets(each, aim) && merit > most)
            best = start, most = merit;
    }
    return best;
}

/* A goal that is met already gets nothing to spare. */
static jf_promise aim_for(jf_promise goal, jf_promise now, jf_promise most)
{
    jf_promise aim = goal;
    if (goal.completeness > most.completeness)
        aim.completeness = most.completeness - dregs;
    else if (goal.completeness > now.completeness)
        aim.completeness += fmin(spare.completeness, (most.completeness - goal.completeness) / 2);
    if (goal.multiplicity > now.multiplicity)
        aim.multiplicity = fmin(goal.multiplicity * spare.multiplicity, most.multiplicity);
    return aim;
}

static double resolution_of(const planning *own)
{
    return 1 / sqrt(own->placed.most / (1 + margin));
}

static bool lacks_resolution(const planning *own)
{
    return own->request->d_min > 0 && resolution_of(own) > 1.01 * own->request->d_min;
}

/* More frames may take a merge further, but not a detector. */
static void choose_sweep(const planning *own, jf_strategy *strategy)
{
    const jf_promise goal = {own->request->completeness, own->request->multiplicity};
    const jf_promise aim = aim_for(goal, promise_of(own, 0, 0), promise_of(own, 0, MOST_RANGE));
    int start, range = 0;
    while ((start = best_start(own, aim, range)) < 0 && range < MOST_RANGE)
        range++;
    start = JF_MAX(start, 0);
    const jf_promise promise = promise_of(own, start, range);
    const bool stays_short = lacks_resolution(own) && (range == 0 || !own->measured);
    *strategy = (jf_strategy){start,
                              range,
                              promise.completeness,
                              promise.multiplicity,
                              resolution_of(own),
                              .reaches_goal = meets(promise, goal) && !stays_short};
}

static const char *reason_for_group(const planning *own)
{
    if (own->choice.source == JF_GROUP_OF_LATTICE)
        return ", the lowest Laue group of this lattice";
    if (own->choice.source == JF_GROUP_LIKELY)
        return ", the lowest Laue group that is still likely";
    return own->choice.count > 1 ? ", however it lies in this lattice" : "";
}

static void describe(const planning *own, jf_strategy *strategy)
{
    char sweep[80], shortfall[80] = "";
    if (strategy->range > 0)
        snprintf(sweep, sizeof sweep, "%s %.0f deg from %.0f to %.0f for",
                 strategy->reaches_goal ? "Collect"
                                        : "No sweep about this axis meets the goal; at best",
                 strategy->range, strategy->start, strategy->start + strategy->range);
    else
        snprintf(sweep, sizeof sweep, "%s",
                 strategy->reaches_goal ? "No more is needed: there is"
                                        : "No sweep about this axis meets the goal, or adds to");
    if (lacks_resolution(own))
        snprintf(shortfall, sizeof shortfall, ". The %s not reach %.2f A",
                 own->measured ? "merged data do" : "detector does", own->request->d_min);
    snprintf(strategy->space_group, sizeof strategy->space_group, "%s", own->choice.group->name);
    snprintf(strategy->message, sizeof strategy->message,
             "%s %.1f%% completeness and a multiplicity of %.1f to %.2f A, in %s%s%s", sweep,
             100 * strategy->completeness, strategy->multiplicity, strategy->d_min,
             own->choice.group->name, reason_for_group(own), shortfall);
}

static bool plan(planning *own, jf_strategy *strategy, jf_error *error)
{
    const size_t ways = (size_t)own->choice.count;
    if (!(own->forecasts = jf_allocate(ways, sizeof *own->forecasts, error)))
        return false;
    own->placed.group = own->choice.group;
    own->placed.least *= 1 - margin, own->placed.most *= 1 + margin;
    for (size_t way = 0; way < ways; way++) {
        own->placed.setting = own->choice.settings[way];
        if (!jf_make_forecast(&own->placed, &own->goniometer, own->measured, POINTS / ways,
                              &own->forecasts[way], error))
            return false;
    }
    if (!(promise_of(own, 0, JF_TURN).completeness > 0))
        return jf_fail(error, "the detector records no reflection within %.2f A",
                       1 / sqrt(own->placed.most));
    choose_sweep(own, strategy);
    describe(own, strategy);
    return true;
}

static void end_planning(planning *own)
{
    jf_space_group_destroy(own->choice.group);
    free(own->forecasts);
}

/* Å, for data that reach so far. */
static double limit_of(const jf_strategy_request *request, const jf_model *model, double reach)
{
    if (request->d_min > 0)
        return request->d_min;
    return model->has_geometry ? fmax(reach, jf_edge_resolution(&model->geometry)) : reach;
}

bool jf_plan_first_sweep(const jf_model *model, const char *given, double spot_limit,
                         const jf_strategy_request *request, jf_strategy *strategy, jf_error *error)
{
    planning own = {.request = request};
    if (!jf_lattice_check(&model->lattice, error) ||
        !jf_goniometer_of(model, request->coverage, request->min_zeta, &own.goniometer, error))
        return false;
    const double d_min = limit_of(request, model, spot_limit);
    own.placed.primitive = jf_reduced_axes(&model->lattice);
    own.placed.least = margin * margin;
    own.placed.most = fmin(1 / jf_square(d_min), own.goniometer.most);
    const bool is_planned =
        jf_choose_first_group(&own.placed.primitive, given, &own.choice, error) &&
        plan(&own, strategy, error);
    end_planning(&own);
    return is_planned;
}

static bool is_same_mount(const jf_observed_crystal *one, const jf_observed_crystal *other)
{
    const jf_basis these = jf_axes_of_lattice(&one->model.lattice);
    const jf_basis those = jf_axes_of_lattice(&other->model.lattice);
    return jf_length(jf_subtract(one->model.axis, other->model.axis)) < mount_tolerance &&
           jf_same_lattice(&these, &those, mount_tolerance);
}

static void cover(jf_measured *measured, double from, double to)
{
    for (int64_t degree = (int64_t)floor(from); (double)degree < to; degree++)
        measured->covered[(degree % JF_TURN + JF_TURN) % JF_TURN] +=
            fmin(to, (double)degree + 1) - fmax(from, (double)degree);
}

static void add_frames(const jf_merged *merged, jf_measured *measured)
{
    bool lies_alike[JF_MOST_SWEEPS];
    for (size_t i = 0; i < merged->sweep_count; i++)
        lies_alike[i] = is_same_mount(&merged->sweeps[i], &merged->sweeps[merged->sweep_count - 1]);
    for (const jf_merged_frame *each = merged->frames; each < merged->frames + merged->frame_count;
         each++) {
        const double width = fmin(fabs(merged->sweeps[each->sweep].model.scan.step), JF_TURN);
        const double from = fmod(each->angle, JF_TURN) - width / 2;
        if (each->observations <= each->outliers)
            continue;
        measured->degrees += width;
        if (lies_alike[each->sweep] && isfinite(from))
            cover(measured, from, from + width);
    }
}

bool jf_plan_next_sweep(const jf_merged *merged, const jf_strategy_request *request,
                        jf_strategy *strategy, jf_error *error)
{
    planning own = {.request = request};
    if (merged->sweep_count == 0)
        return jf_fail(error, "the merge is of stills");
    const jf_observed_crystal *latest = &merged->sweeps[merged->sweep_count - 1];
    if (!latest->has_orientation || !latest->model.has_scan)
        return jf_fail(error, "the crystal's orientation is not known");
    if (!jf_goniometer_of(&latest->model, request->coverage, request->min_zeta, &own.goniometer,
                          error))
        return false;
    const jf_shell *all = &merged->uniques.statistics.overall;
    const jf_basis axes = jf_axes_of_lattice(&latest->model.lattice);
    const jf_basis conventional = jf_changed(&axes, &merged->changes[merged->sweep_count - 1]);
    jf_measured measured = {.uniques = &merged->uniques};
    add_frames(merged, &measured);
    own.measured = &measured;
    own.placed.primitive = jf_niggli(axes);
    own.placed.least = 1 / jf_square(all->d_max);
    own.placed.most = 1 / jf_square(fmax(limit_of(request, &latest->model, 0), all->d_min));
    const jf_change setting = jf_change_between(&own.placed.primitive, &conventional);
    bool is_planned = jf_choose_next_group(&own.placed.primitive, &merged->symmetry, &setting,
                                           &own.choice, error);
    measured.is_same_group = own.choice.source == JF_GROUP_MERGED;
    is_planned = is_planned && plan(&own, strategy, error);
    end_planning(&own);
    return is_planned;
}
