#include "index/reciprocal_spots.h"

#include <stdlib.h>
#include <string.h>

/* A place in a list, under a key that sorts it. The place is scrambled, so that a choice among
 * equals is spread over the list. */
typedef uint64_t rank;
static const uint32_t scramble = 2654435761U, unscramble = 244002641U;

static rank rank_of(double key, uint32_t place)
{
    const float rounded = (float)key + 0; /* and -0 is 0 */
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return (rank)(bits >> 31 ? ~bits : bits | 1U << 31) << 32 | (uint32_t)(place * scramble);
}

static uint32_t place_of(rank own)
{
    return (uint32_t)own * unscramble;
}

/* By each byte in turn. There must be room for as many again after them. */
static void sort_ranks(rank *ranks, uint32_t count)
{
    for (int byte = 0; byte < (int)sizeof(rank); byte++) {
        const rank *from = byte % 2 ? ranks + count : ranks;
        rank *to = byte % 2 ? ranks : ranks + count;
        uint32_t starts[UINT8_MAX + 2] = {0};
        for (uint32_t i = 0; i < count; i++)
            starts[(uint8_t)(from[i] >> 8 * byte) + 1]++;
        for (int i = 1; i <= UINT8_MAX; i++)
            starts[i] += starts[i - 1];
        for (uint32_t i = 0; i < count; i++)
            to[starts[(uint8_t)(from[i] >> 8 * byte)]++] = from[i];
    }
}

/* Each step is a loop of its own, so that the processor works on several spots at once. */
__attribute__((flatten)) void jf_make_reciprocal_spots(const jf_model *model, const jf_peak *peaks,
                                                       size_t count, jf_reciprocal_spot *spots)
{
    const jf_geometry *geometry = &model->geometry;
    double angle = NAN, cosine = 0, sine = 0;
    for (size_t i = 0; i < count; i++) {
        if (jf_turns(model) && peaks[i].angle != angle)
            angle = peaks[i].angle, cosine = cos(angle * JF_DEGREE), sine = sin(angle * JF_DEGREE);
        const jf_ray ray = jf_pixel_to_ray(geometry, peaks[i].x, peaks[i].y, JF_AT_DEPTH);
        spots[i] =
            (jf_reciprocal_spot){ray.x, ray.y, cosine, sine, ray.direction, .peak = &peaks[i]};
    }
    for (jf_reciprocal_spot *spot = spots; spot < spots + count; spot++) {
        const jf_vec3 chord = jf_subtract(spot->q, geometry->beam);
        spot->q =
            jf_turn_back(model, spot, jf_scale(chord, 1 / jf_wavelength_of(spot->peak, geometry)));
        spot->length = jf_length(spot->q);
    }
}

jf_reciprocal_spot jf_reciprocal_spot_of(const jf_model *model, const jf_peak *peak)
{
    jf_reciprocal_spot spot;
    jf_make_reciprocal_spots(model, peak, 1, &spot);
    return spot;
}

bool jf_reciprocal_spots_read(jf_reciprocal_spots *spots, const jf_index_request *request,
                              jf_error *error)
{
    const size_t room = request->count + 1;
    if (!jf_buffer_reserve(&spots->memory, room * sizeof(jf_reciprocal_spot), error) ||
        !jf_buffer_reserve(&spots->spare, room * sizeof(jf_reciprocal_spot), error) ||
        !jf_buffer_reserve(&spots->ranks, 2 * room * sizeof(rank), error))
        return false;
    jf_reciprocal_spot *unsorted = spots->spare.data;
    rank *ranks = spots->ranks.data;
    uint32_t count = 0;
    jf_make_reciprocal_spots(request->model, request->peaks, request->count, unsorted);
    for (size_t i = 0; i < request->count; i++) {
        unsorted[count] = unsorted[i];
        ranks[count] = rank_of(unsorted[count].length, count);
        count += unsorted[count].length > 1e-6 && unsorted[count].length < 100 &&
                 isfinite(request->peaks[i].intensity);
    }
    sort_ranks(ranks, count);
    spots->all = spots->memory.data;
    spots->count = count;
    for (uint32_t i = 0; i < count; i++) {
        spots->all[i] = unsorted[place_of(ranks[i])];
        ranks[i] = rank_of(-spots->all[i].peak->intensity, i);
    }
    sort_ranks(ranks, count);
    spots->open = count;
    return true;
}

void jf_reciprocal_spots_free(jf_reciprocal_spots *spots)
{
    free(spots->memory.data);
    free(spots->ranks.data);
    free(spots->spare.data);
}

static double earliest_angle(const jf_reciprocal_spots *spots)
{
    double earliest = INFINITY;
    for (size_t i = 0; i < spots->count; i++)
        earliest = JF_MIN(spots->all[i].peak->angle, earliest);
    return earliest;
}

void jf_choose_strongest(jf_reciprocal_spots *spots, double reach, double degrees, size_t limit,
                         jf_chosen *chosen)
{
    const rank *strongest = spots->ranks.data;
    const double last = isinf(degrees) ? INFINITY : earliest_angle(spots) + degrees;
    for (size_t i = 0; i < spots->count && limit > 0; i++) {
        jf_reciprocal_spot *spot = &spots->all[place_of(strongest[i])];
        spot->is_chosen =
            jf_is_open_spot(spot) && spot->length <= reach && !(spot->peak->angle > last);
        limit -= spot->is_chosen;
    }
    chosen->count = 0;
    for (jf_reciprocal_spot *spot = spots->all; spot < spots->all + spots->count; spot++) {
        if (spot->is_chosen)
            chosen->spots[chosen->count++] = spot;
        spot->is_chosen = false;
    }
}

double jf_reach_of(const jf_reciprocal_spots *spots, size_t shorter)
{
    double reach = 0;
    for (size_t i = 0, passed = 0; i < spots->count && passed <= shorter; i++)
        if (jf_is_open_spot(&spots->all[i]))
            reach = spots->all[i].length, passed++;
    return reach;
}
