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

static bool is_spot(const jf_spot_plan *plan, const jf_image *image, const run *first)
{
    return jf_has_spot_size(&plan->settings, &first->sums) &&
           !(plan->settings.algorithm == JF_ADAPTIVE &&
             jf_is_fragment(plan, image, &first->sums, first->y));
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
        if (runs[i].parent == i && is_spot(plan, &image, &runs[i]))
            counts->spots_found +=
                jf_make_spot(plan, &runs[i].sums, runs[i].y, &spots[counts->spots_found]);
    const uint32_t limit = (uint32_t)plan->settings.max_spots;
    return counts->spots_found <= limit ||
           keep_most_intense(cpu, counts->spots_found, limit, error);
}
