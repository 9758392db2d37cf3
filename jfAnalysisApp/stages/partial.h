/* The sums over one shoebox, by a team. Each row's are rounded to fixed point before they are
 * added, so that their order does not matter. */
#ifndef JF_STAGES_PARTIAL_H
#define JF_STAGES_PARTIAL_H

#include <string.h>

#include "stages/background.h"
#include "stages/brightest.h"

enum { JF_MIN_BACKGROUND_PIXELS = 6 };

enum {
    JF_SUM_SATURATED,
    JF_SUM_HOLES,
    JF_SUM_WHOLE,
    JF_SUM_OWN,
    JF_SUM_LOST,
    JF_SUM_X,
    JF_SUM_Y,
    JF_SUM_XX,
    JF_SUM_XY,
    JF_SUM_YY,
    JF_SUM_RIM,
    JF_SUM_RIM_PIXELS,
    JF_SUM_POWERS,
    JF_SUM_NET = JF_SUM_POWERS + 2 * JF_FILTERS + 1,
    JF_SUM_LEAK = JF_SUM_NET + JF_FILTERS,
    JF_SUMS = JF_SUM_LEAK + 2 * JF_FILTERS - 1
};

#define JF_SUM_SCALE 16777216.0F

/* A run of neighbours at a time, so that their reads overlap. */
JF_SHARED void jf_add_background_row(jf_background *own, const jf_integrate_plan *plan,
                                     const jf_shoebox *box, int32_t row, uint64_t bits,
                                     int32_t limit)
{
    const jf_pixel left = jf_pixel_in_image(plan, box, 0, row);
    const uint32_t first = left.y * plan->image.width + left.x;
    while (bits) {
        const uint64_t beyond = bits + (bits & (0 - bits));
        const int32_t end = JF_LOWEST_BIT(beyond);
        for (int32_t column = JF_LOWEST_BIT(bits); column < end; column++) {
            const uint32_t word = jf_stored_word(&plan->image, first + (uint32_t)column);
            const bool counts = jf_word_is_valid(&plan->image, word) && (int32_t)word <= limit;
            jf_background_add_if(own, counts, (int32_t)word);
        }
        bits &= beyond;
    }
}

/* Gives each member of a team the sums of all. */
JF_SHARED void jf_share_background(jf_background *own)
{
    int64_t sums[3] = {own->kept.count, own->kept.sum, (int64_t)own->kept.squares};
    jf_team_sums(sums, 3);
    own->kept.count = (int32_t)sums[0], own->kept.sum = sums[1],
    own->kept.squares = (uint64_t)sums[2];
    own->highest = jf_team_most(own->highest);
}

JF_SHARED jf_moments jf_shoebox_background(const jf_integrate_plan *plan, const jf_shoebox *box,
                                           jf_region region)
{
    int32_t limit = JF_MAX_COUNTS;
    for (int round = 0;; round++) {
        jf_background own = {{0, 0, 0}, 0};
        JF_FOR_OWN_ROWS (box, number)
            jf_add_background_row(&own, plan, box, number, jf_readable_in(box, number, region),
                                  limit);
        jf_share_background(&own);
        if (!jf_lower_limit(&own, plan->gain, round, &limit))
            return own.kept;
    }
}

/* Read noise, a wrong gain or a ring, where chance does not explain it. */
JF_SHARED float jf_excess_noise(jf_moments around, double gain)
{
    const double count = around.count, mean = (double)around.sum / count;
    const double variance = ((double)around.squares - count * mean * mean) / (count - 1);
    const double counting = gain * fmax(mean, 0.0);
    return variance > counting * (1 + 4 * sqrt(2 / count)) + 4 * gain * gain / count
               ? (float)(variance - counting)
               : 0;
}

/* What a row's sums need besides the pixels. */
typedef struct jf_peak_model {
    float xx, twice_xy, yy; /* as in jf_metric */
    float height; /* of a Gaussian that holds one count. r is summed without it, for fixed point */
    float in_halo;
    float background;
    float half_xx, half_xy, half_yy;
} jf_peak_model;

