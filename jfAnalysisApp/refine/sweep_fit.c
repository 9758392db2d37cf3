#include <string.h>

#include "refine/sweep_fit.h"

enum { LEAST_WITHIN_REACH = 25 };

/* In degrees and pixels: how far off a crystal may be at first, and how sharp spots can be. */
static const double wide_degrees = 0.15, wide_pixels = 0.7, least_pixels = 0.01,
                    least_degrees = 2e-4;
static const double least_mosaicity = 0.005;
/* A spot beyond this does not count for the r.m.s.d. or the mosaicity. */
static const double outlier_chi_squared = 50;

static double pixels_a_radian(const jf_geometry *geometry)
{
    return jf_detector_distance(geometry) / geometry->pixel_x;
}

void jf_fit_widen(jf_sweep_fit *fit)
{
    const jf_model *given = &fit->sample->given;
    const double turn = jf_square(wide_degrees * JF_DEGREE);
    const double frame = jf_square(given->scan.step * JF_DEGREE) / 12;
    const double rocking = jf_square(fit->mosaicity * JF_DEGREE);
    const double wide[JF_NOISE_TERMS] = {[JF_PLACE_EVEN] = jf_square(wide_pixels),
                                         [JF_PLACE_OUTER] =
                                             turn * jf_square(pixels_a_radian(&given->geometry)),
                                         [JF_PLACE_FAINT] = jf_square(wide_pixels),
                                         [JF_ANGLE_EVEN] = frame / 4,
                                         [JF_ANGLE_SLOW] = turn,
                                         [JF_ANGLE_FAINT] = rocking / 10,
                                         [JF_ANGLE_INNER] = turn / 1000,

                                         [JF_ANGLE_CUT] = 2 * rocking + frame / 4};
    for (int i = 0; i < JF_NOISE_TERMS; i++)
        fit->noise[i] = fmax(fit->noise[i], wide[i]);
}

void jf_fit_begin(jf_sweep_fit *fit, const jf_guess *guess, jf_range range)
{
    const jf_basis axes = jf_axes_of_lattice(&guess->lattice);
    const jf_basis reduced = jf_reduced_axes(&guess->lattice);
    *fit = (jf_sweep_fit){fit->sample,
                          fit->blocks,
                          fit->system,
                          range,
                          jf_interval_of(fit->sample, range.first),
                          .start = *guess,
                          .reciprocal = jf_reciprocal(&reduced),
                          .setting = jf_change_between(&reduced, &axes),
                          .symmetry.bravais = JF_TRICLINIC,
                          .holds_setup = fit->sample->holds_geometry,
                          .share = 0.5,
                          .mosaicity = fmax(guess->mosaicity, least_mosaicity)};
    if (!fit->sample->holds_geometry)
        memcpy(fit->unknowns.setup, guess->setup, sizeof guess->setup);
    jf_fit_widen(fit);
    jf_fit_reach(fit, range.end);
}

void jf_fit_reach(jf_sweep_fit *fit, int64_t end)
{
    const int intervals = (int)(jf_interval_of(fit->sample, end - 1) - fit->first_interval) + 1;
    for (int i = fit->intervals; i < intervals; i++) {
        const double *last = fit->unknowns.knots[i],
                     *before = fit->unknowns.knots[JF_MAX(i - 1, 0)];
        for (int j = 0; j < JF_KNOT_TERMS; j++)
            fit->unknowns.knots[i + 1][j] = last[j] + JF_PERSISTENCE * (last[j] - before[j]);
        memset(&fit->blocks[i], 0, sizeof(jf_block));
    }
    fit->intervals = intervals;
    fit->range.end = end;
}

JF_VECTORISED static void add_rows(jf_block *restrict block,
                                   const double rows[restrict 3][JF_BLOCK_PITCH], double place,
                                   double angle)
{
#pragma GCC unroll 32
    for (int i = 0; i < JF_BLOCK_TERMS; i++) {
        const double a = place * rows[0][i], b = place * rows[1][i], c = angle * rows[2][i];
        for (int j = i / 4 * 4; j < JF_BLOCK_PITCH; j++)
            block->rows[i][j] += a * rows[0][j] + b * rows[1][j] + c * rows[2][j];
    }
}

