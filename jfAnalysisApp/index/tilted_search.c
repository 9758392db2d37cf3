/* A tilt of some degrees moves the outer spots by more than the gap between them. A wrong lattice
 * can then fit loosely, where the true one would fit sharply if it were looked for at that tilt. */
#include "index/lattice_search.h"

enum { DIRECTIONS = 6, FEW_MEMBERS = 40, MANY_MEMBERS = 100 };

/* Refinement follows a tilt that is within `small_tilt` of the one searched at. */
static const double trial_tilt = 3 * JF_DEGREE, small_tilt = 2 * JF_DEGREE;
static const double least_bent_scatter = 0.6, least_bent_spread = 0.5 * JF_DEGREE;
/* Scatter times the likeness of the misses: the sharper a fit, the surer that must be. */
static const double least_bend = 2.7;
static const double sure_likeness = 3, slight_likeness = 1.2;

static void see_spots_by(jf_reciprocal_spots *spots, const jf_geometry *geometry)
{
    for (jf_reciprocal_spot *spot = spots->all; spot < spots->all + spots->count; spot++) {
        const jf_vec3 ray = jf_unit(jf_panel_point(geometry, spot->x, spot->y));
        spot->q =
            jf_scale(jf_subtract(ray, geometry->beam), 1 / jf_wavelength_of(spot->peak, geometry));
    }
}

/* The lattice found with the detector turned by these radians becomes the search's, if it is
 * sharp and clearly better. */
static bool search_at(jf_lattice_search *search, double about_fast, double about_slow,
                      jf_error *error)
{
    const jf_fit_rules rules = jf_rules_of(search);
    jf_model model = *search->request->model;
    jf_index_request request = *search->request;
    const jf_reciprocal_spot *fitted[JF_MOST_FITTED];
    jf_lattice_search trial = *search;
    trial.fitted.spots =
        memcpy(fitted, search->fitted.spots, search->fitted.count * sizeof(void *));
    model.geometry = jf_moved(&model.geometry, (const double[JF_MOVES]){about_fast, about_slow});
    request.model = &model;
    trial.request = &request, trial.finding = JF_NOT_FOUND;
    trial.is_brief = search->fit.members > MANY_MEMBERS;
    see_spots_by(search->spots, &model.geometry);
    const bool searched = jf_make_passes(&trial, error);
    see_spots_by(search->spots, &search->request->model->geometry);
    if (!searched || !jf_has_fit(&trial))
        return searched;
    trial.fit.tilts = true;
    trial.fit.moves[JF_TURNS] += about_fast, trial.fit.moves[JF_TURNS + 1] += about_slow;
    if (jf_refine(&trial.fit, &rules, &search->fitted, jf_vec(0, 0, 0), INFINITY) &&
        trial.fit.scatter < JF_LOOSE_SCATTER &&
        trial.fit.likelihood > search->fit.likelihood + JF_LEAST_TILT_GAIN)
        search->fit = trial.fit;
    return true;
}

/* So many spots are then misindexed that a likeness may not show. */
static bool is_very_loose(const jf_fit *fit)
{
    return fit->scatter > 2 * JF_LOOSE_SCATTER;
}

static bool is_firm(const jf_lattice_search *search)
{
    return jf_is_well_determined(search) && !is_very_loose(&search->fit);
}

static double tilt_of(const jf_fit *fit)
{
    return hypot(fit->moves[JF_TURNS], fit->moves[JF_TURNS + 1]);
}

/* Few spots may follow a part of a large tilt, and leave the rest in their misses. */
static bool has_part_of_tilt(const jf_fit *fit)
{
    return fit->members <= MANY_MEMBERS && tilt_of(fit) > small_tilt / 3 &&
           (fit->scatter > least_bent_scatter || fit->spread > least_bent_spread);
}

/* Whether the fit may be a wrong lattice that has been bent to the spots. */
static bool is_bent(const jf_lattice_search *search)
{
    const jf_fit *fit = &search->fit;
    if (fit->scatter < least_bent_scatter || (is_firm(search) && fit->share > 0.5))
        return false;
    return is_very_loose(fit) ||
           fit->scatter *
                   jf_likeness_of_misses(&search->fit, search->request->model, &search->fitted) >
               least_bend;
}

static bool needs_far_beam(const jf_lattice_search *search)
{
    const double *moves = search->fit.moves;
    return hypot(moves[JF_SHIFTS], moves[JF_SHIFTS + 1]) >
           search->request->settings->beam_tolerance;
}

/* A lattice that stays bent stands only if it has the known cell and most of the spots. Nor does a
 * loose one that needs the beam further off than it may be. */
static bool is_untrue(const jf_lattice_search *search)
{
    const jf_fit *fit = &search->fit;
    if (is_firm(search) || (search->target && fit->share > 0.5))
        return false;
    return (fit->scatter > least_bent_scatter && needs_far_beam(search)) ||
           (is_bent(search) && jf_likeness_of_misses(&search->fit, search->request->model,
                                                     &search->fitted) > sure_likeness);
}

static bool may_tilt(const jf_lattice_search *search)
{
    return jf_has_fit(search) && !search->is_brief && !jf_turns(search->request->model) &&
           jf_rules_of(search).moves_detector;
}

bool jf_is_bent_part(const jf_lattice_search *search)
{
    const jf_fit *fit = &search->fit;
    if (!may_tilt(search) || fit->members >= FEW_MEMBERS || fit->share > 0.5)
        return false;
    return needs_far_beam(search) || (!jf_is_well_determined(search) &&
                                      jf_likeness_of_misses(&search->fit, search->request->model,
                                                            &search->fitted) > slight_likeness);
}

bool jf_search_at_tilts(jf_lattice_search *search, jf_error *error)
{
    const jf_fit *fit = &search->fit;
    if (!may_tilt(search))
        return true;
    for (int i = 0; i < DIRECTIONS && (is_bent(search) || has_part_of_tilt(fit)); i++) {
        const double direction = 2 * JF_PI * i / DIRECTIONS;
        if (!search_at(search, trial_tilt * cos(direction), trial_tilt * sin(direction), error))
            return false;
    }
    if (tilt_of(fit) > small_tilt &&
        !search_at(search, fit->moves[JF_TURNS], fit->moves[JF_TURNS + 1], error))
        return false;
    if (is_untrue(search))
        search->finding = JF_NOT_FOUND;
    return true;
}
