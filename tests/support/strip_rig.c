#include "support/strip_rig.h"

#include <stdlib.h>
#include <string.h>

static bool run_on_new_rig(strip_test *test, int device, jf_pool *pool)
{
    jf_error error;
    strip_rig *bench = jf_allocate(1, sizeof *bench, &error);
    require(bench, &error);
    bench->backend = device == JF_ON_CPU ? "CPU" : "GPU";
    bench->settings = jf_strip_defaults();
    bench->finder = jf_strip_finder_create(device, pool, &error);
    const bool opened = bench->finder != NULL;
    require(opened || device != JF_ON_CPU, &error);
    if (opened)
        test(bench);
    else
        testSkip(1, error.text);
    jf_strip_finder_destroy(bench->finder);
    free((void *)bench->frame.data);
    free(bench);
    return opened;
}

void strips_on_each_backend(strip_test *const *tests, size_t count)
{
    jf_error error;
    jf_pool *pool = jf_pool_create(3, &error);
    require(pool, &error);
    for (int device = JF_ON_CPU; device <= 0; device++)
        for (size_t i = 0; i < count; i++)
            if (!run_on_new_rig(tests[i], device, pool))
                break;
    jf_pool_destroy(pool);
}

void strips_blank(strip_rig *bench, uint32_t modules, uint32_t strips)
{
    bench->module_count = modules;
    for (uint32_t i = 0; i < modules; i++) {
        plain_module *module = &bench->modules[i];
        module->number = i;
        module->strips = strips;
        for (uint32_t strip = 0; strip < PLAIN_MOST_STRIPS; strip++) {
            module->readings[strip] = PLAIN_UNLISTED;
            module->noise[strip] = module->gain[strip] = 1;
            module->good[strip] = true;
        }
    }
}

bool strips_offer_calibration(strip_rig *bench)
{
    jf_strip_calibration calibration = {0};
    for (const plain_module *own = bench->modules; own < bench->modules + bench->module_count;
         own++)
        for (uint32_t i = 0; i < own->strips; i++) {
            const jf_strip_row row = {own->number, i, own->noise[i], own->gain[i], own->good[i]};
            require(jf_strip_calibration_add(&calibration, &row, &bench->message), &bench->message);
        }
    return jf_strip_finder_use_calibration(bench->finder, &calibration, &bench->message);
}

void strips_calibrate(strip_rig *bench)
{
    jf_strip_calibration none = {0};
    require(jf_strip_finder_use_calibration(bench->finder, &none, &bench->message) &&
                strips_offer_calibration(bench),
            &bench->message);
}

void *strips_new_frame(strip_rig *bench, jf_pixel_type type, uint32_t width, uint32_t height)
{
    const size_t bytes = (size_t)width * height * jf_pixel_size(type);
    void *data = jf_allocate(bytes, 1, &bench->message);
    require(data, &bench->message);
    free((void *)bench->frame.data);
    bench->frame =
        (jf_frame){.data = data, .bytes = bytes, .type = type, .width = width, .height = height};
    return data;
}

/* Returns the reading as it was stored. */
static int64_t store_reading(jf_pixel_type type, void *data, size_t index, int64_t reading)
{
    if (type == JF_FLOAT32) {
        reading = reading < 1 << 22 ? reading : reading >> 10 << 10;
        ((float *)data)[index] = reading < 0 ? NAN : (float)reading + 0.25F;
    } else if (type == JF_FLOAT64) {
        ((double *)data)[index] = reading < 0 ? -3.5 : (double)reading - 0.4;
    } else {
        const size_t size = jf_pixel_size(type), is_signed = type % 2 == 0;
        const int64_t most = size == 8 ? INT64_MAX : ((int64_t)1 << (8 * size - is_signed)) - 1;
        reading = reading < 0 && !is_signed ? 0 : JF_MIN(reading, most);
        memcpy((char *)data + index * size, &reading, size);
    }
    return reading;
}

void strips_make_dense(strip_rig *bench, jf_pixel_type type)
{
    const uint32_t width = bench->modules[0].strips;
    void *data = strips_new_frame(bench, type, width, bench->module_count);
    for (size_t i = 0; i < (size_t)width * bench->module_count; i++) {
        int64_t *reading = &bench->modules[i / width].readings[i % width];
        *reading = store_reading(type, data, i, *reading);
    }
}

static uint32_t pack_payload(const plain_module *module, uint32_t pair, jf_random *random,
                             uint8_t *payload)
{
    const int64_t *readings = module->readings + 256 * (size_t)pair;
    const uint32_t strips = JF_MIN(module->strips - 256 * pair, 256);
    uint32_t length = 0;
    for (uint32_t strip = 0; strip < strips;) {
        if (readings[strip] == PLAIN_UNLISTED) {
            strip++;
            continue;
        }
        const uint32_t most = jf_random_below(random, 4) ? 255 : jf_random_below(random, 4);
        uint8_t *group = payload + length;
        group[0] = most ? (uint8_t)strip : (uint8_t)jf_random_bits(random);
        for (group[1] = 0; group[1] < most && strip < strips && readings[strip] >= 0; strip++)
            group[2 + group[1]++] = (uint8_t)readings[strip];
        length += 2U + group[1];
    }
    return length;
}

