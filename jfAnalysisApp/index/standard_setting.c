/* Gives a lattice that has been found its class, its centring and its axes. */
#include "index/lattice_search.h"

/* In per cent and degrees: for the class of a cell that was found, and of one that was typed. */
static const double found_tolerance = 3, typed_tolerance = 0.1;

/* Returns whether it is the highest that the cell comes near to. */
static bool choose_class(jf_lattice_search *search)
{
    const jf_fit_rules rules = jf_rules_of(search);
    const jf_target *target = search->target;
    jf_fit *fit = &search->fit;
    jf_symmetry list[JF_MOST_SYMMETRIES];
    jf_rebase_to_target(search, fit, &fit->basis);
    const int count = target ? jf_list_symmetries(&target->reduced, typed_tolerance, list)
                             : jf_list_symmetries(&fit->basis, found_tolerance, list);
    jf_choose_symmetry(fit, &rules, &search->fitted, list, count);
    /* A loose fit that does not even have the known cell's class is of another cell. */
    search->has_lost_class = target && fit->symmetry.bravais != list[0].bravais;
    if (search->has_lost_class && !jf_is_well_determined(search))
        search->finding = JF_NOT_FOUND;
    fit->setting =
        target ? jf_change_between(&target->reduced, &target->axes) : fit->symmetry.change;
    fit->centring =
        (int32_t)(target ? target->centring : jf_bravais_centring(fit->symmetry.bravais));
    return fit->symmetry.bravais == list[0].bravais;
}

/* A still's cell takes up most of a slight tilt of the detector, and so may lose its class. */
static void retry_with_tilt(jf_lattice_search *search, jf_fit fit)
{
    const jf_fit_rules rules = jf_rules_of(search);
    if (search->finding == JF_NOT_FOUND || !jf_try_tilt(&fit, &rules, &search->fitted))
        return;
    search->fit = fit;
    choose_class(search);
}

/* On a real detector a distance from few spots is mostly noise, which would pass into the cell. So
 * it goes back to the request's, unless that fits clearly worse. */
static void restore_distance(jf_lattice_search *search)
{
    const jf_geometry *geometry = &search->fit.geometry;
    const double moved = search->fit.moves[JF_SHIFTS + 2];
    const double distance = jf_detector_distance(geometry) / geometry->pixel_x;
    jf_fit_rules rules = jf_rules_of(search);
    jf_fit held = search->fit;
    double loss = 0;
    rules.cell = NULL, rules.holds_distance = true;
    if (fabs(moved) > 1e-3 * distance &&
        jf_constrain(&held, &rules, &search->fitted, &search->fit.symmetry, &loss) &&
        loss < 5 + 0.6 * held.members)
        search->fit = held;
}

/* A scan keeps the axes that it began with, so that its indices can be merged. */
static void keep_setting(jf_fit *fit, const jf_fit *earlier)
{
    const jf_basis axes = jf_changed(&earlier->basis, &earlier->setting);
    const jf_basis own = jf_changed(&fit->basis, &fit->setting);
    const jf_change change = jf_change_between(&fit->basis, &axes);
    const jf_basis kept = jf_changed(&fit->basis, &change);
    if (fit->centring == earlier->centring && fabs(jf_volume(&kept) / jf_volume(&own) - 1) < 0.1 &&
        jf_cell_difference(&kept, &axes) < found_tolerance)
        fit->setting = change;
}

void jf_choose_setting(jf_lattice_search *search)
{
    const jf_fit unconstrained = search->fit;
    if (!choose_class(search))
        retry_with_tilt(search, unconstrained);
    restore_distance(search);
    if (search->earlier)
        keep_setting(&search->fit, search->earlier);
}
