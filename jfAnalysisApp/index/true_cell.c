/* Tells a lattice that has been found from its multiples and its fractions. The strong spots, which
 * the search looks at, cannot: a weak class of reflections is not among them. */
#include "index/absences.h"
#include "index/lattice_search.h"

enum { MOST_STEPS = 4 };

/* Per cent and degrees by which two crystals of one form may differ, on one frame. */
static const double same_form = 0.5;

static void rebase(jf_fit *fit, jf_basis basis)
{
    basis = jf_niggli(basis);
    jf_fit_rebase(fit, &basis);
}

bool jf_shrink_cell(const jf_lattice_search *search, jf_fit *fit)
{
    jf_basis smaller;
    int steps = 0;
    for (; steps < MOST_STEPS &&
           jf_find_smaller_cell(fit, search->request->model, &search->fitted, &smaller);
         steps++)
        rebase(fit, smaller);
    return steps > 0;
}

static bool grow_cell(jf_lattice_search *search, const jf_basis *expected, jf_class_reader *pixels)
{
    jf_fit *fit = &search->fit;
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        jf_basis larger;
        const jf_weak_class found = jf_find_larger_cell(fit, search->request->model, search->spots,
                                                        expected, pixels, &larger);
        if (found == JF_CLASS_HINTED && !expected)
            search->finding = JF_OPEN_CLASS;
        if (found != JF_CLASS_SHOWN)
            return steps > 0;
        rebase(fit, larger);
    }
    return true;
}

/* The strong spots of a further crystal may fit the first one's cell in more ways than one. */
static bool is_like_first(const jf_lattice_search *search, const jf_fit *found)
{
    return search->first && search->target &&
           jf_cell_difference(&found->basis, &search->target->reduced) < same_form;
}

/* For a fit that has only some of the points of the lattice that was looked for. Where the spots
 * are too faint to show the rest, that one stands if other spots have shown it, and else is open.
 */
static bool keeps_larger_cell(jf_lattice_search *search, const jf_fit *found)
{
    if (search->fit.volume > 0.9 * found->volume || is_like_first(search, found))
        return true;
    if (!search->first &&
        jf_would_show_weak_class(&search->fit, search->request->model, search->spots))
        return false;
    if (!search->is_followed)
        search->finding = JF_OPEN_MULTIPLE;
    return search->is_followed;
}

void jf_find_true_cell(jf_lattice_search *search)
{
    const jf_fit found = search->fit;
    const jf_basis *expected = search->target || search->is_followed ? &found.basis : NULL;
    jf_fit *fit = &search->fit;
    /* A guess at any cell has been shrunk already, but may since have shed strays that hid a
     * further step. */
    const bool shrank = jf_shrink_cell(search, fit);
    /* A cell that an earlier crystal has stands unless spots speak against it. */
    const bool reads_pixels = !expected || !search->first;
    if (!grow_cell(search, expected, reads_pixels ? search->request->pixels : NULL) && !shrank)
        return;
    if (expected && jf_is_multiple(&fit->basis, expected, 0.01) &&
        keeps_larger_cell(search, &found)) {
        *fit = found;
        return;
    }
    if (search->finding == JF_FOUND && search->target && !jf_fit_to_target(search))
        search->finding = JF_OTHER_CELL;
    if (search->finding != JF_FOUND)
        search->target = NULL;
    const jf_fit_rules rules = jf_rules_of(search);
    if (!jf_refine(fit, &rules, &search->fitted, jf_vec(0, 0, 0), INFINITY))
        search->finding = JF_NOT_FOUND;
}
