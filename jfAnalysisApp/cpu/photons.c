/* Finds single photons, a row at a time. */
#include "cpu/cpu.h"

typedef struct search {
    const jf_photon_plan *plan;
    const jf_photon_source *source;
    uint32_t pitch;
    uint32_t *centres, *row_starts;
    jf_photon *list;
} search;

/* Leaves the row's count in the place of its start. */
static void mark_row(void *context, size_t row, int worker)
{
    (void)worker;
    const search *work = context;
    const jf_photon_plan plan = *work->plan;
    const jf_photon_source source = *work->source;
    uint32_t *centres = memset(work->centres + row * work->pitch, 0, work->pitch * sizeof *centres);
    uint32_t count = 0;
    for (uint32_t x = 0, y = (uint32_t)row; x < plan.width; x++)
        if (jf_may_be_photon(&plan, &source, x, y) && jf_is_photon(&plan, &source, x, y)) {
            centres[x / 32] |= 1U << x % 32;
            count++;
        }
    work->row_starts[row] = count;
}

static void list_row(void *context, size_t row, int worker)
{
    (void)worker;
    const search *work = context;
    uint32_t next = work->row_starts[row];
    for (uint32_t word = 0; word < work->pitch; word++)
        for (uint32_t bits = work->centres[row * work->pitch + word];
             bits && next < work->plan->limit; bits &= bits - 1)
            work->list[next++] = jf_photon_at(work->plan, work->source,
                                              word * 32 + jf_lowest_bit(bits), (uint32_t)row);
}

static uint32_t counts_to_starts(uint32_t *rows, uint32_t height)
{
    uint32_t total = 0;
    for (uint32_t y = 0; y < height; y++) {
        const uint32_t count = rows[y];
        rows[y] = total;
        total += count;
    }
    return total;
}

bool jf_cpu_find_photons(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    const jf_photon_plan *plan = &job->raw.photons;
    const jf_photon_source source = {cpu->pixels, cpu->maps[JF_MAP_SPOTS].mask->words,
                                     cpu->tables.constants, cpu->tables.noise};
    const uint32_t pitch = jf_bitmap_pitch(plan->width);
    if (!jf_buffer_reserve(&cpu->photon_centres, sizeof(uint32_t) * pitch * plan->height, error) ||
        !jf_buffer_reserve(&cpu->photon_starts, sizeof(uint32_t) * plan->height, error))
        return false;
    search work = {plan, &source, pitch, cpu->photon_centres.data, cpu->photon_starts.data, NULL};
    jf_pool_run(cpu->pool, plan->height, mark_row, &work);
    outcome->photons_found = counts_to_starts(work.row_starts, plan->height);
    const uint32_t kept = JF_MIN(outcome->photons_found, plan->limit);
    if (!jf_buffer_reserve(&cpu->photons, sizeof(jf_photon) * kept, error))
        return false;
    outcome->photons = work.list = cpu->photons.data;
    jf_pool_run(cpu->pool, plan->height, list_row, &work);
    return true;
}
