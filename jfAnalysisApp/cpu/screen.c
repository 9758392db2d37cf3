/* The quick dispersion screen. Counts are clamped to 16 bits, and so are their sums: a sum only
 * wraps in a window whose squares keep it anyway. */
#include "cpu/cpu.h"

enum {
    WINDOW = 2 * JF_SCREEN_HALF + 1,
    KEPT_ROWS = WINDOW + 1,
    MARGIN = 32,
    STRETCH = 256 /* pixels that are screened, or passed over, together */
};

/* All have a margin of zeros at both ends. */
typedef struct sliding {
    size_t length; /* of a row padded to whole bitmap words */
    int16_t *rows[KEPT_ROWS];
    uint16_t *sums;
    uint32_t *squares;
} sliding;

static sliding lay_out(void *scratch, size_t length)
{
    const size_t padded = length + (size_t)2 * MARGIN;
    memset(scratch, 0, padded * (sizeof(uint32_t) + (KEPT_ROWS + 1) * sizeof(uint16_t)));
    sliding all = {.length = length, .squares = (uint32_t *)scratch + MARGIN};
    all.sums = (uint16_t *)(all.squares + length + MARGIN) + MARGIN;
    for (size_t row = 0; row < KEPT_ROWS; row++)
        all.rows[row] = (int16_t *)all.sums + (row + 1) * padded;
    return all;
}

/* Both return whether any pixel, masked or not, may be saturated. */
JF_VECTORISED static bool clamp_narrow(const jf_image *image, const uint16_t *restrict words,
                                       int16_t *restrict row)
{
    const uint32_t valid_end = image->valid_from + image->valid_count;
    const bool any_valid = image->valid_count > 0 && image->valid_from <= UINT16_MAX;
    const uint16_t lowest = any_valid ? (uint16_t)image->valid_from : 1;
    const uint16_t highest = any_valid ? (uint16_t)JF_MIN(valid_end - 1, UINT16_MAX) : 0;
    const uint16_t saturated_from = (uint16_t)JF_MIN(image->saturated_from, UINT16_MAX);
    uint16_t nearest = UINT16_MAX;
    for (size_t x = 0, width = image->width; x < width; x++) {
        const uint16_t word = words[x], clamped = JF_MIN(word, (uint16_t)JF_SCREEN_CLAMP);
        const uint16_t past = (uint16_t)(word - saturated_from);
        row[x] = (int16_t)(((word >= lowest) & (word <= highest)) ? clamped : 0);
        nearest = JF_MIN(nearest, past);
    }
    return nearest < image->saturated_count;
}

JF_VECTORISED static bool clamp_wide(const jf_image *image, const uint32_t *restrict words,
                                     int16_t *restrict row)
{
    const jf_image own = *image;
    uint32_t nearest = UINT32_MAX;
    for (size_t x = 0; x < own.width; x++) {
        const int32_t value = jf_word_is_valid(&own, words[x]) ? (int32_t)words[x] : 0;
        const uint32_t past = words[x] - own.saturated_from;
        row[x] = (int16_t)JF_MAX(JF_MIN(value, JF_SCREEN_CLAMP), -JF_SCREEN_CLAMP);
        nearest = JF_MIN(nearest, past);
    }
    return nearest < own.saturated_count;
}

/* Pixels that are not valid become 0. Returns the number of saturated ones. */
static uint32_t load_clamped(const jf_image *image, uint32_t y, int16_t *row)
{
    const size_t first = (size_t)y * image->width;
    const bool may_saturate =
        image->wide ? clamp_wide(image, (const uint32_t *)image->pixels + first, row)
                    : clamp_narrow(image, (const uint16_t *)image->pixels + first, row);
    const uint32_t *mask = image->mask + (size_t)y * image->pitch;
    for (uint32_t word = 0; word < image->pitch; word++)
        if (mask[word] == UINT32_MAX)
            memset(row + word * 32, 0, 32 * sizeof *row);
        else
            for (uint32_t bits = mask[word]; bits; bits &= bits - 1)
                row[word * 32 + jf_lowest_bit(bits)] = 0;
    uint32_t saturated = 0;
    for (uint32_t x = 0; may_saturate && x < image->width; x++)
        saturated += jf_image_value(image, x, y) == JF_SATURATED_VALUE;
    return saturated;
}

JF_VECTORISED static void slide(const int16_t *restrict entering, const int16_t *restrict leaving,
                                size_t length, uint16_t *restrict sums, uint32_t *restrict squares)
{
    for (size_t x = 0; x < length; x++) {
        const int16_t change = (int16_t)(entering[x] - leaving[x]),
                      both = (int16_t)(entering[x] + leaving[x]);
        sums[x] = (uint16_t)(sums[x] + change);
        squares[x] += (uint32_t)(change * both);
    }
}

