#include "index/hunt.h"

#include "index/guesses.h"

enum { STILL_FITTED = 300, LEAST_SEARCHED = 6, LEAST_IN_WEDGE = 40, MOST_ORIGINS = 3 };

static const double least_significance = 12;
/* A lattice that has this share of the spots searched ends the hunt. */
static const double convincing_share = 0.5;
/* In per cent and degrees: for the class of a cell that was found, and of one that was typed. */
static const double found_tolerance = 3, typed_tolerance = 0.1;

/* Each pass searches the strongest of the spots nearest the beam. The second looks only near it,
 * for long axes and blurred patterns; the third looks at many, for a lattice among many strays. */
typedef struct pass {
    double share; /* of the open spots, at least `least` of them, that may be taken */
    size_t least, most;
    double points; /* of the grid */
} pass;

static const pass passes[] = {
    {0.5, 48, 96, 6e5}, {0.2, 32, 128, 2e6}, {0.9, 48, JF_SEARCH_SPOTS, 3e6}};

jf_target jf_target_of(const jf_basis *axes, jf_centring centring)
{
    return (jf_target){*axes, jf_niggli(jf_primitive(axes, centring)), centring, false};
}

static jf_fit_rules rules_of(const jf_hunt *hunt)
{
    return (jf_fit_rules){hunt->request, hunt->target ? &hunt->target->reduced : NULL,
                          !hunt->first && hunt->request->settings->beam_tolerance > 0};
}

/* Puts the lattice on the axes that its rules expect. */
static void rebase(const jf_hunt *hunt, jf_fit *fit, const jf_basis *basis)
{
    const jf_basis axes =
        hunt->target ? jf_axes_like(basis, &hunt->target->reduced) : jf_niggli(*basis);
    jf_fit_rebase(fit, &axes);
}

static bool is_allowed(const jf_hunt *hunt, const jf_fit *fit)
{
    const jf_index_settings *settings = hunt->request->settings;
    if (hunt->target)
        return jf_cell_difference(&fit->basis, &hunt->target->reduced) <= settings->cell_tolerance;
    const jf_basis reduced = jf_niggli(fit->basis);
    return jf_length(reduced.v[0]) > 2 && jf_length(reduced.v[2]) < 1.1 * settings->max_cell;
}

static void shrink_cell(const jf_hunt *hunt, jf_fit *fit)
{
    const jf_fit_rules rules = rules_of(hunt);
    jf_basis smaller;
    for (int step = 0;
         step < 4 && jf_find_smaller_cell(fit, hunt->request->model, &hunt->fitted, &smaller);
         step++) {
        jf_fit trial = *fit;
        rebase(hunt, &trial, &smaller);
        if (!jf_refine(&trial, &rules, &hunt->fitted, jf_vec(0, 0, 0), INFINITY))
            return;
        *fit = trial;
    }
}

/* A rival must do clearly better than a lattice that the scan has been following. */
static void consider(jf_hunt *hunt, jf_fit *fit, jf_vec3 offset, double reach)
{
    const jf_fit_rules rules = rules_of(hunt);
    const double margin = hunt->earlier ? 1.1 : 1;
    if (!jf_refine(fit, &rules, &hunt->fitted, offset, reach))
        return;
    if (!hunt->target)
        shrink_cell(hunt, fit);
    if ((!hunt->has_fit || fit->likelihood > margin * hunt->fit.likelihood) &&
        is_allowed(hunt, fit) &&
        jf_significance(fit, hunt->request->model, &hunt->fitted) > least_significance)
        hunt->fit = *fit, hunt->has_fit = true;
}

typedef struct origin {
    jf_vec3 offset;
    double cost;
} origin;

/* A wrong beam centre moves the pattern at right angles to the beam, so not every point of the
 * lattice can be its origin. The likeliest come first. */
