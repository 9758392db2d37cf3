/* Paints a frame row by row: background, spots, shadow, defects, noise, then the detector's own
 * encoding. */
#include <stdlib.h>

#include "sim/internal.h"

#define SMEAR_SIGMAS 2.5 /* at which an arc is cut */
#define HALO_WIDTH 2.5   /* of a spot's tail, over that of its core */
#define INTERMITTENT_SHARE 0.25

enum { SPOT_SIGMAS = 4, WIDEST_SHOEBOX = 2 * SPOT_SIGMAS * JF_SIM_WIDEST_SPOT + 2 };
enum { MOST_PIECES_A_SIDE = 40 }; /* of an arc */
enum { UNREADABLE = INT32_MIN };  /* until a row is encoded */

/* A spot's box of pixels, and how its counts are shared among the columns. */
typedef struct shoebox {
    int32_t left, top, right, bottom; /* right and bottom lie outside */
    double y, sigma, counts;
    double x, slant, sigma_x; /* on a row, it is centred `slant` pixels along for each one down */
    bool has_columns;         /* it is upright and narrow, so all rows share these */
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

/* For this share of a spot's counts, spread this many times as wide as its core. */
static shoebox shoebox_of(const jf_sim_settings *settings, const jf_true_spot *spot, double share,
                          double widening)
{
    const double xx = spot->width * spot->width + spot->spread.xx;
    const double yy = spot->width * spot->width + spot->spread.yy, slant = spot->spread.xy / yy;
    const double counts = spot->counts * share, sigma = widening * sqrt(yy);
    /* A weak spot ends sooner, where under a hundredth of a count lies outside. */
    const double sigmas = fmin(sqrt(2 * log1p(100 * counts)), SPOT_SIGMAS);
    const double across = widening * sqrt(xx) * sigmas, down = sigma * sigmas;
    const double within_row = slant * slant * fmin(sigma * sigma, 1.0 / 12);
    shoebox made = {.left = (int32_t)fmax(spot->x - across, 0),
                    .top = (int32_t)fmax(spot->y - down, 0),
                    .right = (int32_t)fmin(ceil(spot->x + across), settings->width),
                    .bottom = (int32_t)ceil(spot->y + down),
                    .y = spot->y,
                    .sigma = sigma,
                    .counts = counts,
                    .x = spot->x,
                    .slant = slant,
                    .sigma_x =
                        sqrt(widening * widening * (xx - slant * spot->spread.xy) + within_row)};
    made.has_columns = slant == 0 && made.right - made.left <= WIDEST_SHOEBOX;
    for (int32_t x = made.left; made.has_columns && x < made.right; x++)
        made.columns[x - made.left] = (float)jf_sim_gaussian_share(
            (x - spot->x) / made.sigma_x, (x + 1 - spot->x) / made.sigma_x);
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

/* A smeared spot is drawn as round pieces along its arc, this many either side of the middle one.
 */
static int pieces_a_side(const jf_sim_settings *settings, const jf_true_spot *spot)
{
    const double radius = hypot(spot->x - settings->typed.beam_x, spot->y - settings->typed.beam_y);
    const double length = SMEAR_SIGMAS * spot->smear * JF_DEGREE * radius;
    return (int)fmin(round(length / spot->width), MOST_PIECES_A_SIDE);
}

static jf_true_spot piece_of(const jf_sim_settings *settings, jf_true_spot spot, int piece,
                             int side)
{
    if (side == 0)
        return spot;
    const double step = SMEAR_SIGMAS / (side + 0.5), turn = piece * step * spot.smear * JF_DEGREE;
    const double dx = spot.x - settings->typed.beam_x, dy = spot.y - settings->typed.beam_y;
    spot.x = settings->typed.beam_x + dx * cos(turn) - dy * sin(turn);
    spot.y = settings->typed.beam_y + dx * sin(turn) + dy * cos(turn);
    spot.counts *= jf_sim_gaussian_share((piece - 0.5) * step, (piece + 0.5) * step) /
                   jf_sim_gaussian_share(-SMEAR_SIGMAS, SMEAR_SIGMAS);
    return spot;
}

static bool box_spots(painter *own, const jf_true_spot *spots, size_t count, jf_error *error)
{
    const jf_sim_settings *settings = &own->simulator->settings;
    size_t pieces = 0;
    for (size_t i = 0; i < count; i++)
        pieces +=
            (2 * (size_t)pieces_a_side(settings, &spots[i]) + 1) * (spots[i].tail > 0 ? 2 : 1);
    own->shoeboxes = jf_allocate(pieces, sizeof(shoebox), error);
    for (size_t i = 0; own->shoeboxes && i < count; i++) {
        const int side = pieces_a_side(settings, &spots[i]);
        for (int piece = -side; piece <= side; piece++) {
            const jf_true_spot part = piece_of(settings, spots[i], piece, side);
            own->shoeboxes[own->shoebox_count++] = shoebox_of(settings, &part, 1 - part.tail, 1);
            if (part.tail > 0)
                own->shoeboxes[own->shoebox_count++] =
                    shoebox_of(settings, &part, part.tail, HALO_WIDTH);
        }
    }
    return own->shoeboxes != NULL;
}

static bool make_shoeboxes(painter *own, uint32_t index, jf_error *error)
{
    size_t count;
    jf_true_spot *spots = jf_simulator_spots(own->simulator, index, &count, error);
    const bool made = spots && box_spots(own, spots, count, error);
    if (made)
        qsort(own->shoeboxes, own->shoebox_count, sizeof(shoebox), by_top);
    free(spots);
    return made;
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

/* The row lies between `from` and `to` standard deviations down the spot, and has `share` of it. */
static void paint_slanted_row(painter *own, const shoebox *spot, double from, double to,
                              double share)
{
    const double mean = (jf_sim_bump(from, 0, 1) - jf_sim_bump(to, 0, 1)) / sqrt(2 * JF_PI) / share;
    const double middle = spot->x + spot->slant * spot->sigma * mean,
                 scale = M_SQRT1_2 / spot->sigma_x;
    double before = erf((spot->left - middle) * scale);
    for (int32_t x = spot->left; x < spot->right; x++) {
        const double after = erf((x + 1 - middle) * scale);
        add_photons(own, x, spot->counts * share * (after - before) / 2);
        before = after;
    }
}

static void paint_spot_row(painter *own, const shoebox *spot, int32_t y)
{
    const double from = (y - spot->y) / spot->sigma, to = (y + 1 - spot->y) / spot->sigma;
    const double share = jf_sim_gaussian_share(from, to), counts = spot->counts * share;
    if (spot->has_columns)
        for (int32_t x = spot->left; x < spot->right; x++)
            add_photons(own, x, counts * spot->columns[x - spot->left]);
    else if (share > 0)
        paint_slanted_row(own, spot, from, to, share);
}

static void paint_spots(painter *own, int32_t y)
{
    while (own->next_shoebox < own->shoebox_count && own->shoeboxes[own->next_shoebox].bottom <= y)
        own->next_shoebox++;
    for (size_t i = own->next_shoebox; i < own->shoebox_count && own->shoeboxes[i].top <= y; i++)
        if (y < own->shoeboxes[i].bottom)
            paint_spot_row(own, &own->shoeboxes[i], y);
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

static void paint_noise(painter *own)
{
    const double noise = own->simulator->settings.pixel_noise;
    for (int32_t x = 0; noise > 0 && x < own->width; x++)
        if (own->row[x] != UNREADABLE)
            own->row[x] = (int32_t)fmin(own->row[x] + round(noise * jf_random_normal(&own->random)),
                                        INT32_MAX);
}

bool jf_simulator_in_outage(const jf_simulator *simulator, uint32_t index, uint32_t y)
{
    const jf_sim_settings *settings = &simulator->settings;
    const int64_t frame = (int64_t)index - settings->outage.start,
                  row = (int64_t)y - settings->outage_top;
    return frame >= 0 && frame < settings->outage.frames && row >= 0 &&
           (settings->outage_rows == 0 || row < settings->outage_rows);
}

/* What a detector writes for the pixels that have no count. */
typedef struct encoding {
    int32_t least, most; /* counts */
    int32_t saturated, gap, unreadable;
} encoding;

/* A counter marks pixels with -1 and -2. Those are counts to a detector with read noise, which
 * takes the least value of its type. */
static encoding encoding_of(const jf_sim_settings *settings)
{
    const int32_t most = settings->saturation;
    if (settings->pixel_noise == 0)
        return (encoding){0, most, settings->overflows_to_ones ? -1 : most + 1, -1, -2};
    const int32_t marker = settings->type == JF_INT8    ? INT8_MIN
                           : settings->type == JF_INT16 ? INT16_MIN
                                                        : INT32_MIN;
    return (encoding){marker + 1, most, most + 1, marker, marker};
}

JF_VECTORISED static void encode_row(int32_t *row, const uint32_t *gaps, int32_t width,
                                     encoding code)
{
    for (int32_t x = 0; x < width; x++) {
        const int32_t counts = row[x] > code.most ? code.saturated : JF_MAX(row[x], code.least);
        const int32_t read = row[x] == UNREADABLE ? code.unreadable : counts;
        row[x] = gaps[x] ? code.gap : read;
    }
}

/* Unsigned pixels hold all ones for every marker, and floating ones NaN for the least integer. */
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
        STORE(JF_INT64, int64_t, row[x] == INT32_MIN ? INT64_MIN : row[x]);
        STORE(JF_UINT64, uint64_t, JF_MAX(row[x], -1));
        STORE(JF_FLOAT32, float, row[x] == INT32_MIN ? NAN : (float)row[x]);
        STORE(JF_FLOAT64, double, row[x] == INT32_MIN ? (double)NAN : row[x]);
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
        paint_noise(&own);
        if (jf_simulator_in_outage(simulator, index, (uint32_t)y))
            for (int32_t x = 0; x < own.width; x++)
                own.row[x] = UNREADABLE;
        encode_row(own.row, simulator->header.mask.words + first, own.width, encoding_of(settings));
        store_row(own.row, own.width, type, (char *)pixels + first * jf_pixel_size(type));
    }
    free(own.row);
    free(own.shoeboxes);
    return ready;
}
