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

static bool build_detector(jf_simulator *simulator, jf_error *error)
{
    const jf_sim_settings *settings = &simulator->settings;
    const jf_frame_series series = jf_simulator_series(simulator);
    jf_header *header = &simulator->header;
    if ((size_t)series.width * series.height > JF_MAX_PIXELS)
        return jf_fail(error, "a frame of %u x %u pixels is past the limit of %d in all",
                       series.width, series.height, JF_MAX_PIXELS);
    header->model = (jf_model){.has_geometry = true,
                               .has_axis = settings->scan_step != 0,
                               .has_scan = true,
                               .geometry = jf_geometry_from_typed(&settings->typed),
                               .axis = {1, 0, 0},
                               .scan = {settings->scan_start, settings->scan_step, series.frames}};
    header->model.geometry.width = series.width;
    header->model.geometry.height = series.height;
    simulator->projection = jf_projection_of(&header->model.geometry);
    header->has_trusted_min = header->has_trusted_max = true;
    header->trusted_max = settings->saturation;
    if (!jf_geometry_check(&header->model.geometry, error) ||
        !jf_mask_create(&header->mask, series.width, series.height, error))
        return false;
    if (settings->gaps)
        mark_gaps(&header->mask);
    return true;
}

jf_simulator *jf_simulator_create(const char *settings, jf_error *error)
{
    jf_simulator *simulator = jf_allocate(1, sizeof *simulator, error);
    if (simulator && jf_sim_read_settings(settings, &simulator->settings, error) &&
        build_detector(simulator, error) && jf_sim_grow_crystal(simulator, error) &&
        jf_sim_spread_background(simulator, error) && jf_sim_plant(simulator, error))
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
