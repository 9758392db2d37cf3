#include "pipeline/result.h"

void jf_result_unanalysed(jf_result *result, const jf_frame *frame, jf_frame_status status)
{
    *result =
        (jf_result){.frame = *frame, .scalars = {.frame_id = frame->id, .status = (int32_t)status}};
    if (status == JF_FRAME_DROPPED)
        jf_error_set(&result->message, JF_OVERLOAD_MESSAGE);
}

unsigned jf_list_families(const jf_config *config)
{
    if (config->input.mode == JF_INPUT_EVENTS)
        return JF_EVENT_LISTS;
    const unsigned combined = config->combines_events ? JF_EVENT_LISTS : 0;
    if (!jf_takes_images(config))
        return JF_STRIP_LISTS | combined;
    return JF_IMAGE_LISTS | (config->photons.enable ? JF_PHOTON_LISTS | combined : 0);
}

void jf_result_place(jf_result *result, const jf_frame_place *place)
{
    jf_scalars *scalars = &result->scalars;
    result->place = *place;
    scalars->collection = place->collection;
    scalars->image_number = (int32_t)JF_MIN(place->image_number, INT32_MAX);
    scalars->planned_images = (int32_t)JF_MIN(place->images, INT32_MAX);
    scalars->angle = place->angle + place->width / 2;
    scalars->angle_width = place->width;
    if (place->doubt && scalars->status == JF_FRAME_OK)
        jf_error_set(&result->message, "its place in the collection is unknown, since %s",
                     place->doubt);
    else if (place->lacks_name && scalars->status == JF_FRAME_OK && !result->message.text[0])
        jf_error_set(&result->message, "it lacks the attribute that CollectionAttribute names");
}

void jf_result_of_events(jf_result *result, const jf_hit_list *list)
{
    jf_result_unanalysed(result, &(jf_frame){.id = list->frame_id}, JF_FRAME_OK);
    result->families = JF_EVENT_LISTS;
    result->combined = list->merged;
}

const jf_frame *jf_result_frame(const jf_result *result)
{
    return &result->frame;
}

jf_frame_status jf_result_status(const jf_result *result)
{
    return (jf_frame_status)result->scalars.status;
}

const char *jf_result_message(const jf_result *result)
{
    return result->message.text;
}

bool jf_result_vetoed(const jf_result *result)
{
    return result->scalars.vetoed;
}

const jf_spot *jf_result_spots(const jf_result *result, size_t *count)
{
    *count = (size_t)result->scalars.spots;
    return result->spots;
}

const jf_reflection *jf_result_reflections(const jf_result *result, size_t *count)
{
    *count = (size_t)result->scalars.predicted;
    return result->reflections;
}

int jf_result_lattice_of(const jf_result *result, size_t reflection)
{
    for (int lattice = 0; lattice < JF_MAX_LATTICES; lattice++) {
        if (reflection < result->reflections_of[lattice])
            return lattice;
        reflection -= result->reflections_of[lattice];
    }
    return 0;
}

const jf_crystal *jf_result_crystals(const jf_result *result, size_t *count)
{
    *count = (size_t)result->scalars.index.lattices;
    return result->crystals;
}

const jf_miller *jf_result_millers(const jf_result *result, size_t *count)
{
    *count = result->millers ? (size_t)result->scalars.spots : 0;
    return result->millers;
}

const jf_intensity *jf_result_intensities(const jf_result *result, size_t *count)
{
    *count = (size_t)result->scalars.integrated;
    return result->intensities;
}

const int32_t *jf_result_converted(const jf_result *result, uint32_t *width, uint32_t *height)
{
    *width = result->converted_width;
    *height = result->converted_height;
    return result->converted;
}

const jf_photon *jf_result_photons(const jf_result *result, size_t *count)
{
    *count = (size_t)result->scalars.photons;
    return result->photons;
}

const jf_strip_cluster *jf_result_clusters(const jf_result *result, size_t *count)
{
    *count = (size_t)result->scalars.strips.kept;
    return result->clusters;
}

const uint32_t *jf_result_amplitudes(const jf_result *result, size_t *count)
{
    *count = result->amplitude_count;
    return result->amplitudes;
}

const double *jf_result_occupancy(const jf_result *result, size_t *count)
{
    *count = result->module_count;
    return result->occupancy;
}

jf_geometry jf_sized_geometry(jf_geometry geometry, const jf_frame *frame)
{
    geometry.width =
        JF_MAX(geometry.width, JF_MAX(frame->detector_width, frame->offset_x + frame->width));
    geometry.height =
        JF_MAX(geometry.height, JF_MAX(frame->detector_height, frame->offset_y + frame->height));
    return geometry;
}