static int list_origins(const jf_hunt *hunt, const jf_fit *fit, jf_vec3 offset, jf_vec3 beam,
                        origin list[MOST_ORIGINS])
{
    const jf_geometry *geometry = &hunt->request->model->geometry;
    const double distance = jf_dot(jf_panel_normal(geometry), geometry->origin);
    const double blur = 0.06 / cbrt(fit->volume);
    const double allowed = blur + hunt->request->settings->beam_tolerance / 2 * geometry->pixel_x /
                                      (distance * geometry->wavelength);
    const jf_vec3 whole = jf_nearest_whole(jf_project(&fit->basis, offset));
    int count = 0;
    for (int code = 0; code < 125; code++) {
        const int shift[] = {code % 5 - 2, code / 5 % 5 - 2, code / 25 - 2};
        const jf_vec3 point =
            jf_subtract(offset, jf_combine(&fit->reciprocal, jf_add(whole, jf_row(shift))));
        const double forward = jf_dot(point, beam), aside = jf_length(jf_cross(point, beam));
        const double cost = jf_square(aside / allowed) + jf_square(forward / (blur + aside / 6));
        if (cost > 16 || (count == MOST_ORIGINS && cost >= list[count - 1].cost))
            continue;
        int place = count < MOST_ORIGINS ? count++ : count - 1;
        for (; place > 0 && list[place - 1].cost > cost; place--)
            list[place] = list[place - 1];
        list[place] = (origin){point, cost};
    }
    return count;
}

/* The beam as the crystal sees it, in the middle of the spots searched. */
static jf_vec3 mean_beam(const jf_model *model, const jf_chosen *searched)
{
    jf_vec3 sum = {0};
    for (size_t i = 0; i < searched->count; i++)
        sum = jf_add(sum, jf_turn_back(model, searched->spots[i], model->geometry.beam));
    return jf_unit(sum);
}

static void try_guess(jf_hunt *hunt, const jf_guess *guess, const jf_chosen *searched)
{
    const jf_model *model = hunt->request->model;
    jf_fit start = jf_fit_start(&guess->basis, &model->geometry);
    origin origins[MOST_ORIGINS];
    rebase(hunt, &start, &guess->basis);
    const int count =
        list_origins(hunt, &start, guess->offset, mean_beam(model, searched), origins);
    for (int i = 0; i < count && origins[i].cost < origins[0].cost + 6; i++) {
        jf_fit fit = start;
        consider(hunt, &fit, origins[i].offset, searched->spots[searched->count - 1]->length);
    }
}

static bool is_convincing(const jf_hunt *hunt, const jf_chosen *spots)
{
    double members = 0;
    for (size_t i = 0; hunt->has_fit && i < spots->count; i++) {
        jf_miss miss;
        jf_compare(&hunt->fit, hunt->request->model, spots->spots[i], jf_vec(0, 0, 0), &miss);
        members += jf_membership(&hunt->fit, &miss);
    }
    return members > convincing_share * (double)spots->count;
}

/* The search reads a wrong beam centre as one shift, which holds only for a thin wedge. */
static void choose_searched(const jf_hunt *hunt, double reach, size_t most, jf_chosen *searched)
{
    const bool turns = jf_turns(hunt->request->model);
    double degrees = turns ? fmax(hunt->request->settings->wedge, 1) : INFINITY;
    jf_choose_strongest(hunt->sightings, reach, degrees, most, searched);
    while (searched->count < LEAST_IN_WEDGE && degrees < 360)
        jf_choose_strongest(hunt->sightings, reach, degrees *= 2, most, searched);
}

/* A known cell whose grid would be too large is looked for among fewer, shorter spots. */
static bool make_guesses(jf_hunt *hunt, const pass *plan, jf_chosen *searched, jf_guesses *guesses,
                         jf_error *error)
{
    const jf_index_settings *settings = hunt->request->settings;
    const size_t eligible = (size_t)(plan->share * (double)hunt->sightings->open);
    const double tolerance = settings->cell_tolerance / 100;
    double reach = jf_reach_of(hunt->sightings, JF_MAX(eligible, plan->least));
    jf_cloud cloud;
    jf_vectors vectors = {0};
    for (int attempt = 0; vectors.count == 0 && attempt < 12; attempt++, reach *= 0.8) {
        choose_searched(hunt, reach, plan->most, searched);
        if (searched->count < LEAST_SEARCHED)
            return true;
        const jf_basis *cell = hunt->target ? &hunt->target->reduced : NULL;
        jf_cloud_make(&cloud, searched, cell ? jf_length(cell->v[0]) / 4 : settings->max_cell / 20);
        if (!(cell ? jf_find_axes(hunt->searcher, &cloud, cell, tolerance, plan->points, &vectors,
                                  error)
                   : jf_find_any_vectors(hunt->searcher, &cloud, settings->max_cell, plan->points,
                                         &vectors, error)))
            return false;
    }
    if (hunt->target)
        jf_guess_known_cell(&cloud, &vectors, &hunt->target->reduced, tolerance, guesses);
    else
        jf_guess_any_cell(&cloud, &vectors, guesses);
    return true;
}

