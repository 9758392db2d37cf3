/* Adaptive: a pixel that reaches its ring's threshold is a candidate, and is then held against its
 * window. */
#include <stdatomic.h>

#include "cpu/cpu.h"
#include "stages/adaptive.h"

enum { RINGS_A_STEP = 8, MOST_WINDOW_ROWS = 31, PATCH_WORDS = 3, LANES = 32 };

typedef struct marking {
    jf_cpu *cpu;
    const jf_spot_plan *plan;
    const jf_image *image;
    uint32_t *strong;
    atomic_uint saturated;
} marking;

/* The rows of a window, under one word of the bitmap and the two beside it. */
typedef struct patch {
    int32_t values[MOST_WINDOW_ROWS][PATCH_WORDS * 32];
    uint32_t rows;
} patch;

JF_VECTORISED static jf_ring_moments sum_up_to(const int32_t *values, size_t count, int32_t highest)
{
    enum { RUN = 1 << 15 }; /* whose squares fit 64 bits */
    jf_ring_moments ring = {0};
    for (size_t first = 0; first < count; first += RUN) {
        jf_moments run = {0};
        for (size_t i = first; i < JF_MIN(first + RUN, count); i++) {
            const int32_t taken = (values[i] > JF_CPU_MASKED) & (values[i] <= highest);
            const int32_t value = taken ? values[i] : 0;
            run.count += taken;
            run.sum += value;
            run.squares += (uint64_t)((int64_t)value * value);
        }
        ring.count += run.count, ring.sum += run.sum, ring.squares += run.squares;
    }
    return ring;
}

/* False if there are under `fewest` valid pixels. */
static bool find_background(const jf_spot_settings *settings, const int32_t *values, size_t count,
                            int64_t fewest, jf_ring_search *search)
{
    *search = jf_ring_search_start();
    jf_ring_moments kept = sum_up_to(values, count, search->limit);
    if (kept.count < fewest)
        return false;
    while (jf_ring_search_on(search, kept, settings->gain))
        kept = sum_up_to(values, count, search->limit);
    return true;
}

/* Returns how many are saturated. Neighbouring rings share cache lines. */
static uint32_t mark_from(const marking *work, const uint32_t *order, const int32_t *values,
                          uint32_t count, int32_t threshold)
{
    uint32_t saturated = 0;
    for (uint32_t i = 0; i < count; i++)
        if (values[i] >= threshold) {
            const uint32_t x = order[i] % work->image->width, y = order[i] / work->image->width;
            __atomic_fetch_or(&work->strong[y * work->image->pitch + x / 32], 1U << x % 32,
                              __ATOMIC_RELAXED);
            saturated += values[i] == JF_SATURATED_VALUE;
        }
    return saturated;
}

static uint32_t mark_ring(const marking *work, const jf_rings *rings, uint32_t ring,
                          const int32_t *values)
{
    const jf_spot_settings *settings = &work->plan->settings;
    const uint32_t *starts = rings->cell_start + (size_t)ring * JF_SECTORS;
    jf_ring_search search;
    const bool is_long = find_background(settings, values, starts[JF_SECTORS] - starts[0],
                                         JF_MIN_RING_PIXELS, &search);
    const int32_t of_ring = is_long ? jf_ring_threshold(settings, &search) : settings->photon_floor;
    const bool is_uneven = is_long && jf_is_uneven(settings, &search);
    uint32_t saturated = 0;
    for (int sector = 0; sector < JF_SECTORS; sector++) {
        const int32_t *cell = values + (starts[sector] - starts[0]);
        const uint32_t count = starts[sector + 1] - starts[sector];
        const int32_t of_cell =
            is_uneven && find_background(settings, cell, count, JF_LEAST_SEARCHED_CELL, &search)
                ? jf_cell_threshold(settings, &search)
                : of_ring;
        saturated +=
            mark_from(work, rings->order + starts[sector], cell, count, JF_MIN(of_ring, of_cell));
    }
    return saturated;
}

static void mark_candidates(void *context, size_t step, int worker)
{
    marking *work = context;
    const jf_rings *rings = work->cpu->maps[JF_MAP_SPOTS].rings;
    int32_t *values = work->cpu->scratch[worker].data;
    const uint32_t first = (uint32_t)step * RINGS_A_STEP;
    uint32_t saturated = 0;
    for (uint32_t ring = first; ring < JF_MIN(first + RINGS_A_STEP, rings->count); ring++) {
        jf_cpu_load_ring(work->cpu, JF_MAP_SPOTS, work->image, ring, values);
        saturated += mark_ring(work, rings, ring, values);
    }
    atomic_fetch_add(&work->saturated, saturated);
}