JF_SHARED float jf_halo_at(const jf_peak_model *model, float x, float y)
{
    return jf_halo(model->xx * x * x + model->twice_xy * x * y + model->yy * y * y);
}

/* The spot itself, for its share of the peak and for its part in a neighbour's. */
JF_SHARED float jf_profile_of(const jf_peak_model *model, float halo)
{
    return (1 - model->in_halo) * jf_core_of(halo) + model->in_halo / 6 * halo;
}

/* The counts that the first so many neighbours put on a pixel. */
JF_SHARED float jf_leak_at(const jf_shoebox *box, const jf_peak_model *model, int32_t leaks,
                           float x, float y)
{
    float sum = 0;
    for (const jf_leak *other = box->leaks; other < box->leaks + leaks; other++)
        if (other->counts != 0)
            sum +=
                other->counts * jf_profile_of(model, jf_halo_at(model, x - other->x, y - other->y));
    return sum * model->height;
}

/* The mean of that over a region. Where it is smooth, every third pixel will do. */
JF_SHARED float jf_mean_leak(const jf_shoebox *box, const jf_peak_model *model, jf_region region)
{
    int64_t sum = 0, count = 0;
    JF_FOR_OWN_ROWS (box, number) {
        const uint64_t thirds =
            region == JF_BETWEEN ? UINT64_MAX : 0x9249249249249249U << number % 3;
        const float y = (float)(box->top + number + 0.5 - box->y);
        float of_row = 0;
        for (uint64_t bits = JF_OWN_ROW(box, number)->of[region] & thirds; bits;
             bits &= bits - 1, count++)
            of_row += jf_leak_at(box, model, box->leak_count,
                                 (float)(box->left + JF_LOWEST_BIT(bits) + 0.5 - box->x), y);
        sum += (int64_t)(of_row * JF_SUM_SCALE);
    }
    count = jf_team_sum(count);
    return (float)jf_team_sum(sum) / JF_SUM_SCALE / (float)JF_MAX(count, 1);
}

JF_SHARED void jf_add_to_peak(float *sums, const jf_shoebox *box, const jf_peak_model *model,
                              float x, float y, float halo, int32_t value)
{
    const float leak = jf_leak_at(box, model, box->near_leaks, x, y);
    const float net = (float)value - model->background - leak, root = halo * halo * halo;
    const float matched = root * root * net;
    float power = 1;
    for (int n = 0; n <= 2 * JF_FILTERS; n++, power *= root) {
        sums[JF_SUM_POWERS + n] += power;
        if (n < JF_FILTERS)
            sums[JF_SUM_NET + n] += power * net;
        if (n < 2 * JF_FILTERS - 1)
            sums[JF_SUM_LEAK + n] += power * leak;
    }
    sums[JF_SUM_X] += net * x, sums[JF_SUM_Y] += net * y;
    sums[JF_SUM_XX] += matched * (x * x - model->half_xx);
    sums[JF_SUM_XY] += matched * (x * y - model->half_xy);
    sums[JF_SUM_YY] += matched * (y * y - model->half_yy);
}

/* Returns the counts of the row's peak. */
JF_SHARED int64_t jf_sum_peak_row(float *sums, const jf_integrate_plan *plan, const jf_shoebox *box,
                                  const jf_peak_model *model, int32_t number)
{
    const jf_shoebox_row *row = JF_OWN_ROW(box, number);
    const float y = (float)(box->top + number + 0.5 - box->y);
    const float first_x = (float)(box->left + 0.5 - box->x);
    int64_t counts = 0;
    for (uint64_t bits = row->of[JF_LONE_PEAK]; bits; bits &= bits - 1) {
        const int32_t column = JF_LOWEST_BIT(bits);
        const float x = first_x + (float)column, halo = jf_halo_at(model, x, y);
        const float profile = jf_profile_of(model, halo);
        sums[JF_SUM_WHOLE] += profile;
        if (!(row->of[JF_PEAK] >> column & 1))
            continue;
        const bool is_readable = row->of[JF_READABLE] >> column & 1;
        const int32_t value =
            is_readable ? jf_shoebox_value(plan, box, column, number) : JF_ERROR_VALUE;
        if (jf_is_valid(value)) {
            counts += value, sums[JF_SUM_OWN] += profile;
            jf_add_to_peak(sums, box, model, x, y, halo, value);
        } else {
            sums[JF_SUM_HOLES]++, sums[JF_SUM_LOST] += profile;
            if (value == JF_SATURATED_VALUE ||
                (is_readable && box->may_overflow && jf_has_overflowed(plan, box, column, number)))
                sums[JF_SUM_SATURATED]++;
        }
    }
    return counts;
}

