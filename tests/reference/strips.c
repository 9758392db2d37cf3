#include "reference/strips.h"

#include <epicsUnitTest.h>
#include <math.h>
#include <string.h>

static bool reaches(const plain_module *module, int strip, double factor)
{
    return module->good[strip] && module->readings[strip] != PLAIN_UNLISTED &&
           (double)module->readings[strip] >= floorf(module->noise[strip] * (float)factor);
}

static bool joined(const plain_module *module, const jf_strip_settings *settings, int left,
                   int right)
{
    int bad = 0;
    for (int strip = left + 1; strip < right; strip++)
        bad += !module->good[strip];
    const int between = right - left - 1;
    return between <= settings->holes || (between <= settings->bad_run && bad == between);
}

static bool survives(const plain_module *module, const jf_strip_settings *settings, int first,
                     int last)
{
    int seeds = 0;
    int64_t sum = 0;
    float variance = 0;
    for (int strip = first; strip <= last; strip++) {
        if (!reaches(module, strip, settings->threshold))
            continue;
        seeds += reaches(module, strip, settings->seed_threshold);
        sum += module->readings[strip];
        variance += module->noise[strip] * module->noise[strip];
    }
    const float factor = (float)settings->cluster_threshold;
    return seeds > 0 && last - first + 1 <= settings->max_width &&
           variance * (factor * factor) <= (float)sum * (float)sum;
}

static uint32_t amplitude_of(const plain_module *module, const jf_strip_settings *settings,
                             int strip)
{
    if (!reaches(module, strip, settings->threshold))
        return 0;
    const int64_t reading = module->readings[strip];
    const double c = floorf((float)reading / module->gain[strip] + 0.5F);
    if (settings->bits > 8)
        return (uint32_t)fmin(c, 4294967295.0);
    if (reading == 254 || reading == 255)
        return (uint32_t)reading;
    return c > 1022 ? 255 : (uint32_t)fmin(c, 254);
}

static void append(jf_buffer *list, size_t used, const void *items, size_t bytes)
{
    jf_error error;
    if (!jf_buffer_reserve(list, used + bytes, &error))
        testAbort("%s", error.text);
    memcpy((char *)list->data + used, items, bytes);
}

static void close_candidate(const plain_module *module, const jf_strip_settings *settings,
                            int first, int last, plain_clusters *found)
{
    if (first < 0 || !survives(module, settings, first, last))
        return;
    for (int step = 0; step < settings->adjacent_bad; step++) {
        first -= first > 0 && !module->good[first - 1];
        last += last + 1 < (int)module->strips && !module->good[last + 1];
    }
    uint32_t amplitudes[PLAIN_MOST_STRIPS];
    jf_strip_cluster cluster = {module->number, (uint32_t)first, (uint32_t)(last - first + 1),
                                .amplitudes = found->amplitude_count};
    uint64_t weighted = 0;
    for (uint32_t j = 0; j < cluster.width; j++) {
        amplitudes[j] = amplitude_of(module, settings, first + (int)j);
        cluster.charge += amplitudes[j];
        weighted += (uint64_t)j * amplitudes[j];
    }
    const float per_cm = (float)cluster.charge * (1 / (float)settings->thickness);
    if (cluster.charge == 0 || (settings->charge_cut > 0 && per_cm <= (float)settings->charge_cut))
        return;
    cluster.barycentre = (float)first + (float)weighted / (float)cluster.charge + 0.5F;
    cluster.detector_strip = found->strips + (uint32_t)floorf(cluster.barycentre);
    append(&found->clusters, found->count++ * sizeof cluster, &cluster, sizeof cluster);
    append(&found->amplitudes, found->amplitude_count * sizeof *amplitudes, amplitudes,
           cluster.width * sizeof *amplitudes);
    found->amplitude_count += cluster.width;
}

uint32_t plain_cluster_module(const plain_module *module, const jf_strip_settings *settings,
                              plain_clusters *found)
{
    uint32_t accepted = 0;
    int first = -1, last = -1;
    for (int strip = 0; strip < (int)module->strips; strip++) {
        if (!reaches(module, strip, settings->threshold))
            continue;
        if (first < 0 || !joined(module, settings, last, strip)) {
            close_candidate(module, settings, first, last, found);
            first = strip;
        }
        last = strip;
        accepted++;
    }
    close_candidate(module, settings, first, last, found);
    found->strips += module->strips;
    return accepted;
}

static uint8_t byte_at(const uint8_t *buffer, uint64_t logical)
{
    return buffer[logical / 8 * 8 + (7 - logical % 8)];
}

bool plain_unpack_channel(const uint8_t *buffer, size_t bytes, jf_strip_channel channel,
                          plain_module *module)
{
    const uint64_t end = (uint64_t)channel.offset + channel.length, base = 256ULL * channel.pair;
    if (channel.length > 0 &&
        (end > bytes / 8 * 8 || channel.length > 65535 || base >= module->strips))
        return false;
    uint8_t strips[256], readings[256];
    int listed = 0;
    for (uint64_t at = channel.offset; at < end;) {
        if (end - at < 2)
            return false;
        int strip = byte_at(buffer, at++);
        for (int count = byte_at(buffer, at++); count > 0; count--, strip++) {
            if (at == end || strip > 255 || base + (uint64_t)strip >= module->strips ||
                (listed > 0 && strip <= strips[listed - 1]))
                return false;
            strips[listed] = (uint8_t)strip;
            readings[listed++] = byte_at(buffer, at++);
        }
    }
    for (int i = 0; i < listed; i++)
        module->readings[base + strips[i]] = readings[i];
    return true;
}