/* Each term's weight is right if what is seen of it is what is expected. */
static void note_noise(jf_fit_sums *sums, const jf_miss *miss, double member, double weight)
{
    const double place = 1 / miss->variances[0], angle = 1 / miss->variances[2];
    const double seen[] = {weight * (jf_square(miss->by[0]) + jf_square(miss->by[1])) / 2 * place *
                               place,
                           weight * jf_square(miss->by[2] * angle)};
    const double expected[] = {member * place, member * angle};
    for (int i = 0; i < JF_NOISE_TERMS; i++) {
        sums->seen[i] += miss->terms[i] * seen[i >= JF_PLACE_TERMS];
        sums->expected[i] += miss->terms[i] * expected[i >= JF_PLACE_TERMS];
    }
}

/* Weighed by intensity, the parts of spots trace the rocking curve, whatever the threshold. A
 * factor evens out the fall of intensity with resolution. */
static void note_close_spot(jf_fit_sums *sums, const jf_observed *spot, const jf_miss *miss,
                            double step)
{
    const double brightness = spot->intensity * sqrt(miss->terms[JF_PLACE_OUTER]);
    sums->close++;
    sums->misses[0] += jf_square(miss->by[0]), sums->misses[1] += jf_square(miss->by[1]);
    sums->whole += !miss->is_cut;
    sums->misses[2] += miss->is_cut ? 0 : jf_square(miss->late);
    sums->brightness += brightness;
    sums->rocking +=
        brightness * miss->zeta_squared *
        (jf_square(spot->centroid * step - miss->late) + (spot->spread - 1.0 / 12) * step * step);
}

static void add_to_module(jf_module_sums *total, const jf_module_sums *sums)
{
    total->members += sums->members, total->weights += sums->weights;
    total->misses[0] += sums->misses[0], total->misses[1] += sums->misses[1];
}

static void add_spot(const jf_interval_view *view, const jf_observed *spot, jf_block *block)
{
    const double share = view->fit->share;
    jf_fit_sums *sums = &block->sums;
    jf_miss miss;
    double rows[3][JF_BLOCK_PITCH];
    const bool has_miss = jf_find_miss(view, spot, &miss);
    const double member = has_miss ? jf_member_chance(view->fit, &miss) : 0;
    sums->spots++;
    sums->likelihood += log((has_miss ? share * miss.ratio : 0) + 1 - share);
    if (!(member > 0.01))
        return;
    const double weight = member * jf_tail_weight(&miss), place = weight / miss.variances[0];
    sums->members += member;
    add_to_module(&block->modules[spot->module],
                  &(jf_module_sums){member, place, {place * miss.by[0], place * miss.by[1]}});
    note_noise(sums, &miss, member, weight);
    if (member > 0.5 && miss.chi_squared < outlier_chi_squared)
        note_close_spot(sums, spot, &miss, view->model.scan.step * JF_DEGREE);
    jf_miss_rows(view, spot, &miss, rows);
    add_rows(block, (const double(*)[JF_BLOCK_PITCH])rows, place, weight / miss.variances[2]);
}

static void add_sums(jf_fit_sums *total, const jf_fit_sums *sums)
{
    total->spots += sums->spots, total->members += sums->members, total->indexed += sums->indexed;
    total->likelihood += sums->likelihood;
    total->close += sums->close, total->whole += sums->whole;
    total->rocking += sums->rocking, total->brightness += sums->brightness;
    for (int i = 0; i < 3; i++)
        total->misses[i] += sums->misses[i];
    for (int i = 0; i < JF_NOISE_TERMS; i++)
        total->seen[i] += sums->seen[i], total->expected[i] += sums->expected[i];
}

/* With this share of the interval's spots that are within reach. */
static void renew_block(jf_sweep_fit *fit, int which, double share, double reach)
{
    const jf_interval *interval = jf_interval_at(fit->sample, fit->first_interval + which);
    const jf_interval_view view = jf_view_of_interval(fit, which);
    jf_block *block = &fit->blocks[which];
    double terms[JF_BLOCK_TERMS];
    share *= interval->share;
    memset(block, 0, sizeof *block);
    for (const jf_observed *spot = interval->spots; spot < interval->spots + interval->count;
         spot++)
        if (spot->key < share && spot->chord <= reach && jf_range_holds(fit->range, spot->z))
            add_spot(&view, spot, block);
    jf_block_unknowns(&fit->unknowns, which, terms);
    for (int i = 0; i < JF_BLOCK_TERMS; i++)
        for (int j = 0; j < JF_BLOCK_TERMS; j++)
            block->rows[i][JF_BLOCK_TERMS] += block->rows[JF_MIN(i, j)][JF_MAX(i, j)] * terms[j];
    block->sums.indexed = block->sums.members / share;
    add_sums(&fit->latest, &block->sums);
}

