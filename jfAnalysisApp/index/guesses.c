/* Refines each guess at a lattice, and keeps the best that chance cannot explain. */
#include "index/lattice_search.h"

enum { MOST_ORIGINS = 3, DETERMINING_MEMBERS = 100 };

/* Each member raises the bar too: a lattice with one right axis gains a little from every spot. */
static const double least_significance = 12;
static const double determined_scatter = 0.04; /* of the gap between lattice points */
/* Pixels. A tilted detector can make the true cell fit more loosely, and a multiple of it not. */
static const double sharp_scatter = 0.5;
/* A wrong origin may lie this many times further off the sphere once tilt and distance are free. */
static const double tilted_depth = 8;

static bool is_allowed(const jf_lattice_search *search, const jf_fit *fit)
{
    const jf_index_settings *settings = search->request->settings;
    if (search->target)
        return jf_cell_difference(&fit->basis, &search->target->reduced) <=
               settings->cell_tolerance;
    const jf_basis reduced = jf_niggli(fit->basis);
    return jf_length(reduced.v[0]) > 2 && jf_length(reduced.v[2]) < 1.1 * settings->max_cell;
}

/* A real detector's distortions can favour the wrong origin, so a far one must win clearly. */
static double merit_of(const jf_lattice_search *search, const jf_fit *fit)
{
    const double shift = hypot(fit->moves[JF_SHIFTS], fit->moves[JF_SHIFTS + 1]);
    return fit->likelihood *
           (1 - 0.15 * shift / (fmax(search->request->settings->beam_tolerance, shift) + 1e-9));
}

static bool is_significant(const jf_lattice_search *search, const jf_fit *fit)
{
    return jf_significance(fit, search->request->model, &search->fitted) >
           least_significance + 0.3 * fit->members;
}

/* 1/Å, beside the beam. */
static double reciprocal_pixel(const jf_geometry *geometry)
{
    return geometry->pixel_x / (jf_detector_distance(geometry) * geometry->wavelength);
}

typedef struct origin {
    jf_vec3 offset;
    double cost;
} origin;

/* A wrong beam centre moves the pattern at right angles to the beam, so not every point of the
 * lattice can be its origin. The likeliest come first. */
static int list_origins(const jf_lattice_search *search, const jf_fit *fit, jf_vec3 offset,
                        jf_vec3 beam, double depth, origin list[MOST_ORIGINS])
{
    const jf_geometry *geometry = &search->request->model->geometry;
    const double blur = 0.06 / cbrt(fit->volume);
    const double allowed =
        blur + search->request->settings->beam_tolerance / 2 * reciprocal_pixel(geometry);
    const jf_vec3 whole = jf_nearest_whole(jf_project(&fit->basis, offset));
    int count = 0;
    for (int code = 0; code < 125; code++) {
        const int shift[] = {code % 5 - 2, code / 5 % 5 - 2, code / 25 - 2};
        const jf_vec3 point =
            jf_subtract(offset, jf_combine(&fit->reciprocal, jf_add(whole, jf_row(shift))));
        const double forward = jf_dot(point, beam), aside = jf_length(jf_cross(point, beam));
        const double cost =
            jf_square(aside / allowed) + jf_square(forward / (depth * blur + aside / 6));
        if (cost > 16 || (count == MOST_ORIGINS && cost >= list[count - 1].cost))
            continue;
        int place = count < MOST_ORIGINS ? count++ : count - 1;
        for (; place > 0 && list[place - 1].cost > cost; place--)
            list[place] = list[place - 1];
        list[place] = (origin){point, cost};
    }
    return count;
}

/* A tilt and a shift together turn the detector about the sample. Along the Ewald sphere that fits
 * as well with a neighbouring point for the origin, so the origin is chosen again. True only
 * when the tilt is first freed. */
static bool allow_for_tilt(const jf_lattice_search *search, jf_fit *fit)
{
    const jf_fit_rules rules = jf_rules_of(search);
    if (fit->scatter <= sharp_scatter || !is_significant(search, fit) ||
        !jf_try_tilt(fit, &rules, &search->fitted))
        return false;
    const jf_fit tilted = *fit;
    const jf_geometry *geometry = &tilted.geometry;
    const jf_vec3 shift = jf_add_scaled(jf_scale(geometry->fast, tilted.moves[JF_SHIFTS]),
                                        geometry->slow, tilted.moves[JF_SHIFTS + 1]);
    const jf_vec3 offset = jf_scale(shift, -reciprocal_pixel(geometry));
    origin origins[MOST_ORIGINS];
    const int count = list_origins(search, &tilted, offset, geometry->beam, tilted_depth, origins);
    for (int i = 0; i < count; i++) {
        const jf_vec3 step = jf_subtract(origins[i].offset, offset);
        jf_fit other = tilted;
        if (jf_largest_part(jf_project(&tilted.basis, step)) > 0.5 &&
            jf_refine(&other, &rules, &search->fitted, step, INFINITY) &&
            merit_of(search, &other) > merit_of(search, fit))
            *fit = other;
    }
    return true;
}

