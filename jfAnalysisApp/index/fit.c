#include "index/fit.h"

#include "index/least_squares.h"

enum {
    USUAL_SAMPLE = 96,
    CROWDED_SAMPLE = 384,
    MOST_ROUNDS = 12,
    CONSTRAINED_ROUNDS = 2,
    TRIAL_ROUNDS = 4,
    MOST_TILT_TRIES = 4
};

static const double least_scatter = 0.05, least_spread = 2e-5;
/* Pixels: errors of a detector that a free cell would soak up. A sharp fit cannot have much. */
static const double unmodelled_scatter = 0.1;

/* While spots are still being taken in, the widths shrink slowly so as to reach them. Returns by
 * what share they changed. */
static double renew_widths(jf_fit *fit, const jf_round_sums *sums, double least_factor)
{
    const double along = sqrt(sums->along / fmax(2 * sums->members - 8, 2));
    const double across = sqrt(fmax(sums->across - sums->across_from_frames, 0) /
                               fmax(sums->members - sums->across_from_frames - 3, 1));
    const double scatter = fmax(fit->scatter * fmax(along, least_factor), least_scatter);
    const double spread = fmax(fit->spread * fmin(fmax(across, least_factor), 2), least_spread);
    const double change =
        fmax(fabs(scatter / fit->scatter - 1),
             sums->across_from_frames < sums->members / 2 ? fabs(spread / fit->spread - 1) : 0);
    fit->scatter = scatter, fit->spread = spread;
    fit->members = sums->members;
    fit->share = fmin(fmax(sums->members / sums->spots, 0.05), 0.98);
    return change;
}

jf_fit jf_fit_start(const jf_basis *basis, const jf_geometry *geometry)
{
    jf_fit fit = {.geometry = *geometry, .share = 0.5};
    jf_set_basis(&fit, basis);
    const double width = 0.08 / cbrt(fit.volume);
    fit.scatter = width * geometry->wavelength * jf_detector_distance(geometry) / geometry->pixel_x;
    fit.spread = width / (2 * JF_FLAT_LENGTH);
    return fit;
}

void jf_fit_rebase(jf_fit *fit, const jf_basis *basis)
{
    jf_set_basis(fit, basis);
    fit->symmetry = (jf_symmetry){0};
}

/* An even sample of the spots within reach. */
static void take_sample(const jf_chosen *chosen, double reach, size_t most, jf_chosen *sample)
{
    size_t within = 0;
    while (within < chosen->count && chosen->spots[within]->length <= reach)
        within++;
    sample->count = JF_MIN(within, most);
    for (size_t i = 0; i < sample->count; i++)
        sample->spots[i] = chosen->spots[i * within / sample->count];
}

/* A sample serves until the fit has reached all spots and is nearly settled. It must hold enough of
 * the lattice's own. */
bool jf_refine(jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen, jf_vec3 offset,
               double reach)
{
    const double longest = chosen->spots[chosen->count - 1]->length;
    const jf_reciprocal_spot *sampled[CROWDED_SAMPLE];
    const size_t most = fit->share < 0.4 ? CROWDED_SAMPLE : USUAL_SAMPLE;
    jf_chosen sample = {sampled, 0};
    bool is_sampling = true;
    jf_round_sums sums;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        const bool has_reach = reach >= longest;
        take_sample(chosen, reach, most, &sample);
        if (!jf_make_round(fit, rules, is_sampling ? &sample : chosen,
                           round == 0 ? offset : jf_vec(0, 0, 0), &sums) ||
            (round >= TRIAL_ROUNDS && fit->likelihood < 0))
            return false;
        const double change = renew_widths(fit, &sums, has_reach ? 0.25 : 0.6);
        if (has_reach && round > 0 && change < 0.1 && sums.spots == (double)chosen->count)
            break;
        const bool is_late = round >= MOST_ROUNDS - TRIAL_ROUNDS;
        is_sampling &= !is_late && !(has_reach && (change < 0.3 || fit->share < 0.5));
        reach = is_late ? INFINITY : reach * (round == 0 ? 1.3 : 1.7);
    }
    return true;
}

bool jf_constrain(jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen,
                  const jf_symmetry *symmetry, double *loss)
{
    jf_round_sums sums;
    fit->symmetry = *symmetry;
    fit->scatter = hypot(fit->scatter, fmin(unmodelled_scatter, fit->scatter / 2));
    for (int round = 0; round < CONSTRAINED_ROUNDS; round++) {
        if (!jf_make_round(fit, rules, chosen, jf_vec(0, 0, 0), &sums))
            return false;
        *loss = round == 0 ? fit->likelihood : *loss - fit->likelihood;
    }
    renew_widths(fit, &sums, 0.25);
    return true;
}

/* The outer spots may have been left out or given wrong indices, so they are taken in afresh. While
 * the fit stays loose, each try brings more of them right. */
static void follow_tilt(jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen)
{
    const double reach = chosen->spots[chosen->count / 6]->length;
    for (int tries = 0; tries < MOST_TILT_TRIES; tries++) {
        jf_fit next = *fit;
        if (!jf_refine(&next, rules, chosen, jf_vec(0, 0, 0), reach) ||
            (tries > 0 && next.likelihood < fit->likelihood + 1))
            return;
        *fit = next;
        if (fit->scatter < JF_LOOSE_SCATTER)
            return;
    }
}

/* One step shows a slight tilt. One that has scattered the spots widely takes more to show. */
bool jf_try_tilt(jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen)
{
    jf_fit tilted = *fit;
    double loss = 0;
    if (!rules->moves_detector || jf_turns(rules->request->model) || fit->tilts)
        return false;
    tilted.tilts = true;
    if (!jf_constrain(&tilted, rules, chosen, &fit->symmetry, &loss) ||
        (-loss < JF_LEAST_TILT_GAIN && fit->scatter < JF_LOOSE_SCATTER))
        return false;
    follow_tilt(&tilted, rules, chosen);
    if (tilted.likelihood < fit->likelihood + JF_LEAST_TILT_GAIN)
        return false;
    *fit = tilted;
    return true;
}
