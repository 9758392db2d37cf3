/* Searches the spots for a fit, in passes that take more and more of them. */
#include "index/lattice_search.h"

enum { CROWDED_FITTED = 900, LEAST_IN_WEDGE = 40, MOST_SEEDS = 8 };

/* A lattice of the known cell that has this share of the spots searched ends the search. */
static const double convincing_share = 0.5;

/* Each pass searches the strongest of the spots nearest the beam. The second looks only near it,
 * for long axes and blurred patterns; the third at a wider wedge, for an axis that a thin one
 * leaves open; the last at many, for a lattice among many strays. */
typedef struct pass {
    double share; /* of the open spots, at least `least` of them, that may be taken */
    size_t least, most;
    double points;    /* of the grid */
    double cycles;    /* r.m.s., that one of its steps adds */
    double tolerance; /* of a known length, as a share of the setting */
    double wedges;    /* of a rotation's spots, from its start */
} pass;

static const pass passes[] = {{0.5, 48, 96, 6e5, 0.2, 1, 1},
                              {0.2, 32, 128, 2e6, 0.2, 1, 1},
                              {0.5, 48, 128, 2e6, 0.2, 1, 8},
                              {0.9, 48, JF_SEARCH_SPOTS, 3e6, 0.2, 1, 1}};
static const pass last_resort = {0.95, 48, JF_SEARCH_SPOTS, 3e5, 0.11, 0.2, 1};

bool jf_is_convincing(const jf_lattice_search *search, const jf_chosen *spots)
{
    double members = 0;
    for (size_t i = 0, count = jf_is_well_determined(search) ? spots->count : 0; i < count; i++) {
        const jf_residual residual =
            jf_residual_of(&search->fit, search->request->model, spots->spots[i]);
        members += jf_membership(&search->fit, &residual);
    }
    const double share = search->target ? convincing_share : JF_CONVINCING_SHARE_OF_ANY;
    jf_error unused;
    return members > share * (double)spots->count &&
           jf_rotation_matches_scan(&search->fit, search->request->model, &search->fitted, &unused);
}

/* The search reads a wrong beam centre as one shift, which holds only for a thin wedge. */
static void choose_searched(const jf_lattice_search *search, double reach, const pass *plan,
                            jf_chosen *searched)
{
    const bool turns = jf_turns(search->request->model);
    double degrees = turns ? plan->wedges * fmax(search->request->settings->wedge, 1) : INFINITY;
    jf_choose_strongest(search->spots, reach, degrees, plan->most, searched);
    while (searched->count < LEAST_IN_WEDGE && degrees < 360)
        jf_choose_strongest(search->spots, reach, degrees *= 2, plan->most, searched);
}

/* One pass's spots, and the vectors found among them. */
typedef struct survey {
    const jf_reciprocal_spot *spots[JF_SEARCH_SPOTS];
    jf_chosen searched;
    jf_vector_query query;
    jf_cloud cloud;
    jf_vectors vectors;
} survey;

/* A known cell whose grid would be too large is looked for among shorter spots. */
static bool make_survey(jf_lattice_search *search, const pass *plan, survey *made, jf_error *error)
{
    const jf_index_settings *settings = search->request->settings;
    const jf_basis *cell = search->target ? &search->target->reduced : NULL;
    const size_t eligible = (size_t)(plan->share * (double)search->spots->open);
    double reach = jf_reach_of(search->spots, JF_MAX(eligible, plan->least));
    made->searched.spots = made->spots;
    made->query = (jf_vector_query){cell, plan->tolerance * settings->cell_tolerance / 100,
                                    settings->max_cell, plan->points, NULL};
    made->vectors.count = 0;
    for (int attempt = 0; made->vectors.count == 0 && attempt < 12; attempt++, reach *= 0.8) {
        choose_searched(search, reach, plan, &made->searched);
        if (made->searched.count < JF_LEAST_SEARCHED)
            break;
        jf_cloud_make(&made->cloud, &made->searched, plan->cycles,
                      cell ? jf_length(cell->v[0]) / 4 : settings->max_cell / 20);
        if (!jf_find_vectors(search->searcher, &made->cloud, &made->query, &made->vectors, error))
            return false;
    }
    return true;
}