static uint32_t list_channels(strip_rig *bench, jf_random *random)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < bench->module_count; i++)
        for (uint32_t pair = 0; 256 * pair < bench->modules[i].strips; pair++) {
            const uint32_t other = jf_random_below(random, count + 1);
            bench->channels[count++] = bench->channels[other];
            bench->channels[other] = (jf_strip_channel){.module = i, .pair = pair};
        }
    return count;
}

void strips_make_packed(strip_rig *bench, uint32_t header_bytes, jf_random *random)
{
    bench->table = (jf_strip_table){bench->channels, list_channels(bench, random), 0};
    uint8_t *logical = jf_allocate(bench->table.count, 2048, &bench->message);
    require(logical, &bench->message);
    uint32_t used = 0;
    for (uint32_t row = 0; row < bench->table.count; row++) {
        jf_strip_channel *channel = &bench->channels[row];
        const plain_module *module = &bench->modules[channel->module];
        channel->module = module->number;
        channel->offset = used + header_bytes;
        channel->length = pack_payload(module, channel->pair, random, logical + channel->offset);
        logical[used] = (uint8_t)((header_bytes + channel->length) % 256);
        logical[used + 1] = (uint8_t)((header_bytes + channel->length) / 256);
        used = channel->offset + channel->length;
    }
    uint8_t *buffer = strips_new_frame(bench, JF_UINT8, (used + 7) / 8 * 8, 1);
    for (uint32_t i = 0; i < used; i++)
        buffer[i ^ 7] = logical[i];
    free(logical);
}

void strips_embed_table(strip_rig *bench)
{
    const jf_frame bare = bench->frame;
    const uint32_t count = bench->table.count, before = 16 + 16 * count;
    bench->frame.data = NULL;
    uint8_t *array = strips_new_frame(bench, JF_UINT8, before + bare.width, 1);
    const uint8_t start[] = {'J', 'F', 'S', 'T', 'R', 'I', 'P', 'S', 1, 0, 0, 0};
    memcpy(array, start, sizeof start);
    memcpy(array + 12, &count, sizeof count);
    memcpy(array + 16, bench->channels, 16 * (size_t)count);
    memcpy(array + before, bare.data, bare.bytes);
    free((void *)bare.data);
}

jf_frame_status strips_run_dense(strip_rig *bench)
{
    const jf_strip_request request = {.frame = &bench->frame, .settings = &bench->settings};
    return jf_strip_finder_run(bench->finder, &request, &bench->result, &bench->message);
}

jf_frame_status strips_run_packed(strip_rig *bench, const jf_strip_table *table)
{
    const jf_strip_request request = {&bench->frame, &bench->settings, true, table};
    return jf_strip_finder_run(bench->finder, &request, &bench->result, &bench->message);
}

static bool lists_match(const jf_strip_result *result, const plain_clusters *plain, uint32_t kept)
{
    const jf_strip_cluster *clusters = plain->clusters.data;
    const size_t amplitudes =
        kept < plain->count ? clusters[kept].amplitudes : plain->amplitude_count;
    return result->scalars.found == (int32_t)plain->count &&
           result->scalars.kept == (int32_t)kept && result->scalars.cut == (kept < plain->count) &&
           result->amplitude_count == amplitudes &&
           (kept == 0 || (memcmp((const void *)result->clusters, plain->clusters.data,
                                 kept * sizeof *clusters) == 0 &&
                          memcmp(result->amplitudes, plain->amplitudes.data,
                                 amplitudes * sizeof(uint32_t)) == 0));
}

bool strips_match_reference(const strip_rig *bench)
{
    const jf_strip_result *result = &bench->result;
    plain_clusters plain = {0};
    uint32_t accepted = 0;
    bool same = result->module_count == bench->module_count;
    for (uint32_t i = 0; same && i < bench->module_count; i++) {
        const uint32_t own = plain_cluster_module(&bench->modules[i], &bench->settings, &plain);
        same = result->module_occupancy[i] == (double)own / bench->modules[i].strips;
        accepted += own;
    }
    same = same && result->scalars.accepted == (int32_t)accepted &&
           result->scalars.occupancy == (double)accepted / plain.strips &&
           lists_match(result, &plain, JF_MIN(plain.count, (uint32_t)bench->settings.max_clusters));
    if (!same)
        testDiag("%d clusters from %d strips; the reference has %u from %u. %s",
                 result->scalars.found, result->scalars.accepted, plain.count, accepted,
                 bench->message.text);
    free(plain.clusters.data);
    free(plain.amplitudes.data);
    return same;
}
