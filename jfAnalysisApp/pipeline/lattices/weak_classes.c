#include "pipeline/lattices/weak_classes.h"

#include <stdlib.h>

#include "cpu/lattice_points.h"
#include "integrate/shape_learner.h"

enum {
    MOST_PLACES = 128, /* of a class */
    LEAST_PLACES = 8,
    SHELLS = 64,
    CLASSES = JF_DIVISIONS * JF_CLASS_CODES,
    MOST_POINTS = 4000, /* of the lattice itself */
    SPOT_CHECKS = 16    /* one still in so many is read though its cell is trusted */
};

/* In the lattice's spreads across the Ewald sphere: how far off its own points may still give
 * counts, and how far off a half is read. A class of thirds has twice the points. */
static const double own_sigmas = 3.5, read_sigmas[JF_DIVISIONS] = {1.8, 0.9};
/* The share of a division's classes that a larger cell leaves empty: it fills up to three halves,
 * or one third. */
static const double dark_share[JF_DIVISIONS] = {0.5, 0.95};
/* Nearer a rotation's axis, points linger and crowd. */
static const double least_zeta = 0.2;
/* Standard deviations. No place counts for more, whatever lies on it. */
static const double most_of_one = 4;
/* Of the signals that noise alone gives: their mean is 0.4. */
static const double least_mean = 0.3, quiet_mean = 0.5, least_variance = 0.34;
/* Of the log odds, what counts against a likely cell. */
static const double share_against_likely = 0.7;

typedef struct place {
    float weight, signal;
    int shell;
} place;

typedef struct weak_class {
    int count;
    jf_site sites[MOST_PLACES];
    place places[MOST_PLACES];
} weak_class;

typedef struct reading {
    jf_class_gauge *gauge;
    const jf_fit *fit;
    double reach, width; /* 1/Å; pixels, as a standard deviation */
    jf_site *taken;      /* by the lattice's own points, and by any spot */
    float *clearances;   /* pixels around each */
    double most_clearance;
    uint32_t taken_count;
    jf_match_grid grid;
    weak_class *classes;
    double in_shell[SHELLS], of_shell[SHELLS]; /* places, and their signals */
    jf_class_sums *sums;
} reading;

static int prime_of(int division)
{
    return 2 + division;
}

static weak_class *class_at(const reading *own, int division, int code)
{
    return &own->classes[division * JF_CLASS_CODES + code];
}

/* A spot's strong pixels cover about five times its variance. Predictions add their own error. */
static double width_of_spots(const jf_result *frame, const jf_fit *fit)
{
    double logarithms = 0;
    for (int32_t i = 0; i < frame->scalars.spots; i++)
        logarithms += log(frame->spots[i].pixels);
    const double variance = exp(logarithms / frame->scalars.spots) / 5 + jf_square(fit->scatter);
    return sqrt(fmin(fmax(variance, 0.5), 9));
}

static double least_clearance(const reading *own)
{
    return 1 + 3.5 * own->width;
}

static void take(reading *own, double x, double y, double clearance)
{
    own->clearances[own->taken_count] = (float)clearance;
    own->taken[own->taken_count++] = (jf_site){(float)x, (float)y, 1};
    own->most_clearance = fmax(own->most_clearance, clearance);
}

/* A smeared spot goes on past its strong pixels, and would raise the classes that are next to it.
 */
static void take_spots(reading *own)
{
    const jf_result *frame = own->gauge->frame;
    for (const jf_spot *spot = frame->spots; spot < frame->spots + frame->scalars.spots; spot++) {
        const double side = 1 + JF_MAX(spot->right - spot->left, spot->bottom - spot->top);
        take(own, spot->x, spot->y,
             fmax(least_clearance(own), fmin(0.6 * side, 30) + 2 * own->width));
    }
}

