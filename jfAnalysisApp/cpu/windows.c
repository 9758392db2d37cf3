/* Window tests for bands of rows. Column sums slide down a band in vector loops; a window's own
 * sums are then taken only for the pixels that need them. */
#include <stdatomic.h>

#include "cpu/cpu.h"

enum { BAND_ROWS = 192, MARGIN = 32, SCREEN_ROWS = 2 * JF_SCREEN_HALF + 2, ARRAYS = 16 };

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

/* Packs flags of 0 or 1 into bits: the product gathers eight bytes' lowest bits in its top byte. */
static uint32_t pack_flags(const uint8_t *flags)
{
    uint32_t word = 0;
    for (int part = 0; part < 4; part++) {
        uint64_t eight;
        memcpy(&eight, flags + 8 * part, sizeof eight);
        word |= (uint32_t)(eight * 0x0102040810204080U >> 56) << 8 * part;
    }
    return word;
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
        const uint32_t wanted = pass->wanted ? pass->wanted[place] : UINT32_MAX;
        uint32_t passed = 0;
        for (uint32_t bits = wanted ? wanted & pack_flags(flags + word * 32) : 0; bits;
             bits &= bits - 1) {
            const uint32_t bit = jf_lowest_bit(bits), x = word * 32 + bit;
            bool passes = pass->marks_saturated;
            if (values[x] != JF_SATURATED_VALUE) {
                move_window(&at, sums, (int32_t)x, pass->plan->half);
                passes =
                    jf_passes(pass->plan, pass->test, values[x], left_out >> bit & 1, at.moments);
            }
            passed |= (uint32_t)passes << bit;
        }
        pass->passed[place] = passed;
    }
}

static void test_band_exactly(band *rows)
{
    const int32_t half = rows->pass->plan->half;
    memset(rows->scratch, 0, scratch_bytes(rows->length) / ARRAYS * 6);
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

/* Clamps a new row in place, slides the columns over it, and counts its saturated pixels. */
JF_VECTORISED static uint32_t slide_clamped(int32_t *restrict entering,
                                            const int32_t *restrict leaving, size_t length,
                                            int32_t *restrict sums, int32_t *restrict squares)
{
    uint32_t saturated = 0;
    for (size_t x = 0; x < length; x++) {
        const int32_t clamped = JF_MAX(JF_MIN(entering[x], JF_SCREEN_CLAMP), -JF_SCREEN_CLAMP);
        const int32_t value = jf_is_valid(entering[x]) ? clamped : 0;
        saturated += entering[x] == JF_SATURATED_VALUE;
        entering[x] = value;
        sums[x] += value - leaving[x];
        squares[x] += (value - leaving[x]) * (value + leaving[x]);
    }
    return saturated;
}

JF_VECTORISED static uint32_t screen_row(const int32_t *restrict sums,
                                         const uint32_t *restrict squares, ptrdiff_t length,
                                         int32_t slope, uint8_t *restrict flags)
{
    uint32_t kept = 0;
    for (ptrdiff_t x = 0; x < length; x++) {
        int32_t sum = 0;
        uint32_t square = 0;
        for (ptrdiff_t column = -JF_SCREEN_HALF; column <= JF_SCREEN_HALF; column++) {
            sum += sums[x + column];
            square += squares[x + column];
        }
        flags[x] =
            (uint8_t)((jf_screen_margin(slope, sum, square) >> 31) | (square >= JF_SCREEN_SQUARES));
        kept += flags[x];
    }
    return kept;
}

static void test_survivors(const jf_cpu_pass *pass, uint32_t y, const uint8_t *flags, bool any)
{
    const jf_image *image = &pass->image;
    memset(pass->passed + y * image->pitch, 0, image->pitch * sizeof *pass->passed);
    for (uint32_t word = 0; any && word < image->pitch; word++) {
        const uint32_t place = y * image->pitch + word;
        for (uint32_t bits = pack_flags(flags + word * 32) & ~image->mask[place]; bits;
             bits &= bits - 1) {
            const uint32_t x = word * 32 + jf_lowest_bit(bits);
            const int32_t value = jf_image_value(image, x, y);
            if (jf_is_valid(value) &&
                (pass->test == JF_TEST_DISPERSED ||
                 value > pass->plan->settings.global_threshold) &&
                jf_passes(pass->plan, pass->test, value, false,
                          jf_window_moments(image, NULL, x, y, JF_SCREEN_HALF)))
                pass->passed[place] |= 1U << x % 32;
        }
    }
}

/* The dispersion tests behind a quick screen. It gives up, with rows->top at the first row not
 * done, where so many pixels survive that exact column sums are the faster way. */
static void screen_band(band *rows)
{
    const jf_cpu_pass *pass = rows->pass;
    int32_t *sums = scratch_row(rows, SCREEN_ROWS), *squares = scratch_row(rows, SCREEN_ROWS + 1);
    uint8_t *flags = (uint8_t *)scratch_row(rows, SCREEN_ROWS + 2);
    uint32_t saturated[SCREEN_ROWS] = {0};
    const int32_t first = rows->top - JF_SCREEN_HALF;
    size_t survivors = 0;
    memset(rows->scratch, 0, scratch_bytes(rows->length));
    for (int32_t y = first; rows->top < rows->bottom; y++) {
        const size_t place = (size_t)(y - first) % SCREEN_ROWS;
        int32_t *entering = scratch_row(rows, place);
        if (y >= 0 && y < (int32_t)pass->image.height)
            jf_cpu_load_row(&pass->image, (uint32_t)y, entering);
        else
            memset(entering, 0, rows->length * sizeof *entering);
        saturated[place] = slide_clamped(entering, scratch_row(rows, (place + 1) % SCREEN_ROWS),
                                         rows->length, sums, squares);
        if (y < rows->top + JF_SCREEN_HALF)
            continue;
        const uint32_t kept = screen_row(sums, (uint32_t *)squares, (ptrdiff_t)rows->length,
                                         pass->plan->dispersion_screen, flags);
        survivors += kept;
        if (survivors > rows->length * (size_t)(y - first + 64) / 8)
            return;
        test_survivors(pass, (uint32_t)rows->top++, flags, kept > 0);
        rows->saturated += saturated[(place + SCREEN_ROWS - JF_SCREEN_HALF) % SCREEN_ROWS];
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
        screen_band(&rows);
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
