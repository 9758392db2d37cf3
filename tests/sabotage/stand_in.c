/* A GPU made of CPU back ends, for machines that have none. It holds several frames at once, and
 * each of its calls can fail as CUDA's do. So it tests what the analyser does about a GPU, and
 * nothing in cuda/. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "index/search.h"
#include "merge/sweeps/averager.h"
#include "pipeline/engine.h"
#include "sabotage/saboteur.h"
#include "stages/events/combiner.h"
#include "stages/strips/backend.h"

enum { SLOTS = 4, DEPTH = 3 };

typedef struct stand_in {
    jf_backend backend;
    jf_backend *slots[SLOTS];
    jf_backend *keeper; /* of the sums and of the raw stage */
    pthread_mutex_t learning;
} stand_in;

static atomic_bool is_in_use;

void use_stand_in_gpu(bool is_on)
{
    is_in_use = is_on;
}

static bool works(const char *call, jf_error *error)
{
    return !must_fail(GPU_CALL, call) || jf_fail(error, JF_CUDA_SAYS " nothing (%s)", call);
}

#define WORKS works(__func__, error)

static jf_backend *keeper_of(jf_backend *backend)
{
    return ((stand_in *)backend)->keeper;
}

static jf_backend *runner_of(jf_backend *backend, int slot, const jf_job *job)
{
    const bool has_raw_stage = job->raw.converts || job->raw.is_dark || job->raw.finds_photons;
    return has_raw_stage ? keeper_of(backend) : ((stand_in *)backend)->slots[slot];
}

static void destroy(jf_backend *backend)
{
    stand_in *own = (stand_in *)backend;
    for (int i = 0; i <= SLOTS; i++) {
        jf_backend *part = i < SLOTS ? own->slots[i] : own->keeper;
        if (part)
            part->calls->destroy(part);
    }
    free_for_engine(own);
}

static bool set_map(jf_backend *backend, jf_map_role role, const jf_pixel_map *map, bool same_rings,
                    jf_error *error)
{
    stand_in *own = (stand_in *)backend;
    bool ok = WORKS && own->keeper->calls->set_map(own->keeper, role, map, same_rings, error);
    for (int i = 0; ok && i < SLOTS; i++)
        ok = own->slots[i]->calls->set_map(own->slots[i], role, map, same_rings, error);
    return ok;
}

static jf_frame_status start(jf_backend *backend, int slot, const jf_job *job, jf_error *error)
{
    (void)backend, (void)slot, (void)job;
    return WORKS ? JF_FRAME_OK : JF_FRAME_FAILED;
}

static jf_frame_status learn(stand_in *own, jf_job job, jf_error *error)
{
    jf_outcome none;
    job.finds_spots = job.profiles = job.predicts = job.lends_pixels = false;
    job.reduction.binning = 0;
    pthread_mutex_lock(&own->learning);
    const jf_frame_status status = own->keeper->calls->finish(own->keeper, 0, &job, &none, error);
    pthread_mutex_unlock(&own->learning);
    return status;
}

static jf_frame_status finish(jf_backend *backend, int slot, const jf_job *job, jf_outcome *outcome,
                              jf_error *error)
{
    jf_backend *runner = runner_of(backend, slot, job);
    jf_job part = *job;
    part.learns &= runner == keeper_of(backend);
    const jf_frame_status status =
        WORKS ? runner->calls->finish(runner, 0, &part, outcome, error) : JF_FRAME_FAILED;
    return status == JF_FRAME_OK && part.learns != job->learns
               ? learn((stand_in *)backend, *job, error)
               : status;
}

static jf_frame_status revisit(jf_backend *backend, int slot, const jf_job *job,
                               jf_outcome *outcome, jf_error *error)
{
    jf_backend *runner = runner_of(backend, slot, job);
    return WORKS ? runner->calls->revisit(runner, 0, job, outcome, error) : JF_FRAME_FAILED;
}

#define ASK_KEEPER(call, ...) keeper_of(backend)->calls->call(keeper_of(backend), __VA_ARGS__)

static bool clear_sums(jf_backend *backend, jf_error *error)
{
    return WORKS && ASK_KEEPER(clear_sums, error);
}

static bool read_sums(jf_backend *backend, jf_defect_sums *sums, jf_error *error)
{
    return WORKS && ASK_KEEPER(read_sums, sums, error);
}

static bool add_sums(jf_backend *backend, const jf_defect_sums *sums, jf_error *error)
{
    return WORKS && ASK_KEEPER(add_sums, sums, error);
}

static bool read_tiles(jf_backend *backend, jf_tile *tiles, jf_error *error)
{
    return WORKS && ASK_KEEPER(read_tiles, tiles, error);
}

