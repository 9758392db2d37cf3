/* The rotation axis and the scan: from the sample's chain, or from DECTRIS's goniometer group. */
#include <stdio.h>

#include "io/nexus/nexus.h"

/* The mean step is the more exact; the median serves where the angles wrap round or start again.
 * Overwrites the angles. */
static double typical_step(double *angles, size_t count)
{
    const double mean = (angles[count - 1] - angles[0]) / (double)(count - 1);
    for (size_t i = 0; i + 1 < count; i++)
        angles[i] = angles[i + 1] - angles[i];
    jf_sort_numbers(angles, count - 1);
    const double median = angles[(count - 1) / 2];
    return fabs(mean - median) <= 0.01 * fabs(median) ? mean : median;
}

static bool read_companion(hid_t file, const char *axis, const char *suffix, double *value)
{
    char name[JF_TEXT_SIZE];
    snprintf(name, sizeof name, "%s%s", axis, suffix);
    return jf_h5_read_numbers(file, name, value, 1) > 0;
}

/* Of an axis that lists one angle, in that angle's units. */
static double stated_step(hid_t file, const char *axis, double start)
{
    double value;
    if (read_companion(file, axis, "_end", &value))
        return value - start;
    return read_companion(file, axis, "_increment_set", &value) ||
                   read_companion(file, axis, "_increment", &value) ||
                   read_companion(file, axis, "_range_average", &value)
               ? value
               : 0;
}

/* An axis that is absent does not turn. */
static bool read_axis(hid_t location, const char *axis, jf_scan *scan, jf_error *error)
{
    double start = 0, scale;
    if (!jf_h5_check_numbers(location, axis, JF_MAX_LISTED_NUMBERS, error))
        return jf_fail_in(error, "%s", axis);
    const size_t count = jf_h5_read_numbers(location, axis, &start, 1);
    double *angles = jf_allocate(count, sizeof *angles, error);
    if (!angles)
        return false;
    jf_h5_read_numbers(location, axis, angles, count);
    const double step = count > 1 ? typical_step(angles, count)
                        : count   ? stated_step(location, axis, start)
                                  : 0;
    free(angles);
    if (!jf_nexus_scale(location, axis, JF_ANGLE, &scale, error))
        return false;
    *scan = (jf_scan){start * scale, step * scale, (uint32_t)count};
    return isfinite(scan->start + scan->step) || jf_fail(error, "%s is not finite", axis);
}

/* The axis that turns the most is the scan's, since a still one's readings may jitter. */
static void consider(jf_model *model, jf_scan scan, jf_vec3 axis)
{
    static const double least_step = 1e-4; /* degrees */
    const uint32_t frames = JF_MAX(model->scan.frames, scan.frames);
    if (fabs(scan.step) > fmax(fabs(model->scan.step), least_step)) {
        model->scan = scan;
        model->axis = axis;
        model->has_axis = true;
    }
    model->scan.frames = frames;
    model->has_scan = frames > 0;
}

static bool read_chain(hid_t sample, jf_model *model, jf_error *error)
{
    jf_chain chain;
    if (!jf_nexus_chain(sample, jf_h5_read_text(sample, "depends_on").text, &chain, error))
        return false;
    for (size_t i = 0; i < chain.count; i++) {
        const jf_placement setting = jf_chain_placement(&chain, i + 1);
        jf_scan scan;
        if (!chain.links[i].is_rotation)
            continue;
        if (!read_axis(sample, chain.links[i].path.text, &scan, error))
            return false;
        if (scan.step != 0 && jf_length(chain.links[i].vector) == 0)
            return jf_fail(error, "%s has no vector", chain.links[i].path.text);
        consider(model, scan, jf_place_direction(&setting, chain.links[i].vector));
    }
    return true;
}

/* These masters name no direction; the usual one is the laboratory's x. */
static bool read_goniometer_group(hid_t sample, jf_model *model, jf_error *error)
{
    static const char *const axes[] = {"goniometer/omega", "goniometer/phi"};
    for (size_t i = 0; i < JF_COUNT(axes); i++) {
        jf_scan scan;
        if (!read_axis(sample, axes[i], &scan, error))
            return false;
        consider(model, scan, jf_vec(1, 0, 0));
    }
    return true;
}

bool jf_nexus_scan(const jf_nexus *nexus, jf_model *model, jf_error *error)
{
    return read_chain(nexus->sample, model, error) &&
           (model->has_scan || read_goniometer_group(nexus->sample, model, error));
}
