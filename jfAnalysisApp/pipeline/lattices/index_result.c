#include "pipeline/lattices/index_result.h"

jf_index_request jf_request_of(const jf_config *config, const jf_peak *peaks, size_t count)
{
    return (jf_index_request){.settings = &config->index,
                              .widths = &config->predict,
                              .model = &config->model,
                              .ice_width = config->spots.ice_width,
                              .peaks = peaks,
                              .count = count};
}

jf_index_scalars jf_index_scalars_of(const jf_solution *solution)
{
    const jf_crystal *first = &solution->crystals[0];
    if (solution->lattices == 0)
        return (jf_index_scalars){.status = (int32_t)solution->status};
    return (jf_index_scalars){.status = (int32_t)solution->status,
                              .indexed = 1,
                              .lattices = solution->lattices,
                              .spots = solution->indexed,
                              .cell = first->cell,
                              .reduced = first->reduced,
                              .conventional = first->conventional,
                              .centring = solution->fits[0].centring,
                              .bravais = (int32_t)solution->fits[0].symmetry.bravais,
                              .residual = first->residual,
                              .mosaicity = first->mosaicity};
}
