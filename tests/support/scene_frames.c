/* The frames of a random scene. */
#include <stdlib.h>
#include <string.h>

#include "codec/codec.h"
#include "reference/reference.h"
#include "support/scenes.h"

static const struct {
    double least, most;
} ranges[JF_PIXEL_TYPES] = {
    {INT8_MIN, INT8_MAX},   {0, UINT8_MAX},     {INT16_MIN, INT16_MAX}, {0, UINT16_MAX},
    {INT32_MIN, INT32_MAX}, {0, UINT32_MAX},    {-0x1p63, 0x1p63},      {0, 0x1p64},
    {-0x1p100, 0x1p100},    {-0x1p900, 0x1p900}};

/* Tests run on little-endian machines, where an integer's low bytes come first. */
static void put_bits(jf_frame frame, size_t i, uint64_t bits)
{
    const size_t size = jf_pixel_size(frame.type);
    memcpy((char *)frame.data + i * size, &bits, size);
}

static void put(jf_frame frame, size_t i, double value)
{
    const double whole =
        round(fmin(fmax(value, ranges[frame.type].least), ranges[frame.type].most));
    if (frame.type == JF_FLOAT32)
        ((float *)frame.data)[i] = (float)value;
    else if (frame.type == JF_FLOAT64)
        ((double *)frame.data)[i] = value;
    else if (whole >= 0x1p63)
        put_bits(frame, i, frame.type == JF_INT64 ? INT64_MAX : UINT64_MAX);
    else
        put_bits(frame, i, (uint64_t)(int64_t)whole);
}

void frame_fill(jf_frame frame, jf_window area, double value)
{
    for (size_t y = area.y; y < JF_MIN(area.y + area.height, frame.height); y++)
        for (size_t x = area.x; x < JF_MIN(area.x + area.width, frame.width); x++)
            put(frame, y * frame.width + x, value);
}

jf_window frame_window(jf_frame frame)
{
    return (jf_window){frame.offset_x, frame.offset_y, frame.width, frame.height};
}

jf_frame flat_frame(jf_pixel_type type, uint32_t width, uint32_t height, double value)
{
    jf_error error;
    const size_t bytes = jf_pixel_size(type) * width * height;
    const jf_frame frame = {.data = jf_allocate(bytes, 1, &error),
                            .bytes = bytes,
                            .type = type,
                            .width = width,
                            .height = height};
    require(frame.data, &error);
    if (value != 0)
        frame_fill(frame, frame_window(frame), value);
    return frame;
}

jf_frame compressed_frame(jf_frame plain, size_t spare_bytes)
{
    jf_error error;
    const size_t count = (size_t)plain.width * plain.height, size = jf_pixel_size(plain.type);
    void *roomy = plain_allocate(jf_bslz4_bound(count, size) + spare_bytes, 1);
    jf_frame packed = plain;
    packed.bytes = jf_bslz4_encode(plain.data, count, size, roomy) + spare_bytes;
    void *payload = jf_allocate(packed.bytes, 1, &error);
    require(payload, &error);
    packed.data = memcpy(payload, roomy, packed.bytes);
    strcpy(packed.codec, "bslz4");
    free(roomy);
    return packed;
}

void frame_free(jf_frame frame)
{
    free((void *)frame.data);
}

/* Mean counts, before noise. */
typedef struct canvas {
    int32_t width, height;
    double *means;
    double level, brightest;
} canvas;

static void add_mean(const canvas *picture, int32_t x, int32_t y, double counts)
{
    if (x >= 0 && y >= 0 && x < picture->width && y < picture->height)
        picture->means[y * picture->width + x] += counts;
}

static double random_height(const canvas *picture, jf_random *random)
{
    return random_scale(random, 1 + sqrt(picture->level), picture->brightest);
}

static void add_blob(const canvas *picture, jf_random *random)
{
    const int32_t x = random_whole(random, 0, picture->width - 1);
    const int32_t y = random_whole(random, 0, picture->height - 1);
    const double sigma = random_scale(random, 0.4, 3), height = random_height(picture, random);
    const int32_t reach = (int32_t)(4 * sigma);
    for (int32_t dy = -reach; dy <= reach; dy++)
        for (int32_t dx = -reach; dx <= reach; dx++)
            add_mean(picture, x + dx, y + dy,
                     height * exp(-(dx * dx + dy * dy) / (2 * sigma * sigma)));
}

/* A thin, wandering track: one spot that crosses tiles, forks and meets itself. */
static void add_track(const canvas *picture, jf_random *random)
{
    int32_t x = random_whole(random, 0, picture->width - 1);
    int32_t y = random_whole(random, 0, picture->height - 1);
    const double height = random_height(picture, random);
    for (int leg = random_whole(random, 1, 12); leg > 0; leg--) {
        const int32_t dx = random_whole(random, -1, 1), dy = random_whole(random, -1, 1);
        for (int step = random_whole(random, 1, 60); step > 0; step--)
            add_mean(picture, x += dx, y += dy, height);
    }
}

