#include "pipeline/inputs/strip_finder.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "codec/codec.h"
#include "pipeline/inputs/dense_strips.h"
#include "pipeline/pinned.h"
#include "stages/strips/marking.h"

static const double flooded_occupancy = 0.9;

struct jf_strip_finder {
    pthread_mutex_t lock;
    jf_strip_backend *backend;
    jf_pool *pool;
    jf_strip_calibration calibration;
    jf_strip_layout implied; /* by the frames, while there is no calibration */
    uint64_t layout_version;
    jf_strip_table fixed; /* its channels are NULL if there is none */
    jf_buffer fixed_channels, occupancy;
    jf_buffer decoded, placed, readings; /* from jf_pinned_malloc */
    uint32_t spectrum_bins, spectrum_step;
    uint64_t spectrum[JF_MAX_SPECTRUM_BINS];
    /* Of the latest frame. */
    jf_frame dense; /* its shape; zeros unless it was dense */
    jf_strip_settings dense_settings;
    uint32_t width, height; /* of the layout that it fitted, or 0 */
    jf_strip_wiring wiring; /* empty unless it was packed */
};

jf_strip_finder *jf_strip_finder_create(int device, jf_pool *pool, jf_error *error)
{
    jf_strip_finder *finder = jf_allocate(1, sizeof *finder, error);
    if (!finder)
        return NULL;
    pthread_mutex_init(&finder->lock, NULL);
    if (jf_strip_finder_use_device(finder, device, pool, error))
        return finder;
    jf_strip_finder_destroy(finder);
    return NULL;
}

void jf_strip_finder_destroy(jf_strip_finder *finder)
{
    if (!finder)
        return;
    if (finder->backend)
        finder->backend->destroy(finder->backend);
    jf_strip_calibration_free(&finder->calibration);
    jf_strip_layout_free(&finder->implied);
    jf_strip_wiring_free(&finder->wiring);
    jf_pinned_free(finder->decoded.data);
    jf_pinned_free(finder->placed.data);
    jf_pinned_free(finder->readings.data);
    free(finder->fixed_channels.data);
    free(finder->occupancy.data);
    pthread_mutex_destroy(&finder->lock);
    free(finder);
}

bool jf_strip_finder_use_device(jf_strip_finder *finder, int device, jf_pool *pool, jf_error *error)
{
    jf_strip_backend *made = device == JF_ON_CPU ? jf_cpu_strips_create(pool, error)
                                                 : jf_cuda_strips_create(device, pool, error);
    if (!made)
        return false;
    pthread_mutex_lock(&finder->lock);
    if (finder->backend)
        finder->backend->destroy(finder->backend);
    finder->backend = made;
    finder->pool = pool;
    pthread_mutex_unlock(&finder->lock);
    return true;
}

static bool is_calibrated(const jf_strip_finder *finder)
{
    return finder->calibration.layout.strips > 0;
}

static jf_strip_layout *layout_in_use(jf_strip_finder *finder)
{
    return is_calibrated(finder) ? &finder->calibration.layout : &finder->implied;
}

/* The implied layout is about to change, so a GPU must be sent it again. */
static void forget_latest_frame(jf_strip_finder *finder)
{
    finder->width = finder->height = finder->wiring.count = 0;
    finder->dense = (jf_frame){0};
    finder->wiring.current = false;
    finder->layout_version += !is_calibrated(finder);
}

bool jf_strip_finder_use_calibration(jf_strip_finder *finder, jf_strip_calibration *calibration,
                                     jf_error *error)
{
    const jf_strip_layout *layout = &calibration->layout;
    pthread_mutex_lock(&finder->lock);
    if (layout->strips == 0)
        forget_latest_frame(finder);
    const bool fits = finder->dense.width && finder->dense.height
                          ? jf_dense_fits(&finder->dense, &finder->dense_settings, calibration,
                                          &(jf_strip_arrangement){0}, error)
                          : jf_strip_wiring_fits(&finder->wiring, layout, error);
    if (fits) {
        const jf_strip_calibration earlier = finder->calibration;
        finder->calibration = *calibration;
        *calibration = earlier;
        finder->wiring.current = false;
        finder->layout_version++;
    }
    pthread_mutex_unlock(&finder->lock);
    jf_strip_calibration_free(calibration);
    return fits;
}

