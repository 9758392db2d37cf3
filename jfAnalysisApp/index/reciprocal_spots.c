#include "index/reciprocal_spots.h"

#include <stdlib.h>

#include "stages/grouping.h"

/* Up to this share, the spots on ice rings are likely the crystal's own. */
static const double icy_share = 0.25;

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

static void take_off_parallax(const jf_geometry *geometry, jf_sighting *spot)
{
    const jf_vec3 ray = jf_unit(jf_place_of(geometry, spot));
    const double path = geometry->thickness / jf_dot(ray, jf_panel_normal(geometry));
    const double depth = jf_absorption_depth(geometry, path, exp(-geometry->mu * path));
    spot->x -= depth * jf_dot(ray, geometry->fast);
    spot->y -= depth * jf_dot(ray, geometry->slow);
}

jf_sighting jf_sight(const jf_model *model, const jf_peak *peak)
{
    const jf_geometry *geometry = &model->geometry;
    jf_sighting spot = {
        .x = peak->x * geometry->pixel_x, .y = peak->y * geometry->pixel_y, .peak = peak};
    if (geometry->parallax && geometry->mu * geometry->thickness > 0)
        take_off_parallax(geometry, &spot);
    if (jf_turns(model))
        spot.cosine = cos(peak->angle * JF_DEGREE), spot.sine = sin(peak->angle * JF_DEGREE);
    const jf_vec3 chord = jf_subtract(jf_unit(jf_place_of(geometry, &spot)), geometry->beam);
    spot.q = jf_turn_back(model, &spot, jf_scale(chord, 1 / geometry->wavelength));
    spot.length = jf_length(spot.q);
    return spot;
}

static void mark_ice(jf_sightings *sightings, double width)
{
    size_t icy = 0;
    for (jf_sighting *spot = sightings->all; spot < sightings->all + sightings->count; spot++)
        icy += spot->is_ice = jf_is_on_ice(spot->length * spot->length, width);
    const bool has_ice = (double)icy > icy_share * (double)sightings->count;
    for (size_t i = 0; !has_ice && i < sightings->count; i++)
        sightings->all[i].is_ice = false;
    sightings->open = sightings->count - (has_ice ? icy : 0);
}

bool jf_sightings_read(jf_sightings *sightings, const jf_index_request *request, jf_error *error)
{
    const size_t room = request->count + 1;
    if (!jf_buffer_reserve(&sightings->memory, room * sizeof(jf_sighting), error) ||
        !jf_buffer_reserve(&sightings->spare, room * sizeof(jf_sighting), error) ||
        !jf_buffer_reserve(&sightings->ranks, room * sizeof(rank), error))
        return false;
    jf_sighting *unsorted = sightings->spare.data;
    rank *ranks = sightings->ranks.data;
    uint32_t count = 0;
    for (size_t i = 0; i < request->count; i++) {
        unsorted[count] = jf_sight(request->model, &request->peaks[i]);
        ranks[count] = (rank){(float)unsorted[count].length, count};
        count += unsorted[count].length > 1e-6 && unsorted[count].length < 100 &&
                 isfinite(request->peaks[i].intensity);
    }
    qsort(ranks, count, sizeof *ranks, by_key);
    sightings->all = sightings->memory.data;
    sightings->count = count;
    for (uint32_t i = 0; i < count; i++) {
        sightings->all[i] = unsorted[ranks[i].place];
        ranks[i] = (rank){(float)-sightings->all[i].peak->intensity, i};
    }
    qsort(ranks, count, sizeof *ranks, by_key);
    mark_ice(sightings, request->ice_width);
    return true;
}

void jf_sightings_free(jf_sightings *sightings)
{
    free(sightings->memory.data);
    free(sightings->ranks.data);
    free(sightings->spare.data);
}

static double earliest_angle(const jf_sightings *sightings)
{
    double earliest = INFINITY;
    for (size_t i = 0; i < sightings->count; i++)
        earliest = fmin(earliest, sightings->all[i].peak->angle);
    return earliest;
}

void jf_choose_strongest(jf_sightings *sightings, double reach, double degrees, size_t limit,
                         jf_chosen *chosen)
{
    const rank *strongest = sightings->ranks.data;
    const double last = isinf(degrees) ? INFINITY : earliest_angle(sightings) + degrees;
    for (size_t i = 0; i < sightings->count && limit > 0; i++) {
        jf_sighting *spot = &sightings->all[strongest[i].place];
        spot->is_chosen = jf_is_open(spot) && spot->length <= reach && !(spot->peak->angle > last);
        limit -= spot->is_chosen;
    }
    chosen->count = 0;
    for (jf_sighting *spot = sightings->all; spot < sightings->all + sightings->count; spot++) {
        if (spot->is_chosen)
            chosen->spots[chosen->count++] = spot;
        spot->is_chosen = false;
    }
}

double jf_reach_of(const jf_sightings *sightings, size_t shorter)
{
    double reach = 0;
    for (size_t i = 0, passed = 0; i < sightings->count && passed <= shorter; i++)
        if (jf_is_open(&sightings->all[i]))
            reach = sightings->all[i].length, passed++;
    return reach;
}
