/* The Gaussian is the one that fits the mean spot best. */
#include "integrate/shape_learner.h"

#include <string.h>

enum { AMPLE_SPOTS = 1000 };
static const double first_variance = 1.4, first_reach = 3.5;
/* Pixels. What lies further out is diffuse scattering, rather than the spot. */
static const double most_grown_radius = 8;
/* In the shape's unit. A slighter one is not worth its terms. */
static const double least_tilt = 0.05;
static const double first_misfit = 0.01, first_wander = 0.3;
/* Priors on a change outwards are wide. It is reckoned at the corners, far beyond the few spots of
 * a weak still, and real spots and misses only grow: to hold it near 0 would bias their fits low.
 */
static const double response_spreads[] = {0.1, 0.4, 1}, spread_of_growth = 10;

jf_spot_shape jf_first_shape(const jf_geometry *geometry, jf_window window)
{
    const jf_projection projection = jf_projection_of(geometry);
    const double half_width = window.width / 2.0, half_height = window.height / 2.0;
    const double middle_x = window.x + half_width, middle_y = window.y + half_height;
    jf_impact beam = {.x = middle_x, .y = middle_y};
    jf_ray_to_pixel(geometry, &projection, geometry->beam, &beam);
    jf_impact foot = beam;
    jf_ray_to_pixel(geometry, &projection, projection.normal, &foot);
    const double unit =
        hypot(fabs(beam.x - middle_x) + half_width, fabs(beam.y - middle_y) + half_height);
    const double tilt = hypot(foot.x - beam.x, foot.y - beam.y) < least_tilt * unit ? 0 : 1 / unit;
    return (jf_spot_shape){.beam_x = beam.x,
                           .beam_y = beam.y,
                           .unit = unit,
                           .tilt_x = tilt * (foot.x - beam.x),
                           .tilt_y = tilt * (foot.y - beam.y),
                           .terms = {first_variance, 0, first_variance},
                           .farthest = 0.5,
                           .reach = first_reach,
                           .misfit = {first_misfit, 0},
                           .wander = {first_wander, 0}};
}

static void hear(jf_regression *fit, int terms, const double *basis, jf_testimony testimony)
{
    jf_regression_add(fit, terms, basis, testimony.value, testimony.weight);
}

void jf_gather_calibration(jf_shape_evidence *evidence, const jf_shape_witness *witness)
{
    jf_ring_evidence *band = &evidence->rings[jf_band_at(witness->place, JF_RING_BANDS)];
    band->excess += witness->roughness.value, band->lever += witness->roughness.weight;
    band->partials++;
    if (!witness->is_clear)
        return;
    const double basis[3] = {1, witness->place, jf_off_sphere(witness->place, witness->site)};
    for (int filter = JF_BROAD; filter < JF_FILTERS; filter++)
        hear(&evidence->responses[filter], 3, basis, witness->responses[filter - JF_BROAD]);
    hear(&evidence->tails, 2, basis, witness->tails);
    hear(&evidence->misfit, 2, basis, witness->misfit);
    hear(&evidence->wander, 2, basis, witness->wander);
    hear(&evidence->spill, 2, basis, witness->spill);
    evidence->spots++, evidence->middle += witness->place;
}

void jf_gather_shape(jf_shape_evidence *evidence, const jf_spot_shape *shape,
                     const jf_shape_witness *witness)
{
    jf_gather_calibration(evidence, witness);
    if (!witness->is_clear)
        return;
    const int terms = shape->tilt_x == 0 && shape->tilt_y == 0 ? JF_UPRIGHT_TERMS : JF_SHAPE_TERMS;
    double xx[JF_SHAPE_TERMS], xy[JF_SHAPE_TERMS], yy[JF_SHAPE_TERMS];
    for (int i = 0; i < terms; i++) {
        double alone[JF_SHAPE_TERMS] = {0};
        alone[i] = 1;
        const jf_covariance term = jf_sum_of_terms(shape, alone, witness->site.x, witness->site.y);
        xx[i] = term.xx, xy[i] = term.xy, yy[i] = term.yy;
    }
    jf_regression_add(&evidence->terms, terms, xx, witness->xx, witness->weight);
    jf_regression_add(&evidence->terms, terms, xy, witness->xy, 2 * witness->weight);
    jf_regression_add(&evidence->terms, terms, yy, witness->yy, witness->weight);
}

void jf_fade_shape(jf_shape_evidence *evidence, double kept)
{
    const double share = fmin(fmax(AMPLE_SPOTS / evidence->spots, kept), 1);
    jf_regression_fade(&evidence->terms, share);
    for (int filter = JF_BROAD; filter < JF_FILTERS; filter++)
        jf_regression_fade(&evidence->responses[filter], share);
    jf_regression_fade(&evidence->tails, share);
    jf_regression_fade(&evidence->misfit, share);
    jf_regression_fade(&evidence->wander, share);
    jf_regression_fade(&evidence->spill, share);
    for (jf_ring_evidence *band = evidence->rings; band < evidence->rings + JF_RING_BANDS; band++)
        band->excess *= (float)share, band->lever *= (float)share, band->partials *= (float)share;
    evidence->spots *= share, evidence->middle *= share;
}

static double middle_of(const jf_shape_evidence *evidence)
{
    return evidence->spots > 0 ? evidence->middle / evidence->spots : 0;
}

static jf_covariance covariance_along_x(const jf_spot_shape *shape, double place)
{
    return jf_covariance_at(shape, shape->beam_x + shape->unit * sqrt(place), shape->beam_y);
}