bool jf_strip_finder_use_table(jf_strip_finder *finder, const jf_strip_table *table,
                               jf_error *error)
{
    const size_t bytes = table ? table->count * sizeof *table->channels : 0;
    if (table && table->length_header == 1)
        return jf_fail(error, "a channel header of 1 byte cannot hold a length");
    pthread_mutex_lock(&finder->lock);
    const bool has_room = jf_buffer_reserve(&finder->fixed_channels, bytes, error);
    if (has_room) {
        finder->fixed = table ? *table : (jf_strip_table){0};
        finder->fixed.channels = table ? finder->fixed_channels.data : NULL;
        if (bytes)
            memcpy(finder->fixed_channels.data, table->channels, bytes);
        if (finder->wiring.count)
            forget_latest_frame(finder);
    }
    pthread_mutex_unlock(&finder->lock);
    return has_room;
}

static jf_frame_status take_elements(jf_strip_finder *finder, const jf_frame *frame,
                                     jf_strip_event *event, jf_error *error)
{
    jf_codec codec;
    if (!jf_codec_from_name(frame->codec, &codec, error))
        return JF_FRAME_REFUSED;
    event->type = frame->type;
    event->bytes = (size_t)frame->width * frame->height * jf_pixel_size(frame->type);
    event->data = frame->data;
    if (event->bytes == 0 || (codec == JF_CODEC_NONE && frame->bytes >= event->bytes))
        return JF_FRAME_OK;
    if (!jf_reserve_pinned(&finder->decoded, event->bytes, error))
        return JF_FRAME_FAILED;
    event->data = finder->decoded.data;
    return jf_decode(frame, codec, finder->decoded.data, finder->pool, error) ? JF_FRAME_OK
                                                                              : JF_FRAME_REFUSED;
}

static bool imply_rows(jf_strip_layout *layout, uint32_t width, uint32_t height, jf_error *error)
{
    jf_strip_layout_clear(layout);
    for (uint32_t row = 0; width && row < height; row++)
        if (!jf_strip_layout_extend(layout, row, width, error))
            return false;
    return true;
}

static bool lay_out(jf_strip_finder *finder, uint32_t width, uint32_t height, jf_error *error)
{
    if (finder->width && finder->width == width && finder->height == height)
        return true;
    forget_latest_frame(finder);
    if (!is_calibrated(finder) && !imply_rows(&finder->implied, width, height, error))
        return false;
    finder->width = height ? width : 0;
    finder->height = height;
    return true;
}

static jf_frame_status take_dense(jf_strip_finder *finder, const jf_strip_request *request,
                                  jf_strip_event *event, jf_dense_outcome *outcome, jf_error *error)
{
    jf_psi_words words = {event->data, event->type, .settings = request->settings,
                          .calibration = &finder->calibration};
    const jf_strip_arrangement *shape = &words.arrangement;
    bool fits =
        jf_dense_fits(request->frame, words.settings, words.calibration, &words.arrangement, error);
    if (fits)
        jf_dense_recognise(&words);
    fits = fits && lay_out(finder, shape->strips, shape->modules, error);
    finder->dense = *request->frame;
    finder->dense_settings = *request->settings;
    if (!fits)
        return JF_FRAME_REFUSED;
    return jf_dense_read(words, &finder->readings, event, outcome, error) ? JF_FRAME_OK
                                                                          : JF_FRAME_FAILED;
}

static bool find_table(const jf_strip_finder *finder, const jf_strip_event *event,
                       jf_packed_strips *packed, jf_error *error)
{
    *packed = (jf_packed_strips){event->data, event->bytes, finder->fixed};
    if (jf_strip_array_has_table(event->data, event->bytes))
        return jf_strip_array_open(event->data, event->bytes, packed, error);
    return finder->fixed.channels || event->bytes == 0 ||
           jf_fail(error, "the array carries no channel table, and StripTableFile is not set");
}

/* A channel that the calibration lacks is one bad channel if it came with the frame. In the fixed
 * table it means that the two files do not belong together. */
static bool wire_up(jf_strip_finder *finder, const jf_strip_table *table, jf_error *error)
{
    finder->dense = (jf_frame){0};
    if (!jf_strip_wiring_matches(&finder->wiring, table)) {
        forget_latest_frame(finder);
        if (!jf_strip_wiring_make(&finder->wiring, table, layout_in_use(finder),
                                  is_calibrated(finder), error))
            return false;
    }
    return table->channels != finder->fixed.channels || !finder->wiring.misfit.text[0] ||
           jf_fail(error, "%s", finder->wiring.misfit.text);
}