JF_SHARED void jf_sum_rim_row(float *sums, const jf_integrate_plan *plan, const jf_shoebox *box,
                              float background, int32_t number)
{
    for (uint64_t bits = jf_readable_in(box, number, JF_RIM); bits; bits &= bits - 1) {
        const int32_t value = jf_shoebox_value(plan, box, JF_LOWEST_BIT(bits), number);
        if (jf_is_valid(value))
            sums[JF_SUM_RIM] += (float)value - background, sums[JF_SUM_RIM_PIXELS]++;
    }
}

JF_SHARED jf_peak_model jf_peak_model_of(const jf_shoebox *box)
{
    const jf_metric metric = box->of_profile;
    const jf_covariance own = box->covariance;
    const jf_peak_model model = {
        (float)metric.xx,    (float)(2 * metric.xy),
        (float)metric.yy,    (float)(1 / (2 * JF_PI * sqrt(jf_determinant(own)))),
        box->in_halo,        0,
        (float)(own.xx / 2), (float)(own.xy / 2),
        (float)(own.yy / 2)};
    return model;
}

/* Scaled to the whole ring, if most of it is there. */
JF_SHARED float jf_rim_of(const float *sums, const jf_shoebox *box)
{
    const float area = (float)(JF_PI * (box->inner * box->inner - box->peak * box->peak) *
                               sqrt(jf_determinant(box->covariance)));
    return box->follows_shape && sums[JF_SUM_RIM_PIXELS] > 0.6F * area
               ? sums[JF_SUM_RIM] * area / sums[JF_SUM_RIM_PIXELS]
               : NAN;
}

JF_SHARED void jf_fill_partial(jf_partial *own, const float *sums, const jf_shoebox *box,
                               float height)
{
    own->pixels = (uint16_t)sums[JF_SUM_POWERS];
    own->flags |= (sums[JF_SUM_HOLES] > 0 ? (uint32_t)JF_PARTIAL_HOLED : 0) |
                  (box->has_neighbours ? (uint32_t)JF_PARTIAL_CROWDED : 0) |
                  (box->is_beset ? (uint32_t)JF_PARTIAL_BESET : 0);
    own->share = sums[JF_SUM_OWN] / sums[JF_SUM_WHOLE];
    own->lost = sums[JF_SUM_LOST] / sums[JF_SUM_WHOLE];
    float power = 1;
    for (int n = 0; n <= 2 * JF_FILTERS; n++, power *= sqrtf(height)) {
        own->powers[n] = power * sums[JF_SUM_POWERS + n];
        if (n < JF_FILTERS)
            own->net[n] = power * sums[JF_SUM_NET + n];
        if (n < 2 * JF_FILTERS - 1)
            own->leak[n] = power * sums[JF_SUM_LEAK + n];
    }
    own->x = sums[JF_SUM_X], own->y = sums[JF_SUM_Y];
    own->xx = height * sums[JF_SUM_XX], own->xy = height * sums[JF_SUM_XY];
    own->yy = height * sums[JF_SUM_YY];
    own->rim = jf_rim_of(sums, box);
}

/* Clipping has taken some of it out already, and how much is not known. */
JF_SHARED void jf_take_off_leak(jf_partial *own, float mean)
{
    own->around -= (double)mean * own->around_pixels;
    own->noise += mean * mean * (float)own->around_pixels / 16;
}

