/* The beam stop's shadow. The search runs on the writer's thread, while frames go on. */
#include "analyser/feature.h"

typedef struct own_state {
    int32_t pixels, masked;
    char message[JF_TEXT_SIZE];
} own_state;

typedef struct shadows {
    jf_services services;
    jf_shadow found; /* the writer's */
} shadows;

static bool read_mean(void *self, void *image, jf_error *error)
{
    return jf_pipeline_read_mean(((jf_services *)self)->pipeline, image, error);
}

static bool hand_over(void *self, void *shadow, jf_error *error)
{
    (void)error;
    jf_pipeline_set_shadow(((jf_services *)self)->pipeline, *(jf_shadow *)shadow);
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

static void show(shadows *own, bool is_applied)
{
    own_state *state = own->services.state;
    pthread_mutex_lock(own->services.lock);
    state->pixels = own->found.mask.pixels;
    if (is_applied)
        state->masked = state->pixels;
    describe(&own->found, is_applied, state->message);
    pthread_mutex_unlock(own->services.lock);
}

static bool find(void *self, const jf_value *value, jf_error *error)
{
    shadows *own = self;
    jf_mean_image image = {0};
    jf_shadow found;
    (void)value;
    const bool ok = jf_run_between_frames(self, read_mean, &image, error) &&
                    jf_shadow_find(&found, &image, error);
    jf_mean_image_free(&image);
    if (!ok)
        return false;
    jf_shadow_free(&own->found);
    own->found = found;
    show(own, false);
    return true;
}

static bool mask_found(shadows *own, jf_error *error)
{
    jf_shadow copy;
    if (!jf_shadow_copy(&copy, &own->found, error) ||
        !jf_run_between_frames(&own->services, hand_over, &copy, error))
        return false;
    show(own, true);
    return true;
}

static bool apply(void *self, const jf_value *value, jf_error *error)
{
    (void)value;
    return ((shadows *)self)->found.frames > 0
               ? mask_found(self, error)
               : jf_fail(error, "there is nothing to apply: write ShadowFind first");
}

static void forget(void *self)
{
    jf_shadow_free(&((shadows *)self)->found);
}

static bool clear(void *self, const jf_value *value, jf_error *error)
{
    (void)value;
    forget(self);
    return mask_found(self, error);
}

static const jf_param rows[] = {
    JF_COMMAND_ROW(ShadowFind, find, "Look for the beam stop's shadow", .flags = JF_AFTER_FRAMES),
    JF_COMMAND_ROW(ShadowApply, apply, "Mask the shadow that was found", .flags = JF_AFTER_FRAMES),
    JF_COMMAND_ROW(ShadowClear, clear, "Forget the shadow, and unmask it",
                   .flags = JF_AFTER_FRAMES),
    JF_OWN_STATE_ROW(NumShadowPixels, JF_INTEGER, pixels, "Pixels in the shadow that was found"),
    JF_OWN_STATE_ROW(NumShadowMasked, JF_INTEGER, masked, "Pixels in the shadow that is applied"),
    JF_OWN_STATE_ROW(ShadowMessage, JF_TEXT, message, "What ShadowFind saw"),
};

const jf_feature jf_shadow_feature = {JF_ROWS("Beam-stop shadow", rows),
                                      .state_size = sizeof(own_state), .self_size = sizeof(shadows),
                                      .destroy = forget};
