/* Each stretch's spots give the turn that the fit has missed there. What a reflection records
 * depends on how fast it passes, and so on how that turn changes from one stretch to the next. */
#include "refine/course.h"

/* Degrees within which a turn is expected, where there are too few spots to tell. */
static const double expected_degrees = 0.5;
/* What chance does not reach, with three degrees of freedom. */
static const double sure_chi_squared = 25;
/* Frames are of no use past this error of the rate, or if their spots have moved by so many times
 * what would not matter to integration. Beside such frames reflections are cut, and less matters.
 */
static const double most_rate_error = 0.2, most_move = 2, most_move_beside = 1.2;
/* Nor does a move matter that is far within a spot's own variance. */
static const double share_of_noise = 0.1;

typedef struct turn_sums {
    jf_basis weights, moves;
    jf_vec3 pull;
    double members;
} turn_sums;

typedef struct missed_turn {
    jf_vec3 turn; /* radians */
    jf_basis covariance;
    double move; /* of its spots, in units of what would not matter */
} missed_turn;

static void add_square(jf_basis *sum, jf_vec3 v, double weight)
{
    sum->v[0] = jf_add_scaled(sum->v[0], v, weight * v.x);
    sum->v[1] = jf_add_scaled(sum->v[1], v, weight * v.y);
    sum->v[2] = jf_add_scaled(sum->v[2], v, weight * v.z);
}

static double square_under(const jf_basis *matrix, jf_vec3 v)
{
    return jf_dot(v, jf_project(matrix, v));
}

/* A cut spot's angle is left out. It is right only on average over all the frames between two gaps,
 * which a stretch may divide. */
static void add_spot(const jf_interval_view *view, const jf_observed *spot, turn_sums *sums)
{
    jf_miss miss;
    double rows[3][JF_BLOCK_PITCH];
    const double member = jf_find_miss(view, spot, &miss) ? jf_member_chance(view->fit, &miss) : 0;
    if (!(member > 0.01))
        return;
    jf_miss_rows(view, spot, &miss, rows);
    sums->members += member;
    for (int i = 0; i < (spot->is_cut ? 2 : 3); i++) {
        const double *early = rows[i], *late = rows[i] + JF_KNOT_TERMS;
        const jf_vec3 slope = jf_vec(early[0] + late[0], early[1] + late[1], early[2] + late[2]);
        const double weight = member * jf_tail_weight(&miss) / miss.variances[i];
        add_square(&sums->weights, slope, weight);
        add_square(&sums->moves, slope,
                   member / (miss.tolerated[i] + share_of_noise * miss.variances[i]));
        sums->pull = jf_add_scaled(sums->pull, slope, weight * miss.by[i]);
    }
}

static turn_sums sum_spots(const jf_sweep_fit *fit, jf_range range)
{
    const double prior = 1 / jf_square(expected_degrees * JF_DEGREE);
    turn_sums sums = {.weights = {{{prior, 0, 0}, {0, prior, 0}, {0, 0, prior}}}};
    for (int64_t number = jf_interval_of(fit->sample, range.first);
         range.first < range.end && jf_interval_start(fit->sample, number) < range.end; number++) {
        const jf_interval *interval = jf_interval_at(fit->sample, number);
        const jf_interval_view view = jf_view_of_interval(fit, (int)(number - fit->first_interval));
        for (const jf_observed *spot = interval->spots; spot < interval->spots + interval->count;
             spot++)
            if (jf_range_holds(range, spot->z))
                add_spot(&view, spot, &sums);
    }
    return sums;
}

/* The share of a value that is not chance. */
static double credible_share(double chi_squared)
{
    return chi_squared > sure_chi_squared ? 1 - sure_chi_squared / chi_squared : 0;
}

static missed_turn turn_on(const jf_steadiness *own, const jf_sweep_fit *fit, int stretch)
{
    const int64_t first = own->first + stretch * own->width;
    const turn_sums sums = sum_spots(fit, (jf_range){JF_MAX(first, fit->range.first),
                                                     JF_MIN(first + own->width, fit->range.end)});
    missed_turn missed = {.covariance = jf_reciprocal(&sums.weights)};
    missed.turn = jf_project(&missed.covariance, sums.pull);
    const jf_vec3 sure = jf_scale(missed.turn, credible_share(jf_dot(missed.turn, sums.pull)));
    missed.move = sqrt(square_under(&sums.moves, sure) / fmax(sums.members, 1));
    return missed;
}

/* In degrees. */
static double change_between(const missed_turn *one, const missed_turn *other)
{
    const jf_vec3 change = jf_subtract(other->turn, one->turn);
    jf_basis covariance;
    for (int i = 0; i < 3; i++)
        covariance.v[i] = jf_add(one->covariance.v[i], other->covariance.v[i]);
    const jf_basis weights = jf_reciprocal(&covariance);
    return credible_share(square_under(&weights, change)) * jf_length(change) / JF_DEGREE;
}

/* Nothing tells when in a frame the crystal slipped. That matters if a reflection takes less than a
 * frame: this is the ripple that one lurch a frame would leave. Lurches make the rocking curve look
 * wider, so half its variance is taken. */
static double ripple_at(const jf_sweep_fit *fit, const jf_crystal_path *path, double z)
{
    const double rocking = fit->mosaicity / fit->sample->given.scan.step;
    return jf_length(jf_slip_rate_at(path, jf_sample_angle(fit->sample, z))) *
           exp(-jf_square(JF_PI * rocking));
}

/* A change may take the whole stretch, or strike only the reflections that are passing. */
static double degrees_of_change(const jf_steadiness *own, const jf_sweep_fit *fit)
{
    const double stretch = (double)own->width * fabs(fit->sample->given.scan.step);
    return sqrt(stretch * fmin(stretch, sqrt(2 * JF_PI) * fit->mosaicity));
}

void jf_steadiness_begin(jf_steadiness *own, const jf_sample *sample, int64_t first)
{
    own->first = first, own->count = 0;
    own->width = (sample->span - 1) / JF_STRETCHES_A_KNOT + 1;
}

void jf_judge_steadiness(jf_steadiness *own, const jf_sweep_fit *fit, const jf_crystal_path *path,
                         int64_t end)
{
    const double degrees = degrees_of_change(own, fit);
    if (own->first + own->count * own->width >= end)
        return;
    missed_turn before = turn_on(own, fit, own->count - 1), now = turn_on(own, fit, own->count);
    for (; own->first + own->count * own->width < end; own->count++) {
        const missed_turn next = turn_on(own, fit, own->count + 1);
        const double change = fmax(change_between(&before, &now), change_between(&now, &next));
        const double middle = (double)own->first + (own->count + 0.5) * (double)own->width;
        const double error = hypot(change / degrees, ripple_at(fit, path, middle));
        const bool is_beside =
            next.move > most_move || (own->count > 0 && isinf(own->errors[own->count - 1]));
        const bool is_of_use =
            error < most_rate_error && now.move < (is_beside ? most_move_beside : most_move);
        own->errors[own->count] = is_of_use ? (float)error : INFINITY;
        before = now, now = next;
    }
}