static bool search(jf_hunt *hunt, jf_error *error)
{
    const jf_sighting *spots[JF_SEARCH_SPOTS];
    jf_chosen searched = {spots, 0};
    for (const pass *plan = passes; plan < passes + JF_COUNT(passes); plan++) {
        jf_guesses guesses = {0};
        if (!make_guesses(hunt, plan, &searched, &guesses, error))
            return false;
        for (int i = 0; i < guesses.count; i++) {
            const jf_guess *guess = &guesses.all[i];
            if (guess->count > 0.75 * guesses.all[0].count &&
                !(hunt->has_fit && jf_same_lattice(&hunt->fit.basis, &guess->basis, 0.03)))
                try_guess(hunt, guess, &searched);
        }
        if (is_convincing(hunt, &searched))
            break;
    }
    return true;
}

static void settle_class(jf_hunt *hunt)
{
    const jf_fit_rules rules = rules_of(hunt);
    const jf_target *target = hunt->target;
    jf_fit *fit = &hunt->fit;
    jf_symmetry list[JF_MOST_SYMMETRIES];
    rebase(hunt, fit, &fit->basis);
    const int count = target ? jf_list_symmetries(&target->reduced, typed_tolerance, list)
                             : jf_list_symmetries(&fit->basis, found_tolerance, list);
    jf_choose_symmetry(fit, &rules, &hunt->fitted, list, count);
    fit->setting =
        target ? jf_change_between(&target->reduced, &target->axes) : fit->symmetry.change;
    fit->centring =
        (int32_t)(target ? target->centring : jf_bravais_centring(fit->symmetry.bravais));
}

static void find_centring(jf_hunt *hunt)
{
    const jf_target *given = hunt->target;
    jf_fit *fit = &hunt->fit;
    const jf_centring centring = jf_shown_centring(fit, hunt->request->model, &hunt->fitted);
    if (centring == JF_CENTRING_P)
        return;
    const jf_target centred = jf_target_of(&given->axes, centring);
    const jf_basis axes = jf_changed(&fit->basis, &fit->setting);
    const jf_basis primitive = jf_primitive(&axes, centring);
    jf_fit_rebase(fit, &primitive);
    hunt->target = &centred;
    settle_class(hunt);
    hunt->target = given;
}

/* Of the axes that symmetry makes alike, a scan keeps those that it began with. */
static void keep_setting(jf_fit *fit, const jf_fit *earlier)
{
    const jf_basis axes = jf_changed(&earlier->basis, &earlier->setting);
    if (fit->symmetry.bravais == earlier->symmetry.bravais && fit->centring == earlier->centring &&
        jf_same_lattice(&fit->basis, &earlier->basis, 0.05))
        fit->setting = jf_change_between(&fit->basis, &axes);
}

static void follow(jf_hunt *hunt)
{
    const jf_target *given = hunt->target;
    jf_fit fit = *hunt->earlier;
    if (given && fit.centring != (int32_t)given->centring) {
        const jf_basis axes = jf_changed(&fit.basis, &fit.setting);
        fit.basis = jf_primitive(&axes, given->centring);
    }
    rebase(hunt, &fit, &fit.basis);
    if (hunt->first)
        fit.geometry = hunt->request->model->geometry;
    fit.scatter *= 2, fit.spread *= 2;
    consider(hunt, &fit, jf_vec(0, 0, 0), INFINITY);
}

bool jf_hunt_lattice(jf_hunt *hunt, jf_error *error)
{
    const size_t most = jf_turns(hunt->request->model) ? JF_MOST_FITTED : STILL_FITTED;
    hunt->has_fit = false;
    jf_choose_strongest(hunt->sightings, INFINITY, INFINITY, most, &hunt->fitted);
    if (hunt->fitted.count < LEAST_SEARCHED)
        return true;
    if (hunt->earlier)
        follow(hunt);
    if (!is_convincing(hunt, &hunt->fitted) && !search(hunt, error))
        return false;
    if (!hunt->has_fit)
        return true;
    settle_class(hunt);
    if (hunt->target && hunt->target->may_be_centred)
        find_centring(hunt);
    if (hunt->earlier)
        keep_setting(&hunt->fit, hunt->earlier);
    return true;
}
