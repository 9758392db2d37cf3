/* Raw JUNGFRAU words on the CPU. */
#include <stdlib.h>
#include <string.h>

#include "cpu/photons.h"

typedef struct cpu_stage {
    jf_raw_stage calls;
    jf_pool *pool;
    jf_raw_tables tables;
    size_t dark_pixels;
    jf_buffer darks, converted, unrounded;
    jf_cpu_photons photons;
} cpu_stage;

typedef struct frame_work {
    const cpu_stage *stage;
    const jf_raw_job *job;
    const uint16_t *words;
} frame_work;

/* One chip's row. All words are taken for G0 first, since few are not. Returns their sum. */
JF_VECTORISED static uint32_t convert_words(const uint16_t *words,
                                            const jf_raw_constants *constants, size_t plane,
                                            float energy, float *restrict photons)
{
    uint32_t sum = 0, seen_bits = 0;
    for (size_t i = 0; i < JF_CHIP_SIDE; i++) {
        photons[i] = jf_word_kev(words[i], constants[i]) / energy;
        sum += words[i];
        seen_bits |= words[i];
    }
    for (size_t i = 0; seen_bits > JF_MOST_READING && i < JF_CHIP_SIDE; i++)
        if (words[i] > JF_MOST_READING)
            photons[i] = jf_any_word_kev(words[i], constants + i, plane) / energy;
    return sum;
}

JF_VECTORISED static void round_photons(jf_raw_rule rule, const float *photons,
                                        int32_t *restrict counts)
{
    for (size_t i = 0; i < JF_CHIP_SIDE; i++)
        counts[i] = jf_raw_counts(rule, photons[i]);
}

static void convert_chip(const frame_work *work, jf_raw_row row, uint32_t left, int32_t *converted)
{
    const jf_raw_job *job = work->job;
    const jf_raw_axis *axis = &job->layout.x;
    const uint32_t first = jf_raw_index(&job->layout, left, row.y);
    int32_t *counts = converted + jf_raw_place(axis, left);
    float photons[JF_CHIP_SIDE];
    const uint32_t sum = convert_words(work->words + first, work->stage->tables.constants + first,
                                       jf_raw_pixels(job->layout.raw), job->rule.energy, photons);
    round_photons(job->rule, photons, counts);
    /* Of an ordinary row, only the two ends may have to be shared. */
    for (uint32_t i = 0; i < JF_CHIP_SIDE; i += row.is_double ? 1 : JF_CHIP_SIDE - 1)
        jf_raw_store(axis, row, left + i, counts[i], sum, converted);
    if (job->keeps_unrounded && !row.is_added)
        memcpy((float *)work->stage->unrounded.data + first, photons, sizeof photons);
}

static void convert_row(void *context, size_t y, int worker)
{
    (void)worker;
    const frame_work *work = context;
    const jf_raw_layout *layout = &work->job->layout;
    const jf_raw_row row = jf_raw_row_at(&layout->y, (uint32_t)y);
    int32_t *converted = (int32_t *)work->stage->converted.data + y * layout->width;
    for (uint32_t module = 0; module < layout->x.modules; module++) {
        const uint32_t left = module * layout->x.pitch;
        const uint32_t end = JF_MIN(left + layout->x.pitch, layout->width);
        for (uint32_t x = row.is_gap ? left : left + layout->x.extent; x < end; x++)
            converted[x] = JF_ERROR_VALUE;
        for (uint32_t chip = 0; !row.is_gap && chip < JF_MODULE_CHIPS; chip++)
            convert_chip(work, row, module * JF_MODULE_WIDTH + chip * JF_CHIP_SIDE, converted);
    }
}

static bool convert(cpu_stage *own, frame_work *work, jf_raw_outcome *outcome, jf_error *error)
{
    const jf_raw_layout *layout = &work->job->layout;
    const size_t unrounded = work->job->keeps_unrounded ? jf_raw_pixels(layout->raw) : 0;
    if (!jf_buffer_reserve(&own->converted, sizeof(int32_t) * layout->width * layout->height,
                           error) ||
        !jf_buffer_reserve(&own->unrounded, sizeof(float) * unrounded, error))
        return false;
    jf_pool_run(own->pool, layout->height, convert_row, work);
    outcome->converted = own->converted.data;
    outcome->unrounded = unrounded ? own->unrounded.data : NULL;
    return true;
}

static void add_dark_row(void *context, size_t y, int worker)
{
    (void)worker;
    const frame_work *work = context;
    const size_t width = work->job->layout.raw.width;
    const int32_t stage = work->job->dark_stage;
    jf_dark_sums *sums = work->stage->darks.data;
    for (size_t i = y * width; i < (y + 1) * width; i++)
        jf_dark_sums_add(&sums[i], jf_dark_term(work->words[i], stage));
}

static bool run(jf_raw_stage *stage, const jf_raw_job *job, const void *pixels,
                const uint32_t *mask, jf_raw_outcome *outcome, jf_error *error)
{
    cpu_stage *own = (cpu_stage *)stage;
    const jf_photon_source source = {pixels, mask, own->tables.constants, own->tables.noise};
    frame_work work = {own, job, pixels};
    *outcome = (jf_raw_outcome){0};
    if (job->is_dark)
        jf_pool_run(own->pool, job->layout.raw.height, add_dark_row, &work);
    return (!job->converts || convert(own, &work, outcome, error)) &&
           (!job->finds_photons ||
            jf_cpu_find_photons(&own->photons, &job->photons, &source, own->pool, outcome, error));
}

static bool load(jf_raw_stage *stage, jf_raw_tables *tables, jf_error *error)
{
    (void)error;
    cpu_stage *own = (cpu_stage *)stage;
    jf_raw_tables_free(&own->tables);
    own->tables = *tables;
    *tables = (jf_raw_tables){0};
    return true;
}

static bool clear_darks(jf_raw_stage *stage, size_t pixels, jf_error *error)
{
    cpu_stage *own = (cpu_stage *)stage;
    if (!jf_buffer_reserve(&own->darks, pixels * sizeof(jf_dark_sums), error))
        return false;
    memset(own->darks.data, 0, pixels * sizeof(jf_dark_sums));
    own->dark_pixels = pixels;
    return true;
}

static bool read_darks(jf_raw_stage *stage, jf_dark_sums *sums, jf_error *error)
{
    (void)error;
    const cpu_stage *own = (cpu_stage *)stage;
    for (size_t i = 0; i < own->dark_pixels; i++)
        jf_dark_sums_add(&sums[i], ((const jf_dark_sums *)own->darks.data)[i]);
    return true;
}

static void destroy(jf_raw_stage *stage)
{
    cpu_stage *own = (cpu_stage *)stage;
    jf_raw_tables_free(&own->tables);
    free(own->darks.data);
    free(own->converted.data);
    free(own->unrounded.data);
    free(own->photons.centres.data);
    free(own->photons.row_starts.data);
    free(own->photons.list.data);
    free(own);
}

jf_raw_stage *jf_cpu_raw_stage_create(jf_pool *pool, jf_error *error)
{
    cpu_stage *own = jf_allocate(1, sizeof *own, error);
    if (!own)
        return NULL;
    own->calls = (jf_raw_stage){destroy, load, clear_darks, read_darks, run};
    own->pool = pool;
    return &own->calls;
}
