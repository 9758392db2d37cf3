#include "index/search.h"

enum { BRICKS_A_STEP = 256 };

typedef struct scan {
    const jf_search *search;
    uint32_t *keys;
} scan;

static inline uint32_t search_row(const jf_search *search, jf_grid_point corner, uint32_t first)
{
    const uint32_t spots = search->spots / JF_SEARCH_BATCH * JF_SEARCH_BATCH;
    const int16_t y = (int16_t)jf_brick_point(corner, first).y, z = (int16_t)corner.z;
    int16_t phases[JF_SEARCH_SPOTS];
    uint32_t best = 0;
    for (uint32_t i = 0; i < spots; i++)
        phases[i] = (int16_t)(search->start[i] + search->turn[1][i] * y + search->turn[2][i] * z);
    for (uint32_t place = first; place < first + JF_BRICK_WIDTH; place++) {
        const jf_grid_point at = jf_brick_point(corner, place);
        const int16_t x = (int16_t)at.x;
        int32_t real = 0, imaginary = 0;
        if (!jf_is_tried(search, at))
            continue;
        for (uint32_t i = 0; i < spots; i++)
            jf_add_wave((int16_t)(phases[i] + search->turn[0][i] * x), search->weight[i], &real,
                        &imaginary);
        best = JF_MAX(best, jf_search_key(real, imaginary, place));
    }
    return best;
}

JF_VECTORISED static void search_bricks(void *context, size_t step, int worker)
{
    (void)worker;
    const scan *work = context;
    const jf_search *search = work->search;
    const uint32_t first = (uint32_t)step * BRICKS_A_STEP;
    const uint32_t end = JF_MIN(first + BRICKS_A_STEP, jf_brick_count(search));
    for (uint32_t brick = first; brick < end; brick++) {
        const jf_grid_point corner = jf_brick_corner(search, brick);
        const bool meets = jf_meets_shell(search, corner, JF_BRICK_WIDTH, JF_BRICK_HEIGHT);
        uint32_t best = 0;
        for (uint32_t place = 0; meets && place < JF_BRICK_POINTS; place += JF_BRICK_WIDTH) {
            const uint32_t key = search_row(search, corner, place);
            best = JF_MAX(best, key);
        }
        work->keys[brick] = best;
    }
}

void jf_search_on_cpu(const jf_search *search, jf_pool *pool, uint32_t *keys)
{
    scan work = {.search = search};
    work.keys = keys;
    jf_pool_run(pool, (jf_brick_count(search) + BRICKS_A_STEP - 1) / BRICKS_A_STEP, search_bricks,
                &work);
}

#ifndef JF_WITH_CUDA
jf_gpu_searcher *jf_gpu_searcher_create(int device, jf_error *error)
{
    (void)device;
    jf_error_set(error, "this build has no CUDA");
    return NULL;
}

void jf_gpu_searcher_destroy(jf_gpu_searcher *searcher)
{
    (void)searcher;
}

const uint32_t *jf_search_on_gpu(jf_gpu_searcher *searcher, const jf_search *search,
                                 jf_error *error)
{
    (void)searcher, (void)search, (void)error;
    return NULL;
}
#endif
