#include "stages/jungfrau/photons.h"

bool jf_photon_plan_make(jf_photon_plan *plan, const jf_config *config, const jf_frame *frame,
                         const jf_raw_layout *layout, jf_error *error)
{
    const jf_pixel_rule rule = jf_subtracted_pixel_rule(&config->input, frame->type);
    *plan =
        (jf_photon_plan){.is_raw = layout != NULL,
                         .type = frame->type,
                         .least = rule.lowest,
                         .most = fmin(rule.highest, (double)rule.last_sound),
                         .offset_x = frame->offset_x,
                         .offset_y = frame->offset_y,
                         .width = layout ? layout->x.modules * JF_MODULE_WIDTH : frame->width,
                         .height = layout ? layout->y.modules * JF_MODULE_HEIGHT : frame->height,
                         .mask_pitch = jf_bitmap_pitch(layout ? layout->width : frame->width),
                         .sigmas = (float)config->photons.sigmas,
                         .noise = (float)config->photons.noise,
                         .limit = (uint32_t)config->photons.max_photons};
    if (layout)
        plan->layout = *layout;
    return layout || plan->noise > 0 ||
           jf_fail(error, "single photons in frames that are not raw need PhotonNoise");
}
