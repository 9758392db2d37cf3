/* Joins runs of strong pixels into spots. */
#include <stdlib.h>

#include "cpu/cpu.h"
#include "stages/fragments.h"

/* Strong pixels side by side. A spot's sums gather in its first run. */
typedef struct run {
    jf_spot_sums sums;
    uint32_t y, left, right;
    uint32_t parent; /* never a later run */
} run;

static uint32_t list_runs(const jf_spot_plan *plan, const jf_image *image, const uint32_t *strong,
                          run *runs)
{
    uint32_t count = 0;
    for (uint32_t place = 0; place < image->pitch * image->height; place++)
        for (uint32_t bits = strong[place]; bits; bits &= bits - 1) {
            const uint32_t y = place / image->pitch,
                           x = place % image->pitch * 32 + jf_lowest_bit(bits);
            const jf_spot_sums pixel =
                jf_spot_sums_of_pixel(plan, jf_image_value(image, x, y), x, y);
            if (count > 0 && runs[count - 1].y == y && runs[count - 1].right + 1 == x) {
                jf_spot_sums_join(&runs[count - 1].sums, &pixel);
                runs[count - 1].right = x;
            } else {
                runs[count] = (run){pixel, y, x, x, count};
                count++;
            }
        }
    return count;
}

static uint32_t find_first(run *runs, uint32_t index)
{
    while (runs[index].parent != index)
        index = runs[index].parent = runs[runs[index].parent].parent;
    return index;
}

static void join(run *runs, uint32_t one, uint32_t other)
{
    one = find_first(runs, one), other = find_first(runs, other);
    if (one == other)
        return;
    const uint32_t first = JF_MIN(one, other), later = JF_MAX(one, other);
    runs[later].parent = first;
    jf_spot_sums_join(&runs[first].sums, &runs[later].sums);
}

/* `reach` is 1 if corners touch, else 0. */
static void join_rows(run *runs, uint32_t count, uint32_t reach)
{
    uint32_t above = 0;
    for (uint32_t i = 0; i < count; i++) {
        const run *own = &runs[i];
        while (runs[above].y + 1 < own->y ||
               (runs[above].y + 1 == own->y && runs[above].right + reach < own->left))
            above++;
        for (uint32_t j = above; runs[j].y + 1 == own->y && runs[j].left <= own->right + reach; j++)
            join(runs, i, j);
    }
}

static bool is_fragment(const jf_spot_plan *plan, const jf_image *image, const run *first)
{
    if (plan->settings.algorithm != JF_ADAPTIVE || !jf_may_be_fragment(&first->sums))
        return false;
    const jf_fragment_site site = jf_fragment_site_of(plan, &first->sums, first->y);
    jf_pixel_tally blocks[JF_SLOPE_BLOCKS] = {0};
    for (int32_t block = 0; block < JF_SLOPE_BLOCKS; block++)
        for (int32_t row = 0; row < JF_BLOCK_SIDE; row++)
            blocks[block] =
                jf_joined_tallies(blocks[block], jf_block_row(image, &site, block, row));
    const double ground = jf_ground_with_core(plan, &site, blocks[JF_CORE_BLOCK]);
    bool has_higher_block = false;
    for (int32_t block = 0; block < JF_SLOPE_BLOCKS; block++)
        has_higher_block |= jf_is_higher_block(blocks[block], blocks[JF_CORE_BLOCK]);
    uint32_t raised = 0, valid = 0;
    for (int32_t bearing = 0; bearing < JF_BEARINGS; bearing++) {
        if (jf_is_ridge(jf_joined_tallies(jf_half_line(image, &site, bearing, 1),
                                          jf_half_line(image, &site, bearing, -1)),
                        ground))
            return true;
        const int32_t rim = jf_rim_value(image, &site, bearing);
        valid += jf_is_valid(rim), raised += jf_is_valid(rim) && rim > ground;
    }
    return jf_is_on_slope(has_higher_block, raised, valid);
}

static int by_falling_value(const void *a, const void *b)
{
    const int64_t one = *(const int64_t *)a, other = *(const int64_t *)b;
    return (one < other) - (one > other);
}

/* Moves the `limit` most intense spots to the front, in their order. */
static bool keep_most_intense(jf_cpu *cpu, uint32_t count, uint32_t limit, jf_error *error)
{
    if (!jf_buffer_reserve(&cpu->sorting, count * sizeof(int64_t), error))
        return false;
    jf_spot *spots = cpu->spots.data;
    int64_t *intensities = cpu->sorting.data;
    for (uint32_t i = 0; i < count; i++)
        intensities[i] = spots[i].intensity;
    qsort(intensities, count, sizeof *intensities, by_falling_value);
    const int64_t cut = intensities[limit - 1];
    uint32_t ties = 0, kept = 0;
    for (uint32_t i = 0; i < limit; i++)
        ties += intensities[i] == cut;
    for (uint32_t i = 0; i < count; i++)
        if (spots[i].intensity > cut || (spots[i].intensity == cut && ties > 0)) {
            ties -= spots[i].intensity == cut;
            spots[kept++] = spots[i];
        }
    return true;
}

bool jf_cpu_group(jf_cpu *cpu, const jf_job *job, jf_outcome *outcome, jf_error *error)
{
    const jf_spot_plan *plan = &job->spots;
    const jf_image image = jf_cpu_image(cpu, job, JF_MAP_SPOTS);
    jf_counts *counts = &outcome->counts;
    outcome->spots = cpu->spots.data;
    counts->strong = jf_bitmap_count(&(jf_bitmap){cpu->strong.data, image.pitch, image.height});
    if (jf_is_crowded(plan->window, counts->strong))
        return true;
    if (!jf_buffer_reserve(&cpu->runs, counts->strong * sizeof(run), error))
        return false;
    run *runs = cpu->runs.data;
    const uint32_t run_count = list_runs(plan, &image, cpu->strong.data, runs);
    if (!jf_buffer_reserve(&cpu->spots, run_count * sizeof(jf_spot), error))
        return false;
    join_rows(runs, run_count, jf_uses_box(plan));
    jf_spot *spots = cpu->spots.data;
    outcome->spots = spots;
    for (uint32_t i = 0; i < run_count; i++)
        counts->spots_found +=
            runs[i].parent == i &&
            jf_make_spot(plan, &runs[i].sums, runs[i].y, &spots[counts->spots_found]) &&
            !is_fragment(plan, &image, &runs[i]);
    const uint32_t limit = (uint32_t)plan->settings.max_spots;
    return counts->spots_found <= limit ||
           keep_most_intense(cpu, counts->spots_found, limit, error);
}
