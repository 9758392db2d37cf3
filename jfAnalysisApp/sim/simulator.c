#include <stdlib.h>

#include "sim/internal.h"

static void mark_gaps(jf_mask *mask)
{
    for (uint32_t y = 0; y < mask->height; y++) {
        uint32_t *row = mask->words + (size_t)y * mask->width;
        const bool between_rows =
            y % (JF_SIM_MODULE_HEIGHT + JF_SIM_GAP_HEIGHT) >= JF_SIM_MODULE_HEIGHT;
        for (uint32_t x = 0; x < mask->width; x++)
            if (between_rows || x % (JF_SIM_MODULE_WIDTH + JF_SIM_GAP_WIDTH) >= JF_SIM_MODULE_WIDTH)
                row[x] = JF_MASK_GAP;
    }
}

static jf_geometry geometry_of(const jf_sim_settings *settings, jf_sim_header_errors errors)
{
    jf_typed_geometry typed = settings->typed;
    typed.distance *= 1 + errors.distance / 100;
    typed.wavelength *= 1 + errors.wavelength / 100;
    typed.beam_x += errors.beam_x;
    typed.beam_y += errors.beam_y;
    typed.tilt_z += errors.tilt;
    jf_geometry geometry = jf_geometry_from_typed(&typed);
    geometry.width = (uint32_t)settings->width;
    geometry.height = (uint32_t)settings->height;
    return geometry;
}

static bool build_detector(jf_simulator *simulator, jf_error *error)
{
    const jf_sim_settings *settings = &simulator->settings;
    const jf_frame_series series = jf_simulator_series(simulator);
    jf_header *header = &simulator->header;
    if ((size_t)series.width * series.height > JF_MAX_PIXELS)
        return jf_fail(error, "a frame of %u x %u pixels is past the limit of %d in all",
                       series.width, series.height, JF_MAX_PIXELS);
    simulator->model =
        (jf_model){.has_geometry = true,
                   .has_axis = settings->scan_step != 0,
                   .has_scan = true,
                   .geometry = geometry_of(settings, (jf_sim_header_errors){0}),
                   .axis = {1, 0, 0},
                   .scan = {settings->scan_start, settings->scan_step, series.frames}};
    simulator->projection = jf_projection_of(&simulator->model.geometry);
    if (!jf_geometry_check(&simulator->model.geometry, error) ||
        !jf_mask_create(&header->mask, series.width, series.height, error))
        return false;
    if (settings->gaps)
        mark_gaps(&header->mask);
    return true;
}

static bool write_header(jf_simulator *simulator, jf_error *error)
{
    const jf_sim_settings *settings = &simulator->settings;
    jf_header *header = &simulator->header;
    header->model = simulator->model;
    header->model.geometry = geometry_of(settings, settings->header_errors);
    header->has_trusted_min = settings->pixel_noise == 0;
    header->has_trusted_max = true;
    header->trusted_max = settings->saturation;
    return jf_geometry_check(&header->model.geometry, error);
}

jf_simulator *jf_simulator_create(const char *settings, jf_error *error)
{
    jf_simulator *simulator = jf_allocate(1, sizeof *simulator, error);
    if (simulator && jf_sim_read_settings(settings, &simulator->settings, error) &&
        build_detector(simulator, error) && jf_sim_build_structure(simulator, error) &&
        jf_sim_grow_crystal(simulator, error) && jf_sim_spread_background(simulator, error) &&
        jf_sim_plant(simulator, error) && write_header(simulator, error))
        return simulator;
    jf_simulator_destroy(simulator);
    return NULL;
}

void jf_simulator_destroy(jf_simulator *simulator)
{
    if (!simulator)
        return;
    jf_mask_free(&simulator->header.mask);
    free(simulator->background.level_of);
    free(simulator->background.tables);
    jf_sim_structure_free(&simulator->structure);
    free(simulator->defects);
    free(simulator->squares.corners);
    free(simulator);
}

jf_frame_series jf_simulator_series(const jf_simulator *simulator)
{
    const jf_sim_settings *settings = &simulator->settings;
    return (jf_frame_series){(uint32_t)settings->frames, (uint32_t)settings->width,
                             (uint32_t)settings->height, (jf_pixel_type)settings->type};
}

const jf_model *jf_simulator_model(const jf_simulator *simulator)
{
    return &simulator->model;
}

const jf_header *jf_simulator_header(const jf_simulator *simulator)
{
    return &simulator->header;
}

jf_true_spot *jf_simulator_spots(const jf_simulator *simulator, uint32_t index, size_t *count,
                                 jf_error *error)
{
    jf_sim_spots spots = {0};
    *count = 0;
    if (!jf_buffer_reserve(&spots.buffer, sizeof(jf_true_spot), error) ||
        !jf_sim_diffract(simulator, index, &spots, error) ||
        !jf_sim_scatter_ice(simulator, index, &spots, error) ||
        !jf_sim_scatter_extra_spots(simulator, index, &spots, error)) {
        free(spots.buffer.data);
        return NULL;
    }
    *count = spots.count;
    return spots.buffer.data;
}

const jf_true_defect *jf_simulator_defects(const jf_simulator *simulator, size_t *count)
{
    *count = simulator->defect_count;
    return simulator->defects;
}
