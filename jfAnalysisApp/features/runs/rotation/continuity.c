#include "features/runs/rotation/continuity.h"

#include "base/binomial.h"

enum { LEAST_PAIRS = 6 };
/* The usual shares must keep up with a fading crystal, whose weaker spots wander more. Their
 * scatter takes more frames to know. */
static const double memory = 0.8, scatter_memory = 0.97;
static const double broken_share = 0.5, shifted_share = 0.8; /* of the usual */
/* As unlikely as a normal deviate of so many sigmas: by counting, and by the scatter so far. */
static const double counting_sigmas = 5.3, scatter_sigmas = 3.5;
static const double clear_sigmas = 2.5; /* by which the clear spots must agree */

/* How far a frame's share is under the usual one. */
typedef struct shortfall {
    double sigmas; /* by counting */
    bool is_sure;
} shortfall;

static void count(jf_overlap *overlap, const jf_sighting *sighting)
{
    overlap->spots++;
    overlap->going_on += sighting->step <= JF_TRAIL_SHIFTS;
    overlap->staying += sighting->step == JF_TRAIL_STAYS;
}

void jf_continuity_add(jf_continuity *continuity, const jf_sighting *sighting)
{
    count(&continuity->all, sighting);
    if (sighting->is_clear)
        count(&continuity->clear, sighting);
}

/* The last few frames' share may be high by chance, so the longer past must have had as much. */
static double usual_of(const jf_usual_share *past)
{
    return past->pairs > 1
               ? fmin(past->shares / past->weights, past->long_shares / past->scatter_weights)
               : 1;
}

static shortfall shortfall_of(const jf_usual_share *past, double share, double trials, double limit)
{
    const double mean = past->shares / past->weights;
    const double usual = fmin(usual_of(past), 0.9);
    if (past->pairs < LEAST_PAIRS || share >= limit * usual)
        return (shortfall){0};
    const double sigmas = jf_binomial_sigmas(share, usual, trials);
    const double variance = past->squares / past->scatter_weights;
    return (shortfall){sigmas, sigmas > counting_sigmas &&
                                   jf_square(mean - share) > jf_square(scatter_sigmas) * variance};
}

/* Holds a frame's share against the past, and then adds it to that. */
static shortfall take_share(jf_usual_share *past, double successes, double trials, double limit)
{
    if (trials == 0)
        return (shortfall){0};
    const double share = fmin(successes / trials, 1);
    const shortfall own = shortfall_of(past, share, trials, limit);
    if (past->pairs++ > 0) {
        const double miss = share - past->shares / past->weights;
        past->scatter_weights = scatter_memory * past->scatter_weights + trials;
        past->long_shares = scatter_memory * past->long_shares + trials * share;
        past->squares = scatter_memory * past->squares + trials * miss * miss;
    }
    past->weights = memory * past->weights + trials;
    past->shares = memory * past->shares + trials * share;
    return own;
}

/* Only the spots of the poorer frame can be on both, and only in the view of both. Where a zone
 * goes by, many new reflections seem to go on from their neighbours, so no more than the usual
 * number are counted. */
static shortfall end_frame(jf_overlap *own, double view, double common_view)
{
    const double possible = common_view * fmin(own->spots / view, own->spots_before);
    const double going_on = fmin(own->going_on, usual_of(&own->go_on) * possible);
    const shortfall lost = take_share(&own->go_on, own->going_on, possible, broken_share);
    const shortfall shifted = take_share(&own->stay, own->staying, going_on, shifted_share);
    own->spots_before = own->spots / view;
    own->spots = own->going_on = own->staying = 0;
    return (shortfall){fmax(lost.sigmas, shifted.sigmas), lost.is_sure || shifted.is_sure};
}

bool jf_continuity_end_frame(jf_continuity *continuity, bool follows, double view)
{
    const double common_view = follows ? fmin(view, continuity->view) : 0;
    const shortfall all = end_frame(&continuity->all, view, common_view);
    const shortfall clear = end_frame(&continuity->clear, view, common_view);
    continuity->view = view;
    return clear.is_sure || (all.is_sure && clear.sigmas > clear_sigmas);
}
