/* One frame's part of the defect sums. Every median comes from a sort. */
#include <stdlib.h>

#include "reference/reference.h"

typedef struct statistics {
    size_t count;
    int64_t median, mad;
} statistics;

static int ascending(const void *first, const void *second)
{
    const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

int64_t plain_median(int64_t *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

/* Over the valid pixels of some consecutive cells. */
static statistics describe(const plain_image *image, const jf_rings *rings, uint32_t first_cell,
                           uint32_t cells)
{
    const uint32_t from = rings->cell_start[first_cell], to = rings->cell_start[first_cell + cells];
    int64_t *values = plain_allocate(to - from, sizeof *values);
    statistics found = {0};
    for (uint32_t at = from; at < to; at++)
        if (plain_is_valid(image->values[rings->order[at]]))
            values[found.count++] = image->values[rings->order[at]];
    found.median = plain_median(values, found.count);
    for (size_t i = 0; i < found.count; i++)
        values[i] = llabs(values[i] - found.median);
    found.mad = plain_median(values, found.count);
    free(values);
    return found;
}

static float lit_threshold(int64_t level, int64_t mad, const jf_defect_settings *settings)
{
    const float noise = fmaxf(sqrtf((float)JF_MAX(level, 0)), 1.4826F * (float)mad);
    return fmaf((float)settings->sigma, noise, (float)level) + (float)settings->margin;
}

static void learn_pixel(jf_pixel_sums *sums, int32_t value, int64_t level, float threshold)
{
    if (value == PLAIN_ERROR) {
        sums->usable_errors++;
        sums->error_level += level;
    } else {
        sums->value += value;
        sums->lit += value == PLAIN_SATURATED || (float)value > threshold;
    }
}

static void learn_usable_ring(jf_defect_sums *sums, const plain_image *image, const jf_rings *rings,
                              uint32_t first_cell, const jf_defect_settings *settings)
{
    const statistics ring = describe(image, rings, first_cell, JF_SECTORS);
    for (uint32_t cell = first_cell; ring.count >= 64 && cell < first_cell + JF_SECTORS; cell++) {
        const statistics own = describe(image, rings, cell, 1);
        const int64_t level = JF_MAX(ring.median, own.count >= 16 ? own.median : 0);
        const float threshold = lit_threshold(level, ring.mad, settings);
        sums->cells[cell].frames++;
        sums->cells[cell].level += level;
        sums->cells[cell].local_level += own.count >= 16 ? own.median : ring.median;
        for (uint32_t at = rings->cell_start[cell]; at < rings->cell_start[cell + 1]; at++) {
            const uint32_t pixel = rings->order[at];
            if (!image->masked[pixel])
                learn_pixel(&sums->pixels[pixel], image->values[pixel], level, threshold);
        }
    }
}

void plain_learn(jf_defect_sums *sums, const plain_image *image, const jf_rings *rings,
                 const jf_defect_settings *settings)
{
    sums->frames++;
    for (size_t i = 0; i < image->count; i++)
        sums->pixels[i].errors += !image->masked[i] && image->values[i] == PLAIN_ERROR;
    for (uint32_t ring = 0; ring < rings->count; ring++)
        learn_usable_ring(sums, image, rings, ring * JF_SECTORS, settings);
}