/* A candidate must beat chance by `margin` times the root of the number of spots. */
static void try_vectors(jf_lattice_search *search, const survey *made, const jf_vectors *vectors,
                        double margin)
{
    const double spots = (double)made->searched.count;
    const double by_chance = fmin(5 + 0.04 * spots + margin * sqrt(spots), 0.7 * spots);
    jf_candidates candidates;
    if (search->target)
        jf_bases_of_known_cell(&made->cloud, vectors, made->query.cell, made->query.tolerance,
                               &candidates);
    else
        jf_bases_of_any_cell(&made->cloud, vectors, &candidates);
    for (const jf_candidate *candidate = candidates.all;
         candidate < candidates.all + candidates.count; candidate++)
        if (candidate->count > fmax(0.75 * candidates.all[0].count, by_chance) &&
            !(jf_has_fit(search) && jf_same_lattice(&search->fit.basis, &candidate->basis, 0.03)))
            jf_try_candidate(search, candidate, &made->searched);
}

/* The last resort for a lattice among many strays. If one of the best vectors is true, the spots
 * that fit it hold only a third of the strays, and the other axes stand out among them. Only sharp
 * spots can be told from so many strays. */
static bool search_through_vectors(jf_lattice_search *search, survey *made, jf_error *error)
{
    if (!make_survey(search, &last_resort, made, error))
        return false;
    jf_vector_query query = made->query;
    jf_vectors vectors;
    made->cloud.near /= 2;
    for (int i = 0; i < JF_MIN(made->vectors.count, MOST_SEEDS) && !jf_has_fit(search); i++) {
        query.fits = made->vectors.all[i].fits;
        if (!jf_find_vectors(search->searcher, &made->cloud, &query, &vectors, error))
            return false;
        try_vectors(search, made, &vectors, 1.2);
    }
    return true;
}

static bool search_for_long_axis(jf_lattice_search *search, const survey *made, jf_error *error)
{
    jf_vectors vectors;
    if (!jf_find_long_vectors(search->searcher, &made->cloud, &made->query, &made->vectors,
                              &vectors, error))
        return false;
    try_vectors(search, made, &vectors, 1.6);
    return true;
}

/* Of the strongest spots of a crowded frame, each crystal has few. */
static void fit_more_spots(jf_lattice_search *search)
{
    const jf_fit_rules rules = jf_rules_of(search);
    jf_fit fit = search->fit;
    if (search->fitted.count >= JF_MIN(search->spots->open, CROWDED_FITTED))
        return;
    jf_choose_strongest(search->spots, INFINITY, INFINITY, CROWDED_FITTED, &search->fitted);
    if (jf_has_fit(search) && jf_refine(&fit, &rules, &search->fitted, jf_vec(0, 0, 0), INFINITY))
        search->fit = fit;
}

double jf_degrees_covered(const jf_lattice_search *search)
{
    double first = INFINITY, last = -INFINITY;
    for (size_t i = 0; i < search->fitted.count; i++) {
        const double angle = search->fitted.spots[i]->peak->angle;
        first = JF_MIN(angle, first), last = JF_MAX(angle, last);
    }
    return jf_turns(search->request->model) ? last - first : 0;
}

/* With few spots the passes differ little, save in how far they look for any cell. */
static bool is_worth_making(const jf_lattice_search *search, const pass *plan)
{
    const size_t open = search->spots->open;
    if (plan->wedges > 1)
        return !search->first && jf_degrees_covered(search) > 2 * search->request->settings->wedge;
    if (plan == passes || !search->target)
        return true;
    return search->first ? plan->share > passes->share && open > 2 * passes->most
                         : open > plan->least;
}

bool jf_make_passes(jf_lattice_search *search, jf_error *error)
{
    survey made;
    for (const pass *plan = passes; plan < passes + JF_COUNT(passes); plan++) {
        if (!is_worth_making(search, plan))
            continue;
        if (plan->most == JF_SEARCH_SPOTS)
            fit_more_spots(search);
        if (!make_survey(search, plan, &made, error))
            return false;
        if (made.vectors.count > 0)
            try_vectors(search, &made, &made.vectors, 1.6);
        if (search->is_brief || jf_is_convincing(search, &made.searched))
            return true;
    }
    if (!search->target)
        return search_for_long_axis(search, &made, error);
    return (search->first && search->first->share > convincing_share) || jf_has_fit(search) ||
           search->spots->open < LEAST_IN_WEDGE || search_through_vectors(search, &made, error);
}
