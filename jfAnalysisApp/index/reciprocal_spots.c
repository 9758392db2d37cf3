#include "index/reciprocal_spots.h"

#include <stdlib.h>

/* A place in a list, under a key that sorts it. */
typedef struct rank {
    float key;
    uint32_t place;
} rank;

static int by_key(const void *a, const void *b)
{
    const rank *one = a, *other = b;
    if (one->key != other->key)
        return one->key < other->key ? -1 : 1;
    /* Scrambled, so that a choice among equals is spread over the list. */
    const uint32_t first = one->place * 2654435761U, second = other->place * 2654435761U;
    return (first > second) - (first < second);
}

jf_reciprocal_spot jf_reciprocal_spot_of(const jf_model *model, const jf_peak *peak)
{
    const jf_geometry *geometry = &model->geometry;
    const jf_ray ray = jf_pixel_to_ray(geometry, peak->x, peak->y, JF_AT_DEPTH);
    jf_reciprocal_spot spot = {.x = ray.x, .y = ray.y, .peak = peak};
    if (jf_turns(model))
        spot.cosine = cos(peak->angle * JF_DEGREE), spot.sine = sin(peak->angle * JF_DEGREE);
    const jf_vec3 chord = jf_subtract(ray.direction, geometry->beam);
    spot.q = jf_turn_back(model, &spot, jf_scale(chord, 1 / jf_wavelength_of(peak, geometry)));
    spot.length = jf_length(spot.q);
    return spot;
}

bool jf_reciprocal_spots_read(jf_reciprocal_spots *spots, const jf_index_request *request,
                              jf_error *error)
{
    const size_t room = request->count + 1;
    if (!jf_buffer_reserve(&spots->memory, room * sizeof(jf_reciprocal_spot), error) ||
        !jf_buffer_reserve(&spots->spare, room * sizeof(jf_reciprocal_spot), error) ||
        !jf_buffer_reserve(&spots->ranks, room * sizeof(rank), error))
        return false;
    jf_reciprocal_spot *unsorted = spots->spare.data;
    rank *ranks = spots->ranks.data;
    uint32_t count = 0;
    for (size_t i = 0; i < request->count; i++) {
        unsorted[count] = jf_reciprocal_spot_of(request->model, &request->peaks[i]);
        ranks[count] = (rank){(float)unsorted[count].length, count};
        count += unsorted[count].length > 1e-6 && unsorted[count].length < 100 &&
                 isfinite(request->peaks[i].intensity);
    }
    qsort(ranks, count, sizeof *ranks, by_key);
    spots->all = spots->memory.data;
    spots->count = count;
    for (uint32_t i = 0; i < count; i++) {
        spots->all[i] = unsorted[ranks[i].place];
        ranks[i] = (rank){(float)-spots->all[i].peak->intensity, i};
    }
    qsort(ranks, count, sizeof *ranks, by_key);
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
        earliest = fmin(earliest, spots->all[i].peak->angle);
    return earliest;
}

void jf_choose_strongest(jf_reciprocal_spots *spots, double reach, double degrees, size_t limit,
                         jf_chosen *chosen)
{
    const rank *strongest = spots->ranks.data;
    const double last = isinf(degrees) ? INFINITY : earliest_angle(spots) + degrees;
    for (size_t i = 0; i < spots->count && limit > 0; i++) {
        jf_reciprocal_spot *spot = &spots->all[strongest[i].place];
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
