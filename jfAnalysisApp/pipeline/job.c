#include "pipeline/job.h"

#include "pipeline/admission.h"
#include "pipeline/spot_figures.h"
#include "stages/grouping.h"
#include "stages/integrate.h"

/* With fewer spots than this, a low share of matches says nothing about the model. */
enum { LEAST_SPOTS_TO_JUDGE = 20 };
static const double poor_match = 0.25;

static bool plan_input(jf_job *job, const jf_config *config, jf_error *error)
{
    job->input.codec[JF_CODEC_NAME_SIZE - 1] = '\0';
    return jf_check_pixels(config, &job->input, error) &&
           jf_codec_from_name(job->input.codec, &job->codec, error);
}

static bool plan_pixels(jf_job *job, const jf_config *config, jf_error *error)
{
    const jf_frame *frame = &job->frame;
    if (!plan_input(job, config, error))
        return false;
    job->rule = job->raw.converts ? jf_subtracted_pixel_rule(&config->input, frame->type)
                                  : jf_pixel_rule_of(&config->input, frame->type);
    job->overflow_wing = jf_overflow_wing(&job->rule, config->mask != NULL);
    job->lit = (jf_lit_rule){(float)config->defects.sigma, (float)config->defects.margin};
    job->learns = config->defects.enable && !config->defects.frozen && !frame->repeat;
    job->finds_spots = config->spots.enable;
    job->profiles = jf_needs_samples(config);
    job->lends_pixels = config->integrate.enable;
    job->gain = config->spots.gain;
    if (config->preview_side > 0)
        job->reduction =
            jf_reduction_of(frame->width, frame->height, (uint32_t)config->preview_side);
    return jf_profile_check(&config->profile, error) &&
           jf_integrate_check(&config->integrate, error) &&
           (!job->finds_spots ||
            jf_spot_plan_make(&job->spots, config, &job->rule, jf_window_of(frame), error));
}

void jf_job_await_lattices(jf_job *job)
{
    job->awaits_lattices = true;
    job->prediction.lattices = 0;
    job->predicts = false;
}

bool jf_job_add_lattice(jf_job *job, const jf_config *config, double angle, jf_result *result)
{
    const jf_window window = jf_window_of(&job->frame);
    jf_prediction *prediction = &job->prediction;
    if (!config->predict.enable)
        return true;
    if (!jf_predict_plan_make(&prediction->plans[prediction->lattices], config, window, angle,
                              &result->message))
        return jf_fail_in(&result->message, job->predicts ? "a further lattice is not predicted"
                                                          : "nothing is predicted");
    prediction->lattices++;
    job->predicts = true;
    return true;
}

static bool plan_stages(jf_job *job, const jf_config *config, double angle, jf_result *result)
{
    jf_error *message = &result->message;
    const jf_frame *frame = &job->frame;
    if (!jf_check_shape(config, frame, message) ||
        (!frame->no_pixels && !plan_pixels(job, config, message)))
        return false;
    jf_check_detector(config, frame, message);
    result->scalars.angle = angle + config->model.scan.step / 2;
    result->has_geometry = config->model.has_geometry;
    result->doubts_geometry = config->doubts_geometry;
    result->geometry = config->model.geometry;
    if (config->model.has_lattice)
        jf_job_add_lattice(job, config, result->scalars.angle, result);

    return true;
}

bool jf_job_plan(jf_job *job, jf_jungfrau *jungfrau, const jf_config *config, double angle,
                 jf_result *result)
{
    const jf_frame *frame = &result->frame;
    *job = (jf_job){.input = *frame, .frame = *frame, .must_be_timed = config->time_every_frame};
    if (!frame->no_pixels && !jf_jungfrau_plan(jungfrau, config, job, &result->message))
        return false;
    return job->raw.is_dark ? plan_input(job, config, &result->message)
                            : plan_stages(job, config, angle, result);
}