JF_SHARED void jf_sum_peak(jf_partial *own, const jf_integrate_plan *plan, const jf_shoebox *box,
                           jf_region of_background, bool knows_neighbours)
{
    jf_peak_model model = jf_peak_model_of(box);
    const bool has_leaks = knows_neighbours && box->leak_count > 0 &&
                           (box->in_halo > 0 || of_background == JF_BETWEEN);
    if (has_leaks)
        jf_take_off_leak(own, jf_mean_leak(box, &model, of_background));
    model.background = (float)jf_background_of(own);
    const float under_rim = model.background + (has_leaks ? jf_mean_leak(box, &model, JF_RIM) : 0);
    int64_t counts = 0, fixed[JF_SUMS] = {0};
    JF_FOR_OWN_ROWS (box, number) {
        const jf_shoebox_row *row = JF_OWN_ROW(box, number);
        if (!(row->of[JF_LONE_PEAK] | row->of[JF_RIM]))
            continue;
        float of_row[JF_SUMS] = {0};
        counts += jf_sum_peak_row(of_row, plan, box, &model, number);
        jf_sum_rim_row(of_row, plan, box, under_rim, number);
        for (int i = 0; i < JF_SUMS; i++)
            fixed[i] += (int64_t)(of_row[i] * JF_SUM_SCALE);
    }
    float sums[JF_SUMS];
    jf_team_sums(fixed, JF_SUMS);
    for (int i = 0; i < JF_SUMS; i++)
        sums[i] = (float)fixed[i] / JF_SUM_SCALE;
    own->counts = (double)jf_team_sum(counts);
    own->flags = sums[JF_SUM_SATURATED] > 0 ? (uint32_t)JF_PARTIAL_SATURATED : 0;
    if (sums[JF_SUM_POWERS + 2 * JF_MATCHED] > 0)
        jf_fill_partial(own, sums, box, model.height);
}

/* Of the flat and the matched filter: the sums of the weights, their squares, and the excess. */
enum { JF_RIDGE_SUMS = 3 };

/* A pixel that lies this many standard deviations further from the beam than the prediction. */
JF_SHARED void jf_add_to_ridges(float (*sums)[JF_RIDGE_SUMS], float squared, float by_reach,
                                float excess)
{
    const float weights[JF_RIDGES] = {sqrtf(1 - squared * by_reach), jf_core_of(jf_halo(squared))};
    for (int i = 0; i < JF_RIDGES; i++)
        sums[i][0] += weights[i], sums[i][1] += weights[i] * weights[i],
            sums[i][2] += weights[i] * excess;
}

/* A brighter pixel is a stray's. A ring may be higher than usual if the peak, which it crosses, is.
 */
JF_SHARED float jf_highest_ring(const jf_partial *own, const jf_integrate_plan *plan,
                                jf_peak_pixel brightest)
{
    const float level = (float)(fabs(jf_background_of(own)) + plan->gain);
    return JF_MIN(JF_MAX(8 * level, 1.3F * (float)brightest.value), 32 * level) +
           4 * sqrtf(own->noise);
}

/* At least the columns c for which |first + slope·c| is under the reach. */
JF_SHARED uint64_t jf_columns_within(float first, float slope, float reach)
{
    const float least_slope = 1e-4F,
                inverse = 1 / (fabsf(slope) < least_slope ? least_slope : slope);
    const float middle = -first * inverse, half = (reach + 200 * least_slope) * fabsf(inverse);
    return jf_columns_below(middle + half + 1) & ~jf_columns_below(middle - half + 1);
}

/* A ring of ice runs on through the background on both sides of the peak. Pixels there are weighed
 * as a filter weighs those at their distance from the beam. */
