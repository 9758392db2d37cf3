#include "stages/jungfrau/calibration.h"

#include <stdlib.h>
#include <string.h>

const float jf_nominal_gains[JF_GAIN_STAGES] = {41, -1.439F, -0.1145F};

static uint32_t modules_of(jf_raw_size size)
{
    return (uint32_t)(jf_raw_pixels(size) / JF_MODULE_PIXELS);
}

bool jf_stage_maps_create(jf_stage_maps *maps, jf_raw_size size, jf_error *error)
{
    const size_t count = JF_GAIN_STAGES * jf_raw_pixels(size);
    *maps = (jf_stage_maps){0};
    if (!jf_raw_check_size(size, error))
        return false;
    *maps = (jf_stage_maps){size, jf_allocate(count, sizeof(float), error)};
    for (size_t i = 0; maps->values && i < count; i++)
        maps->values[i] = NAN;
    return maps->values != NULL;
}

void jf_stage_maps_free(jf_stage_maps *maps)
{
    free(maps->values);
    *maps = (jf_stage_maps){0};
}

static bool sizes_fit(jf_raw_size a, jf_raw_size b)
{
    return modules_of(a) == modules_of(b) &&
           (a.width == b.width || JF_MIN(a.width, b.width) == JF_MODULE_WIDTH);
}

bool jf_stage_maps_fit(const jf_stage_maps *maps, const char *name, jf_raw_size other,
                       const char *other_name, jf_error *error)
{
    const uint32_t own = modules_of(maps->size), others = modules_of(other);
    return !maps->values || sizes_fit(maps->size, other) ||
           jf_fail(error, "%s are %u x %u pixels (%u module%s), but %s are %u x %u (%u module%s)",
                   name, maps->size.width, maps->size.height, own, own == 1 ? "" : "s", other_name,
                   other.width, other.height, others, others == 1 ? "" : "s");
}

void jf_raw_calibration_free(jf_raw_calibration *calibration)
{
    jf_stage_maps_free(&calibration->gain);
    jf_stage_maps_free(&calibration->pedestal);
    jf_stage_maps_free(&calibration->noise);
    calibration->energy = 0;
}

/* Copies one stage's map into an image of a size that it fits. Absent maps give `otherwise`. */
static void arrange(const jf_stage_maps *maps, size_t stage, float otherwise, jf_raw_size size,
                    int32_t order, float *image)
{
    const size_t pixels = jf_raw_pixels(size);
    if (!maps->values || !sizes_fit(maps->size, size)) {
        for (size_t i = 0; i < pixels; i++)
            image[i] = otherwise;
        return;
    }
    for (uint32_t module = 0; module < modules_of(size); module++) {
        const float *from =
            maps->values + stage * pixels + jf_raw_module_start(maps->size, order, module);
        float *to = image + jf_raw_module_start(size, order, module);
        for (size_t y = 0; y < JF_MODULE_HEIGHT; y++)
            memcpy(to + y * size.width, from + y * maps->size.width, JF_MODULE_WIDTH * sizeof *to);
    }
}

static bool copy_arranged(jf_stage_maps *copy, const jf_stage_maps *maps, const jf_darks *darks,
                          jf_error *error)
{
    if (!jf_stage_maps_create(copy, darks->size, error))
        return false;
    for (size_t stage = 0; stage < JF_GAIN_STAGES; stage++)
        arrange(maps, stage, NAN, darks->size, darks->module_order,
                copy->values + stage * jf_raw_pixels(darks->size));
    return true;
}

/* Returns the number of pixels without a pedestal. */
static size_t average(const jf_darks *darks, float *pedestals, float *noise)
{
    size_t missing = 0;
    for (size_t i = 0; i < jf_raw_pixels(darks->size); i++) {
        const uint64_t count = darks->sums[i].count, sum = darks->sums[i].sum;
        const bool is_known = count > 0 && 2 * count >= darks->frames;
        const double spread = (double)(count * darks->sums[i].squares - sum * sum);
        pedestals[i] = is_known ? (float)((double)sum / (double)count) : NAN;
        noise[i] = is_known ? (float)(sqrt(spread) / (double)count) : NAN;
        missing += !is_known;
    }
    return missing;
}

bool jf_raw_calibration_take(jf_raw_calibration *calibration, const jf_darks *darks,
                             size_t *missing, jf_error *error)
{
    const size_t pixels = jf_raw_pixels(darks->size), first = (size_t)darks->stage * pixels;
    jf_stage_maps pedestal = {0}, noise = {0};
    bool ok = copy_arranged(&pedestal, &calibration->pedestal, darks, error) &&
              copy_arranged(&noise, &calibration->noise, darks, error);
    *missing = ok ? average(darks, pedestal.values + first, noise.values + first) : 0;
    if (*missing > pixels / 2)
        ok = jf_fail(error, "only %zu of %zu pixels were in G%d: check the detector's gain mode",
                     pixels - *missing, pixels, darks->stage);
    jf_stage_maps_free(ok ? &calibration->pedestal : &pedestal);
    jf_stage_maps_free(ok ? &calibration->noise : &noise);
    if (ok)
        calibration->pedestal = pedestal, calibration->noise = noise;
    return ok;
}

bool jf_raw_calibration_fits(const jf_raw_calibration *calibration, jf_raw_size frames,
                             jf_error *error)
{
    if (!calibration->pedestal.values)
        return jf_fail(error, "there are no pedestals: set PedestalFile, or write PedestalStart");
    return jf_stage_maps_fit(&calibration->pedestal, "the pedestals", frames, "the frames",
                             error) &&
           jf_stage_maps_fit(&calibration->gain, "the gains", frames, "the frames", error);
}

/* `image` is room for one map. */
static void fill_constants(jf_raw_constants *constants, const jf_raw_calibration *calibration,
                           size_t stage, const jf_raw_layout *layout, float *image)
{
    const size_t pixels = jf_raw_pixels(layout->raw);
    arrange(&calibration->gain, stage, jf_nominal_gains[stage], layout->raw, layout->module_order,
            image);
    for (size_t i = 0; i < pixels; i++)
        constants[i].gain = image[i];
    arrange(&calibration->pedestal, stage, NAN, layout->raw, layout->module_order, image);
    for (size_t i = 0; i < pixels; i++)
        constants[i].pedestal = isnormal(constants[i].gain) && isfinite(image[i]) ? image[i] : NAN;
}

bool jf_raw_tables_make(jf_raw_tables *tables, const jf_raw_calibration *calibration,
                        const jf_raw_layout *layout, jf_error *error)
{
    const size_t pixels = jf_raw_pixels(layout->raw);
    *tables = (jf_raw_tables){0};
    if (!jf_raw_calibration_fits(calibration, layout->raw, error))
        return false;
    *tables = (jf_raw_tables){layout->raw,
                              jf_allocate(JF_GAIN_STAGES * pixels, sizeof(jf_raw_constants), error),
                              jf_allocate(pixels, sizeof(float), error)};
    if (!tables->constants || !tables->noise) {
        jf_raw_tables_free(tables);
        return false;
    }
    for (size_t stage = 0; stage < JF_GAIN_STAGES; stage++)
        fill_constants(tables->constants + stage * pixels, calibration, stage, layout,
                       tables->noise);
    arrange(&calibration->noise, 0, NAN, layout->raw, layout->module_order, tables->noise);
    return true;
}

void jf_raw_tables_free(jf_raw_tables *tables)
{
    free(tables->constants);
    free(tables->noise);
    *tables = (jf_raw_tables){0};
}
