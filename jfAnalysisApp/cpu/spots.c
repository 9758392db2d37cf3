/* Marks the strong pixels, by any of the four algorithms. */
#include "cpu/cpu.h"

enum { ANY_COUNT = -JF_MAX_COUNTS };

typedef struct marking {
    jf_cpu *cpu;
    const jf_spot_plan *plan;
    const jf_image *image;
    const uint32_t *from;
    uint32_t *to;
    bool (*keeps)(const struct marking *work, uint32_t x, uint32_t y);
} marking;

static bool keeps_core(const marking *work, uint32_t x, uint32_t y)
{
    return jf_is_core(work->plan, work->image, work->from, x, y);
}

static bool keeps_above_surroundings(const marking *work, uint32_t x, uint32_t y)
{
    return jf_is_above_surroundings(
        &work->plan->settings, jf_image_value(work->image, x, y),
        jf_window_moments(work->image, work->from, x, y, work->plan->half + 2));
}

static bool keeps_in_range(const marking *work, uint32_t x, uint32_t y)
{
    return jf_in_resolution_range(work->plan, x, y);
}

static void sieve_row(void *context, size_t y, int worker)
{
    (void)worker;
    const marking *work = context;
    for (uint32_t word = 0; word < work->image->pitch; word++) {
        const size_t place = y * work->image->pitch + word;
        uint32_t kept = 0;
        for (uint32_t bits = work->from[place]; bits; bits &= bits - 1)
            kept |= (uint32_t)work->keeps(work, word * 32 + jf_lowest_bit(bits), (uint32_t)y)
                    << jf_lowest_bit(bits);
        work->to[place] = kept;
    }
}

/* Copies the pixels of `from` that `keeps` accepts. */
static void sieve(marking work, const jf_buffer *from, const jf_buffer *to,
                  bool (*keeps)(const marking *, uint32_t, uint32_t))
{
    work.from = from->data, work.to = to->data, work.keeps = keeps;
    jf_pool_run(work.cpu->pool, work.image->height, sieve_row, &work);
}

static bool mark_by_box(marking work, uint32_t *saturated, jf_error *error)
{
    jf_cpu *cpu = work.cpu;
    jf_cpu_pass pass = {.plan = work.plan,
                        .image = *work.image,
                        .test = JF_TEST_BOX,
                        .floor = work.plan->settings.photon_floor,
                        .passed = cpu->marked.data};
    if (!jf_cpu_run_pass(cpu, &pass, saturated, error))
        return false;
    pass.left_out = cpu->marked.data;
    pass.marks_saturated = true;
    pass.passed = cpu->strong.data;
    return jf_cpu_run_pass(cpu, &pass, saturated, error);
}

static bool mark_by_dispersion(marking work, uint32_t *saturated, jf_error *error)
{
    jf_cpu *cpu = work.cpu;
    const bool extended = work.plan->settings.algorithm == JF_EXTENDED;
    const jf_cpu_pass pass = {.plan = work.plan,
                              .image = *work.image,
                              .test = extended ? JF_TEST_DISPERSED : JF_TEST_DISPERSION,
                              .floor = ANY_COUNT,
                              .passed = cpu->strong.data};
    if (!jf_cpu_run_pass(cpu, &pass, saturated, error))
        return false;
    if (extended) {
        sieve(work, &cpu->strong, &cpu->marked, keeps_core);
        sieve(work, &cpu->marked, &cpu->strong, keeps_above_surroundings);
    }
    return true;
}

static bool mark(marking work, uint32_t *saturated, jf_error *error)
{
    switch (work.plan->settings.algorithm) {
    case JF_LOCAL_BOX:
        return mark_by_box(work, saturated, error);
    case JF_ADAPTIVE:
        return jf_cpu_mark_adaptively(work.cpu, work.plan, work.image, saturated, error);
    default:
        return mark_by_dispersion(work, saturated, error);
    }
}

bool jf_cpu_threshold(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    const jf_spot_plan *plan = &job->spots;
    const jf_image image = jf_cpu_image(cpu, job, JF_MAP_SPOTS);
    const size_t bytes = jf_bitmap_bytes(cpu->maps[JF_MAP_SPOTS].mask);
    const marking work = {.cpu = cpu, .plan = plan, .image = &image};
    if (!jf_buffer_reserve(&cpu->strong, bytes, error) ||
        !jf_buffer_reserve(&cpu->marked, bytes, error) ||
        !mark(work, &outcome->counts.saturated, error))
        return false;
    if (plan->limits_resolution)
        sieve(work, &cpu->strong, &cpu->strong, keeps_in_range);
    return true;
}
