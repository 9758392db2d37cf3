#include "index/lattice_search.h"

#include "index/absences.h"

enum { STILL_FITTED = 300, FEW_MEMBERS = 20 };

static const double narrow_wedge = 2;      /* degrees */
static const double greatest_doubt = 0.01; /* of an axis, as a share of its length */
/* A fit is as sharp as another within this factor, or under these pixels and radians. */
static const double same_sharpness = 2, sharp_scatter = 0.3, sharp_spread = 0.1 * JF_DEGREE;
static const double crowded_share = 0.3, wide_spread = 0.5 * JF_DEGREE;

/* With no cell to go by, a loose fit may be one of many if mosaic spread hides an axis. So may a
 * sharp one that has picked its spots from a crowd, and needs a wide spread for them. */
static bool is_ambiguous(const jf_lattice_search *search)
{
    const jf_basis reduced = jf_niggli(search->fit.basis);
    const double length = search->fitted.spots[search->fitted.count / 2]->length;
    const double blur = search->fit.spread * length * jf_length(reduced.v[2]);
    const bool is_picked = search->fit.share < crowded_share && search->fit.spread > wide_spread;
    return (is_picked || !jf_is_well_determined(search)) && blur > 0.15;
}

static bool has_only_two_axes(const jf_lattice_search *search)
{
    return !search->target && !jf_has_fit(search) &&
           search->near_miss.share > JF_CONVINCING_SHARE_OF_ANY &&
           jf_degrees_covered(search) < narrow_wedge;
}

/* Few spots say little of their own scatter, so their standard errors are raised. */
static bool is_open(const jf_lattice_search *search)
{
    const jf_fit_rules rules = jf_rules_of(search);
    const jf_fit *fit = &search->fit;
    if (search->target)
        return false;
    return is_ambiguous(search) ||
           (!search->is_followed &&
            jf_axis_doubt(fit, &rules, &search->fitted) * (1 + jf_square(10 / fit->members)) >
                greatest_doubt);
}

/* A rotation's later spots will show the class, if there is one. */
static bool may_hide_a_class(const jf_lattice_search *search)
{
    return !search->target && !jf_turns(search->request->model) &&
           search->fit.members < FEW_MEMBERS &&
           !jf_would_show_weak_class(&search->fit, search->request->model, search->spots);
}

/* After a slip, the spots near its axis or near the beam still fit, but loosely. */
static bool is_kept(const jf_lattice_search *search)
{
    const jf_fit *fit = &search->fit, *earlier = search->earlier;
    return earlier && search->request->keeps_earlier && jf_has_fit(search) &&
           fit->scatter < fmax(same_sharpness * earlier->scatter, sharp_scatter) &&
           fit->spread < fmax(same_sharpness * earlier->spread, sharp_spread);
}

bool jf_search_lattice(jf_lattice_search *search, jf_error *error)
{
    const size_t most = jf_turns(search->request->model) ? JF_MOST_FITTED : STILL_FITTED;
    search->finding = JF_NOT_FOUND, search->is_followed = false, search->near_miss = (jf_fit){0};
    jf_choose_strongest(search->spots, INFINITY, INFINITY, most, &search->fitted);
    if (search->fitted.count < JF_LEAST_SEARCHED)
        return true;
    if (search->earlier)
        jf_try_earlier(search);
    if (!is_kept(search) && !jf_is_convincing(search, &search->fitted) &&
        !jf_make_passes(search, error))
        return false;
    if (!jf_search_at_tilts(search, error))
        return false;
    if (has_only_two_axes(search))
        search->fit = search->near_miss, search->finding = JF_OPEN_AXIS;
    if (!jf_has_fit(search))
        return true;
    search->is_followed =
        search->earlier && jf_same_lattice(&search->earlier->basis, &search->fit.basis, 0.03);
    jf_find_true_cell(search);
    if ((jf_has_fit(search) || search->finding == JF_OPEN_CLASS) && is_open(search))
        search->finding = JF_OPEN_AXIS;
    if (jf_has_fit(search) && may_hide_a_class(search))
        search->finding = JF_OPEN_FEW;
    return true;
}
