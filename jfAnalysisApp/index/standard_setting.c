/* Gives a lattice that has been found its class, its centring and its axes. */
#include "index/lattice_search.h"

/* In per cent and degrees: for the class of a cell that was found, and of one that was typed. */
static const double found_tolerance = 3, typed_tolerance = 0.1;

static void settle_class(jf_hunt *hunt)
{
    const jf_fit_rules rules = jf_rules_of(hunt);
    const jf_target *target = hunt->target;
    jf_fit *fit = &hunt->fit;
    jf_symmetry list[JF_MOST_SYMMETRIES];
    jf_hunt_rebase(hunt, fit, &fit->basis);
    const int count = target ? jf_list_symmetries(&target->reduced, typed_tolerance, list)
                             : jf_list_symmetries(&fit->basis, found_tolerance, list);
    jf_choose_symmetry(fit, &rules, &hunt->fitted, list, count);
    /* A loose fit that does not even have the known cell's class is of another cell. */
    hunt->has_fit = !target || fit->symmetry.bravais == list[0].bravais || jf_is_firm(hunt);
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

/* On a real detector a distance from few spots is mostly noise, which would pass into the cell. So
 * it goes back to the request's, unless that fits clearly worse. */
static void restore_distance(jf_hunt *hunt)
{
    const jf_geometry *geometry = &hunt->fit.geometry;
    const double moved = hunt->fit.moves[JF_SHIFTS + 2];
    const double distance = jf_dot(jf_panel_normal(geometry), geometry->origin) / geometry->pixel_x;
    jf_fit_rules rules = jf_rules_of(hunt);
    jf_fit held = hunt->fit;
    double loss = 0;
    rules.cell = NULL, rules.holds_distance = true;
    if (fabs(moved) > 1e-3 * distance &&
        jf_constrain(&held, &rules, &hunt->fitted, &hunt->fit.symmetry, &loss) &&
        loss < 5 + 0.6 * held.members)
        hunt->fit = held;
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

void jf_settle(jf_hunt *hunt)
{
    settle_class(hunt);
    if (hunt->target && hunt->target->may_be_centred)
        find_centring(hunt);
    restore_distance(hunt);
    if (hunt->earlier)
        keep_setting(&hunt->fit, hunt->earlier);
}
