/* ShadowFind, ShadowApply and ShadowClear. The search runs on the writer's thread, while frames go
 * on. */
#include "analyser/inside.h"

static bool read_mean(jf_analyser *analyser, void *image, jf_error *error)
{
    return jf_pipeline_read_mean(analyser->pipeline, image, error);
}

static bool hand_over(jf_analyser *analyser, void *shadow, jf_error *error)
{
    (void)error;
    jf_pipeline_set_shadow(analyser->pipeline, *(jf_shadow *)shadow);
    return true;
}

static void describe(const jf_shadow *shadow, bool is_applied, char text[JF_TEXT_SIZE])
{
    const double frames = (double)shadow->frames;
    if (shadow->frames == 0)
        text[0] = '\0';
    else if (shadow->mask.pixels > 0)
        snprintf(text, JF_TEXT_SIZE, "A shadow of %d pixels shows in %.0f frames. %s",
                 shadow->mask.pixels, frames, is_applied ? "It is masked" : "ShadowApply masks it");
    else if (shadow->is_too_dark)
        snprintf(text, JF_TEXT_SIZE,
                 "%.0f frames hold too few counts near the beam to show a shadow", frames);
    else
        snprintf(text, JF_TEXT_SIZE, "No shadow shows in %.0f frames", frames);
}

static void show(jf_analyser *analyser, bool is_applied)
{
    jf_state *state = &analyser->board.state;
    pthread_mutex_lock(&analyser->lock);
    state->shadow_pixels = analyser->shadow.mask.pixels;
    if (is_applied)
        state->shadow_masked = state->shadow_pixels;
    describe(&analyser->shadow, is_applied, state->shadow_message);
    pthread_mutex_unlock(&analyser->lock);
}

static bool find(jf_analyser *analyser, jf_error *error)
{
    jf_mean_image image = {0};
    jf_shadow found;
    const bool ok =
        jf_run_errand(analyser, read_mean, &image, error) && jf_shadow_find(&found, &image, error);
    jf_mean_image_free(&image);
    if (!ok)
        return false;
    jf_shadow_free(&analyser->shadow);
    analyser->shadow = found;
    show(analyser, false);
    return true;
}

bool jf_run_shadow_command(jf_analyser *analyser, jf_command command, jf_error *error)
{
    jf_shadow copy;
    if (command == JF_FIND_SHADOW)
        return find(analyser, error);
    if (command == JF_CLEAR_SHADOW)
        jf_shadow_free(&analyser->shadow);
    else if (analyser->shadow.frames == 0)
        return jf_fail(error, "there is nothing to apply: write ShadowFind first");
    if (!jf_shadow_copy(&copy, &analyser->shadow, error) ||
        !jf_run_errand(analyser, hand_over, &copy, error))
        return false;
    show(analyser, true);
    return true;
}
