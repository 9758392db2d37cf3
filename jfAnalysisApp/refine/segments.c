/* From a fit to the segment that callers see, and to what the next one starts from. */
#include <string.h>

#include "refine/course.h"

/* Unit vectors that turn with the crystal. */
static jf_basis upright_frame(const jf_lattice *lattice)
{
    const jf_vec3 x = jf_unit(lattice->a), z = jf_unit(jf_cross(lattice->a, lattice->b));
    return (jf_basis){{x, jf_cross(z, x), z}};
}

/* The mean cell, as it is turned in the middle. The mean of axes that turn would be too short. */
static jf_lattice mean_lattice(const jf_sweep_fit *fit, jf_range range)
{
    enum { PLACES = 16 };
    const int64_t frames = range.end - range.first;
    const jf_lattice middle = jf_guess_at(fit, range.first + frames / 2).lattice;
    const jf_basis frame = upright_frame(&middle);
    jf_basis mean = {0};
    for (int i = 0; i < PLACES; i++) {
        const jf_lattice own =
            jf_guess_at(fit, range.first + frames * (2 * i + 1) / 2 / PLACES).lattice;
        const jf_basis axes = jf_axes_of_lattice(&own), upright = upright_frame(&own);
        for (int j = 0; j < 3; j++)
            mean.v[j] = jf_add_scaled(mean.v[j], jf_project(&upright, axes.v[j]), 1.0 / PLACES);
    }
    return (jf_lattice){jf_combine(&frame, mean.v[0]), jf_combine(&frame, mean.v[1]),
                        jf_combine(&frame, mean.v[2]), middle.centring};
}

static void set_path(const jf_sweep_fit *fit, jf_crystal_path *path)
{
    const jf_sample *sample = fit->sample;
    const int64_t first = jf_interval_start(sample, fit->first_interval);
    path->centring = fit->start.lattice.centring;
    path->knots = (uint32_t)fit->intervals + 1;
    path->first = jf_sample_angle(sample, (double)first);
    path->spacing = (double)sample->span * sample->given.scan.step;
    for (int i = 0; i <= fit->intervals; i++) {
        const jf_basis reciprocal = jf_knot_reciprocal(fit, i),
                       primitive = jf_reciprocal(&reciprocal);
        path->axes[i] = jf_changed(&primitive, &fit->setting);
    }
}

static void describe(const jf_sweep_fit *fit, jf_segment *segment)
{
    const jf_fit_sums totals = jf_fit_totals(fit);
    jf_model *model = &segment->model;
    *model = jf_refined_model(fit);
    model->has_scan = model->has_lattice = true;
    model->scan.start = jf_sample_angle(fit->sample, (double)segment->first);
    model->scan.frames = (uint32_t)(segment->last - segment->first + 1);
    model->lattice = mean_lattice(fit, (jf_range){segment->first, segment->last + 1});
    set_path(fit, &segment->path);
    jf_judge_steadiness(&segment->steadiness, fit, &segment->path, segment->last + 1);
    segment->offsets = jf_fit_offsets(fit);
    segment->bravais = (int32_t)fit->symmetry.bravais;
    segment->mosaicity = fit->mosaicity;
    segment->rmsd_x = sqrt(totals.misses[0] / totals.close);
    segment->rmsd_y = sqrt(totals.misses[1] / totals.close);
    segment->rmsd_angle = sqrt(totals.misses[2] / totals.whole) / JF_DEGREE;
    segment->spots = (size_t)round(totals.indexed);
}

jf_guess jf_own_guess(const jf_course *course, int64_t frame)
{
    jf_guess guess = jf_guess_at(&course->fit, frame);
    guess.is_setup_known = course->has_segment;
    if (course->has_segment)
        memcpy(guess.expected, guess.setup, sizeof guess.setup);
    return guess;
}

void jf_settle_fit(jf_course *course, int64_t end)
{
    const int64_t first = JF_MAX(course->fit.range.first, course->settled);
    if (!course->has_segment && end <= first) {
        course->settled = JF_MAX(course->settled, end);
        return;
    }
    course->segment_count += !course->has_segment;
    const uint32_t serial = course->segment_count - 1;
    jf_segment *segment = &course->segments[serial % JF_KEPT_SEGMENTS];
    if (!course->has_segment) {
        segment->serial = serial, segment->first = first;
        jf_steadiness_begin(&segment->steadiness, &course->sample, first);
    }
    course->has_segment = true;
    course->settled = JF_MAX(course->settled, end);
    segment->last = course->settled - 1;
    describe(&course->fit, segment);
}