static void renew_blocks(jf_sweep_fit *fit, const jf_round *round)
{
    const int64_t since = JF_MIN(JF_MAX(round->since, fit->range.first), fit->range.end - 1);
    const int first = (int)(jf_interval_of(fit->sample, since) - fit->first_interval);
    const jf_range range = {since, fit->range.end};
    const double all = round->most ? (double)jf_sample_count(fit->sample, range) : 0;
    const double share = fmax(fit->share, 0.2);
    const double spots = fmax(all * (1 - round->left_out), LEAST_WITHIN_REACH / share);
    const double reach = spots < all ? jf_sample_reach(fit->sample, range, spots) : INFINITY;
    fit->latest = (jf_fit_sums){0};
    for (int i = first; i < fit->intervals; i++)
        renew_block(fit, i, round->most ? fmin((double)round->most / share / spots, 1) : 1, reach);
    const double enough = fit->latest.spots + (double)round->older;
    for (int i = 0; i < first && fit->latest.spots < enough; i++) {
        fit->next_renewed = (fit->next_renewed + 1) % first;
        renew_block(fit, fit->next_renewed, 1, INFINITY);
    }
}

/* A fit to few spots follows their noise, which then looks less than it is. While spots are being
 * taken in, the widths only shrink, and slowly so as to reach them. */
static void renew_noise(jf_sweep_fit *fit, double members, bool is_reaching)
{
    const jf_fit_sums *sums = &fit->latest;
    const double overfit = members / fmax(members - 5, members / 4);
    const double least_factor = is_reaching ? 0.6 : 0.3, most_factor = is_reaching ? 1 : 4;
    for (int i = 0; i < JF_NOISE_TERMS; i++) {
        const double least = i < JF_PLACE_TERMS ? least_pixels : least_degrees * JF_DEGREE;
        if (sums->expected[i] > 0)
            fit->noise[i] *=
                fmin(fmax(overfit * sums->seen[i] / sums->expected[i], least_factor), most_factor);
        fit->noise[i] = fmax(fit->noise[i], jf_square(least));
    }
    fit->share = fmin(fmax(sums->members / sums->spots, 0.05), 0.98);
}

/* It is what the frames' own width leaves of a variance, so few spots cannot show a small one. */
static void renew_mosaicity(jf_sweep_fit *fit, const jf_fit_sums *totals)
{
    const double doubt = jf_square(fit->sample->given.scan.step) / 12 / sqrt(totals->close / 3);
    const double variance = totals->rocking / totals->brightness / jf_square(JF_DEGREE);
    fit->mosaicity = fmax(sqrt(fmax(variance, doubt)), least_mosaicity);
}

/* A fit that has run away no longer describes the crystal that it began with. */
static bool is_sane(const jf_unknowns *unknowns, int intervals)
{
    for (int i = 0; i <= intervals; i++)
        for (int j = 0; j < JF_KNOT_TERMS; j++)
            if (!(fabs(unknowns->knots[i][j]) < (j < JF_KNOT_TURNS ? 0.7 : 0.2)))
                return false;
    return true;
}

bool jf_fit_round(jf_sweep_fit *fit, jf_round round)
{
    jf_unknowns solution;
    renew_blocks(fit, &round);
    if (fit->latest.members < 3 ||
        !jf_smooth(fit, (jf_leeway){&fit->imposed, round.freedom, false}, &solution) ||
        !is_sane(&solution, fit->intervals))
        return false;
    const jf_fit_sums totals = jf_fit_totals(fit);
    renew_noise(fit, totals.members, round.left_out > 0);
    if (round.most == 0 && totals.brightness > 0)
        renew_mosaicity(fit, &totals);
    fit->unknowns = solution;
    return true;
}

jf_fit_sums jf_fit_totals(const jf_sweep_fit *fit)
{
    jf_fit_sums totals = {0};
    for (int i = 0; i < fit->intervals; i++)
        add_sums(&totals, &fit->blocks[i].sums);
    return totals;
}

jf_module_offsets jf_fit_offsets(const jf_sweep_fit *fit)
{
    const jf_module_layout *layout = &fit->sample->layout;
    jf_module_sums totals[JF_MOST_MODULES] = {0};
    for (int i = 0; i < fit->intervals && !fit->sample->holds_geometry; i++)
        for (int module = 0; module < jf_module_count(layout); module++)
            add_to_module(&totals[module], &fit->blocks[i].modules[module]);
    return jf_find_offsets(layout, totals);
}
