#include "refine/sweep_fit.h"

/* In per cent and degrees: the classes that are tried. */
static const double class_tolerance = 2;
static const double wide_degrees = 20;

/* The spots' χ², but for a constant. */
static double cost_of(const jf_sweep_fit *fit, const jf_unknowns *unknowns)
{
    double cost = 0, terms[JF_BLOCK_TERMS];
    for (int which = 0; which < fit->intervals; which++) {
        jf_block_unknowns(unknowns, which, terms);
        for (int i = 0; i < JF_BLOCK_TERMS; i++) {
            const double *row = fit->blocks[which].rows[i];
            double sum = row[i] * terms[i] / 2 - row[JF_BLOCK_TERMS];
            for (int j = i + 1; j < JF_BLOCK_TERMS; j++)
                sum += row[j] * terms[j];
            cost += 2 * sum * terms[i];
        }
    }
    return cost;
}

/* What a class may add to χ² by chance, since it has less freedom to follow noise. */
static double chance_cost(const jf_sweep_fit *fit, const jf_fit_sums *totals)
{
    return 20 + 3 * fit->intervals + 0.02 * totals->members;
}

/* A free cell also soaks up the detector's faults. Those scatter the spots too, so a sharp fit is
 * allowed less. */
static double faults_cost(const jf_fit_sums *totals)
{
    const double variance = (totals->misses[0] + totals->misses[1]) / fmax(2 * totals->close, 1);
    return fmin(75 * variance, 5) * totals->members;
}

static double cost_in(const jf_sweep_fit *fit, const jf_symmetry *symmetry)
{
    jf_unknowns trial;
    return jf_smooth(fit, (jf_leeway){symmetry, 1, false}, &trial) ? cost_of(fit, &trial)
                                                                   : INFINITY;
}

/* A cell that varies can stretch along the beam at every angle, and so stand in for the distance.
 * That is therefore taken from a cell that only swells. */
static void choose_distance(jf_sweep_fit *fit)
{
    jf_unknowns trial;
    fit->holds_distance = jf_smooth(fit, (jf_leeway){&fit->imposed, 1, true}, &trial);
    fit->distance = fit->holds_distance ? trial.setup[JF_SHIFTS + 2] : 0;
}

/* In a thin wedge a cell that soaks up faults is far wrong. In a wide one it cannot be, and it
 * predicts better, so there a class is imposed only if it costs no more than chance. */
void jf_choose_class(jf_sweep_fit *fit)
{
    const jf_basis reciprocal = jf_knot_reciprocal(fit, fit->intervals / 2),
                   primitive = jf_reciprocal(&reciprocal);
    const jf_fit_sums totals = jf_fit_totals(fit);
    const double faults = faults_cost(&totals);
    jf_symmetry list[JF_MOST_SYMMETRIES];
    const int last = jf_list_symmetries(&primitive, class_tolerance, list) - 1;
    fit->holds_distance = false;
    const double by_chance = cost_in(fit, &list[last]) + chance_cost(fit, &totals);
    double excess = 0;
    int which = 0;
    while (which < last && !((excess = cost_in(fit, &list[which]) - by_chance) < faults))
        which++;
    fit->symmetry = list[which];
    fit->imposed = list[excess < faults / 4 ? which : last];
    choose_distance(fit);
    if (excess > 0 && fit->range.end - fit->range.first > jf_frames_in(fit->sample, wide_degrees))
        fit->imposed = list[last];
}