/* `dropped` gets the number of channels that the back end is not to see. */
static jf_frame_status take_packed(jf_strip_finder *finder, jf_strip_event *event,
                                   uint32_t *dropped, jf_error *error)
{
    jf_packed_strips packed;
    if (!find_table(finder, event, &packed, error) || !wire_up(finder, &packed.table, error))
        return JF_FRAME_REFUSED;
    if (!jf_reserve_pinned(&finder->placed, packed.table.count * sizeof(jf_placed_channel), error))
        return JF_FRAME_FAILED;
    *dropped = jf_strip_wiring_place(&finder->wiring, &packed, finder->placed.data);
    event->packed = true;
    event->data = packed.buffer;
    event->bytes = packed.bytes;
    event->channels = finder->placed.data;
    event->channel_count = packed.table.count;
    return JF_FRAME_OK;
}

/* Fills in all of the event but its rule. */
static jf_frame_status take_frame(jf_strip_finder *finder, const jf_strip_request *request,
                                  jf_strip_event *event, uint32_t *dropped, jf_dense_outcome *dense,
                                  jf_error *error)
{
    jf_frame_status status = take_elements(finder, request->frame, event, error);
    if (status == JF_FRAME_OK)
        status = request->packed ? take_packed(finder, event, dropped, error)
                                 : take_dense(finder, request, event, dense, error);
    const jf_strip_layout *layout = layout_in_use(finder);
    event->module_count = layout->module_count;
    event->strips = layout->strips;
    event->words = layout->words;
    event->modules = layout->modules.data;
    event->word_modules = layout->word_modules.data;
    event->constants = finder->calibration.constants.data;
    event->layout_version = finder->layout_version;
    return status;
}

static jf_strip_rule rule_of(const jf_strip_settings *settings,
                             const jf_strip_calibration *calibration)
{
    const float cluster_threshold = (float)settings->cluster_threshold;
    const float least_noise =
        calibration->layout.strips ? calibration->least_noise : (float)settings->noise;
    const int64_t least = jf_strip_threshold(least_noise, (float)settings->threshold);
    const int64_t too_wide = (int64_t)1 << settings->bits;
    return (jf_strip_rule){.threshold = (float)settings->threshold,
                           .seed_threshold = (float)settings->seed_threshold,
                           .cluster_threshold_squared = cluster_threshold * cluster_threshold,
                           .charge_cut = (float)settings->charge_cut,
                           .per_thickness = 1 / (float)settings->thickness,
                           .uniform = {(float)settings->noise, (float)settings->gain},
                           .most_reading = too_wide - 1,
                           .least_reading = JF_MIN(least, too_wide),
                           .saturation_codes = settings->bits == 8,
                           .holes = (uint32_t)settings->holes,
                           .bad_run = (uint32_t)settings->bad_run,
                           .adjacent_bad = (uint32_t)settings->adjacent_bad,
                           .max_width = (uint32_t)settings->max_width,
                           .max_clusters = (uint32_t)settings->max_clusters,
                           .spectrum_bins = (uint32_t)settings->spectrum_bins,
                           .spectrum_step = (uint32_t)settings->spectrum_step};
}

static void explain_too_wide(const jf_strip_event *event, uint32_t index, int bits, jf_error *error)
{
    const uint32_t width = event->modules[0].strips;
    jf_error_set(error,
                 "the reading of module %u, strip %u is above %lld, the most for StripBits=%d",
                 event->modules[index / width].number, index % width,
                 (long long)event->rule.most_reading, bits);
}

static void add_to_spectrum(jf_strip_finder *finder, const jf_strip_rule *rule,
                            const uint32_t *counts)
{
    if (finder->spectrum_bins != rule->spectrum_bins ||
        finder->spectrum_step != rule->spectrum_step)
        memset(finder->spectrum, 0, sizeof finder->spectrum);
    finder->spectrum_bins = rule->spectrum_bins;
    finder->spectrum_step = rule->spectrum_step;
    for (uint32_t bin = 0; bin < rule->spectrum_bins; bin++)
        finder->spectrum[bin] += counts[bin];
}

