#include "analyser/shown_frame.h"

#include <stdlib.h>
#include <string.h>

/* Lowers `count` to the rows that it copies. */
static const void *copy_rows(jf_buffer *buffer, const void *rows, int32_t *count, size_t size,
                             jf_error *error)
{
    *count = rows ? JF_MIN(*count, JF_LIST_LENGTH) : 0;
    if (*count > 0 && jf_buffer_reserve(buffer, (size_t)*count * size, error))
        return memcpy(buffer->data, rows, (size_t)*count * size);
    *count = 0;
    return NULL;
}

static void copy_reflections(jf_shown_frame *shown, jf_error *error)
{
    jf_result *own = &shown->result;
    jf_scalars *counts = &own->scalars;
    own->reflections = copy_rows(&shown->reflections, own->reflections, &counts->predicted,
                                 sizeof(jf_reflection), error);
    own->intensities = copy_rows(&shown->intensities, own->intensities, &counts->integrated,
                                 sizeof(jf_intensity), error);
    while (own->intensities && counts->integrated > 0 &&
           own->intensities[counts->integrated - 1].reflection >= (uint32_t)counts->predicted)
        counts->integrated--;
}

bool jf_shown_frame_copy(jf_shown_frame *shown, const jf_result *result, jf_error *error)
{
    jf_result *own = &shown->result;
    jf_scalars *counts = &own->scalars;
    int32_t millers = result->scalars.spots, bins = (int32_t)result->profile.bins,
            modules = (int32_t)result->module_count;
    error->text[0] = '\0';
    shown->scalars = result->scalars;
    *own = *result;
    own->spots = copy_rows(&shown->spots, own->spots, &counts->spots, sizeof(jf_spot), error);
    own->millers = copy_rows(&shown->millers, own->millers, &millers, sizeof(jf_miller), error);
    copy_reflections(shown, error);
    own->profile.values =
        copy_rows(&shown->profile, own->profile.values, &bins, sizeof(float), error);
    own->photons =
        copy_rows(&shown->photons, own->photons, &counts->photons, sizeof(jf_photon), error);
    own->clusters = copy_rows(&shown->clusters, own->clusters, &counts->strips.kept,
                              sizeof(jf_strip_cluster), error);
    own->occupancy = copy_rows(&shown->occupancy, own->occupancy, &modules, sizeof(double), error);
    own->profile.bins = (uint32_t)bins;
    own->module_count = (size_t)modules;
    own->amplitude_count = 0;
    own->experiment = NULL;
    own->conditions = NULL;
    return !error->text[0];
}

size_t jf_shown_frame_read_list(const jf_shown_frame *shown, const jf_param *row, double *values,
                                size_t capacity)
{
    const size_t rows = row->format->row_count(&shown->result), count = JF_MIN(rows, capacity);
    for (size_t i = 0; i < count; i++) {
        double columns[JF_MAX_LIST_COLUMNS];
        row->format->fill_row(&shown->result, i, columns);
        values[i] = columns[row->offset];
    }
    return count;
}

void jf_shown_frame_free(jf_shown_frame *shown)
{
    free(shown->spots.data);
    free(shown->millers.data);
    free(shown->reflections.data);
    free(shown->intensities.data);
    free(shown->profile.data);
    free(shown->photons.data);
    free(shown->clusters.data);
    free(shown->occupancy.data);
}
