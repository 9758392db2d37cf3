#include "analyser/job.h"

#include "analyser/admission.h"
#include "core/grouping.h"
#include "core/match.h"

/* With fewer spots than this, a low share of matches says nothing about the model. */
enum { LEAST_SPOTS_TO_JUDGE = 20 };
static const double poor_match = 0.25;

static bool plan_pixels(jf_job *job, const jf_config *config, jf_error *error)
{
    jf_frame *frame = &job->frame;
    frame->codec[JF_CODEC_NAME_SIZE - 1] = '\0';
    if (!jf_check_pixels(config, frame, error) ||
        !jf_codec_from_name(frame->codec, &job->codec, error))
        return false;
    job->rule = jf_pixel_rule_of(&config->input, frame->type);
    job->lit = (jf_lit_rule){(float)config->defects.sigma, (float)config->defects.margin};
    job->learns = config->defects.enable && !config->defects.frozen && !frame->repeat;
    job->finds_spots = config->spots.enable;
    return !job->finds_spots ||
           jf_spot_plan_make(&job->spots, config, &job->rule, jf_window_of(frame), error);
}

bool jf_job_plan(jf_job *job, const jf_config *config, const jf_frame *frame, double angle,
                 jf_result *result)
{
    jf_error *message = &result->message;
    *job = (jf_job){.frame = *frame, .must_be_timed = config->time_every_frame};
    if (!jf_check_shape(config, frame, message) ||
        (!frame->no_pixels && !plan_pixels(job, config, message)))
        return false;
    jf_check_detector(config, frame, message);
    result->scalars.angle = angle + config->model.scan.step / 2;
    if (config->predict.enable && config->model.has_lattice) {
        job->predicts = jf_predict_plan_make(&job->prediction, config, jf_window_of(frame),
                                             result->scalars.angle, message);
        if (!job->predicts)
            jf_error_prefix(message, "nothing is predicted");
    }
    return true;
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
                                       "detector and the trusted range, then write HotReset");
    else if (result->message.text[0]) /* a fault of the model explains the rest */
        return;
    else if (job->predicts && scalars->spots >= LEAST_SPOTS_TO_JUDGE &&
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
    scalars->predicted_found = (int32_t)counts->predicted_found;
    scalars->predicted = JF_MIN(scalars->predicted_found, job->prediction.settings.max_reflections);
    scalars->predicted_cut = scalars->predicted < scalars->predicted_found;
    scalars->matched = (int32_t)counts->matched;
    if (counts->matched > 0) {
        scalars->match_fraction = (double)counts->matched / scalars->spots;
        scalars->match_rms = sqrt((double)counts->match_squares / JF_MATCH_SCALE / counts->matched);
    }
    result->spots = outcome->spots;
    result->reflections = outcome->reflections;
    result->transfer = outcome->transfer;
    result->timed = outcome->timed;
    memcpy(result->stage_seconds, outcome->stage_seconds, sizeof result->stage_seconds);
    warn(job, result);
}
