/* Paints a frame row by row: background, spots, shadow, defects, then the detector's own encoding.
 */
#include <stdlib.h>

#include "sim/internal.h"

#define EXTRA_SPOT_WIDTH 0.5 /* pixels, as a standard deviation */
#define INTERMITTENT_SHARE 0.25

enum { SPOT_SIGMAS = 4, WIDEST_STAMP = 2 * SPOT_SIGMAS * JF_SIM_WIDEST_SPOT + 2 };
enum { GAP = -1, UNREADABLE = -2 };

/* A spot's box of pixels, and how its counts are shared among the columns. */
typedef struct stamp {
    int32_t left, top, right, bottom; /* right and bottom lie outside */
    double y, sigma, counts;
    float columns[WIDEST_STAMP];
} stamp;

typedef struct painter {
    const jf_simulator *simulator;
    int32_t width;
    int32_t *row;
    jf_random random;
    stamp *stamps; /* by their top row */
    size_t stamp_count;
    size_t next_stamp, next_defect; /* those before are done with */
} painter;

static stamp stamp_of(const jf_sim_settings *settings, const jf_true_spot *spot)
{
    const double sigma = spot->h || spot->k || spot->l ? settings->spot_width : EXTRA_SPOT_WIDTH;
    /* A weak spot ends sooner, where under a hundredth of a count lies outside. */
    const double reach = sigma * fmin(sqrt(2 * log1p(100 * spot->counts)), SPOT_SIGMAS);
    stamp made = {.left = (int32_t)fmax(spot->x - reach, 0),
                  .top = (int32_t)fmax(spot->y - reach, 0),
                  .right = (int32_t)fmin(ceil(spot->x + reach), settings->width),
                  .bottom = (int32_t)ceil(spot->y + reach),
                  .y = spot->y,
                  .sigma = sigma,
                  .counts = spot->counts};
    for (int32_t x = made.left; x < made.right; x++)
        made.columns[x - made.left] =
            (float)jf_sim_gaussian_share((x - spot->x) / sigma, (x + 1 - spot->x) / sigma);
    return made;
}

/* A full order, so that frames do not depend on how the C library sorts. */
static int by_top(const void *first, const void *second)
{
    const stamp *a = first, *b = second;
    if (a->top != b->top)
        return a->top - b->top;
    return a->left != b->left ? a->left - b->left
                              : (a->counts > b->counts) - (a->counts < b->counts);
}

static bool cut_stamps(painter *brush, uint32_t index, jf_error *error)
{
    jf_true_spot *spots = jf_simulator_spots(brush->simulator, index, &brush->stamp_count, error);
    brush->stamps = spots ? jf_allocate(brush->stamp_count, sizeof(stamp), error) : NULL;
    if (brush->stamps) {
        for (size_t i = 0; i < brush->stamp_count; i++)
            brush->stamps[i] = stamp_of(&brush->simulator->settings, &spots[i]);
        qsort(brush->stamps, brush->stamp_count, sizeof(stamp), by_top);
    }
    free(spots);
    return brush->stamps != NULL;
}

static void add_photons(painter *brush, int32_t x, double mean)
{
    const double counts = brush->row[x] + jf_poisson(&brush->random, mean);
    brush->row[x] = (int32_t)JF_MIN(counts, INT32_MAX);
}

static void paint_background(painter *brush, int32_t y)
{
    const jf_sim_background *background = &brush->simulator->background;
    const int32_t width = brush->width;
    const uint8_t *levels = background->level_of + (size_t)y * (size_t)width;
    const jf_poisson_table *tables = background->tables;
    int32_t *row = brush->row;
    jf_random random = brush->random;
    for (int32_t x = 0; tables && x < width; x++)
        row[x] = (int32_t)jf_poisson_lookup(&tables[levels[x]], (uint32_t)jf_random_bits(&random));
    brush->random = random;
    for (int32_t x = 0; !tables && x < width; x++) {
        row[x] = 0;
        add_photons(brush, x, background->means[levels[x]]);
    }
}

