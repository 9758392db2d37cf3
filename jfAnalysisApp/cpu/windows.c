/* Window tests for bands of rows. Column sums slide down a band in vector loops; a window's own
 * sums are then taken only for the pixels that need them. */
#include <stdatomic.h>

#include "cpu/cpu.h"

enum { BAND_ROWS = 192, MARGIN = 32, ARRAYS = 8 };

typedef struct pass_work {
    jf_cpu *cpu;
    const jf_cpu_pass *pass;
    uint32_t band_rows;
    atomic_uint saturated;
} pass_work;

typedef struct band {
    const jf_cpu_pass *pass;
    int32_t top, bottom; /* the row after the last */
    size_t length;       /* of a row padded to whole bitmap words */
    int32_t *scratch;
    uint32_t saturated;
} band;

/* The scratch memory is ARRAYS rows of 32-bit numbers, each with a margin at both ends. */
static int32_t *scratch_row(const band *rows, size_t number)
{
    return rows->scratch + number * (rows->length + 2 * MARGIN) + MARGIN;
}

static size_t scratch_bytes(size_t length)
{
    return ARRAYS * (length + 2 * MARGIN) * sizeof(int32_t);
}

/* Exact sums for every column. */
typedef struct columns {
    int32_t *counts, *sums; /* 31 counts of 25 bits fit */
    uint64_t *squares;
} columns;

JF_VECTORISED static void add_to_columns(const int32_t *restrict values, size_t length,
                                         int32_t sign, int32_t *restrict counts,
                                         int32_t *restrict sums, uint64_t *restrict squares)
{
    for (size_t x = 0; x < length; x++) {
        const int32_t weight = jf_is_valid(values[x]) ? sign : 0, term = weight * values[x];
        counts[x] += weight;
        sums[x] += term;
        squares[x] += (uint64_t)((int64_t)term * values[x]);
    }
}

static void slide_columns(const band *rows, const columns *sums, int32_t y, int32_t sign)
{
    const jf_cpu_pass *pass = rows->pass;
    if (y < 0 || y >= (int32_t)pass->image.height)
        return;
    int32_t *values = scratch_row(rows, 0);
    jf_cpu_load_row(&pass->image, (uint32_t)y, values);
    for (uint32_t word = 0; pass->left_out && word < pass->image.pitch; word++)
        for (uint32_t bits = pass->left_out[(uint32_t)y * pass->image.pitch + word]; bits;
             bits &= bits - 1)
            values[word * 32 + jf_lowest_bit(bits)] = JF_ERROR_VALUE;
    add_to_columns(values, rows->length, sign, sums->counts, sums->sums, sums->squares);
}

/* A window that moves along a row. */
typedef struct window {
    int32_t x;
    jf_moments moments;
} window;

static void move_window(window *at, const columns *sums, int32_t x, int32_t half)
{
    if (x - at->x > half) {
        *at = (window){.x = x};
        for (int32_t column = x - half; column <= x + half; column++) {
            at->moments.count += sums->counts[column];
            at->moments.sum += sums->sums[column];
            at->moments.squares += sums->squares[column];
        }
    }
    for (; at->x < x; at->x++) {
        const int32_t enters = at->x + half + 1, leaves = at->x - half;
        at->moments.count += sums->counts[enters] - sums->counts[leaves];
        at->moments.sum += sums->sums[enters] - sums->sums[leaves];
        at->moments.squares += sums->squares[enters] - sums->squares[leaves];
    }
}

JF_VECTORISED static void flag_at_least(const int32_t *restrict values, size_t length,
                                        int32_t floor, uint8_t *restrict flags)
{
    for (size_t x = 0; x < length; x++)
        flags[x] = values[x] >= floor;
}

JF_VECTORISED static uint32_t count_saturated(const int32_t *values, size_t length)
{
    uint32_t count = 0;
    for (size_t x = 0; x < length; x++)
        count += values[x] == JF_SATURATED_VALUE;
    return count;
}

static void test_row(band *rows, const columns *sums, uint32_t y)
{
    const jf_cpu_pass *pass = rows->pass;
    int32_t *values = scratch_row(rows, 0);
    uint8_t *flags = (uint8_t *)scratch_row(rows, 1);
    jf_cpu_load_row(&pass->image, y, values);
    flag_at_least(values, rows->length, pass->floor, flags);
    rows->saturated += count_saturated(values, rows->length);
    window at = {.x = -2 * MARGIN};
    for (uint32_t word = 0; word < pass->image.pitch; word++) {
        const uint32_t place = y * pass->image.pitch + word;
        const uint32_t left_out = pass->left_out ? pass->left_out[place] : 0;
        uint32_t passed = 0;
        for (uint32_t bits = jf_pack_flags(flags + word * 32); bits; bits &= bits - 1) {
            const uint32_t bit = bits & -bits, x = word * 32 + jf_lowest_bit(bits);
            bool passes = pass->marks_saturated;
            if (values[x] != JF_SATURATED_VALUE) {
                move_window(&at, sums, (int32_t)x, pass->plan->half);
                passes = jf_passes(pass->plan, pass->test, values[x], left_out & bit, at.moments);
            }
            passed |= passes ? bit : 0;
        }
        pass->passed[place] = passed;
    }
}

static void test_band_exactly(band *rows)
{
    const int32_t half = rows->pass->plan->half;
    memset(rows->scratch, 0, scratch_bytes(rows->length));
    const columns sums = {scratch_row(rows, 2), scratch_row(rows, 3),
                          (uint64_t *)(void *)(scratch_row(rows, 4) + MARGIN)};
    for (int32_t y = rows->top - half; y < rows->top + half; y++)
        slide_columns(rows, &sums, y, 1);
    for (int32_t y = rows->top; y < rows->bottom; y++) {
        slide_columns(rows, &sums, y + half, 1);
        test_row(rows, &sums, (uint32_t)y);
        slide_columns(rows, &sums, y - half, -1);
    }
}

static void test_band(void *context, size_t number, int worker)
{
    pass_work *work = context;
    const jf_cpu_pass *pass = work->pass;
    const uint32_t top = (uint32_t)number * work->band_rows;
    band rows = {.pass = pass,
                 .top = (int32_t)top,
                 .bottom = (int32_t)JF_MIN(top + work->band_rows, pass->image.height),
                 .length = (size_t)pass->image.pitch * 32,
                 .scratch = work->cpu->scratch[worker].data};
    if (pass->test != JF_TEST_BOX && pass->plan->half == JF_SCREEN_HALF)
        rows.top = jf_cpu_screen(pass, rows.top, rows.bottom, rows.scratch, &rows.saturated);
    if (rows.top < rows.bottom)
        test_band_exactly(&rows);
    atomic_fetch_add(&work->saturated, rows.saturated);
}

bool jf_cpu_run_pass(jf_cpu *cpu, const jf_cpu_pass *pass, uint32_t *saturated, jf_error *error)
{
    if (!jf_cpu_reserve_scratch(cpu, scratch_bytes((size_t)pass->image.pitch * 32), error))
        return false;
    const uint32_t height = pass->image.height, threads = (uint32_t)jf_pool_threads(cpu->pool);
    pass_work work = {cpu, pass, JF_MAX(JF_MIN(height / threads + 1, BAND_ROWS), MARGIN), 0};
    jf_pool_run(cpu->pool, (height - 1) / work.band_rows + 1, test_band, &work);
    *saturated = atomic_load(&work.saturated);
    return true;
}