static bool is_clear(const reading *own, jf_site site)
{
    uint32_t other;
    for (jf_grid_walk walk = jf_walk_around(&own->grid, site.x, site.y, own->most_clearance);
         jf_walk_on(&own->grid, &walk, &other);)
        if (jf_square(own->taken[other].x - site.x) + jf_square(own->taken[other].y - site.y) <
            jf_square(own->clearances[other]))
            return false;
    return true;
}

static void note_own_point(reading *own, int prime, const jf_reflection *row)
{
    (void)prime;
    if (own->taken_count < MOST_POINTS)
        take(own, row->x, row->y, least_clearance(own));
}

/* A place weighs as much as a reflection there is expected to hold. */
static void note_place(reading *own, int prime, const jf_reflection *row)
{
    const int code = jf_class_of(jf_vec(row->h, row->k, row->l), prime);
    const jf_site site = {row->x, row->y, 1};
    const double length = 1 / (row->d * own->reach);
    weak_class *one = class_at(own, prime - prime_of(0), code);
    if (code == 0 || one->count == MOST_PLACES || !is_clear(own, site))
        return;
    one->sites[one->count] = site;
    one->places[one->count++] =
        (place){.weight = row->partiality * (float)exp(-1.7 * length * length),
                .shell = JF_MIN((int)(length * SHELLS), SHELLS - 1)};
}

/* For axes `prime` times as long. A lattice that is too large to predict has no places. */
static bool predict(reading *own, int prime, double sigmas,
                    void (*note)(reading *, int, const jf_reflection *))
{
    jf_class_gauge *gauge = own->gauge;
    const jf_fit *fit = own->fit;
    const jf_vec3 *axes = fit->basis.v;
    const jf_model *given = &gauge->config->model;
    const bool turns = jf_turns(given);
    const jf_config config = {
        .model = {.has_geometry = true,
                  .has_axis = turns,
                  .axis = given->axis,
                  .scan = given->scan,
                  .geometry = fit->geometry,
                  .lattice = {jf_scale(axes[0], prime), jf_scale(axes[1], prime),
                              jf_scale(axes[2], prime), JF_CENTRING_P}},
        .predict = {.d_min = 1 / own->reach,
                    .mosaicity =
                        fmax(fit->spread / JF_DEGREE, turns ? gauge->config->predict.mosaicity : 0),
                    .min_zeta = least_zeta,
                    .domain_width = fit->spread * JF_FLAT_LENGTH,
                    .sigmas = sigmas}};
    jf_predict_plan plan;
    jf_error unused;
    uint32_t count = 0;
    if (jf_predict_plan_make(&plan, &config, gauge->frame->window,
                             turns ? gauge->frame->scalars.angle : 0, &unused) &&
        !jf_list_reflections(NULL, &gauge->scratch, &plan, &gauge->rows, &count, &gauge->error))
        return false;
    for (uint32_t i = 0; i < count; i++)
        note(own, prime, (const jf_reflection *)gauge->rows.data + i);
    return true;
}

static bool choose_places(reading *own)
{
    jf_class_gauge *gauge = own->gauge;
    const jf_result *frame = gauge->frame;
    const uint32_t most = MOST_POINTS + (uint32_t)frame->scalars.spots;
    if (!jf_buffer_reserve(&gauge->taken, most * sizeof(jf_site), &gauge->error) ||
        !jf_buffer_reserve(&gauge->clearances, most * sizeof(float), &gauge->error) ||
        !jf_buffer_reserve(&gauge->links, jf_link_count(frame->window, most) * sizeof(uint32_t),
                           &gauge->error) ||
        !jf_buffer_zero(&gauge->places, CLASSES * sizeof(weak_class), &gauge->error))
        return false;
    own->taken = gauge->taken.data, own->clearances = gauge->clearances.data;
    own->classes = gauge->places.data;
    if (!predict(own, 1, own_sigmas, note_own_point))
        return false;
    take_spots(own);
    own->grid = jf_link_sites(frame->window, own->taken, own->taken_count, gauge->links.data);
    for (int division = 0; division < JF_DIVISIONS; division++)
        if (!predict(own, prime_of(division), read_sigmas[division], note_place))
            return false;
    return true;
}

