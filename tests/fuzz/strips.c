/* Packed strips. An input is two bytes (where the table is, settings), then the array. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "pipeline/inputs/strip_finder.h"
#include "reference/strips.h"

enum { CALIBRATED = 1, FIXED_TABLE = 2, LENGTH_HEADER = 4, FORMS = 8 };
enum { MODULES = 2, ROOM = 16, BAD_EVERY = 7 };

static const uint32_t module_strips[MODULES] = {512, 300};
static const jf_strip_channel channels[] = {
    {0, 0, 2, ROOM - 2}, {0, 1, ROOM + 2, ROOM - 2}, {1, 1, 2 * ROOM + 2, ROOM - 2}};

static jf_strip_settings settings_from(uint8_t bits)
{
    jf_strip_settings settings = jf_strip_defaults();
    settings.holes = bits & 3;
    settings.bad_run = bits >> 2 & 1;
    settings.adjacent_bad = bits >> 3 & 3;
    settings.max_width = bits & 32 ? 3 : settings.max_width;
    settings.max_clusters = bits & 64 ? 2 : settings.max_clusters;
    return settings;
}

static void calibrate(jf_strip_finder *finder, plain_module modules[MODULES])
{
    jf_strip_calibration calibration = {0};
    jf_error error;
    for (uint32_t m = 0; m < MODULES; m++) {
        modules[m].number = m, modules[m].strips = module_strips[m];
        for (uint32_t s = 0; s < module_strips[m]; s++) {
            const jf_strip_row row = {m, s, 1 + (float)(s % 3), 1, s % BAD_EVERY != 0};
            modules[m].noise[s] = row.noise, modules[m].gain[s] = row.gain;
            modules[m].good[s] = row.good, modules[m].readings[s] = PLAIN_UNLISTED;
            if (!jf_strip_calibration_add(&calibration, &row, &error))
                testAbort("%s", error.text);
        }
    }
    if (!jf_strip_finder_use_calibration(finder, &calibration, &error))
        testAbort("%s", error.text);
}

/* Of channels with one module and pair, only the first counts. */
static void unpack_plainly(const jf_frame *frame, plain_module modules[MODULES])
{
    jf_packed_strips packed = {frame->data, frame->bytes, {channels, JF_COUNT(channels), 0}};
    bool seen[MODULES][2] = {{false}};
    jf_error error;
    if (jf_strip_array_has_table(frame->data, frame->bytes))
        jf_strip_array_open(frame->data, frame->bytes, &packed, &error);
    for (uint32_t row = 0; row < packed.table.count; row++) {
        const jf_strip_channel channel = packed.table.channels[row];
        if (channel.module >= MODULES || channel.pair >= 2 || seen[channel.module][channel.pair])
            continue;
        seen[channel.module][channel.pair] = true;
        plain_unpack_channel(packed.buffer, packed.bytes, channel, &modules[channel.module]);
    }
}

static bool equals_reference(const jf_strip_request *request, const jf_strip_result *result,
                             plain_module modules[MODULES])
{
    plain_clusters found = {0};
    uint32_t accepted = 0;
    unpack_plainly(request->frame, modules);
    for (size_t m = 0; m < MODULES; m++)
        accepted += plain_cluster_module(&modules[m], request->settings, &found);
    const size_t bytes = (size_t)result->scalars.kept * sizeof *result->clusters;
    const bool same = (int32_t)found.count == result->scalars.found &&
                      (int32_t)accepted == result->scalars.accepted &&
                      (!bytes || memcmp(found.clusters.data, result->clusters, bytes) == 0);
    free(found.clusters.data);
    free(found.amplitudes.data);
    return same;
}

static bool clusters_add_up(const jf_strip_result *result)
{
    size_t next = 0;
    for (int32_t i = 0; i < result->scalars.kept; i++) {
        const jf_strip_cluster cluster = result->clusters[i];
        uint64_t charge = 0;
        if (cluster.amplitudes != next || next + cluster.width > result->amplitude_count)
            return false;
        for (uint32_t strip = 0; strip < cluster.width; strip++)
            charge += result->amplitudes[next++];
        if (charge != cluster.charge)
            return false;
    }
    return next == result->amplitude_count;
}

static fuzz_verdict judge(jf_strip_finder *finder, unsigned form, const jf_strip_request *request)
{
    static plain_module modules[MODULES];
    const jf_strip_table table = {channels, JF_COUNT(channels), form & LENGTH_HEADER ? 2 : 0};
    jf_strip_result result;
    jf_error error = {""};
    if (form & CALIBRATED)
        calibrate(finder, modules);
    if (form & FIXED_TABLE && !jf_strip_finder_use_table(finder, &table, &error))
        testAbort("%s", error.text);
    if (jf_strip_finder_run(finder, request, &result, &error) != JF_FRAME_OK)
        return fuzz_refused(&error);
    if (result.scalars.malformed && !error.text[0])
        return (fuzz_verdict){true, "channels are dropped without a word"};
    if (form & CALIBRATED && !table.length_header && !equals_reference(request, &result, modules))
        return (fuzz_verdict){true, "the clusters are not the reference's"};
    return fuzz_accepted_if(clusters_add_up(&result), "the amplitudes are not the clusters'");
}

static fuzz_verdict examine(fuzz_input input)
{
    const unsigned form = fuzz_take(&input) % FORMS;
    const jf_strip_settings settings = settings_from(fuzz_take(&input));
    void *array = fuzz_copy(input);
    const jf_frame frame = {array, input.size, .type = JF_UINT8, .width = (uint32_t)input.size,
                            .height = 1};
    jf_error error;
    jf_strip_finder *finder = jf_strip_finder_create(JF_ON_CPU, NULL, &error);
    if (!finder)
        testAbort("%s", error.text);
    const fuzz_verdict verdict =
        judge(finder, form, &(jf_strip_request){&frame, &settings, .packed = true});
    jf_strip_finder_destroy(finder);
    free(array);
    return verdict;
}

static bool write_seed(size_t form, FILE *stream)
{
    static const uint8_t payload[ROOM] = {ROOM, 0, 3, 4, 20, 255, 90, 9, 8, 1, 40, 30, 3, 7, 60, 2};
    const jf_strip_preamble preamble = {JF_STRIP_MAGIC, JF_STRIP_FORMAT_VERSION,
                                        JF_COUNT(channels)};
    if (form >= FORMS)
        return false;
    fputc((int)form, stream);
    fputc((int)form * 9, stream);
    if (!(form & FIXED_TABLE)) {
        fwrite(&preamble, sizeof preamble, 1, stream);
        fwrite(channels, sizeof channels, 1, stream);
    }
    for (size_t i = 0; i < JF_COUNT(channels) * ROOM; i++)
        fputc((int)jf_logical_byte(payload, i % ROOM), stream);
    return true;
}

const fuzz_target fuzz_strips = {"strips", examine, write_seed};
