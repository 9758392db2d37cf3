#include "index/refusal.h"

static const double same_shape = 2; /* per cent and degrees */

jf_index_status jf_refuse_few_spots(const jf_reciprocal_spots *spots, int needed, jf_error *reason)
{
    if (spots->open < spots->count)
        jf_error_set(reason, "only %zu of %zu spots are off the ice rings, and indexing needs %d",
                     spots->open, spots->count, needed);
    else
        jf_error_set(reason, "there are %zu spots, and indexing needs %d", spots->count, needed);
    return JF_INDEX_TOO_FEW_SPOTS;
}

jf_index_status jf_refuse_small_share(const jf_reciprocal_spots *spots, jf_error *reason)
{
    jf_error_set(reason, "the lattices found fit less than IndexMinFraction of the %zu spots",
                 spots->count);
    return JF_INDEX_NO_LATTICE;
}

static jf_error cell_in_words(const jf_fit *fit)
{
    const jf_basis axes = jf_changed(&fit->basis, &fit->setting);
    const jf_unit_cell cell = jf_cell_of(&axes);
    jf_error words;
    jf_error_set(&words, "%c %.1f %.1f %.1f A, %.1f %.1f %.1f deg",
                 JF_CENTRING_LETTERS[fit->centring], cell.a, cell.b, cell.c, cell.alpha, cell.beta,
                 cell.gamma);
    return words;
}

/* The factor by which the fit's cell is larger than the known one, if it has its shape; or 0. */
static double scale_of(const jf_fit *fit, const jf_target *known)
{
    const double scale = cbrt(fit->volume / fabs(jf_volume(&known->reduced)));
    jf_basis axes = fit->basis;
    for (int i = 0; i < 3; i++)
        axes.v[i] = jf_scale(axes.v[i], 1 / scale);
    axes = jf_axes_like(&axes, &known->reduced);
    return jf_cell_difference(&axes, &known->reduced) <= same_shape ? scale : 0;
}

static void name_other_cell(const jf_fit *fit, const jf_target *known, jf_error *reason)
{
    const double scale = scale_of(fit, known);
    if (scale > 0)
        jf_error_set(reason,
                     "the spots have the known cell, but %.3f times as long: check the distance "
                     "and the wavelength",
                     scale);
    else
        jf_error_set(reason,
                     "the spots have the cell %s, with %.2f times the known one's primitive "
                     "volume: check the cell and the distance",
                     cell_in_words(fit).text, fit->volume / fabs(jf_volume(&known->reduced)));
}

jf_index_status jf_refuse_lattice(const jf_lattice_search *search, const jf_target *known,
                                  jf_solution *solution)
{
    const bool turns = jf_turns(search->request->model);
    jf_error *reason = &solution->reason;
    switch (search->finding) {
    case JF_OPEN_AXIS:
        jf_error_set(reason,
                     "the lattice is open: the %zu spots of this %s leave an axis undetermined, or "
                     "it is over IndexMaxCell",
                     search->spots->count, turns ? "narrow wedge" : "still");
        return JF_INDEX_OPEN;
    case JF_OPEN_MULTIPLE:
        jf_error_set(
            reason,
            "the lattice is open: the spots need only the cell %s, but are too few and faint to "
            "rule out the known one: check the cell and its centring",
            cell_in_words(&search->fit).text);
        return JF_INDEX_OPEN;
    case JF_OPEN_CLASS:
        jf_error_set(reason,
                     "the lattice is open: the cell %s fits, but faint counts lie where only "
                     "a multiple of it has points",
                     cell_in_words(&search->fit).text);
        return JF_INDEX_OPEN;
    case JF_OPEN_FEW:
        jf_error_set(reason,
                     "the lattice is open: the cell %s fits, but its %.0f spots are too few and "
                     "faint to rule out a multiple of it",
                     cell_in_words(&search->fit).text, search->fit.members);
        return JF_INDEX_OPEN;
    case JF_OTHER_CELL:
        name_other_cell(&search->fit, known, reason);
        solution->contradicts = true;
        return JF_INDEX_NO_LATTICE;
    default:
        jf_error_set(reason,
                     "no lattice fits the %zu spots: check %s%sthe beam centre and the distance",
                     search->spots->count, known ? "the cell, " : "IndexMaxCell, ",
                     turns ? "the rotation axis and its sign, " : "");
        return JF_INDEX_NO_LATTICE;
    }
}
