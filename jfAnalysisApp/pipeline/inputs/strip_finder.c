#include "pipeline/inputs/strip_finder.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "pipeline/inputs/strip_input.h"
#include "stages/strips/marking.h"

struct jf_strip_finder {
    pthread_mutex_t lock;
    jf_strip_backend *backend;
    jf_pool *pool;
    jf_strip_input input;
    jf_buffer occupancy;
    uint32_t spectrum_bins, spectrum_step;
    uint64_t spectrum[JF_MAX_SPECTRUM_BINS];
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
    jf_strip_input_free(&finder->input);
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

bool jf_strip_finder_use_calibration(jf_strip_finder *finder, jf_strip_calibration *calibration,
                                     jf_error *error)
{
    pthread_mutex_lock(&finder->lock);
    const bool used = jf_strip_input_swap_calibration(&finder->input, calibration, error);
    pthread_mutex_unlock(&finder->lock);
    jf_strip_calibration_free(calibration);
    return used;
}

bool jf_strip_finder_use_table(jf_strip_finder *finder, const jf_strip_table *table,
                               jf_error *error)
{
    pthread_mutex_lock(&finder->lock);
    const bool used = jf_strip_input_use_table(&finder->input, table, error);
    pthread_mutex_unlock(&finder->lock);
    return used;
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
                             .staged = outcome->staged};
}

static void warn(const jf_strip_scalars *scalars, const jf_error *misfit, jf_error *message)
{
    if (scalars->malformed)
        jf_error_set(message, "malformed channels were dropped (%d)%s%s", scalars->malformed,
                     misfit->text[0] ? "; " : "", misfit->text);
    else if (scalars->cut)
        jf_error_set(message, "only the first %d of %d clusters are kept; raise MaxClusters",
                     scalars->kept, scalars->found);
}

static jf_frame_status find_clusters(jf_strip_finder *finder, const jf_strip_request *request,
                                     jf_strip_result *result, jf_error *message)
{
    jf_strip_input *input = &finder->input;
    jf_strip_event event = {.rule = rule_of(request->settings, &input->calibration)};
    const jf_frame_status status =
        jf_strip_input_take(input, request, finder->pool, &event, message);
    if (status != JF_FRAME_OK)
        return status;
    jf_strip_outcome outcome;
    if (!jf_buffer_reserve(&finder->occupancy, event.module_count * sizeof(double), message) ||
        !finder->backend->run(finder->backend, &event, &outcome, message))
        return JF_FRAME_FAILED;
    if (outcome.tally.too_wide) {
        explain_too_wide(&event, ~outcome.tally.too_wide, request->settings->bits, message);
        return JF_FRAME_REFUSED;
    }
    outcome.tally.malformed += input->dropped;
    if (!request->frame->repeat)
        add_to_spectrum(finder, &event.rule, outcome.spectrum);
    *result = result_of(&event, &outcome, finder->occupancy.data);
    warn(&result->scalars, &input->wiring.misfit, message);
    return JF_FRAME_OK;
}

jf_frame_status jf_strip_finder_run(jf_strip_finder *finder, const jf_strip_request *request,
                                    jf_strip_result *result, jf_error *message)
{
    *result = (jf_strip_result){0};
    message->text[0] = 0;
    if (!jf_strip_settings_check(request->settings, message))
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
