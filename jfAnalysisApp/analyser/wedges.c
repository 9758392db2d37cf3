#include "analyser/wedges.h"

#include <stdlib.h>
#include <string.h>

#include "analyser/analyser.h"
#include "analyser/shots.h"
#include "io/expt.h"

static jf_expt_wedge *last_of(const jf_wedges *wedges)
{
    return wedges->count ? (jf_expt_wedge *)wedges->all.data + wedges->count - 1 : NULL;
}

static bool lies_on(const jf_expt_wedge *wedge, uint32_t frame, jf_oscillation own)
{
    const jf_scan scan = wedge->scan;
    return jf_is_like_width(own.width, scan.step) &&
           fabs(own.angle - scan.start - (frame - wedge->first) * scan.step) <= fabs(scan.step) / 2;
}

/* Frames come in order, though some may be left out. Stills and frames of no angle begin none. */
static void add_frame(jf_wedges *wedges, uint32_t frame, jf_shot shot)
{
    const jf_oscillation own = shot.oscillation;
    jf_expt_wedge *last = last_of(wedges);
    jf_error ignored;
    if (last && lies_on(last, frame, own)) {
        last->scan.frames = frame - last->first + 1;
    } else if (own.width != 0 && !isnan(own.angle)) {
        wedges->is_short |=
            !jf_buffer_reserve(&wedges->all, (wedges->count + 1) * sizeof *last, &ignored);
        if (!wedges->is_short)
            ((jf_expt_wedge *)wedges->all.data)[wedges->count++] =
                (jf_expt_wedge){frame, {own.angle, own.width, 1}, shot.wavelength};
    }
}

void jf_wedges_note(jf_wedges *noted, const jf_result *result)
{
    const jf_frame_place *place = &result->place;
    const jf_expt_wedge *last = last_of(noted);
    const jf_vec3 origin = result->geometry.origin;
    if (result->frame.repeat)
        return;
    if (place->collection != noted->collection || (last && place->shot < last->first) ||
        jf_length(jf_subtract(origin, noted->origin)) > 0)
        *noted = (jf_wedges){noted->all, .collection = place->collection, .origin = origin};
    if ((place->has_attributes_angle || result->experiment->has_own_stations) && place->shot >= 0 &&
        place->shot < JF_MAX_WRITTEN_SWEEP)
        add_frame(
            noted, (uint32_t)place->shot,
            (jf_shot){{place->angle, place->width}, .wavelength = result->geometry.wavelength});
}

jf_wedges jf_wedges_copy(const jf_wedges *noted)
{
    const size_t bytes = noted->count * sizeof(jf_expt_wedge);
    jf_wedges copy = *noted;
    jf_error ignored;
    copy.all = (jf_buffer){0};
    copy.is_short |= bytes && !jf_buffer_reserve(&copy.all, bytes, &ignored);
    if (copy.all.data)
        memcpy(copy.all.data, noted->all.data, bytes);
    return copy;
}

/* None if the found scan describes all of the header's frames, or is not the header's. The first
 * wedge has that scan, by which it is known again as the header's. */
static void list_headers_wedges(jf_analyser *analyser, jf_scan found, jf_wedges *wedges)
{
    jf_config config;
    jf_analyser_read_config(analyser, &config);
    const uint32_t frames = JF_MIN(config.model.scan.frames, JF_MAX_WRITTEN_SWEEP);
    const jf_shot first = jf_analyser_read_shot(analyser, 0);
    if (frames == 0 || !(fabs(first.oscillation.angle - found.start) <= fabs(found.step) / 2))
        return;
    add_frame(wedges, 0, (jf_shot){{found.start, found.step}, .wavelength = first.wavelength});
    for (uint32_t frame = 1; frame < frames; frame++)
        add_frame(wedges, frame, jf_analyser_read_shot(analyser, frame));
    const jf_expt_wedge *last = last_of(wedges);
    if (last && last->scan.frames == frames)
        wedges->count = 0;
}

bool jf_save_found_model(jf_analyser *analyser, const char *path, const jf_model *found,
                         const jf_wedges *noted, const char *frames_path, jf_error *error)
{
    jf_wedges listed = {0};
    const jf_wedges *wedges =
        found->has_scan && (noted->count || noted->is_short) ? noted : &listed;
    if (found->has_scan && wedges == &listed)
        list_headers_wedges(analyser, found->scan, &listed);
    const bool saved = wedges->is_short ? jf_fail(error, "out of memory for the frames' angles")
                       : wedges->count  ? jf_expt_write_wedges(path, found, wedges->all.data,
                                                               wedges->count, frames_path, error)
                                        : jf_expt_write(path, found, frames_path, error);
    free(listed.all.data);
    return saved;
}