static void paint(const canvas *picture, jf_random *random)
{
    const int32_t count = picture->width * picture->height;
    const double slope = one_in(random, 2) ? 0 : random_scale(random, 0.01, 1) / picture->width;
    for (int32_t i = 0; i < count; i++)
        picture->means[i] = picture->level * (1 + slope * (i % picture->width));
    for (int32_t i = count / (int32_t)random_scale(random, 200, 10000); i >= 0; i--)
        add_blob(picture, random);
    for (int32_t i = random_whole(random, 0, 1 + count / 20000); i > 0; i--)
        add_track(picture, random);
}

/* A value at which some rule changes. */
static void put_extreme(jf_frame frame, size_t i, const jf_input_settings *input, jf_random *random)
{
    static const double nudges[] = {0, 1, -1, 0.5, -0.5, 0.49, -0.49};
    const double edges[] = {0,
                            input->trusted_min,
                            input->trusted_max,
                            JF_MAX_COUNTS,
                            -JF_MAX_COUNTS,
                            0x1p31,
                            0x1p32 + 2,
                            -0x1p32 + 2,
                            ranges[frame.type].least,
                            ranges[frame.type].most,
                            INFINITY,
                            -INFINITY,
                            NAN};
    const double edge = edges[jf_random_below(random, JF_COUNT(edges))];
    if (one_in(random, 3))
        put_bits(frame, i,
                 one_in(random, 4) ? jf_random_bits(random)
                                   : UINT64_MAX - jf_random_below(random, 3));
    else
        put(frame, i, edge + nudges[jf_random_below(random, JF_COUNT(nudges))]);
}

/* Pixels and small blocks that are stuck, high or low, on all frames or on some. */
static void add_faults(jf_frame frame, const scene *view, const canvas *picture, jf_random *random)
{
    jf_random faults = view->faults;
    for (uint32_t i = frame.width * frame.height / 1500 + 1; i > 0; i--) {
        jf_window area = {.x = jf_random_below(&faults, frame.width), .width = 1, .height = 1};
        area.y = jf_random_below(&faults, frame.height);
        if (one_in(&faults, 4)) {
            area.width += jf_random_below(&faults, 7);
            area.height += jf_random_below(&faults, 7);
        }
        const double hot = picture->level + random_height(picture, &faults);
        const double values[] = {0, NAN, INFINITY, hot, hot};
        const double value = values[jf_random_below(&faults, JF_COUNT(values))];
        const double share = one_in(&faults, 3) ? jf_random_uniform(&faults) : 1;
        if (jf_random_uniform(random) < share)
            frame_fill(frame, area, value);
    }
}

static void expose(jf_frame frame, const canvas *picture, double pedestal, jf_random *random)
{
    /* Without noise, many pixels are equal, so ties have to be broken. */
    const bool noisy = !one_in(random, 10);
    for (size_t i = 0; i < (size_t)frame.width * frame.height; i++) {
        const double counts = noisy ? jf_poisson(random, picture->means[i]) : picture->means[i];
        const double quarters = frame.type >= JF_FLOAT32 ? random_whole(random, -2, 2) : 0;
        put(frame, i, counts + pedestal + quarters / 4);
    }
}

jf_frame random_frame(const scene *view, const jf_input_settings *input, jf_pixel_type type,
                      jf_random *random)
{
    jf_frame frame = flat_frame(type, view->window.width, view->window.height, 0);
    const uint32_t count = frame.width * frame.height;
    const double most = fmin(ranges[type].most, JF_MAX_COUNTS);
    canvas picture = {(int32_t)frame.width, (int32_t)frame.height,
                      plain_allocate(count, sizeof(double)), fmin(view->background, most / 3), 0};
    picture.brightest = fmin(2 * most, (2 + sqrt(picture.level)) * random_scale(random, 20, 1e5));
    frame.offset_x = view->window.x, frame.offset_y = view->window.y;
    frame.detector_width = view->detector_width, frame.detector_height = view->detector_height;
    paint(&picture, random);
    expose(frame, &picture, round(fmax(view->pedestal, ranges[type].least / 2)), random);
    const double rarity = one_in(random, 10) ? random_scale(random, 1, 50) : 4000;
    for (uint32_t i = one_in(random, 3) ? 0 : (uint32_t)(count / rarity) + 1; i > 0; i--)
        put_extreme(frame, jf_random_below(random, count), input, random);
    add_faults(frame, view, &picture, random);
    free(picture.means);
    return frame;
}

jf_frame events_frame(const jf_sim_events *events, uint32_t index, double *values)
{
    jf_sim_events_draw(events, index, values);
    return (jf_frame){.data = values,
                      .bytes = (size_t)events->rows * JF_EVENT_COLUMNS * sizeof *values,
                      .type = JF_FLOAT64,
                      .width = JF_EVENT_COLUMNS,
                      .height = (uint32_t)events->rows,
                      .id = (int32_t)index};
}
