/* The heavy part of indexing: the power |Σ exp(2πi q·v)|² of the spots' reciprocal vectors q, at
 * every point v of a grid in real space. It peaks where v is a lattice vector, even if a wrong beam
 * centre has moved every q. Phases are 16-bit and the wave is a triangle, so the sums are integers
 * and every processor gives the same. */
#ifndef JF_INDEX_SEARCH_H
#define JF_INDEX_SEARCH_H

#include <stdlib.h>

#include "base/pool.h"

enum {
    JF_SEARCH_SPOTS = 384,
    JF_MOST_SHELLS = 3,
    JF_BRICK_WIDTH = 8,
    JF_BRICK_HEIGHT = 4,
    JF_BRICK_POINTS = JF_BRICK_WIDTH * JF_BRICK_HEIGHT
};

/* The grid is cut into flat bricks, each of which reports its best point. */
typedef struct jf_search {
    int32_t first[3]; /* the grid's corner, in steps */
    uint32_t bricks[3];
    float step[3]; /* Å */
    /* With shells, only bricks that meet one are tried. The bounds are in Å². */
    int32_t shell_count;
    float inner[JF_MOST_SHELLS], outer[JF_MOST_SHELLS];
    uint32_t spots;
    /* For each spot: its phase at step 0, and the phase that a step along each axis adds. */
    int16_t start[JF_SEARCH_SPOTS], turn[3][JF_SEARCH_SPOTS];
} jf_search;

typedef struct jf_grid_point {
    int32_t x, y, z;
} jf_grid_point;

/* The first member of a GPU's own struct. */
typedef struct jf_gpu_searcher {
    /* The keys live until the next search. */
    const uint32_t *(*search)(struct jf_gpu_searcher *self, const jf_search *search,
                              jf_error *error);
    void (*destroy)(struct jf_gpu_searcher *self);
} jf_gpu_searcher;

JF_BEGIN_C

/* Gives each brick its greatest jf_search_key, or 0 if it is not tried. */
void jf_search_on_cpu(const jf_search *search, jf_pool *pool, uint32_t *keys);

jf_gpu_searcher *jf_cuda_searcher_create(int device, jf_error *error);

JF_END_C

JF_SHARED uint32_t jf_brick_count(const jf_search *search)
{
    return search->bricks[0] * search->bricks[1] * search->bricks[2];
}

JF_SHARED jf_grid_point jf_brick_corner(const jf_search *search, uint32_t brick)
{
    const uint32_t row = brick / search->bricks[0];
    const jf_grid_point corner = {
        search->first[0] + (int32_t)(brick % search->bricks[0] * JF_BRICK_WIDTH),
        search->first[1] + (int32_t)(row % search->bricks[1] * JF_BRICK_HEIGHT),
        search->first[2] + (int32_t)(row / search->bricks[1])};
    return corner;
}

/* `place` may be a key, whose low bits it is. */
JF_SHARED jf_grid_point jf_brick_point(jf_grid_point corner, uint32_t place)
{
    corner.x += (int32_t)(place % JF_BRICK_WIDTH);
    corner.y += (int32_t)(place % JF_BRICK_POINTS / JF_BRICK_WIDTH);
    return corner;
}

/* Adds one axis's part of the least and the greatest squared length in a box of grid points. */
JF_SHARED void jf_add_reach(int32_t first, int32_t count, float step, float reach[2])
{
    const int32_t twice_middle = 2 * first + count - 1, size = JF_MAX(twice_middle, -twice_middle);
    const float near = (float)JF_MAX(size - count, 0) * step, far = (float)(size + count) * step;
    reach[0] += 0.25F * near * near;
    reach[1] += 0.25F * far * far;
}

JF_SHARED bool jf_is_tried(const jf_search *search, jf_grid_point corner)
{
    float reach[2] = {0, 0};
    jf_add_reach(corner.z, 1, search->step[2], reach);
    jf_add_reach(corner.y, JF_BRICK_HEIGHT, search->step[1], reach);
    jf_add_reach(corner.x, JF_BRICK_WIDTH, search->step[0], reach);
    bool meets = search->shell_count == 0;
    for (int32_t i = 0; i < search->shell_count; i++)
        meets |= reach[0] <= search->outer[i] && reach[1] >= search->inner[i];
    return meets;
}

/* From 0 to 128: they stand for the cosine and the sine, raised by 64. */
JF_SHARED uint16_t jf_real_wave(int16_t phase)
{
    return (uint16_t)abs(phase) >> 8;
}

JF_SHARED uint16_t jf_imaginary_wave(int16_t phase)
{
    return jf_real_wave((int16_t)(phase + 16384));
}

/* Orders points by power, and holds the point's place in its brick. Near the origin all spots are
 * in phase, whatever they are. */
JF_SHARED uint32_t jf_search_key(const jf_search *search, jf_grid_point corner, uint32_t place,
                                 int32_t real, int32_t imaginary)
{
    const jf_grid_point at = jf_brick_point(corner, place);
    const int32_t mean = (int32_t)search->spots * 127 / 2;
    const uint32_t power = (uint32_t)((real - mean) * (real - mean)) +
                           (uint32_t)((imaginary - mean) * (imaginary - mean));
    const int32_t least = search->shell_count > 0 ? 7 : 0;
    return at.x * at.x + at.y * at.y + at.z * at.z >= least
               ? power / JF_BRICK_POINTS * JF_BRICK_POINTS + place
               : 0;
}

#endif
