#include "features/runs/rotation/mates.h"

#include <string.h>

enum { TRIES_A_DEGREE = 16, LEAST_VOTES = 7, MOST_FRESH_MISSES = 4 };
/* An offset is the mean of about so many votes, since the crystal and the beam wander. */
enum { RECENT_VOTES = 16 };
/* Degrees between mates. A longer wait would take more error from the geometry. */
static const float shortest_wait = 1.5F, longest_wait = 22;
/* How far a mate is sought, and by how much it may miss: in its place, and in its angle. */
static const float search_degrees = 2.5F, search_pixels = 16;
static const float leeway_pixels = 0.4F, leeway_degrees = 0.15F;
static const float leeway_steps = 0.5F, leeway_of_wait = 0.03F;
/* Earlier frames must have had these shares of the recent leaders, and of the view. */
static const float least_leaders = 0.7F, least_view = 0.8F, recent_degrees = 4;
static const float least_gap = 0.3F; /* degrees. Most reflections outlast a shorter one */
/* A mate's place was in sight if some leader lay this near it, as a share of its radius. */
static const float neighbourhood = 0.25F;
/* The share of hits is never relied on to be higher than the first. Under the second they may come
 * from a row of the lattice, which passes. A move leaves the third of them. */
static const double most_usual = 0.7, least_usual = 0.5, broken_share = 0.2;
static const float onset_error = 1; /* degrees by which a move may follow the first misses */
static const double proven_share = 0.8, proving_tries = 10; /* which count as misses */
static const double memory = 0.995, sure_evidence = 12;

static const jf_leader *leader_at(const jf_mates *mates, size_t index)
{
    return &mates->leaders[index % JF_KEPT_LEADERS];
}

static size_t oldest(const jf_mates *mates)
{
    return mates->count - JF_MIN(mates->count, JF_KEPT_LEADERS);
}