static jf_integrate_plan plan_of(const reading *own)
{
    const jf_result *frame = own->gauge->frame;
    const double inner = 0.5 + 2.5 * own->width;
    jf_integrate_plan plan = {
        frame->image,
        frame->image.mask,
        frame->window,
        {.radius = 2.2 * own->width, .inner_radius = inner, .outer_radius = inner + 2.5},
        jf_first_shape(&own->fit->geometry, frame->window),
        own->gauge->frame->gain};
    plan.shape.terms[0] = plan.shape.terms[2] = jf_square(own->width);
    return plan;
}

/* In standard deviations, by the matched filter. A deficit says only that something lies in the
 * background, and counts as 0. An empty background does not prove one of 0. */
static double signal_of(const jf_partial *own, double gain)
{
    const float *powers = own->powers;
    const double noise = gain * fmax(own->around, gain) / own->around_pixels;
    const double variance =
        noise * (powers[2 * JF_MATCHED] + jf_square(powers[JF_MATCHED]) / own->around_pixels);
    return fmax(own->net[JF_MATCHED] / sqrt(variance), 0);
}

static void note_signals(reading *own, weak_class *one, const jf_partial *partials)
{
    for (int i = 0; i < one->count; i++) {
        place *at = &one->places[i];
        if (!partials[i].pixels || partials[i].lost > 0.4F) {
            at->weight = 0;
            continue;
        }
        at->signal = (float)signal_of(&partials[i], own->gauge->frame->gain);
        own->in_shell[at->shell]++;
        own->of_shell[at->shell] += fmin(at->signal, 2 * most_of_one);
    }
}

/* Each place is held against the others of its resolution, so that ice rings count for little. */
static void sum_class(reading *own, int division, int code)
{
    const weak_class *one = class_at(own, division, code);
    jf_class_sums *sums = own->sums;
    double sum = 0, weights = 0, squared_weights = 0;
    for (const place *at = one->places; at < one->places + one->count; at++) {
        if (at->weight == 0)
            continue;
        const double usual = own->of_shell[at->shell] / (own->in_shell[at->shell] + 2);
        const double noise = fmax(usual / quiet_mean, 1), weight = at->weight / noise;
        const double signal = fmin(at->signal / noise, most_of_one);
        sum += weight * signal, weights += weight, squared_weights += weight * weight;
        sums->places++, sums->sum += signal, sums->squares += signal * signal;
    }
    if (weights == 0)
        return;
    const double worth = weights * weights / squared_weights;
    double *mean = &sums->means[division][code];
    *mean += (sum / weights - *mean) * worth / (sums->worths[division][code] += worth);
}

/* One class at a time, since places that are measured together take pixels from each other. */
static bool measure_places(reading *own)
{
    jf_class_gauge *gauge = own->gauge;
    const jf_integrate_plan plan = plan_of(own);
    if (!gauge->measurer &&
        !(gauge->measurer = jf_measurer_create(gauge->frame->device, gauge->pool, &gauge->error)))
        return false;
    for (weak_class *one = own->classes; one < own->classes + CLASSES; one++) {
        if (one->count == 0)
            continue;
        const jf_partial *partials = jf_measure_partials(
            &gauge->boxes, gauge->measurer, &plan, one->sites, (uint32_t)one->count, &gauge->error);
        if (!partials)
            return false;
        note_signals(own, one, partials);
    }
    for (int division = 0; division < JF_DIVISIONS; division++)
        for (int code = 1; code < JF_CLASS_CODES; code++)
            if (class_at(own, division, code)->count >= LEAST_PLACES)
                sum_class(own, division, code);
    return true;
}

