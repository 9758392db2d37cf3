#include <stdio.h>
#include <stdlib.h>

#include "cpu/cpu.h"

static void destroy(jf_backend *backend)
{
    jf_cpu *cpu = (jf_cpu *)backend;
    const jf_buffer buffers[] = {
        cpu->decoded,  cpu->converted,   cpu->strong,   cpu->marked,         cpu->runs,
        cpu->spots,    cpu->reflections, cpu->ranked,   cpu->sorting,        cpu->grid,
        cpu->verdicts, cpu->blocks,      cpu->darks,    cpu->photon_centres, cpu->photon_starts,
        cpu->photons,  cpu->signs,       cpu->often_lit};
    for (size_t i = 0; i < JF_COUNT(buffers); i++)
        free(buffers[i].data);
    for (size_t i = 0; i < JF_COUNT(cpu->scratch); i++)
        free(cpu->scratch[i].data);
    for (int role = 0; role < JF_MAP_ROLES; role++)
        free(cpu->masked_places[role].data);
    jf_defect_sums_free(&cpu->sums);
    free(cpu->recent);
    jf_raw_tables_free(&cpu->tables);
    free(cpu);
}

static bool set_map(jf_backend *backend, jf_map_role role, const jf_pixel_map *map, bool same_rings,
                    jf_error *error)
{
    (void)same_rings;
    ((jf_cpu *)backend)->maps[role] = *map;
    return (!map->rings || jf_cpu_order_mask((jf_cpu *)backend, role, error)) &&
           (role != JF_MAP_LEARNING || jf_cpu_clear_sums(backend, error));
}

/* The work is done in `finish`, on the thread that would otherwise only wait for it. */
static jf_frame_status start(jf_backend *backend, int slot, const jf_job *job, jf_error *error)
{
    (void)backend, (void)slot, (void)job, (void)error;
    return JF_FRAME_OK;
}

static bool run_timed(jf_stage timer, jf_cpu_stage *stage, jf_cpu *cpu, const jf_job *job,
                      jf_outcome *outcome, jf_error *error)
{
    const double began = jf_now();
    const bool ok = stage(cpu, job, outcome, error);
    outcome->stage_seconds[timer] += jf_now() - began;
    return ok;
}

static bool find_spots(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    return run_timed(JF_STAGE_THRESHOLD, jf_cpu_threshold, cpu, job, outcome, error) &&
           (!job->rule.overflows ||
            run_timed(JF_STAGE_GROUP, jf_cpu_find_overflows, cpu, job, outcome, error)) &&
           run_timed(JF_STAGE_GROUP, jf_cpu_group, cpu, job, outcome, error);
}

static bool use_lattices(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    return !job->predicts || run_timed(JF_STAGE_PREDICT, jf_cpu_predict, cpu, job, outcome, error);
}

static jf_frame_status finish(jf_backend *backend, int slot, const jf_job *job, jf_outcome *outcome,
                              jf_error *error)
{
    (void)slot;
    jf_cpu *cpu = (jf_cpu *)backend;
    const double began = jf_now();
    *outcome = (jf_outcome){.timed = true};
    if (jf_job_needs_pixels(job)) {
        const jf_frame_status status = jf_cpu_read_frame(cpu, job, outcome, error);
        if (status != JF_FRAME_OK)
            return status;
        outcome->stage_seconds[JF_STAGE_DECODE] = jf_now() - began;
    }
    if (jf_job_uses_spot_map(job))
        outcome->image = jf_cpu_image(cpu, job, JF_MAP_SPOTS);
    const bool ok =
        (!job->finds_spots || find_spots(cpu, job, outcome, error)) &&
        use_lattices(cpu, job, outcome, error) &&
        (!job->profiles || run_timed(JF_STAGE_PROFILE, jf_cpu_profile, cpu, job, outcome, error)) &&
        (!job->reduction.binning || jf_cpu_reduce(cpu, job, outcome, error)) &&
        (!job->watches || run_timed(JF_STAGE_DEFECTS, jf_cpu_watch, cpu, job, outcome, error)) &&
        (!job->learns || run_timed(JF_STAGE_DEFECTS, jf_cpu_learn, cpu, job, outcome, error));
    return ok ? JF_FRAME_OK : JF_FRAME_FAILED;
}

static jf_frame_status revisit(jf_backend *backend, int slot, const jf_job *job,
                               jf_outcome *outcome, jf_error *error)
{
    (void)slot;
    return use_lattices((jf_cpu *)backend, job, outcome, error) ? JF_FRAME_OK : JF_FRAME_FAILED;
}

static bool read_strong(jf_backend *backend, int slot, jf_bitmap *strong, jf_error *error)
{
    (void)slot, (void)error;
    memcpy(strong->words, ((jf_cpu *)backend)->strong.data, jf_bitmap_bytes(strong));
    return true;
}

static const jf_backend_calls calls = {.destroy = destroy,
                                       .set_map = set_map,
                                       .start = start,
                                       .finish = finish,
                                       .revisit = revisit,
                                       .read_strong = read_strong,
                                       .clear_sums = jf_cpu_clear_sums,
                                       .read_sums = jf_cpu_read_sums,
                                       .add_sums = jf_cpu_add_sums,
                                       .read_tiles = jf_cpu_read_tiles,
                                       .tally = jf_cpu_tally,
                                       .judge = jf_cpu_judge,
                                       .read_pixels = jf_cpu_read_pixels,
                                       .load_tables = jf_cpu_load_tables,
                                       .clear_darks = jf_cpu_clear_darks,
                                       .read_darks = jf_cpu_read_darks};

jf_backend *jf_cpu_backend_create(jf_pool *pool, jf_error *error)
{
    jf_cpu *cpu = jf_allocate(1, sizeof *cpu, error);
    if (!cpu)
        return NULL;
    const int threads = jf_pool_threads(pool);
    cpu->backend.calls = &calls;
    cpu->backend.slots = cpu->backend.depth = 1;
    snprintf(cpu->backend.description, JF_TEXT_SIZE, "the CPU with %d thread%s", threads,
             threads == 1 ? "" : "s");
    cpu->pool = pool;
    return &cpu->backend;
}
