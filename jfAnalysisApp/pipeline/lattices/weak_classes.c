#include "pipeline/lattices/weak_classes.h"

#include <stdlib.h>

#include "integrate/shape_learner.h"
#include "stages/predict.h"

enum {
    MOST_PLACES = 128, /* of a class */
    LEAST_PLACES = 8,
    SHELLS = 64,
    CLASSES = JF_DIVISIONS * JF_CLASS_CODES,
    MOST_POINTS = 4000 /* of the lattice itself */
};

/* In the lattice's spreads across the Ewald sphere: how far off its own points may still give
 * counts, and how far off a half is read. A class of thirds has twice the points. */
static const double own_sigmas = 3.5, read_sigmas[JF_DIVISIONS] = {1.8, 0.9};
/* The share of a division's classes that a larger cell leaves empty: it fills up to three halves,
 * or one third. */
static const double dark_share[JF_DIVISIONS] = {0.5, 0.95};
/* Standard deviations. No place counts for more, whatever lies on it. */
static const double most_of_one = 4;
/* Of the signals that noise alone gives: their mean is 0.4. */
static const double least_mean = 0.3, quiet_mean = 0.5, least_variance = 0.34;

typedef struct place {
    float weight, signal;
    int shell;
} place;

typedef struct weak_class {
    int count;
    jf_site sites[MOST_PLACES];
    place places[MOST_PLACES];
    double mean;  /* of their signals */
    double worth; /* the number of places of equal weight that would give as good a mean */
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
    double places, sum, squares;               /* over all classes */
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
static void predict(reading *own, int prime, double sigmas,
                    void (*note)(reading *, int, const jf_reflection *))
{
    const jf_fit *fit = own->fit;
    const jf_vec3 *axes = fit->basis.v;
    const jf_config config = {
        .model = {.has_geometry = true,
                  .geometry = fit->geometry,
                  .lattice = {jf_scale(axes[0], prime), jf_scale(axes[1], prime),
                              jf_scale(axes[2], prime), JF_CENTRING_P}},
        .predict = {.d_min = 1 / own->reach,
                    .mosaicity = fit->spread / JF_DEGREE,
                    .domain_width = fit->spread * JF_FLAT_LENGTH,
                    .sigmas = sigmas}};
    jf_predict_plan plan;
    jf_error unused;
    if (!jf_predict_plan_make(&plan, &config, own->gauge->frame->window, 0, &unused))
        return;
    for (uint32_t number = 0; number < jf_line_count(&plan); number++) {
        const jf_line line = jf_line_at(&plan, number);
        jf_reflection rows[2];
        for (int32_t i = 0; i < line.count; i++)
            if (jf_predict_point(&plan, line.h, line.k, jf_line_l(&line, i), rows))
                note(own, prime, rows);
    }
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
    predict(own, 1, own_sigmas, note_own_point);
    take_spots(own);
    own->grid = jf_link_sites(frame->window, own->taken, own->taken_count, gauge->links.data);
    for (int division = 0; division < JF_DIVISIONS; division++)
        predict(own, prime_of(division), read_sigmas[division], note_place);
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
        own->gauge->config->spots.gain};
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
        at->signal = (float)signal_of(&partials[i], own->gauge->config->spots.gain);
        own->in_shell[at->shell]++;
        own->of_shell[at->shell] += fmin(at->signal, 2 * most_of_one);
    }
}

/* Each place is held against the others of its resolution, so that ice rings count for little. */
static void sum_class(reading *own, weak_class *one)
{
    double sum = 0, weights = 0, squared_weights = 0;
    for (const place *at = one->places; at < one->places + one->count; at++) {
        if (at->weight == 0)
            continue;
        const double usual = own->of_shell[at->shell] / (own->in_shell[at->shell] + 2);
        const double noise = fmax(usual / quiet_mean, 1), weight = at->weight / noise;
        const double signal = fmin(at->signal / noise, most_of_one);
        sum += weight * signal, weights += weight, squared_weights += weight * weight;
        own->places++, own->sum += signal, own->squares += signal * signal;
    }
    if (weights > 0)
        one->mean = sum / weights, one->worth = weights * weights / squared_weights;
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
    for (weak_class *one = own->classes; one < own->classes + CLASSES; one++)
        if (one->count >= LEAST_PLACES)
            sum_class(own, one);
    return true;
}

static int by_value(const void *one, const void *other)
{
    const double a = *(const double *)one, b = *(const double *)other;
    return (a > b) - (a < b);
}

/* Of the means of the classes that were measured, in the divisions from `first` to `last`; or 0. */
static double quantile(const reading *own, int first, int last, double share)
{
    double means[CLASSES];
    size_t count = 0;
    for (int division = first; division <= last; division++)
        for (int code = 1; code < JF_CLASS_CODES; code++)
            if (class_at(own, division, code)->worth > 0)
                means[count++] = class_at(own, division, code)->mean;
    qsort(means, count, sizeof *means, by_value);
    return count > 0 ? means[(size_t)(share * (double)(count - 1))] : 0;
}

/* The classes are each other's controls: ice and other crystals fall on all alike. A streak along
 * the lattice's rows raises both halves and thirds, and arcs or a harmonic of the beam many classes
 * of one.
 */
static jf_class_odds compare_classes(const reading *own)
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
            const weak_class *one = class_at(own, division, code);
            if (one->mean - chance <= fmax(1.25 * (rival - chance), 0))
                continue;
            /* The sum is as skewed as a count of events of this size. The median is noisy too. */
            const double events = chance / variance / (1 / one->worth + 1.5 / places);
            odds.of[division][code] = jf_odds_of_count(events * one->mean, events * chance);
        }
    }
    return odds;
}

static jf_class_odds read_classes(jf_class_reader *reader, const jf_fit *fit, double reach)
{
    jf_class_gauge *gauge = (jf_class_gauge *)reader;
    reading own = {
        .gauge = gauge, .fit = fit, .reach = reach, .width = width_of_spots(gauge->frame, fit)};
    gauge->has_failed = gauge->has_failed || !choose_places(&own) || !measure_places(&own);
    return gauge->has_failed ? (jf_class_odds){0} : compare_classes(&own);
}

jf_class_reader *jf_class_gauge_aim(jf_class_gauge *own, jf_pool *pool, const jf_config *config,
                                    const jf_result *frame)
{
    own->reader.read = read_classes;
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
    *own = (jf_class_gauge){0};
}
