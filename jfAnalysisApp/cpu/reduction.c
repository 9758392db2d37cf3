/* Reduces a frame for the preview, a row of blocks at a time. */
#include "cpu/cpu.h"

typedef struct reducing {
    jf_cpu *cpu;
    const jf_image *image;
    jf_reduction plan;
} reducing;

JF_VECTORISED static void fold_row(const int32_t *restrict values, uint32_t width,
                                   jf_block *restrict columns)
{
    for (uint32_t x = 0; x < width; x++)
        jf_widen_block(&columns[x], values[x], values[x]);
}

static void reduce_row(void *context, size_t row, int worker)
{
    const reducing *work = context;
    const uint32_t binning = work->plan.binning, width = work->image->width;
    const uint32_t top = (uint32_t)row * binning;
    jf_block *columns = work->cpu->scratch[worker].data;
    jf_block *blocks = (jf_block *)work->cpu->blocks.data + row * work->plan.columns;
    int32_t *values = (int32_t *)(columns + width);
    for (uint32_t x = 0; x < width; x++)
        columns[x] = jf_empty_block();
    for (uint32_t y = top; y < JF_MIN(top + binning, work->image->height); y++) {
        jf_cpu_load_row(work->image, y, values);
        fold_row(values, width, columns);
    }
    for (uint32_t left = 0; left < width; left += binning, blocks++) {
        *blocks = jf_empty_block();
        for (uint32_t x = left; x < JF_MIN(left + binning, width); x++)
            jf_widen_block(blocks, columns[x].lowest, columns[x].highest);
    }
}

bool jf_cpu_reduce(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    const jf_image image = jf_cpu_image(cpu, job, JF_MAP_SPOTS);
    const jf_reduction plan = job->reduction;
    reducing work = {cpu, &image, plan};
    const size_t padded = (size_t)image.pitch * 32;
    if (!jf_buffer_reserve(&cpu->blocks, sizeof(jf_block) * plan.columns * plan.rows, error) ||
        !jf_cpu_reserve_scratch(cpu, padded * (sizeof(jf_block) + sizeof(int32_t)), error))
        return false;
    jf_pool_run(cpu->pool, plan.rows, reduce_row, &work);
    outcome->blocks = cpu->blocks.data;
    return true;
}
