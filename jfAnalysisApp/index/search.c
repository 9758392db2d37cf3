#include "index/search.h"

enum { BRICKS_A_STEP = 256 };

typedef struct scan {
    const jf_search *search;
    uint32_t *keys;
    int16_t in_brick[JF_SEARCH_SPOTS][JF_BRICK_POINTS]; /* phases from the corner's */
} scan;

JF_VECTORISED static uint32_t search_brick(const scan *work, jf_grid_point corner)
{
    const jf_search *search = work->search;
    const size_t spots = search->spots;
    const int16_t x = (int16_t)corner.x, y = (int16_t)corner.y, z = (int16_t)corner.z;
    int16_t phases[JF_SEARCH_SPOTS];
    uint16_t real[JF_BRICK_POINTS] = {0}, imaginary[JF_BRICK_POINTS] = {0};
    for (size_t i = 0; i < spots; i++)
        phases[i] = (int16_t)(search->start[i] + search->turn[0][i] * x + search->turn[1][i] * y +
                              search->turn[2][i] * z);
    for (size_t i = 0; i < spots; i++)
        for (size_t place = 0; place < JF_BRICK_POINTS; place++) {
            const int16_t phase = (int16_t)(phases[i] + work->in_brick[i][place]);
            real[place] += jf_real_wave(phase);
            imaginary[place] += jf_imaginary_wave(phase);
        }
    uint32_t best = 0;
    for (uint32_t place = 0; place < JF_BRICK_POINTS; place++) {
        const uint32_t key = jf_search_key(search, corner, place, real[place], imaginary[place]);
        best = JF_MAX(best, key);
    }
    return best;
}

static void search_bricks(void *context, size_t step, int worker)
{
    (void)worker;
    const scan *work = context;
    const uint32_t first = (uint32_t)step * BRICKS_A_STEP;
    const uint32_t end = JF_MIN(first + BRICKS_A_STEP, jf_brick_count(work->search));
    for (uint32_t brick = first; brick < end; brick++) {
        const jf_grid_point corner = jf_brick_corner(work->search, brick);
        work->keys[brick] = jf_is_tried(work->search, corner) ? search_brick(work, corner) : 0;
    }
}

void jf_search_on_cpu(const jf_search *search, jf_pool *pool, uint32_t *keys)
{
    scan work;
    work.search = search, work.keys = keys;
    for (size_t i = 0; i < search->spots; i++)
        for (uint32_t place = 0; place < JF_BRICK_POINTS; place++) {
            const jf_grid_point at = jf_brick_point((jf_grid_point){0}, place);
            work.in_brick[i][place] =
                (int16_t)(search->turn[0][i] * at.x + search->turn[1][i] * at.y);
        }
    jf_pool_run(pool, (jf_brick_count(search) + BRICKS_A_STEP - 1) / BRICKS_A_STEP, search_bricks,
                &work);
}