static void paint_spots(painter *brush, int32_t y)
{
    while (brush->next_stamp < brush->stamp_count && brush->stamps[brush->next_stamp].bottom <= y)
        brush->next_stamp++;
    for (size_t i = brush->next_stamp; i < brush->stamp_count && brush->stamps[i].top <= y; i++) {
        const stamp *spot = &brush->stamps[i];
        if (y >= spot->bottom)
            continue;
        const double counts = spot->counts * jf_sim_gaussian_share((y - spot->y) / spot->sigma,
                                                                   (y + 1 - spot->y) / spot->sigma);
        for (int32_t x = spot->left; x < spot->right; x++)
            add_photons(brush, x, counts * spot->columns[x - spot->left]);
    }
}

/* No spot shows in the shadow. */
static void paint_shadow(painter *brush, int32_t y)
{
    const jf_simulator *simulator = brush->simulator;
    for (int32_t x = 0; simulator->settings.stop_radius > 0 && x < brush->width; x++)
        if (jf_simulator_in_shadow(simulator, (uint32_t)x, (uint32_t)y)) {
            brush->row[x] = 0;
            add_photons(brush, x, jf_simulator_background(simulator, (uint32_t)x, (uint32_t)y));
        }
}

static void paint_defects(painter *brush, int32_t y)
{
    const jf_simulator *simulator = brush->simulator;
    for (; brush->next_defect < simulator->defect_count; brush->next_defect++) {
        const jf_true_defect *defect = &simulator->defects[brush->next_defect];
        if (defect->y != (uint32_t)y)
            return;
        if (defect->verdict == JF_DEAD)
            brush->row[defect->x] = 0;
        else if (defect->verdict == JF_ERROR_PIXEL)
            brush->row[defect->x] = UNREADABLE;
        else if (defect->verdict == JF_HOT ||
                 jf_random_uniform(&brush->random) < INTERMITTENT_SHARE)
            add_photons(brush, (int32_t)defect->x, defect->excess);
    }
}

JF_VECTORISED static void saturate_and_mask(int32_t *row, const uint32_t *gaps, int32_t width,
                                            int32_t saturated)
{
    for (int32_t x = 0; x < width; x++) {
        const int32_t counts = JF_MIN(row[x], saturated);
        row[x] = gaps[x] ? GAP : counts;
    }
}

/* Signed and floating pixels hold the markers as they are. Unsigned ones hold all ones for both. */
static void store_row(const int32_t *row, int32_t width, jf_pixel_type type, void *pixels)
{
#define STORE(label, stored, value)                                                                \
    case label:                                                                                    \
        for (int32_t x = 0; x < width; x++)                                                        \
            ((stored *)pixels)[x] = (stored)(value); /* NOLINT(bugprone-macro-parentheses) */      \
        break
    switch (type) {
        STORE(JF_INT8, int8_t, row[x]);
        STORE(JF_UINT8, uint8_t, JF_MAX(row[x], -1));
        STORE(JF_INT16, int16_t, row[x]);
        STORE(JF_UINT16, uint16_t, JF_MAX(row[x], -1));
        STORE(JF_INT32, int32_t, row[x]);
        STORE(JF_UINT32, uint32_t, JF_MAX(row[x], -1));
        STORE(JF_INT64, int64_t, row[x]);
        STORE(JF_UINT64, uint64_t, JF_MAX(row[x], -1));
        STORE(JF_FLOAT32, float, row[x]);
        STORE(JF_FLOAT64, double, row[x]);
    default:
        break;
    }
#undef STORE
}

bool jf_simulator_draw(const jf_simulator *simulator, uint32_t index, void *pixels, jf_error *error)
{
    const jf_sim_settings *settings = &simulator->settings;
    const jf_pixel_type type = (jf_pixel_type)settings->type;
    painter brush = {.simulator = simulator,
                     .width = settings->width,
                     .row = jf_allocate((size_t)settings->width, sizeof(int32_t), error),
                     .random = jf_sim_stream_of(simulator, JF_STREAM_COUNTS, index)};
    const bool ready = brush.row && cut_stamps(&brush, index, error);
    for (int32_t y = 0; ready && y < settings->height; y++) {
        const size_t first = (size_t)y * (size_t)brush.width;
        paint_background(&brush, y);
        paint_spots(&brush, y);
        paint_shadow(&brush, y);
        paint_defects(&brush, y);
        saturate_and_mask(brush.row, simulator->header.mask.words + first, brush.width,
                          settings->saturation + 1);
        store_row(brush.row, brush.width, type, (char *)pixels + first * jf_pixel_size(type));
    }
    free(brush.row);
    free(brush.stamps);
    return ready;
}
