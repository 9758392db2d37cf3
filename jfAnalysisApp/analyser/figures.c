#include "analyser/figures.h"

void jf_sum_up_intensities(jf_result *result, const jf_integrate_plan *plan)
{
    jf_scalars *scalars = &result->scalars;
    jf_shells *shells = &result->shells;
    *shells = (jf_shells){.count = (uint32_t)plan->settings.shells,
                          .step = plan->most_inverse_d2 / plan->settings.shells};
    for (int32_t i = 0; i < scalars->integrated; i++) {
        const jf_intensity *own = &result->intensities[i];
        const double d = result->reflections[own->reflection].d, place = 1 / (d * d * shells->step);
        const uint32_t shell = place < shells->count ? (uint32_t)place : shells->count - 1;
        shells->reflections[shell]++;
        shells->i_over_sigma[shell] += own->intensity / own->sigma;
    }
    double total = 0;
    uint32_t seen = 0;
    scalars->inner_i_over_sigma = scalars->outer_i_over_sigma = 0;
    for (uint32_t shell = 0; shell < shells->count; shell++) {
        const uint32_t count = shells->reflections[shell];
        double *mean = &shells->i_over_sigma[shell];
        total += *mean;
        *mean = count ? *mean / count : NAN;
        if (count && !seen)
            scalars->inner_i_over_sigma = *mean;
        if (count)
            scalars->outer_i_over_sigma = *mean;
        seen += count;
    }
    scalars->i_over_sigma = seen ? total / seen : 0;
}
