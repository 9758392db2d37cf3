#include "support/desk.h"

#include <stdarg.h>
#include <stdlib.h>

#include "reference/hits.h"
#include "support/contents.h"

static void *copy_of(const void *rows, size_t bytes)
{
    return bytes ? memcpy(must_allocate(bytes), rows, bytes) : NULL;
}

static void keep_frame(void *context, const jf_result *result)
{
    desk *own = context;
    desk_frame *kept = &own->frames[own->count++];
    *kept = (desk_frame){result->scalars, result->message, result->families,
                         .crystal = result->crystals[0]};
    const void *rows = jf_result_spots(result, &kept->spot_count);
    kept->spots = copy_of(rows, kept->spot_count * sizeof *kept->spots);
    rows = jf_result_converted(result, &kept->width, &kept->height);
    kept->converted = copy_of(rows, sizeof *kept->converted * kept->width * kept->height);
    rows = jf_result_photons(result, &kept->photon_count);
    kept->photons = copy_of(rows, kept->photon_count * sizeof *kept->photons);
    rows = jf_result_clusters(result, &kept->cluster_count);
    kept->clusters = copy_of(rows, kept->cluster_count * sizeof *kept->clusters);
    rows = jf_result_amplitudes(result, &kept->amplitude_count);
    kept->amplitudes = copy_of(rows, kept->amplitude_count * sizeof *kept->amplitudes);
}

static void keep_hits(void *context, const jf_hit_list *list)
{
    desk *own = context;
    jf_error error;
    require(jf_buffer_reserve(&own->hits,
                              (own->hit_count + list->merged.count + 1) * sizeof(jf_hit), &error),
            &error);
    for (size_t i = 0; i < list->merged.count; i++)
        ((jf_hit *)own->hits.data)[own->hit_count++] = list->merged.hits[i];
    own->lists++;
    own->runs += list->last;
}

desk *desk_open(const rig *bench, const char *settings)
{
    jf_error error;
    desk *own = memset(must_allocate(sizeof *own), 0, sizeof *own);
    own->analyser = jf_analyser_create(&(jf_host){own, .frame_done = keep_frame}, &error);
    require(own->analyser, &error);
    jf_analyser_listen_for_hits(own->analyser, keep_hits, own);
    desk_set(own, "Backend=%d %s", bench->config.engine.backend, settings);
    return own;
}

void desk_close(desk *own)
{
    jf_analyser_destroy(own->analyser);
    for (int i = 0; i < own->sent; i++) {
        const desk_frame *kept = &own->frames[i];
        void *const lists[] = {own->arrays[i], kept->spots,    kept->converted,
                               kept->photons,  kept->clusters, kept->amplitudes};
        for (size_t n = 0; n < JF_COUNT(lists); n++)
            free(lists[n]);
    }
    free(own->hits.data);
    free(own);
}

bool desk_try(desk *own, const char *name, const char *value)
{
    return jf_analyser_set(own->analyser, name, value, &own->error);
}

void desk_set(desk *own, const char *format, ...)
{
    char words[4 * JF_TEXT_SIZE], *rest = NULL;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    for (char *name = strtok_r(words, "= ", &rest); name; name = strtok_r(NULL, "= ", &rest))
        require(desk_try(own, name, strtok_r(NULL, " ", &rest)), &own->error);
}

static jf_value read_text(desk *own, const char *name)
{
    jf_value value = {0};
    jf_error error;
    require(jf_analyser_get(own->analyser, name, value.text, &error), &error);
    return value;
}

double desk_number(desk *own, const char *name)
{
    return strtod(read_text(own, name).text, NULL);
}

bool desk_says(desk *own, const char *name, const char *words)
{
    const jf_value value = read_text(own, name);
    if (!strstr(value.text, words))
        testDiag("%s is \"%s\"", name, value.text);
    return strstr(value.text, words) != NULL;
}

size_t desk_waveform(desk *own, const char *name, double *values, size_t capacity)
{
    const jf_param *param = jf_param_find(&jf_analyser_table, name, &own->error);
    require(param, &own->error);
    return jf_analyser_read_list(own->analyser, param, values, capacity);
}

void desk_send(desk *own, jf_frame frame)
{
    if (own->sent == DESK_FRAMES)
        testAbort("too many frames");
    frame.data = own->arrays[own->sent] = copy_of(frame.data, frame.bytes);
    frame.id = own->sent++;
    jf_analyser_submit(own->analyser, &frame);
}

const desk_frame *desk_finish(desk *own)
{
    jf_analyser_drain(own->analyser);
    return &own->frames[own->count - 1];
}

/* Lists are each in order, so together they need sorting; a key that came twice would shrink. */
bool desk_has_merged(const desk *own, jf_hit_span hits, double window)
{
    const jf_event_rule rule = {.window = window};
    const plain_hits wanted = plain_merge(hits, rule);
    const plain_hits sorted = plain_merge((jf_hit_span){own->hits.data, own->hit_count}, rule);
    const bool equal = wanted.count > 0 && own->hit_count == wanted.count &&
                       plain_hits_equal(&wanted, (jf_hit_span){sorted.hits, sorted.count});
    free(wanted.hits);
    free(sorted.hits);
    return equal;
}