/* Of the means of the classes that were measured, in the divisions from `first` to `last`; or 0. */
static double quantile(const jf_class_sums *own, int first, int last, double share)
{
    double means[CLASSES];
    size_t count = 0;
    for (int division = first; division <= last; division++)
        for (int code = 1; code < JF_CLASS_CODES; code++)
            if (own->worths[division][code] > 0)
                means[count++] = own->means[division][code];
    jf_sort_numbers(means, count);
    return count > 0 ? means[(size_t)(share * (double)(count - 1))] : 0;
}

/* The classes are each other's controls: ice and other crystals fall on all alike. A streak along
 * the lattice's rows raises both halves and thirds, and arcs or a harmonic of the beam many classes
 * of one.
 */
jf_class_odds jf_compare_classes(const jf_class_sums *own, bool is_likely)
{
    jf_class_odds odds = {0};
    const double places = fmax(own->places, 1);
    const double variance =
        fmax(own->squares / places - jf_square(own->sum / places), least_variance);
    const double chance = fmax(quantile(own, 0, JF_DIVISIONS - 1, 0.5), least_mean);
    for (int division = 0; division < JF_DIVISIONS; division++) {
        const double rival = fmax(quantile(own, division, division, dark_share[division]),
                                  quantile(own, 1 - division, 1 - division, 1));
        for (int code = 1; code < JF_CLASS_CODES; code++) {
            const double mean = own->means[division][code];
            if (mean - chance <= fmax(1.25 * (rival - chance), 0))
                continue;
            /* The sum is as skewed as a count of events of this size. The median is noisy too. */
            const double events =
                chance / variance / (1 / own->worths[division][code] + 1.5 / places);
            odds.of[division][code] = (is_likely ? share_against_likely : 1) *
                                      jf_odds_of_count(events * mean, events * chance);
        }
    }
    return odds;
}

bool jf_read_classes(jf_class_gauge *own, const jf_fit *fit, double reach, jf_class_sums *sums)
{
    reading made = {.gauge = own,
                    .fit = fit,
                    .reach = reach,
                    .width = width_of_spots(own->frame, fit),
                    .sums = sums};
    own->has_failed = own->has_failed || !choose_places(&made) || !measure_places(&made);
    return !own->has_failed;
}

/* A frame's own count of strong pixels draws the lot, so no pattern of hits can dodge it. */
static bool is_spared(jf_class_gauge *own, const jf_fit *fit)
{
    return jf_is_cell_trusted(&own->note, fit->volume) &&
           own->frame->scalars.strong % SPOT_CHECKS != 0;
}

static double likeliest_half(const jf_class_odds *odds)
{
    double likeliest = 0;
    for (int code = 1; code < JF_CLASS_CODES; code++)
        likeliest = fmax(likeliest, odds->of[0][code]);
    return likeliest;
}

static jf_class_odds read_still(jf_class_reader *reader, const jf_fit *fit, double reach,
                                bool is_likely)
{
    jf_class_gauge *gauge = (jf_class_gauge *)reader;
    jf_class_sums sums = {0};
    if ((is_likely && is_spared(gauge, fit)) || !jf_read_classes(gauge, fit, reach, &sums))
        return (jf_class_odds){0};
    jf_class_odds odds = jf_compare_classes(&sums, is_likely);
    odds.is_doubted =
        !is_likely && jf_is_cell_doubted(&gauge->note, fit->volume, likeliest_half(&odds));
    return odds;
}

jf_class_reader *jf_class_gauge_aim(jf_class_gauge *own, jf_pool *pool, const jf_config *config,
                                    const jf_result *frame)
{
    own->reader.read = read_still;
    own->pool = pool, own->config = config, own->frame = frame, own->has_failed = false;
    return &own->reader;
}

void jf_class_gauge_free(jf_class_gauge *own)
{
    jf_shoeboxes_free(&own->boxes, own->measurer);
    if (own->measurer)
        own->measurer->calls->destroy(own->measurer);
    free(own->taken.data);
    free(own->clearances.data);
    free(own->links.data);
    free(own->places.data);
    free(own->rows.data);
    free(own->scratch.data);
    *own = (jf_class_gauge){0};
}