static jf_strip_result result_of(const jf_strip_event *event, const jf_strip_outcome *outcome,
                                 double *occupancy)
{
    uint32_t accepted = 0;
    for (uint32_t i = 0; i < event->module_count; i++) {
        accepted += outcome->module_accepted[i];
        occupancy[i] = (double)outcome->module_accepted[i] / event->modules[i].strips;
    }
    const uint32_t found = outcome->tally.clusters, kept = JF_MIN(found, event->rule.max_clusters);
    const jf_strip_cluster last = kept ? outcome->clusters[kept - 1] : (jf_strip_cluster){0};
    return (jf_strip_result){.scalars = {.found = (int32_t)found,
                                         .kept = (int32_t)kept,
                                         .cut = found > kept,
                                         .accepted = (int32_t)accepted,
                                         .malformed = (int32_t)outcome->tally.malformed,
                                         .occupancy = (double)accepted / JF_MAX(event->strips, 1)},
                             .clusters = outcome->clusters,
                             .amplitudes = outcome->amplitudes,
                             .amplitude_count = (size_t)last.amplitudes + last.width,
                             .module_occupancy = occupancy,
                             .module_count = event->module_count,
                             .seconds = outcome->seconds,
                             .staged = outcome->staged,
                             .has_saturation_codes = event->rule.saturation_codes};
}

static void warn(const jf_strip_scalars *scalars, const jf_error *misfit, jf_error *message)
{
    if (scalars->malformed)
        jf_error_set(message, "malformed channels were dropped (%d)%s%s", scalars->malformed,
                     misfit->text[0] ? "; " : "", misfit->text);
    else if (scalars->cut)
        jf_error_set(message, "only the first %d of %d clusters are kept; raise MaxClusters",
                     scalars->kept, scalars->found);
    else if (scalars->found == 0 && scalars->occupancy > flooded_occupancy)
        jf_error_set(message, "nearly all strips are above the threshold, so a baseline or a "
                              "background hides any cluster");
}

static jf_frame_status find_clusters(jf_strip_finder *finder, const jf_strip_request *request,
                                     jf_strip_result *result, jf_error *message)
{
    uint32_t dropped = 0;
    jf_strip_event event = {0};
    jf_dense_outcome dense = {.applied = *request->settings};
    const jf_frame_status status = take_frame(finder, request, &event, &dropped, &dense, message);
    if (status != JF_FRAME_OK)
        return status;
    event.rule = rule_of(&dense.applied, &finder->calibration);
    jf_strip_outcome outcome;
    if (!jf_buffer_reserve(&finder->occupancy, event.module_count * sizeof(double), message) ||
        !finder->backend->run(finder->backend, &event, &outcome, message))
        return JF_FRAME_FAILED;
    if (outcome.tally.too_wide) {
        explain_too_wide(&event, ~outcome.tally.too_wide, dense.applied.bits, message);
        return JF_FRAME_REFUSED;
    }
    outcome.tally.malformed += dropped;
    if (!request->frame->repeat)
        add_to_spectrum(finder, &event.rule, outcome.spectrum);
    *result = result_of(&event, &outcome, finder->occupancy.data);
    *message = dense.warning;
    warn(&result->scalars, &finder->wiring.misfit, message);
    return JF_FRAME_OK;
}

jf_frame_status jf_strip_finder_run(jf_strip_finder *finder, const jf_strip_request *request,
                                    jf_strip_result *result, jf_error *message)
{
    *result = (jf_strip_result){0};
    message->text[0] = 0;
    if (!jf_strip_settings_check(request->settings, message) ||
        !jf_strip_check_shape(request->frame, request->packed, message))
        return JF_FRAME_REFUSED;
    pthread_mutex_lock(&finder->lock);
    const jf_frame_status status = find_clusters(finder, request, result, message);
    pthread_mutex_unlock(&finder->lock);
    return status;
}

size_t jf_strip_finder_spectrum(jf_strip_finder *finder, double spectrum[JF_MAX_SPECTRUM_BINS])
{
    pthread_mutex_lock(&finder->lock);
    const size_t bins = finder->spectrum_bins;
    for (size_t bin = 0; bin < bins; bin++)
        spectrum[bin] = (double)finder->spectrum[bin];
    pthread_mutex_unlock(&finder->lock);
    return bins;
}

void jf_strip_finder_reset_spectrum(jf_strip_finder *finder)
{
    pthread_mutex_lock(&finder->lock);
    memset(finder->spectrum, 0, sizeof finder->spectrum);
    pthread_mutex_unlock(&finder->lock);
}