static void load_patch(const marking *work, uint32_t word, uint32_t y, patch *around)
{
    const jf_image *image = work->image;
    const jf_box box = jf_box_around(1, image->height, 0, y, (uint32_t)work->plan->half);
    const uint32_t first = word > 0 ? word - 1 : 0, end = JF_MIN(word + 2, image->pitch);
    around->rows = box.bottom - box.top + 1;
    for (uint32_t row = 0; row < around->rows; row++) {
        for (size_t x = 0; end - first < PATCH_WORDS && x < PATCH_WORDS * 32; x++)
            around->values[row][x] = JF_ERROR_VALUE;
        jf_cpu_load_words(image, box.top + row, first, end,
                          around->values[row] + (first + 1 - word) * 32);
    }
}

/* A whole number of vectors is read from each row, and the columns past the window count nothing.
 */
JF_VECTORISED static bool stands_out(const jf_spot_plan *plan, const patch *around, uint32_t bit,
                                     const jf_candidate *pixel)
{
    const int32_t ceiling = pixel->ceiling, width = 2 * plan->half + 1;
    int32_t counts[LANES] = {0}, sums[LANES] = {0}, valid[LANES] = {0};
    uint64_t squares[LANES] = {0};
    for (uint32_t row = 0; row < around->rows; row++) {
        const int32_t *values = around->values[row] + 32 + bit - plan->half;
        for (int x = 0; x < LANES; x++) {
            const int32_t is_kept = (values[x] != JF_ERROR_VALUE) & (values[x] <= ceiling);
            const int32_t term = values[x] & -is_kept;
            valid[x] += (values[x] != JF_ERROR_VALUE) & (values[x] != JF_SATURATED_VALUE);
            counts[x] += is_kept;
            sums[x] += term;
            squares[x] += (uint64_t)((int64_t)term * term);
        }
    }
    jf_moments kept = {0};
    int32_t brighter = 0;
    for (int32_t x = 0; x < width; x++) {
        kept.count += counts[x], kept.sum += sums[x], kept.squares += squares[x];
        brighter += valid[x] - counts[x];
    }
    return jf_stands_out(plan, pixel, kept, brighter);
}

static jf_candidate look_around(const marking *work, uint32_t x, uint32_t y, int32_t value)
{
    jf_candidate pixel = {.value = value, .ceiling = jf_window_ceiling(work->plan, value)};
    int32_t near[JF_NEAR_PIXELS];
    for (uint32_t place = 0; place < JF_NEAR_PIXELS; place++)
        near[place] = jf_near_value(work->image, x, y, place);
    for (uint32_t place = 0; place < JF_NEAR_PIXELS; place++) {
        const jf_relief own =
            jf_relief_at(work->plan, &pixel, place, near[place], near[jf_facing_place(place)]);
        pixel.relief.falls_away |= own.falls_away;
        pixel.relief.is_overlooked |= own.is_overlooked;
        pixel.relief.has_low_banks |= own.has_low_banks;
        pixel.relief.has_high_banks |= own.has_high_banks;
        pixel.relief.far_below += own.far_below;
        pixel.relief.rise += own.rise;
    }
    return pixel;
}

static bool is_strong(const marking *work, const patch *around, uint32_t x, uint32_t y,
                      int32_t value)
{
    const jf_candidate pixel = look_around(work, x, y, value);
    return !jf_is_in_valley(pixel.relief) &&
           (jf_is_steep_summit(pixel.relief) || stands_out(work->plan, around, x % 32, &pixel));
}

static void test_candidates(void *context, size_t y, int worker)
{
    (void)worker;
    const marking *work = context;
    uint32_t *words = work->strong + y * work->image->pitch;
    patch around;
    for (uint32_t word = 0; word < work->image->pitch; word++) {
        if (words[word])
            load_patch(work, word, (uint32_t)y, &around);
        for (uint32_t bits = words[word]; bits; bits &= bits - 1) {
            const uint32_t bit = jf_lowest_bit(bits), x = word * 32 + bit;
            const int32_t value = jf_image_value(work->image, x, (uint32_t)y);
            if (value != JF_SATURATED_VALUE && !is_strong(work, &around, x, (uint32_t)y, value))
                words[word] &= ~(1U << bit);
        }
    }
}

bool jf_cpu_mark_adaptively(jf_cpu *cpu, const jf_spot_plan *plan, const jf_image *image,
                            uint32_t *saturated, jf_error *error)
{
    const jf_pixel_map *map = &cpu->maps[JF_MAP_SPOTS];
    if (!jf_cpu_reserve_scratch(cpu, map->rings->longest * sizeof(int32_t), error) ||
        !jf_buffer_zero(&cpu->strong, jf_bitmap_bytes(map->mask), error))
        return false;
    marking work = {cpu, plan, image, cpu->strong.data, 0};
    jf_pool_run(cpu->pool, (map->rings->count - 1) / RINGS_A_STEP + 1, mark_candidates, &work);
    jf_pool_run(cpu->pool, image->height, test_candidates, &work);
    *saturated = atomic_load(&work.saturated);
    return true;
}
