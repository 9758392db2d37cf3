#include "features/runs/rotation/follower.h"

#include "index/fit.h"

/* A search costs far more than following a lattice does, so one that keeps failing is made less
 * often. */
enum { FREE_FAILURES = 3, MOST_RESTS = 8 };
static const double most_spread = 0.5, spread_of_step = 0.3; /* degrees, and for each of a frame */

static void forget(jf_follower *follower)
{
    follower->last_found.lattices = follower->failures = follower->rests = 0;
    follower->orientation = (jf_orientation){0};
}

/* Only one crystal is followed, whatever others share the beam. */
static void index_sample(jf_follower *follower, const jf_config *config,
                         const jf_wedge_sample *sample)
{
    jf_index_settings settings = config->index;
    settings.mode = JF_INDEX_ANY_CELL;
    settings.max_lattices = 1, settings.min_fraction = 0;
    jf_index_request request = jf_request_of(config, sample->peaks, sample->count);
    request.settings = &settings, request.model = &sample->model;
    request.earlier = &follower->last_found, request.keeps_earlier = true;
    jf_index(follower->indexer, &request, &follower->answer);
}

/* A wrong lattice can fit the spots of an axis that is too long to be made out, and a wrong origin
 * those of a thin wedge, but only loosely. */
static bool has_sharp_lattice(const jf_solution *answer, const jf_config *config, double step)
{
    const jf_fit *fit = &answer->fits[0];
    const double shift = hypot(fit->moves[JF_SHIFTS], fit->moves[JF_SHIFTS + 1]);
    return answer->lattices > 0 &&
           fit->spread < (most_spread + spread_of_step * fabs(step)) * JF_DEGREE &&
           (fit->scatter < JF_LOOSE_SCATTER || shift < config->index.beam_tolerance);
}

static double mean_angle(const jf_wedge_sample *sample)
{
    double sum = 0;
    for (size_t i = 0; i < sample->count; i++)
        sum += sample->peaks[i].angle;
    return sum / (double)sample->count;
}

static double take_lattice(jf_follower *follower, const jf_wedge_sample *sample)
{
    const jf_solution *answer = &follower->answer;
    const jf_model *given = &sample->model;
    const jf_wedge_lattices lattices = {
        answer->crystals,     answer->lattices,
        given->geometry.beam, given->axis,
        mean_angle(sample),   jf_twist_between(&given->geometry, &answer->models[0].geometry)};
    follower->last_found = *answer;
    follower->failures = 0;
    return jf_orientation_add_wedge(&follower->orientation, &lattices);
}

bool jf_follow_wedge(jf_follower *follower, const jf_config *config, const jf_wedge_sample *sample,
                     double *turn, jf_error *error)
{
    *turn = NAN;
    if (sample->begins_sweep)
        forget(follower);
    if (follower->rests > 0) {
        follower->rests--;
        return true;
    }
    if (!follower->indexer && !(follower->indexer = jf_indexer_create_on(NULL, NULL, error)))
        return false;
    index_sample(follower, config, sample);
    if (follower->answer.status == JF_INDEX_FAILED)
        return jf_fail(error, "%s", follower->answer.reason.text);
    if (has_sharp_lattice(&follower->answer, config, sample->model.scan.step))
        *turn = take_lattice(follower, sample);
    else if (++follower->failures > FREE_FAILURES)
        follower->rests = JF_MIN(follower->failures - FREE_FAILURES, MOST_RESTS);
    return true;
}