static bool tally(jf_backend *backend, jf_tally *sums, jf_error *error)
{
    return WORKS && ASK_KEEPER(tally, sums, error);
}

static const jf_verdict_word *judge(jf_backend *backend, const jf_verdict_rule *rule, size_t *count,
                                    jf_error *error)
{
    return WORKS ? ASK_KEEPER(judge, rule, count, error) : NULL;
}

static bool read_pixels(jf_backend *backend, const uint32_t *indices, size_t count,
                        jf_pixel_sums *sums, jf_error *error)
{
    return WORKS && ASK_KEEPER(read_pixels, indices, count, sums, error);
}

static bool answers(jf_backend *backend, jf_error *error)
{
    (void)backend;
    return WORKS;
}

static bool load_tables(jf_backend *backend, jf_raw_tables *tables, jf_error *error)
{
    return ASK_KEEPER(load_tables, tables, error) && WORKS;
}

static bool clear_darks(jf_backend *backend, size_t pixels, jf_error *error)
{
    return WORKS && ASK_KEEPER(clear_darks, pixels, error);
}

static bool read_darks(jf_backend *backend, size_t pixels, jf_dark_sums *sums, jf_error *error)
{
    return WORKS && ASK_KEEPER(read_darks, pixels, sums, error);
}

static const jf_backend_calls calls = {
    destroy,     set_map,     start,       finish,     revisit, NULL,
    clear_sums,  read_sums,   add_sums,    read_tiles, tally,   judge,
    read_pixels, load_tables, clear_darks, read_darks, answers};

DIVERTS(jf_cuda_backend_create);
jf_backend *diverted_jf_cuda_backend_create(const jf_engine_settings *engine, jf_pool *pool,
                                            jf_error *error)
{
    if (!is_in_use)
        return jf_cuda_backend_create(engine, pool, error);
    stand_in *own = WORKS ? jf_allocate(1, sizeof *own, error) : NULL;
    if (!own)
        return NULL;
    *own = (stand_in){{&calls, SLOTS, DEPTH, .description = "a stand-in GPU"},
                      .keeper = jf_cpu_backend_create(pool, error),
                      .learning = PTHREAD_MUTEX_INITIALIZER};
    bool ok = own->keeper != NULL;
    for (int i = 0; ok && i < SLOTS; i++)
        ok = (own->slots[i] = jf_cpu_backend_create(pool, error)) != NULL;
    if (!ok)
        destroy(&own->backend);
    return ok ? &own->backend : NULL;
}

/* The indexer's, the strips' and the hits' parts of a GPU. */
typedef struct small_part {
    union {
        jf_gpu_searcher searcher;
        jf_strip_backend strips;
        jf_combiner combiner;
    };
    jf_strip_backend *inner_strips;
    jf_combiner *inner_combiner;
    jf_buffer keys;
} small_part;

static void destroy_part(small_part *own)
{
    if (!own)
        return;
    if (own->inner_strips)
        own->inner_strips->destroy(own->inner_strips);
    jf_combiner_destroy(own->inner_combiner);
    free_for_engine(own->keys.data);
    free_for_engine(own);
}

static const uint32_t *run_search(jf_gpu_searcher *searcher, const jf_search *search,
                                  jf_error *error)
{
    jf_buffer *keys = &((small_part *)searcher)->keys;
    if (!WORKS || !jf_buffer_reserve(keys, jf_brick_count(search) * sizeof(uint32_t), error))
        return NULL;
    jf_search_on_cpu(search, NULL, keys->data);
    return keys->data;
}

static void destroy_searcher(jf_gpu_searcher *self)
{
    destroy_part((small_part *)self);
}

DIVERTS(jf_cuda_searcher_create);
jf_gpu_searcher *diverted_jf_cuda_searcher_create(int device, jf_error *error)
{
    if (!is_in_use)
        return jf_cuda_searcher_create(device, error);
    small_part *own = WORKS ? jf_allocate(1, sizeof *own, error) : NULL;
    if (own)
        own->searcher = (jf_gpu_searcher){run_search, destroy_searcher};
    return own ? &own->searcher : NULL;
}

typedef struct failing_measurer {
    jf_measurer measurer;
    jf_measurer *inner;
} failing_measurer;

#define INNER (((failing_measurer *)self)->inner)

static void destroy_measurer(jf_measurer *self)
{
    INNER->calls->destroy(INNER);
    free_for_engine(self);
}

static void start_task(jf_measurer *self, const jf_measurer_task *task)
{
    INNER->calls->start(INNER, task);
}

static void send_words(jf_measurer *self, uint64_t *to, const uint64_t *from, size_t words)
{
    INNER->calls->send(INNER, to, from, words);
}