static size_t first_from(const jf_mates *mates, float angle)
{
    size_t low = oldest(mates), high = mates->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (leader_at(mates, middle)->angle < angle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void note_gap(jf_mates *mates, float angle, float width)
{
    if (angle - mates->angle < width + fmaxf(width / 2, least_gap))
        return;
    memmove(&mates->gaps[1], mates->gaps, sizeof mates->gaps - sizeof(jf_scan_gap));
    mates->gaps[0] = (jf_scan_gap){mates->angle, angle};
}

/* Before the oldest gap that is kept there may have been others. */
static bool is_in_gap(const jf_mates *mates, float angle)
{
    bool is_in = angle < mates->gaps[JF_KEPT_GAPS - 1].after;
    for (int i = 0; i < JF_KEPT_GAPS; i++)
        is_in |= angle > mates->gaps[i].before && angle < mates->gaps[i].after;
    return is_in;
}

void jf_mates_begin_frame(jf_mates *mates, const jf_view *view, double angle, double step)
{
    const jf_geometry *geometry = &view->geometry;
    if (step == 0)
        return;
    const float width = (float)fabs(step), recent = width * ceilf(recent_degrees / width);
    const size_t leaders = mates->count - first_from(mates, (float)angle - recent - width / 2);
    note_gap(mates, (float)angle, width);
    mates->step = view->has_geometry && angle >= mates->angle ? (float)step : 0;
    mates->angle = JF_MAX(mates->angle, (float)angle);
    mates->share = (float)view->share;
    mates->wavelength = (float)geometry->wavelength;
    mates->pixel = (float)(geometry->pixel_x / jf_detector_distance(geometry));
    mates->leaders_a_degree = (float)leaders / recent;
}

static float square_of(jf_flat_vector v)
{
    return v.along * v.along + v.across * v.across;
}

static jf_flat_vector add_scaled(jf_flat_vector v, jf_flat_vector more, float scale)
{
    return (jf_flat_vector){v.along + scale * more.along, v.across + scale * more.across};
}

/* Twice the angle by which the Ewald sphere curves away from the plane across the beam. */
static float wait_of(jf_flat_vector at)
{
    const float tangent2 = square_of(at);
    return 2 * atanf(tangent2 / (1 + sqrtf(1 + tangent2)) / fabsf(at.across)) / (float)JF_DEGREE;
}

/* Half the difference of a pair is free of the offset. */
static bool is_on_time(const jf_mates *mates, const jf_leader *leader, jf_flat_vector at)
{
    const jf_flat_vector span = add_scaled(at, leader->at, -1);
    const float wait = wait_of(add_scaled((jf_flat_vector){0}, span, 0.5F));
    return fabsf(mates->angle - leader->angle - wait) <
           leeway_degrees + leeway_steps * fabsf(mates->step) + leeway_of_wait * wait;
}

static bool is_within(jf_flat_vector miss, float leeway)
{
    return square_of(miss) < leeway * leeway;
}

/* A sum that is near no offset takes the place of the poorest, and of several such the stalest. */
static void vote(jf_mates *mates, jf_flat_vector sum, float leeway)
{
    jf_offset *poorest = mates->offsets;
    bool is_new = true;
    for (jf_offset *own = mates->offsets; own < mates->offsets + JF_OFFSETS; own++) {
        const jf_flat_vector miss = add_scaled(sum, own->sum, -1);
        is_new &= own->votes == 0 || !is_within(miss, 2 * leeway);
        if (own->votes > 0 && own->last_try < mates->tries && is_within(miss, leeway)) {
            own->votes++;
            if (mates->evidence == 0) /* or the pairs across a slip would drag it along */
                own->sum = add_scaled(own->sum, miss, 1 / (float)JF_MIN(own->votes, RECENT_VOTES));
            own->last_try = mates->tries;
        }
        if (own->votes < poorest->votes ||
            (own->votes == poorest->votes && own->last_try < poorest->last_try))
            poorest = own;
    }
    if (is_new)
        *poorest = (jf_offset){sum, 1, mates->tries};
}

static void clear_evidence(jf_mates *mates)
{
    mates->late = mates->fresh = (jf_tries){0};
    mates->evidence = 0;
    mates->onset = mates->angle;
}

/* What is usual is learnt afresh with each new best offset, and until that has enough votes. */
static bool keeps_offset(jf_mates *mates)
{
    const int before = mates->best;
    for (int i = 0; i < JF_OFFSETS; i++)
        if (mates->offsets[i].votes > mates->offsets[mates->best].votes)
            mates->best = i;
    const size_t votes = mates->offsets[mates->best].votes;
    if (mates->best == before && votes > LEAST_VOTES)
        return true;
    mates->usual = (jf_tries){(double)mates->tries + 1, (double)votes};
    clear_evidence(mates);
    return false;
}

/* Page's cumulative sum. Tries join the usual only once they have proved to be no evidence. A move
 * parts only the pairs that span it, so if later ones miss too, the cause is another. */
static void weigh(jf_mates *mates, bool is_hit, float leader_angle)
{
    const double usual = fmin(mates->usual.hits / mates->usual.all, most_usual);
    mates->evidence += log(is_hit ? broken_share : (1 - broken_share * usual) / (1 - usual));
    mates->late.all++, mates->late.hits += is_hit;
    if (leader_angle > mates->onset + onset_error)
        mates->fresh.all++, mates->fresh.hits += is_hit;
    if (mates->evidence > 0 && usual >= least_usual &&
        mates->fresh.all - 2 * mates->fresh.hits <= MOST_FRESH_MISSES)
        return;
    mates->usual.all = memory * mates->usual.all + mates->late.all;
    mates->usual.hits = memory * mates->usual.hits + mates->late.hits;
    clear_evidence(mates);
}

/* A mate may have gone unseen if its frames were lost, darker or less in view. */
static bool were_as_rich(const jf_mates *mates, float angle, size_t first, size_t end)
{
    const float since_oldest = angle - leader_at(mates, oldest(mates))->angle;
    const float degrees = search_degrees + JF_MIN(since_oldest, search_degrees);
    return first < end && since_oldest >= 0 && !is_in_gap(mates, angle) &&
           leader_at(mates, first)->share >= least_view * mates->share &&
           (float)(end - first) >= least_leaders * degrees * mates->leaders_a_degree;
}

/* The opposite place may be off the detector, or in a shadow. */
static bool was_in_sight(const jf_mates *mates, jf_flat_vector at, size_t first, size_t end)
{
    const float near = neighbourhood * sqrtf(square_of(at));
    for (size_t i = first; i < end; i++)
        if (is_within(add_scaled(at, leader_at(mates, i)->at, 1), near))
            return true;
    return false;
}

static void seek_leader(jf_mates *mates, jf_flat_vector at, float angle)
{
    const size_t first = first_from(mates, angle - search_degrees);
    const size_t end = first_from(mates, angle + search_degrees);
    if (!were_as_rich(mates, angle, first, end) || !was_in_sight(mates, at, first, end))
        return;
    const float leeway =
        leeway_pixels * mates->pixel + leeway_degrees * (float)JF_DEGREE * sqrtf(square_of(at));
    mates->tries++;
    for (size_t i = first; i < end; i++) {
        const jf_flat_vector sum = add_scaled(at, leader_at(mates, i)->at, 1);
        if (is_within(sum, search_pixels * mates->pixel) &&
            is_on_time(mates, leader_at(mates, i), at))
            vote(mates, sum, leeway);
    }
    const bool is_kept = keeps_offset(mates);
    const bool is_hit = mates->offsets[mates->best].last_try == mates->tries;
    if (is_hit)
        mates->longest_met = fmaxf(mates->longest_met, mates->angle - angle);
    if (is_kept && mates->angle - angle > mates->longest_met)
        mates->usual.all++; /* a poor geometry may part every pair that waits so long */
    else if (is_kept)
        weigh(mates, is_hit, angle);
}

/* One that is first seen after a gap may have begun anywhere in it. */
static void take_follower(jf_mates *mates, jf_flat_vector at)
{
    const jf_offset *best = &mates->offsets[mates->best];
    if (mates->angle == mates->gaps[0].after ||
        mates->followers++ % (1 + (size_t)mates->leaders_a_degree / TRIES_A_DEGREE) != 0)
        return;
    const float wait = wait_of(add_scaled(at, best->sum, best->votes > LEAST_VOTES ? -0.5F : 0));
    if (wait > shortest_wait && wait < longest_wait)
        seek_leader(mates, at, mates->angle - wait);
}

/* Leaders lie on one side of the rotation axis, and their mates on the other. */
void jf_mates_add(jf_mates *mates, const jf_sighting *sighting)
{
    if (mates->step == 0 || !sighting->is_clear || !jf_is_new_reflection(sighting))
        return;
    const float wavelength = mates->wavelength;
    const float scale = wavelength / (1 - wavelength * wavelength * sighting->inverse_d2 / 2);
    const jf_flat_vector at = {scale * sighting->along, scale * sighting->across};
    const float longest = (longest_wait + search_degrees) * (float)JF_DEGREE;
    if (scale < 0 || square_of(at) > longest * fabsf(at.across)) /* about its wait */
        return;
    if (at.across * mates->step < 0)
        mates->leaders[mates->count++ % JF_KEPT_LEADERS] =
            (jf_leader){at, mates->angle, mates->share};
    else if (sighting->has_body)
        take_follower(mates, at);
}

/* Unless nearly all mates were met, it waits for a pair to meet again. */
bool jf_mates_are_missing(const jf_mates *mates)
{
    const bool is_proven = mates->usual.hits > proven_share * (mates->usual.all + proving_tries);
    return mates->evidence > sure_evidence && (is_proven || mates->fresh.hits > 0);
}