JF_SHARED void jf_measure_ridges(jf_partial *own, const jf_integrate_plan *plan,
                                 const jf_shoebox *box, jf_region region, float most)
{
    const jf_covariance spot = box->covariance;
    const double x = box->x - plan->shape.beam_x, y = box->y - plan->shape.beam_y;
    const double scale = 1 / sqrt(spot.xx * x * x + 2 * spot.xy * x * y + spot.yy * y * y + 1e-9);
    const float along_x = (float)(x * scale), along_y = (float)(y * scale), bend = (float)scale / 2;
    const float mean = (float)jf_background_of(own),
                by_reach = (float)(1 / (box->peak * box->peak));
    const float first_x = (float)(box->left + 0.5 - box->x);
    const float most_bent = bend * (1 - first_x) * (1 - first_x);
    int64_t fixed[JF_RIDGES][JF_RIDGE_SUMS] = {{0}};
    JF_FOR_OWN_ROWS (box, number) {
        const float down = (float)(box->top + number + 0.5 - box->y);
        const float of_row = (along_y + bend * down) * down;
        float sums[JF_RIDGES][JF_RIDGE_SUMS] = {{0}};
        const uint64_t near = jf_columns_within(of_row + along_x * first_x + most_bent / 2, along_x,
                                                (float)box->peak + most_bent / 2);
        for (uint64_t bits = jf_readable_in(box, number, region) & near; bits; bits &= bits - 1) {
            const float across = first_x + (float)JF_LOWEST_BIT(bits);
            const float out = of_row + (along_x + bend * across) * across;
            const int32_t value = out * out * by_reach < 1
                                      ? jf_shoebox_value(plan, box, JF_LOWEST_BIT(bits), number)
                                      : JF_ERROR_VALUE;
            if (jf_is_valid(value) && (float)value <= most)
                jf_add_to_ridges(sums, out * out, by_reach, (float)value - mean);
        }
        for (int i = 0; i < JF_RIDGES; i++)
            for (int n = 0; n < JF_RIDGE_SUMS; n++)
                fixed[i][n] += (int64_t)(sums[i][n] * JF_SUM_SCALE);
    }
    for (int i = 0; i < JF_RIDGES; i++) {
        jf_team_sums(fixed[i], JF_RIDGE_SUMS);
        const float weights = (float)fixed[i][0], squares = (float)fixed[i][1],
                    excess = (float)fixed[i][2];
        if (squares > 0)
            own->ridges[i].height = excess / weights,
            own->ridges[i].pixels = weights / squares * weights / JF_SUM_SCALE;
    }
}

JF_SHARED void jf_measure_shoebox(jf_partial *own, const jf_integrate_plan *plan, jf_shoebox *box,
                                  bool knows_neighbours)
{
    jf_region region = JF_BACKGROUND;
    jf_moments around = jf_shoebox_background(plan, box, region);
    if (box->follows_shape && around.count < JF_AMPLE_BACKGROUND)
        around = jf_shoebox_background(plan, box, region = JF_BETWEEN);
    if (around.count < JF_MIN_BACKGROUND_PIXELS)
        return;
    own->around = (double)around.sum, own->around_pixels = (uint16_t)around.count;
    own->noise = box->follows_shape ? jf_excess_noise(around, plan->gain) : 0;
    const jf_peak_pixel brightest = jf_brightest_of(plan, box);
    box->may_overflow = jf_may_overflow(&plan->image, brightest);
    if (box->follows_shape) {
        jf_judge_brightest(own, plan, box, brightest);
        jf_measure_ridges(own, plan, box, region, jf_highest_ring(own, plan, brightest));
    }
    jf_sum_peak(own, plan, box, region, knows_neighbours);
    own->flags |= region == JF_BETWEEN ? (uint32_t)JF_PARTIAL_HEMMED : 0;
}

/* A frame takes two rounds. The first finds what each reflection holds, and the second, which has
 * those counts, takes them off the neighbours. Each member gets the partial in its own copy. */
JF_SHARED void jf_measure_site(jf_partial *own, const jf_integrate_plan *plan,
                               const jf_neighbourhood *sites, uint32_t number)
{
    jf_shoebox box;
    if (sites->counts && !(own->flags & JF_PARTIAL_CROWDED))
        return;
    const bool is_resolved = jf_lay_out(&box, plan, sites, number);
    if (sites->counts && !box.feels_their_counts && !(own->flags & JF_PARTIAL_HEMMED))
        return;
    memset(own, 0, sizeof *own);
    if (is_resolved)
        jf_measure_shoebox(own, plan, &box, sites->counts != NULL);
}

JF_SHARED float jf_counts_for_neighbours(const jf_partial *own)
{
    return own->pixels ? (float)(jf_net_counts(own) / fmax((double)own->share, 0.2)) : 0;
}

#endif