static void warn(const jf_job *job, jf_result *result)
{
    const jf_scalars *scalars = &result->scalars;
    if (scalars->status == JF_FRAME_CROWDED)
        jf_error_set(&result->message, "over a quarter of the pixels are strong, so no spots are "
                                       "listed: check SpotGain, TrustedMax and the thresholds");
    else if (job->learns &&
             (uint32_t)scalars->defects.masked > job->frame.width * job->frame.height / 2)
        jf_error_set(&result->message, "over half of the pixels are in the learnt mask: check the "
                                       "detector and the trusted range");
    else if (result->message.text[0]) /* a fault of the model explains the rest */
        return;
    else if (job->predicts && !job->awaits_lattices && scalars->spots >= LEAST_SPOTS_TO_JUDGE &&
             scalars->match_fraction < poor_match)
        jf_error_set(
            &result->message,
            "few spots lie on a prediction: check the sign of the rotation axis, the scan's "
            "start and step, the beam centre, the distance and the lattice");
    else if (scalars->spots_cut)
        jf_error_set(&result->message,
                     "there are more spots than MaxSpots (%d), so the most intense are kept",
                     scalars->spots);
    else if (scalars->predicted_cut)
        jf_error_set(&result->message,
                     "there are more reflections than MaxPredicted (%d), so the fullest are kept",
                     scalars->predicted);
    else if (scalars->photons_cut)
        jf_error_set(&result->message,
                     "there are more photons than MaxPhotons (%d), so the first are kept",
                     scalars->photons);
}

static void report_raw(const jf_job *job, const jf_outcome *outcome, jf_result *result)
{
    result->photons = outcome->photons;
    result->scalars.photons = (int32_t)JF_MIN(outcome->photons_found, job->raw.photons.limit);
    result->scalars.photons_found = (int32_t)outcome->photons_found;
    result->scalars.photons_cut = job->raw.photons.limit < outcome->photons_found;
    if (!job->raw.hands_back)
        return;
    result->converted = outcome->converted;
    result->converted_width = job->frame.width;
    result->converted_height = job->frame.height;
}

static void report_reflections(const jf_job *job, const jf_outcome *outcome, jf_result *result)
{
    const jf_counts *counts = &outcome->counts;
    jf_scalars *scalars = &result->scalars;
    uint32_t left = JF_MIN(counts->predicted_found, jf_job_most_rows(job));
    scalars->predicted_found = (int32_t)counts->predicted_found;
    scalars->predicted = (int32_t)left;
    scalars->predicted_cut = scalars->predicted < scalars->predicted_found;
    for (int lattice = 0; lattice < JF_MAX_LATTICES; lattice++)
        left -= result->reflections_of[lattice] = JF_MIN(counts->found_of[lattice], left);
    scalars->matched = (int32_t)counts->matched;
    scalars->match_fraction = (double)counts->matched / JF_MAX(scalars->spots, 1);
    scalars->match_rms =
        sqrt((double)counts->match_squares / JF_MATCH_SCALE / JF_MAX(counts->matched, 1));

    result->reflections = outcome->reflections;
}

void jf_job_report(const jf_job *job, const jf_outcome *outcome, jf_result *result)
{
    const jf_counts *counts = &outcome->counts;
    jf_scalars *scalars = &result->scalars;
    const bool crowded = jf_is_crowded(jf_window_of(&job->frame), counts->strong);
    scalars->status = crowded ? JF_FRAME_CROWDED : JF_FRAME_OK;
    scalars->strong = (int32_t)counts->strong;
    scalars->saturated = (int32_t)counts->saturated;
    scalars->spots_found = (int32_t)counts->spots_found;
    scalars->spots = JF_MIN(scalars->spots_found, job->spots.settings.max_spots);
    scalars->spots_cut = scalars->spots < scalars->spots_found;
    result->window = jf_window_of(&job->frame);
    result->image = outcome->image;
    result->sought_spots = job->finds_spots, result->gain = job->gain;
    result->reduction = job->reduction;
    result->blocks = outcome->blocks;
    result->spots = outcome->spots;
    jf_sum_up_spots(result);
    result->profile = outcome->figures.profile;
    result->areas = outcome->figures.areas;
    scalars->background = outcome->figures.background;
    scalars->ice_score = outcome->figures.ice_score;
    scalars->unreadable = outcome->figures.unreadable;
    if (job->predicts)
        report_reflections(job, outcome, result);
    report_raw(job, outcome, result);
    result->transfer = outcome->transfer;
    result->timed = outcome->timed;
    memcpy(result->stage_seconds, outcome->stage_seconds, sizeof result->stage_seconds);
    warn(job, result);
}
