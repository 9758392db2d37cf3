/* Between two empty pixels, a photon counter's values thin out steadily from 0. Photons of several
 * counts make a second peak, beyond a valley. */
#include "pipeline/inputs/photon_height.h"

#include <stdlib.h>

#include "pipeline/inputs/noise_gain.h"

enum {
    MOST_HEIGHT = 4096,
    RUNGS = 64,
    LEAST_PHOTONS = 30,
    SURE_PHOTONS = 200,
    SURE_DOUBLES = 8,
    LEAST_LIT = 100
};
/* Of the pixels. Fewer may be stuck ones until they have moved, as may any with no doubles. */
static const double sure_share = 0.005;
static const double most_sigmas = 100; /* of the read noise, in a photon */

typedef struct pixel {
    size_t index;
    double value, beside; /* the second is the higher of its neighbours in the row */
} pixel;

typedef void pixel_visitor(void *context, pixel own);

/* For each of a ladder of heights, the lone pixels near it and near its half. */
typedef struct survey {
    double pixels, positive, negative;
    int peaks[RUNGS], valleys[RUNGS];
} survey;

/* The pixels between empty ones, for one height. */
typedef struct census {
    int height;
    size_t empty, halves, photons, doubles;
    size_t alike; /* of that height, whatever their neighbours */
    double counts;
    size_t slight;  /* over 0 and under half that height, whatever their neighbours */
    double squares; /* of those, as many under 0, and the zeros */
    size_t places[JF_NOTED_PHOTONS];
} census;

static pixel pixel_at(const jf_frame *frame, size_t index)
{
    const double left = jf_pixel_as_real(frame->type, frame->data, index - 1),
                 right = jf_pixel_as_real(frame->type, frame->data, index + 1);
    return (pixel){index, round(jf_pixel_as_real(frame->type, frame->data, index)),
                   JF_MAX(left, right)};
}

static void visit_sample(const jf_frame *frame, int32_t highest, pixel_visitor *visit,
                         void *context)
{
    const size_t width = frame->width;
    for (size_t y = 0; y < frame->height; y += jf_look_step(frame))
        for (size_t i = y * width + 1; i + 1 < (y + 1) * width; i++) {
            const pixel own = pixel_at(frame, i);
            if (own.value <= highest)
                visit(context, own);
        }
}

static int next_height(int height)
{
    return height + 1 + height / 8;
}

static bool is_near(pixel own, int value, int height)
{
    const int reach = height / 8;
    return fabs(own.value - value) <= reach;
}

static bool is_lone_at(pixel own, int value, int height)
{
    return 4 * own.beside <= height && is_near(own, value, height);
}

static void add_to_survey(void *context, pixel own)
{
    survey *all = context;
    all->pixels++;
    all->positive += own.value > 0;
    all->negative += own.value < 0 && own.value != own.beside; /* unlike a gap */
    if (own.value <= own.beside)
        return;
    for (int rung = 0, height = 2; height <= MOST_HEIGHT && height <= 3 * own.value;
         rung++, height = next_height(height)) {
        all->peaks[rung] += is_lone_at(own, height, height);
        all->valleys[rung] += is_lone_at(own, (height + 1) / 2, height);
    }
}

/* 0 if there is none. */
static int height_of_peak(const survey *all)
{
    int best = 0, most = LEAST_PHOTONS - 1;
    for (int rung = 0, height = 2; height <= MOST_HEIGHT; rung++, height = next_height(height))
        if (all->peaks[rung] > most && all->peaks[rung] > 2 * all->valleys[rung])
            most = all->peaks[rung], best = height;
    return best;
}

static bool is_photon(pixel own, int height)
{
    return 4 * own.beside <= height && fabs(own.value - height) < height / 2.0;
}

static void add_to_census(void *context, pixel own)
{
    census *all = context;
    all->empty += is_lone_at(own, 0, all->height);
    all->halves += is_lone_at(own, (all->height + 1) / 2, all->height);
    all->doubles +=
        4 * own.beside <= all->height && 4 * fabs(own.value - 2 * all->height) <= all->height;
    all->alike += is_near(own, all->height, all->height);
    if (2 * fabs(own.value) < all->height)
        all->slight += own.value > 0, all->squares += own.value * own.value;
    if (!is_photon(own, all->height))
        return;
    all->places[all->photons++ % JF_NOTED_PHOTONS] = own.index;
    all->counts += own.value;
}

/* Photons seldom fall two to a pixel if they are few, while sharp spots have every height. */
static bool has_few_doubles(const census *lone)
{
    const double photons = (double)lone->photons;
    return (double)lone->doubles <= photons * (photons / (double)lone->empty + 0.05) + 3;
}

static bool have_moved(const jf_photon_height *own, const jf_frame *frame, int height)
{
    size_t stayed = 0;
    for (size_t i = 0; i < own->noted; i++)
        stayed += is_photon(pixel_at(frame, own->places[i]), height);
    return 4 * stayed < own->noted && 3 * abs(height - own->noted_height) <= height;
}

/* Below a counter's stuck pixels lie its own photons. Below true ones lies nothing, or only a read
 * noise that a lone photon does not dwarf. */
static bool is_empty_below(const survey *all, const census *lone)
{
    const double noise = sqrt(lone->squares / all->pixels);
    return lone->slight == 0 ||
           ((double)lone->slight <= 1.5 * all->negative && lone->height <= most_sigmas * noise);
}

/* Photons that may yet prove to be stuck pixels serve until the next look, if that hides nothing.
 */
void jf_photon_height_look(jf_photon_height *own, const jf_frame *frame, int32_t highest)
{
    survey all = {0};
    visit_sample(frame, highest, add_to_survey, &all);
    census lone = {.height = height_of_peak(&all)};
    if (lone.height > 0)
        visit_sample(frame, highest, add_to_census, &lone);
    const bool has_peak = lone.empty > 2 * lone.halves;
    const bool is_sure = lone.photons >= SURE_PHOTONS && lone.doubles >= SURE_DOUBLES &&
                         (double)lone.alike >= sure_share * all.pixels;
    const bool may_be_photons = has_peak && has_few_doubles(&lone);
    own->counts = (has_peak && is_sure) || (may_be_photons && have_moved(own, frame, lone.height))
                      ? lone.counts / (double)lone.photons
                      : jf_gain_from_noise(frame, highest);
    const bool is_dark = all.positive <= 2 * all.negative + LEAST_LIT;
    own->is_settled = own->counts > 0 || (has_peak ? own->noted > 0 : !is_dark);
    if (!own->is_settled && may_be_photons && is_empty_below(&all, &lone))
        own->counts = lone.counts / (double)lone.photons;
    own->noted = has_peak ? JF_MIN(lone.photons, JF_NOTED_PHOTONS) : 0;
    own->noted_height = lone.height;
    memcpy(own->places, lone.places, sizeof lone.places);
}

/* A look at a compressed frame is slow, so unsigned counts that were photons are taken to stay so.
 */
bool jf_photon_height_is_due(jf_photon_height *own, const jf_frame *frame)
{
    const bool is_counter = jf_is_unsigned(own->looks.type) && own->is_settled && own->counts == 0;
    if (jf_looks_end_at(&own->looks, frame, is_counter))
        *own = (jf_photon_height){.looks = jf_looks_from(frame)};
    return !own->is_settled && jf_look_is_due(&own->looks);
}
