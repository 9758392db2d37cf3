#include "features/runs/rotation/wedge_sample.h"

enum { LEAST_A_FRAME = 24, SPOTS_A_DEGREE = 100, LEAST_OF_A_WEDGE = 50 };
/* A spot's angle is known only to its frame, so two wide frames leave the lattice a degree out. */
enum { LEAST_FRAMES = 5 };
/* Degrees. A lost frame as wide as this cuts so many of a wedge's reflections short that they would
 * turn its lattice. */
static const double wide_step = 0.4;

void jf_frame_sample_begin(jf_frame_sample *frame, const jf_view *view, double step,
                           bool keeps_step)
{
    frame->step = step;
    frame->share = fmin(fmax(SPOTS_A_DEGREE * fabs(step), LEAST_A_FRAME) / view->spots, 1);
    frame->keeps_step = keeps_step;
    frame->axis = view->axis;
    frame->count = 0;
}

void jf_frame_sample_add(jf_frame_sample *frame, const jf_view *view, const jf_spot *spot)
{
    if (frame->step != 0 && frame->count < JF_MOST_OF_A_FRAME &&
        jf_is_in_share(view, frame->share, spot))
        frame->spots[frame->count++] = *spot;
}

void jf_sampler_forget(jf_wedge_sampler *sampler)
{
    jf_wedge_clear(&sampler->wedge);
    sampler->degrees = 0;
    sampler->continues_sweep = false;
}

/* Between sweeps the goniometer's other axes may have moved, which nothing says. */
static bool is_same_sweep(const jf_model *model, const jf_frame_sample *frame,
                          const jf_geometry *geometry)
{
    return frame->keeps_step && jf_same_rays(&model->geometry, geometry) &&
           jf_same_vector(model->axis, frame->axis);
}

bool jf_sampler_add(jf_wedge_sampler *sampler, int64_t place, const jf_frame_sample *frame,
                    const jf_result *result, jf_error *error)
{
    jf_wedge *wedge = &sampler->wedge;
    if (!is_same_sweep(&sampler->model, frame, &result->geometry))
        jf_sampler_forget(sampler);
    if (sampler->degrees == 0)
        sampler->model = (jf_model){.has_geometry = true,
                                    .has_axis = true,
                                    .geometry = result->geometry,
                                    .axis = frame->axis,
                                    .scan.step = frame->step};
    const bool cuts = place > sampler->place + 1 && fabs(frame->step) >= wide_step;
    if (cuts)
        jf_wedge_cut_open(wedge);
    sampler->place = place;
    sampler->degrees += fabs(frame->step);
    const double angle = result->place.angle + result->place.width / 2;
    if (!jf_wedge_add(wedge, frame->spots, frame->count, angle, frame->step, error))
        return false;
    if (cuts)
        jf_wedge_cut_open(wedge);
    jf_wedge_set_wavelength(wedge, result->geometry.wavelength);
    return true;
}

bool jf_sampler_has(const jf_wedge_sampler *sampler, double share, double degrees)
{
    const double step = fabs(sampler->model.scan.step);
    return sampler->degrees + step / 2 > share * fmax(degrees, LEAST_FRAMES * step) &&
           (double)jf_wedge_count_ended(&sampler->wedge) >= share * LEAST_OF_A_WEDGE;
}

void jf_sampler_take(jf_wedge_sampler *sampler, jf_wedge_sample *sample)
{
    sample->model = sampler->model;
    sample->begins_sweep = !sampler->continues_sweep;
    sample->place = sampler->place;
    sample->count = jf_wedge_take_ended(&sampler->wedge, sample->peaks, JF_MOST_OF_A_WEDGE);
    sampler->degrees = 0;
    sampler->continues_sweep = true;
}
