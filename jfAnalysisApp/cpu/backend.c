#include <stdio.h>
#include <stdlib.h>

#include "cpu/cpu.h"

static void destroy(jf_backend *backend)
{
    jf_cpu *cpu = (jf_cpu *)backend;
    const jf_buffer buffers[] = {cpu->decoded,     cpu->converted, cpu->strong, cpu->marked,
                                 cpu->wanted,      cpu->runs,      cpu->spots,  cpu->reflections,
                                 cpu->ranked,      cpu->sorting,   cpu->grid,   cpu->verdicts,
                                 cpu->intensities, cpu->blocks};
    for (size_t i = 0; i < JF_COUNT(buffers); i++)
        free(buffers[i].data);
    for (size_t i = 0; i < JF_COUNT(cpu->scratch); i++)
        free(cpu->scratch[i].data);
    for (int role = 0; role < JF_MAP_ROLES; role++)
        free(cpu->masked_places[role].data);
    jf_cpu_free_sums(cpu);
    backend->raw->destroy(backend->raw);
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

/* Books the time since `*clock` to a stage. Always true, to sit in a chain of steps. */
static bool lap(jf_outcome *outcome, jf_stage stage, double *clock)
{
    const double now = jf_now();
    outcome->stage_seconds[stage] += now - *clock;
    *clock = now;
    return true;
}

static jf_image image_of(const jf_cpu *cpu, const jf_job *job, jf_map_role role)
{
    return jf_image_of(&job->frame, &job->rule, cpu->pixels, cpu->maps[role].mask->words);
}

static bool use_lattices(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    double clock = jf_now();
    if (!jf_cpu_predict(cpu, job, outcome, error))
        return false;
    jf_cpu_match(cpu, job, &outcome->counts);
    lap(outcome, JF_STAGE_PREDICT, &clock);
    if (!job->integrates)
        return true;
    const jf_image image = image_of(cpu, job, JF_MAP_SPOTS);
    return jf_cpu_integrate(cpu, job, &image, outcome, error) &&
           lap(outcome, JF_STAGE_INTEGRATE, &clock);
}

static bool find_spots(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    const jf_image image = image_of(cpu, job, JF_MAP_SPOTS);
    double clock = jf_now();
    if (!jf_cpu_threshold(cpu, &job->spots, &image, &outcome->counts, error) ||
        !lap(outcome, JF_STAGE_THRESHOLD, &clock) ||
        !jf_cpu_group(cpu, &job->spots, &image, &outcome->counts, error))
        return false;
    outcome->spots = cpu->spots.data;
    return lap(outcome, JF_STAGE_GROUP, &clock);
}

static bool profile(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    const jf_image image = image_of(cpu, job, JF_MAP_SPOTS);
    double clock = jf_now();
    return jf_cpu_profile(cpu, &image, job->gain, &outcome->figures, error) &&
           lap(outcome, JF_STAGE_PROFILE, &clock);
}

static bool reduce(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    const jf_image image = image_of(cpu, job, JF_MAP_SPOTS);
    if (!jf_cpu_reduce(cpu, &image, job->reduction, error))
        return false;
    outcome->blocks = cpu->blocks.data;
    return true;
}

static bool learn(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    const jf_image image = image_of(cpu, job, JF_MAP_LEARNING);
    double clock = jf_now();
    return jf_cpu_learn(cpu, job->lit, &image, error) && lap(outcome, JF_STAGE_DEFECTS, &clock);
}

static jf_frame_status finish(jf_backend *backend, int slot, const jf_job *job, jf_outcome *outcome,
                              jf_error *error)
{
    (void)slot;
    jf_cpu *cpu = (jf_cpu *)backend;
    double clock = jf_now();
    *outcome = (jf_outcome){.timed = true};
    if (jf_job_needs_pixels(job)) {
        const jf_frame_status status = jf_cpu_read_frame(cpu, job, &outcome->raw, error);
        if (status != JF_FRAME_OK)
            return status;
        lap(outcome, JF_STAGE_DECODE, &clock);
    }
    const bool ok = (!job->finds_spots || find_spots(cpu, job, outcome, error)) &&
                    (!job->predicts || use_lattices(cpu, job, outcome, error)) &&
                    (!job->profiles || profile(cpu, job, outcome, error)) &&
                    (!job->reduction.binning || reduce(cpu, job, outcome, error)) &&
                    (!job->learns || learn(cpu, job, outcome, error));
    return ok ? JF_FRAME_OK : JF_FRAME_FAILED;
}

static jf_frame_status revisit(jf_backend *backend, int slot, const jf_job *job,
                               jf_outcome *outcome, jf_error *error)
{
    (void)slot;
    const bool ok = !job->predicts || use_lattices((jf_cpu *)backend, job, outcome, error);
    return ok ? JF_FRAME_OK : JF_FRAME_FAILED;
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
                                       .read_pixels = jf_cpu_read_pixels};

jf_backend *jf_cpu_backend_create(jf_pool *pool, jf_error *error)
{
    jf_cpu *cpu = jf_allocate(1, sizeof *cpu, error);
    if (!cpu || !(cpu->backend.raw = jf_cpu_raw_stage_create(pool, error))) {
        free(cpu);
        return NULL;
    }
    const int threads = jf_pool_threads(pool);
    cpu->backend.calls = &calls;
    cpu->backend.slots = cpu->backend.depth = 1;
    snprintf(cpu->backend.description, JF_TEXT_SIZE, "the CPU with %d thread%s", threads,
             threads == 1 ? "" : "s");
    cpu->pool = pool;
    return &cpu->backend;
}
