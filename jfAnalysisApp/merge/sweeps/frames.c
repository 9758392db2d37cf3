#include "merge/sweeps/frames.h"

/* A bad frame has this share of discordant rows, and so many times the usual share; and chance
 * would give it as many only once in e to this power. */
static const double least_discord = 0.5, least_contrast = 3, least_surprise = 12;

static double share_of(const jf_frame_sums *own, jf_tally_item part, jf_tally_item whole)
{
    return own->of[whole] > 0 ? (double)own->of[part] / (double)own->of[whole] : NAN;
}

/* On the frames that are not bad. */
static double usual_discord(const jf_frame_sums *sums, uint32_t count, const float *factors)
{
    double discordant = 0, telling = 0;
    for (uint32_t i = 0; i < count; i++)
        if (factors[i] > 0)
            discordant += (double)sums[i].of[JF_TALLY_DISCORDANT],
                telling += (double)sums[i].of[JF_TALLY_TELLING];
    return fmax(discordant / fmax(telling, 1), 0.01);
}

/* One that has been left out stays so unless its rows agree with the rest. */
static bool is_bad(const jf_frame_sums *own, double usual, bool was_bad)
{
    if (!own->of[JF_TALLY_TELLING])
        return was_bad;
    const double share = fmin(share_of(own, JF_TALLY_DISCORDANT, JF_TALLY_TELLING), 0.999);
    if (share < fmax(least_discord, least_contrast * usual))
        return false;
    const double divergence =
        share * log(share / usual) + (1 - share) * log((1 - share) / (1 - usual));
    return was_bad || divergence * (double)own->of[JF_TALLY_TELLING] > least_surprise;
}

/* A few rows would only follow their own errors. */
static double weight_of(const jf_frame_sums *own)
{
    enum { LEAST_TELLING = 8 };
    return own->of[JF_TALLY_TELLING] < LEAST_TELLING
               ? 0
               : (double)own->of[JF_TALLY_WEIGHT] / JF_TALLY_UNIT;
}

/* The variance of the good frames' true scales about the smooth one; 0 unless it is beyond doubt.
 */
static double flicker_of(const jf_frame_sums *sums, uint32_t count, const float *factors)
{
    double frames = 0, chi_squared = 0, weight = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (factors[i] == 0 || !(weight_of(&sums[i]) > 0))
            continue;
        frames++, weight += weight_of(&sums[i]);
        chi_squared +=
            weight_of(&sums[i]) * jf_square(share_of(&sums[i], JF_TALLY_EXCESS, JF_TALLY_WEIGHT));
    }
    return chi_squared > 1.2 * frames + 4 * sqrt(2 * frames) ? (chi_squared - frames) / weight : 0;
}

bool jf_find_bad_frames(const jf_frame_sums *sums, uint32_t count, float *factors)
{
    const double usual = usual_discord(sums, count, factors);
    bool has_changed = false;
    for (uint32_t i = 0; i < count; i++)
        if (is_bad(&sums[i], usual, factors[i] == 0) != (factors[i] == 0))
            factors[i] = factors[i] == 0 ? 1 : 0, has_changed = true;
    return has_changed;
}

bool jf_follow_flicker(const jf_frame_sums *sums, uint32_t count, float *factors)
{
    const double flicker = flicker_of(sums, count, factors);
    for (uint32_t i = 0; i < count && flicker > 0; i++) {
        const double excess = (double)sums[i].of[JF_TALLY_EXCESS] / JF_TALLY_UNIT;
        if (weight_of(&sums[i]) > 0)
            factors[i] *= (float)fmax(1 + excess / (weight_of(&sums[i]) + 1 / flicker), 0.1);
    }
    return flicker > 0;
}

static jf_merged_frame describe(const jf_merged *merged, const jf_scaling *scaling, uint32_t sweep,
                                uint32_t image)
{
    const jf_observed_crystal *crystal = &merged->sweeps[sweep];
    const jf_sweep_terms *own = &scaling->sweeps[sweep];
    const jf_observation forward = {.z = (float)image + 0.5F};
    const float factor = scaling->frame_factors[own->frames.first + image];
    jf_terms terms;
    jf_find_terms(own, &forward, &terms);
    return (jf_merged_frame){.sweep = sweep,
                             .number = crystal->first_frame + image,
                             .angle =
                                 crystal->model.scan.start + forward.z * crystal->model.scan.step,
                             .scale = (factor > 0 ? factor : 1) *
                                      exp((double)jf_log_scale(own, scaling->parameters, &terms)),
                             .b_factor = jf_value_between(scaling->parameters, terms.decay),
                             .is_bad = factor == 0};
}

static void add_completeness(jf_merged *merged)
{
    const jf_uniques *uniques = &merged->uniques;
    double seen = 0;
    for (const jf_unique *each = uniques->all; each < uniques->all + uniques->count; each++)
        merged->frames[each->first_frame].completeness++;
    for (jf_merged_frame *frame = merged->frames; frame < merged->frames + merged->frame_count;
         frame++) {
        seen += frame->completeness;
        frame->completeness = seen / uniques->statistics.overall.possible;
    }
}

bool jf_list_merged_frames(jf_merged *merged, const jf_scaling *scaling, const jf_frame_sums *sums,
                           jf_error *error)
{
    if (!(merged->frames = jf_allocate(scaling->frame_count, sizeof *merged->frames, error)))
        return false;
    for (uint32_t sweep = 0; sweep < scaling->sweep_count; sweep++)
        for (uint32_t image = 0; image < scaling->sweeps[sweep].frames.count; image++) {
            const jf_frame_sums *own = &sums[merged->frame_count];
            jf_merged_frame *frame = &merged->frames[merged->frame_count++];
            *frame = describe(merged, scaling, sweep, image);
            frame->observations = (uint32_t)own->of[JF_TALLY_ROWS];
            frame->outliers = (uint32_t)own->of[JF_TALLY_OUTLIERS];
            frame->r_merge = share_of(own, JF_TALLY_DEVIATION, JF_TALLY_INTENSITY);
            merged->outliers += frame->outliers, merged->bad_frames += frame->is_bad;
        }
    add_completeness(merged);
    return true;
}