/* A multiple of the true cell can hide a tilt, and a tilt can hide that it is a multiple. */
static bool refine_guess(const jf_lattice_search *search, jf_fit *fit, jf_vec3 offset, double reach)
{
    const jf_fit_rules rules = jf_rules_of(search);
    if (!jf_refine(fit, &rules, &search->fitted, offset, reach))
        return false;
    allow_for_tilt(search, fit);
    while (!search->target && !search->is_followed && jf_shrink_cell(search, fit)) {
        if (!jf_refine(fit, &rules, &search->fitted, jf_vec(0, 0, 0), INFINITY))
            return false;
        if (!allow_for_tilt(search, fit))
            break;
    }
    return true;
}

/* A rival must do clearly better than a lattice that the scan has been following. True if the fit
 * has at least some axes right. */
static bool consider(jf_lattice_search *search, jf_fit *fit, jf_vec3 offset, double reach)
{
    const jf_model *model = search->request->model;
    const double margin = search->earlier ? 1.1 : 1;
    if (!refine_guess(search, fit, offset, reach))
        return false;
    if ((jf_has_fit(search) && merit_of(search, fit) <= margin * merit_of(search, &search->fit)) ||
        !is_significant(search, fit))
        return false;
    if (is_allowed(search, fit) && jf_fixes_every_axis(fit, model, &search->fitted))
        search->fit = *fit, search->finding = JF_FOUND;
    else if (fit->likelihood > search->near_miss.likelihood)
        search->near_miss = *fit;
    return true;
}

/* The beam as the crystal sees it, in the middle of the spots searched. */
static jf_vec3 mean_beam(const jf_model *model, const jf_chosen *searched)
{
    jf_vec3 sum = {0};
    for (size_t i = 0; i < searched->count; i++)
        sum = jf_add(sum, jf_turn_back(model, searched->spots[i], model->geometry.beam));
    return jf_unit(sum);
}

bool jf_is_well_determined(const jf_lattice_search *search)
{
    const jf_fit *fit = &search->fit;
    const double scatter = fit->scatter * reciprocal_pixel(&fit->geometry);
    return jf_has_fit(search) &&
           (fit->members > DETERMINING_MEMBERS || scatter * cbrt(fit->volume) < determined_scatter);
}

/* Mosaic spread blurs a long axis, which the search then misplaces: the cell itself is a better
 * guide. */
static void try_typed_cell(jf_lattice_search *search, const jf_basis *found,
                           const jf_chosen *searched)
{
    jf_basis axes = *found;
    axes.v[2] = jf_third_axis(&search->target->reduced, axes.v[0], axes.v[1]);
    jf_fit fit = jf_fit_start(&axes, &search->request->model->geometry);
    consider(search, &fit, jf_vec(0, 0, 0), searched->spots[searched->count / 2]->length);
}

void jf_try_candidate(jf_lattice_search *search, const jf_candidate *candidate,
                      const jf_chosen *searched)
{
    const jf_model *model = search->request->model;
    jf_fit start = jf_fit_start(&candidate->basis, &model->geometry);
    origin origins[MOST_ORIGINS];
    bool is_promising = false;
    start.share = fmin(start.share, candidate->count / (double)searched->count);
    jf_rebase_to_target(search, &start, &candidate->basis);
    const int count =
        list_origins(search, &start, candidate->offset, mean_beam(model, searched), 1, origins);
    for (int i = 0; i < count && origins[i].cost < origins[0].cost + 6; i++) {
        /* A lattice that needs hardly any shift is not there by chance. */
        if (is_promising && jf_is_well_determined(search) && origins[i].cost > 12 * origins[0].cost)
            break;
        jf_fit fit = start;
        is_promising |=
            consider(search, &fit, origins[i].offset, searched->spots[searched->count - 1]->length);
    }
    if (search->target && is_promising && !jf_is_well_determined(search))
        try_typed_cell(search, &start.basis, searched);
}

void jf_try_earlier(jf_lattice_search *search)
{
    jf_target *given = search->target;
    jf_fit fit = *search->earlier;
    if (given && given->may_be_centred) {
        *given = jf_target_of(&given->axes, (jf_centring)fit.centring);
        given->may_be_centred = true;
    } else if (given && fit.centring != (int32_t)given->centring) {
        const jf_basis axes = jf_changed(&fit.basis, &fit.setting);
        fit.basis = jf_primitive(&axes, given->centring);
    }
    jf_rebase_to_target(search, &fit, &fit.basis);
    if (search->first) {
        fit.geometry = search->request->model->geometry;
        memset(fit.moves, 0, sizeof fit.moves);
    }
    fit.scatter *= 2, fit.spread *= 2;
    search->is_followed = true;
    consider(search, &fit, jf_vec(0, 0, 0), INFINITY);
    search->is_followed = false;
}
