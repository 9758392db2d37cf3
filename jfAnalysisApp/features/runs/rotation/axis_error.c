#include "features/runs/rotation/axis_error.h"

#include "base/algebra.h"

/* Degrees: the scatter of a wedge's orientation, and the error that an axis may well have. */
static const double turn_sigma = 0.07, axis_sigma = 2;
static const double sure_sigmas = 3.5;
static const double least_apart = 4; /* degrees. Nearer solutions share their spots */

typedef struct sums {
    double count;
    jf_vec3 arms, turns;
    double in_phase, out_of_phase; /* of each turn: along its arm, and across that and the axis */
} sums;

void jf_axis_error_add(jf_axis_error *error, const jf_seen_turn *seen)
{
    const int count = error->count;
    if (count == 0 ||
        (count < JF_KEPT_TURNS && fabs(seen->angle - error->turns[count - 1].angle) >= least_apart))
        error->turns[error->count++] = *seen;
}

static void add(sums *own, const jf_seen_turn *seen, jf_vec3 axis)
{
    own->count++;
    own->arms = jf_add(own->arms, seen->arm);
    own->turns = jf_add(own->turns, seen->turn);
    own->in_phase += jf_dot(seen->turn, seen->arm);
    own->out_of_phase += jf_dot(seen->turn, jf_cross(axis, seen->arm));
}

/* From the circle that fits those sums best. Across the axis it must be beyond the fit's error. */
static double departure(const sums *own, const jf_seen_turn *seen, jf_vec3 axis)
{
    const jf_vec3 mean = jf_scale(own->arms, 1 / own->count), lever = jf_subtract(seen->arm, mean);
    const double weight = own->count - jf_dot(own->arms, mean) + jf_square(turn_sigma / axis_sigma);
    const double along = (own->in_phase - jf_dot(own->turns, mean)) / weight;
    const double across = (own->out_of_phase - jf_dot(own->turns, jf_cross(axis, mean))) / weight;
    const jf_vec3 swing = jf_add_scaled(jf_scale(lever, along), jf_cross(axis, lever), across);
    const jf_vec3 miss = jf_subtract(seen->turn, jf_add_scaled(swing, own->turns, 1 / own->count));
    const double sigma = turn_sigma * sqrt(1 + 1 / own->count + jf_dot(lever, lever) / weight);
    return jf_length(jf_cross(miss, axis)) > sure_sigmas * sigma ? jf_length(miss)
                                                                 : fabs(jf_dot(miss, axis));
}

double jf_turn_beyond_error(const jf_axis_error *error, const jf_seen_turn *seen, jf_vec3 axis)
{
    sums own = {0};
    double most = 0;
    for (int i = 0; i < error->count; i++) {
        add(&own, &error->turns[i], axis);
        most = fmax(most, departure(&own, seen, axis));
    }
    return most;
}