static bool wait_for_tasks(jf_measurer *self, jf_error *error)
{
    return WORKS && INNER->calls->wait(INNER, error);
}

static void *allocate(jf_measurer *self, jf_memory_kind kind, size_t bytes, jf_error *error)
{
    return WORKS ? INNER->calls->allocate(INNER, kind, bytes, error) : NULL;
}

static void release(jf_measurer *self, jf_memory_kind kind, void *memory)
{
    INNER->calls->release(INNER, kind, memory);
}

static bool copy(jf_measurer *self, void *to, const void *from, size_t bytes, jf_error *error)
{
    return WORKS && INNER->calls->copy(INNER, to, from, bytes, error);
}

DIVERTS(jf_cuda_measurer_create);
jf_measurer *diverted_jf_cuda_measurer_create(int device, jf_error *error)
{
    static const jf_measurer_calls failing = {start_task, send_words, wait_for_tasks,  allocate,
                                              release,    copy,       destroy_measurer};
    if (!is_in_use)
        return jf_cuda_measurer_create(device, error);
    failing_measurer *own = WORKS ? jf_allocate(1, sizeof *own, error) : NULL;
    if (!own || !(own->inner = jf_cpu_measurer_create(NULL, error))) {
        free_for_engine(own);
        return NULL;
    }
    own->measurer = (jf_measurer){&failing, own->inner->spare_bytes};
    return &own->measurer;
}

typedef struct failing_averager {
    jf_averager averager;
    jf_averager *inner;
} failing_averager;

static bool group(jf_averager *self, const jf_sweeps *sweeps, const jf_equivalents *equivalents,
                  size_t *unique_count, jf_error *error)
{
    jf_averager *inner = ((failing_averager *)self)->inner;
    return WORKS && inner->calls->group(inner, sweeps, equivalents, unique_count, error);
}

static bool average(jf_averager *self, const jf_scaling *scaling, jf_frame_sums *frames,
                    jf_unique *uniques, jf_error *error)
{
    jf_averager *inner = ((failing_averager *)self)->inner;
    return WORKS && inner->calls->average(inner, scaling, frames, uniques, error);
}

static void destroy_averager(jf_averager *self)
{
    jf_averager_destroy(((failing_averager *)self)->inner);
    free_for_engine(self);
}

DIVERTS(jf_cuda_averager_create);
jf_averager *diverted_jf_cuda_averager_create(int device, jf_error *error)
{
    static const jf_averager_calls failing = {group, average, destroy_averager};
    if (!is_in_use)
        return jf_cuda_averager_create(device, error);
    failing_averager *own = WORKS ? jf_allocate(1, sizeof *own, error) : NULL;
    if (!own || !(own->inner = jf_cpu_averager_create(NULL, error))) {
        free_for_engine(own);
        return NULL;
    }
    own->averager.calls = &failing;
    return &own->averager;
}

static bool run_strips(jf_strip_backend *self, const jf_strip_event *event,
                       jf_strip_outcome *outcome, jf_error *error)
{
    jf_strip_backend *inner = ((small_part *)self)->inner_strips;
    return WORKS && inner->run(inner, event, outcome, error);
}

static void destroy_strips(jf_strip_backend *self)
{
    destroy_part((small_part *)self);
}

DIVERTS(jf_cuda_strips_create);
jf_strip_backend *diverted_jf_cuda_strips_create(int device, jf_pool *pool, jf_error *error)
{
    if (!is_in_use)
        return jf_cuda_strips_create(device, pool, error);
    small_part *own = WORKS ? jf_allocate(1, sizeof *own, error) : NULL;
    if (!own || !(own->inner_strips = jf_cpu_strips_create(pool, error))) {
        destroy_part(own);
        return NULL;
    }
    own->strips = (jf_strip_backend){run_strips, destroy_strips};
    return &own->strips;
}

static bool combine(jf_combiner *self, const jf_combine_job *job, jf_hit_span *list,
                    jf_error *error)
{
    jf_combiner *inner = ((small_part *)self)->inner_combiner;
    return WORKS && inner->combine(inner, job, list, error);
}

static void destroy_combiner(jf_combiner *self)
{
    destroy_part((small_part *)self);
}

DIVERTS(jf_combiner_create);
jf_combiner *diverted_jf_combiner_create(int device, jf_pool *pool, jf_error *error)
{
    if (!is_in_use || device == JF_ON_CPU)
        return jf_combiner_create(device, pool, error);
    small_part *own = WORKS ? jf_allocate(1, sizeof *own, error) : NULL;
    if (!own || !(own->inner_combiner = jf_cpu_combiner_create(NULL, error))) {
        destroy_part(own);
        return NULL;
    }
    own->combiner = (jf_combiner){combine, destroy_combiner};
    return &own->combiner;
}