/* With the usual slope, a window whose squares are at most twice its sum cannot be dispersed. Where
 * that holds for every column, as it does on weak frames, no window need be summed. */
JF_VECTORISED static bool is_quiet(const uint16_t *sums, const uint32_t *squares, ptrdiff_t length)
{
    int32_t most = 0;
    for (ptrdiff_t x = -8; x < length + 8; x++) {
        const int32_t excess = (int32_t)squares[x] - 2 * (int16_t)sums[x];
        most = JF_MAX(most, excess);
    }
    return most == 0;
}

/* Flags the windows that may be dispersed, and returns how many there are. */
JF_VECTORISED static uint32_t screen(const uint16_t *restrict sums,
                                     const uint32_t *restrict squares, ptrdiff_t length,
                                     uint16_t slope, uint8_t *restrict flags)
{
    uint16_t kept = 0;
    for (ptrdiff_t x = 0; x < length; x++) {
        const uint16_t *s = sums + x;
        const uint32_t *q = squares + x;
        const uint16_t sum = (uint16_t)(s[-3] + s[-2] + s[-1] + s[0] + s[1] + s[2] + s[3]);
        const uint32_t square = q[-3] + q[-2] + q[-1] + q[0] + q[1] + q[2] + q[3];
        const uint16_t flag =
            (uint16_t)((jf_screen_margin(slope, sum, square) | (0U - square / JF_SCREEN_SQUARES)) >>
                       31);
        flags[x] = (uint8_t)flag;
        kept = (uint16_t)(kept + flag);
    }
    return kept;
}

static uint32_t test_survivors(const jf_cpu_pass *pass, uint32_t survivors, uint32_t first_x,
                               uint32_t y)
{
    uint32_t passed = 0;
    for (; survivors; survivors &= survivors - 1) {
        const uint32_t x = first_x + jf_lowest_bit(survivors);
        const int32_t value = jf_image_value(&pass->image, x, y);
        if (jf_is_valid(value) &&
            (pass->test == JF_TEST_DISPERSED || value > pass->plan->settings.global_threshold) &&
            jf_passes(pass->plan, pass->test, value, false,
                      jf_window_moments(&pass->image, NULL, x, y, JF_SCREEN_HALF)))
            passed |= 1U << x % 32;
    }
    return passed;
}

/* Returns the number of survivors. */
static uint32_t test_row(const jf_cpu_pass *pass, const sliding *all, uint32_t y)
{
    const uint16_t slope = (uint16_t)pass->plan->dispersion_screen;
    const uint32_t *mask = pass->image.mask + (size_t)y * pass->image.pitch;
    uint32_t *passed = memset(pass->passed + (size_t)y * pass->image.pitch, 0, all->length / 8);
    uint32_t survivors = 0;
    bool may_be_quiet = slope >= 2 * JF_SCREEN_PIXELS;
    for (uint32_t first = 0, loud = 0; first < all->length; first += STRETCH) {
        const ptrdiff_t length = (ptrdiff_t)JF_MIN(all->length - first, STRETCH);
        uint8_t flags[STRETCH];
        if (may_be_quiet && is_quiet(all->sums + first, all->squares + first, length)) {
            loud = 0;
            continue;
        }
        may_be_quiet &= ++loud < 3;
        const uint32_t kept = screen(all->sums + first, all->squares + first, length, slope, flags);
        for (uint32_t x = first; kept > 0 && x < first + length; x += 32)
            passed[x / 32] =
                test_survivors(pass, jf_pack_flags(flags + (x - first)) & ~mask[x / 32], x, y);
        survivors += kept;
    }
    return survivors;
}

int32_t jf_cpu_screen(const jf_cpu_pass *pass, int32_t top, int32_t bottom, void *scratch,
                      uint32_t *saturated)
{
    const sliding all = lay_out(scratch, (size_t)pass->image.pitch * 32);
    uint32_t saturated_in[KEPT_ROWS] = {0};
    size_t survivors = 0;
    for (size_t step = 0, rows_done = 0; top < bottom; step++) {
        const int32_t y = top - (int32_t)rows_done - JF_SCREEN_HALF + (int32_t)step;
        int16_t *entering = all.rows[step % KEPT_ROWS];
        if (y >= 0 && y < (int32_t)pass->image.height)
            saturated_in[step % KEPT_ROWS] = load_clamped(&pass->image, (uint32_t)y, entering);
        else
            memset(entering, 0, all.length * sizeof *entering);
        slide(entering, all.rows[(step + 1) % KEPT_ROWS], all.length, all.sums, all.squares);
        if (step + 1 < WINDOW)
            continue;
        survivors += test_row(pass, &all, (uint32_t)top++);
        *saturated += saturated_in[(step - JF_SCREEN_HALF) % KEPT_ROWS];
        if (survivors > all.length * (++rows_done + 16) / 8)
            break;
    }
    return top;
}