double jf_typical_width(const jf_spot_shape *shape, const jf_shape_evidence *evidence)
{
    return pow(jf_determinant(covariance_along_x(shape, middle_of(evidence))), 0.25);
}

static jf_radial_trend solve_trend(const jf_regression *fit, double usual, double spread,
                                   double spread_of_change)
{
    double values[2] = {usual, 0};
    jf_regression_solve(fit, 2, (const double[]){spread, spread_of_change}, values);
    return (jf_radial_trend){values[0], values[1]};
}

/* The greatest relative change of a variance, among the spots. */
static double change_between(const jf_spot_shape *one, const jf_spot_shape *other, double middle)
{
    double most = 0;
    for (int i = 1; i <= 3; i += 2) {
        const jf_covariance before = covariance_along_x(one, i * middle / 2);
        const jf_covariance after = covariance_along_x(other, i * middle / 2);
        most = fmax(most, fmax(fabs(after.xx / before.xx - 1), fabs(after.yy / before.yy - 1)));
    }
    return most;
}

/* Half the change of ln σ², on average around a ring. */
static double gain_of_response(const jf_spot_shape *before, const jf_spot_shape *after,
                               double place)
{
    const double radius = before->unit * sqrt(place);
    double sum = 0;
    for (int quarter = 0; quarter < 4; quarter++) {
        const double x = before->beam_x + radius * cos(quarter * JF_PI / 4);
        const double y = before->beam_y + radius * sin(quarter * JF_PI / 4);
        sum += log(jf_determinant(jf_covariance_at(after, x, y)) /
                   jf_determinant(jf_covariance_at(before, x, y)));
    }
    return sum / 16;
}

/* A wider Gaussian gets more from the same spots, for its own area. */
static void carry_response_over(jf_shape_evidence *evidence, const jf_spot_shape *before,
                                const jf_spot_shape *after)
{
    const double middle = fmax(middle_of(evidence), 0.01);
    const double inner = gain_of_response(before, after, middle / 2);
    const double slope = (gain_of_response(before, after, 1.5 * middle) - inner) / middle;
    for (int filter = JF_BROAD; filter < JF_FILTERS; filter++) {
        const double felt = jf_sensitivity(filter);
        jf_regression_shift(&evidence->responses[filter], 3,
                            (const double[]){felt * (inner - slope * middle / 2), felt * slope, 0});
    }
}

/* A band has few partials, so those beside it help. What chance could give is none. */
static float roughness_of(const jf_ring_evidence *rings, int band)
{
    jf_ring_evidence all = {0, 0, 0};
    for (int i = JF_MAX(band - 1, 0); i <= JF_MIN(band + 1, JF_RING_BANDS - 1); i++)
        all.excess += rings[i].excess, all.lever += rings[i].lever,
            all.partials += rings[i].partials;
    return all.excess > 3 * sqrtf(2 * all.partials) ? all.excess / all.lever : 0;
}

bool jf_calibrate_shape(jf_spot_shape *shape, const jf_shape_evidence *evidence)
{
    const double x = shape->beam_x + shape->unit * sqrt(middle_of(evidence)), y = shape->beam_y;
    const double tails = jf_tails_at(shape, x, y);
    for (int filter = JF_BROAD; filter < JF_FILTERS; filter++) {
        double terms[3] = {0};
        jf_regression_solve(&evidence->responses[filter], 3, response_spreads, terms);
        shape->responses[filter] = (jf_response){{terms[0], terms[1]}, terms[2]};
    }
    for (int band = 0; band < JF_RING_BANDS; band++)
        shape->roughness[band] = roughness_of(evidence->rings, band);
    shape->tails = solve_trend(&evidence->tails, 0, 0.03, 0.03);
    shape->misfit = solve_trend(&evidence->misfit, first_misfit, 0.1, 0.2);
    shape->wander = solve_trend(&evidence->wander, first_wander, 0.3, 0.3);
    shape->spill = solve_trend(&evidence->spill, 0, 0.2, 0.2);
    return fabs(jf_tails_at(shape, x, y) - tails) > 0.008;
}

bool jf_learn_shape(jf_spot_shape *shape, jf_shape_evidence *evidence, bool may_grow)
{
    const jf_spot_shape before = *shape;
    const double middle = middle_of(evidence), size = jf_square(jf_typical_width(shape, evidence));
    const double growth = spread_of_growth * size;
    const double spreads[JF_SHAPE_TERMS] = {2,    size / 2, 2,        growth, growth,
                                            size, size,     2 * size, size};
    memcpy(shape->terms, (const double[JF_SHAPE_TERMS]){first_variance, 0, first_variance},
           sizeof shape->terms);
    jf_regression_solve(&evidence->terms, JF_SHAPE_TERMS, spreads, shape->terms);
    carry_response_over(evidence, &before, shape);
    jf_calibrate_shape(shape, evidence);
    const double change = change_between(&before, shape, middle);
    const double further = 1.3 * jf_reach_for(shape, covariance_along_x(shape, middle));
    const double tails = jf_trend_at(shape->tails, middle);
    const double allowed_for =
        jf_tails_at(shape, shape->beam_x + shape->unit * sqrt(middle), shape->beam_y);
    if (may_grow && evidence->spots > 0)
        shape->farthest = 2.5 * middle;
    if (may_grow && change < 0.4 && (tails > 0.025 || tails - allowed_for > 0.01) &&
        further * sqrt(size) < most_grown_radius)
        shape->reach = further;
    return change > 0.05 || shape->reach > before.reach;
}
