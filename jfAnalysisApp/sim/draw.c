/* Paints a frame row by row: background, spots, shadow, defects, then the detector's own encoding.
 */
#include <stdlib.h>

#include "sim/internal.h"

#define EXTRA_SPOT_WIDTH 0.5 /* pixels, as a standard deviation */
#define INTERMITTENT_SHARE 0.25

enum { SPOT_SIGMAS = 4, WIDEST_SHOEBOX = 2 * SPOT_SIGMAS * JF_SIM_WIDEST_SPOT + 2 };
enum { GAP = -1, UNREADABLE = -2 };

/* A spot's box of pixels, and how its counts are shared among the columns. */
typedef struct shoebox {
    int32_t left, top, right, bottom; /* right and bottom lie outside */
    double y, sigma, counts;
    float columns[WIDEST_SHOEBOX];
} shoebox;

typedef struct painter {
    const jf_simulator *simulator;
    int32_t width;
    int32_t *row;
    jf_random random;
    shoebox *shoeboxes; /* by their top row */
    size_t shoebox_count;
    size_t next_shoebox, next_defect; /* those before are done with */
} painter;

static shoebox shoebox_of(const jf_sim_settings *settings, const jf_true_spot *spot)
{
    const double sigma = spot->h || spot->k || spot->l ? settings->spot_width : EXTRA_SPOT_WIDTH;
    /* A weak spot ends sooner, where under a hundredth of a count lies outside. */
    const double reach = sigma * fmin(sqrt(2 * log1p(100 * spot->counts)), SPOT_SIGMAS);
    shoebox made = {.left = (int32_t)fmax(spot->x - reach, 0),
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
    const shoebox *a = first, *b = second;
    if (a->top != b->top)
        return a->top - b->top;
    return a->left != b->left ? a->left - b->left
                              : (a->counts > b->counts) - (a->counts < b->counts);
}

static bool make_shoeboxes(painter *own, uint32_t index, jf_error *error)
{
    jf_true_spot *spots = jf_simulator_spots(own->simulator, index, &own->shoebox_count, error);
    own->shoeboxes = spots ? jf_allocate(own->shoebox_count, sizeof(shoebox), error) : NULL;
    if (own->shoeboxes) {
        for (size_t i = 0; i < own->shoebox_count; i++)
            own->shoeboxes[i] = shoebox_of(&own->simulator->settings, &spots[i]);
        qsort(own->shoeboxes, own->shoebox_count, sizeof(shoebox), by_top);
    }
    free(spots);
    return own->shoeboxes != NULL;
}

static void add_photons(painter *own, int32_t x, double mean)
{
    const double counts = own->row[x] + jf_poisson(&own->random, mean);
    own->row[x] = (int32_t)JF_MIN(counts, INT32_MAX);
}

static void paint_background(painter *own, int32_t y)
{
    const jf_sim_background *background = &own->simulator->background;
    const int32_t width = own->width;
    const uint8_t *levels = background->level_of + (size_t)y * (size_t)width;
    const jf_poisson_table *tables = background->tables;
    int32_t *row = own->row;
    jf_random random = own->random;
    for (int32_t x = 0; tables && x < width; x++)
        row[x] = (int32_t)jf_poisson_lookup(&tables[levels[x]], (uint32_t)jf_random_bits(&random));
    own->random = random;
    for (int32_t x = 0; !tables && x < width; x++) {
        row[x] = 0;
        add_photons(own, x, background->means[levels[x]]);
    }
}

static void paint_spots(painter *own, int32_t y)
{
    while (own->next_shoebox < own->shoebox_count && own->shoeboxes[own->next_shoebox].bottom <= y)
        own->next_shoebox++;
    for (size_t i = own->next_shoebox; i < own->shoebox_count && own->shoeboxes[i].top <= y; i++) {
        const shoebox *spot = &own->shoeboxes[i];
        if (y >= spot->bottom)
            continue;
        const double counts = spot->counts * jf_sim_gaussian_share((y - spot->y) / spot->sigma,
                                                                   (y + 1 - spot->y) / spot->sigma);
        for (int32_t x = spot->left; x < spot->right; x++)
            add_photons(own, x, counts * spot->columns[x - spot->left]);
    }
}

/* No spot shows in the shadow. */
static void paint_shadow(painter *own, int32_t y)
{
    const jf_simulator *simulator = own->simulator;
    for (int32_t x = 0; simulator->settings.stop_radius > 0 && x < own->width; x++)
        if (jf_simulator_in_shadow(simulator, (uint32_t)x, (uint32_t)y)) {
            own->row[x] = 0;
            add_photons(own, x, jf_simulator_background(simulator, (uint32_t)x, (uint32_t)y));
        }
}

static void paint_defects(painter *own, int32_t y)
{
    const jf_simulator *simulator = own->simulator;
    for (; own->next_defect < simulator->defect_count; own->next_defect++) {
        const jf_true_defect *defect = &simulator->defects[own->next_defect];
        if (defect->y != (uint32_t)y)
            return;
        if (defect->verdict == JF_DEAD)
            own->row[defect->x] = 0;
        else if (defect->verdict == JF_ERROR_PIXEL)
            own->row[defect->x] = UNREADABLE;
        else if (defect->verdict == JF_HOT || jf_random_uniform(&own->random) < INTERMITTENT_SHARE)
            add_photons(own, (int32_t)defect->x, defect->excess);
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
    painter own = {.simulator = simulator,
                   .width = settings->width,
                   .row = jf_allocate((size_t)settings->width, sizeof(int32_t), error),
                   .random = jf_sim_stream_of(simulator, JF_STREAM_COUNTS, index)};
    const bool ready = own.row && make_shoeboxes(&own, index, error);
    for (int32_t y = 0; ready && y < settings->height; y++) {
        const size_t first = (size_t)y * (size_t)own.width;
        paint_background(&own, y);
        paint_spots(&own, y);
        paint_shadow(&own, y);
        paint_defects(&own, y);
        saturate_and_mask(own.row, simulator->header.mask.words + first, own.width,
                          settings->saturation + 1);
        store_row(own.row, own.width, type, (char *)pixels + first * jf_pixel_size(type));
    }
    free(own.row);
    free(own.shoeboxes);
    return ready;
}
