#include "pipeline/intensities/fringe.h"

#include <stdlib.h>

#include "base/algebra.h"
#include "cpu/lattice_points.h"

/* Standard deviations of the mean mosaic spread. About one axis it may be half as much again. */
static const double reach = 4.5;
/* Pixels for each listed reflection. With more, the fringe costs a weak one under a per cent. */
static const double ample_room = 700;

/* False if it needs none, or the search would be too large. */
static bool widen(jf_predict_plan *wide, const jf_predict_plan *plan, const jf_model *model)
{
    jf_config config = {.model = *model, .predict = plan->settings};
    jf_error cause;
    config.predict.sigmas = reach;
    if (plan->half_wedge > 0 || plan->settings.sigmas >= reach ||
        !jf_predict_plan_make(wide, &config, plan->window, 0, &cause))
        return false;
    wide->a_star = plan->a_star, wide->b_star = plan->b_star, wide->c_star = plan->c_star;
    return true;
}

static void keep_unlisted(jf_fringe *own, uint32_t first, double sigmas)
{
    const float least_listed = (float)exp(-jf_square(sigmas) / 2);
    jf_reflection *rows = own->rows.data;
    const uint32_t end = own->count;
    own->count = first;
    for (uint32_t i = first; i < end; i++)
        if (rows[i].partiality < least_listed)
            rows[own->count++] = rows[i];
}

bool jf_find_fringe(jf_fringe *own, const jf_prediction *prediction, const jf_model *models,
                    uint32_t listed, jf_error *error)
{
    own->count = 0;
    for (int i = 0; i < prediction->lattices; i++) {
        const jf_predict_plan *plan = &prediction->plans[i];
        const uint32_t first = own->count;
        jf_predict_plan wide;
        if (listed * ample_room < (double)plan->window.width * plan->window.height ||
            !widen(&wide, plan, &models[i]))
            continue;
        if (!jf_list_reflections(NULL, &own->scratch, &wide, &own->rows, &own->count, error))
            return false;
        keep_unlisted(own, first, plan->settings.sigmas);
    }
    return true;
}

void jf_fringe_free(jf_fringe *own)
{
    free(own->rows.data);
    free(own->scratch.data);
}
