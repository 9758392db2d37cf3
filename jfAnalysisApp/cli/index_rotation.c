#include "cli/index_rotation.h"

#include <stdio.h>
#include <stdlib.h>

#include "io/expt.h"

enum { LEAST_EARLY_SPOTS = 300 };

bool jf_join_rotation(jf_listed_rotation *rotation, const jf_spot_list *list, const jf_peak *parts,
                      jf_frame_order order, double step, jf_error *error)
{
    const jf_joined_list *joined = &rotation->joined;
    if (!jf_join_list(list, order, &rotation->joined, error) ||
        !(rotation->peaks = jf_allocate(joined->count, sizeof *rotation->peaks, error)))
        return false;
    rotation->listed = list->count;
    for (size_t i = 0; i < joined->count; i++) {
        const size_t first = joined->spots[i].part;
        jf_peak *peak = &rotation->peaks[i];
        *peak = joined->spots[i].peak;
        peak->angle -= jf_listed_peak(list, first, (jf_scan){.step = 1}).angle;
        peak->angle = parts[first].angle + peak->angle * step;
        peak->spread *= step * step;
        peak->wavelength = parts[first].wavelength;
    }
    return true;
}

static void count_listed(const jf_listed_rotation *rotation, jf_solution *solution)
{
    solution->indexed = 0;
    for (int i = 0; i < solution->lattices; i++)
        solution->crystals[i].spots = 0;
    for (size_t i = 0; i < rotation->listed; i++) {
        const int32_t lattice = jf_place_of_listed(rotation, i).miller.lattice;
        if (lattice >= 0)
            solution->indexed++, solution->crystals[lattice].spots++;
    }
}

/* Indexes the first so many spots, and refines against all. */
static void index_some(const jf_listed_rotation *rotation, jf_indexer *indexer,
                       jf_index_request request, jf_solution *solution, jf_whole_sweep *refined)
{
    jf_index(indexer, &request, solution);
    request.count = rotation->joined.count;
    if (solution->lattices > 0 && !jf_refine_whole_sweep(&request, rotation->joined.spots, solution,
                                                         refined, &solution->reason))
        solution->status = JF_INDEX_FAILED;
}

static size_t count_early_spots(const jf_index_request *request)
{
    size_t count = JF_MIN(request->count, LEAST_EARLY_SPOTS);
    while (count < request->count &&
           fabs(request->peaks[count].angle - request->peaks[0].angle) < request->settings->wedge)
        count++;
    return count;
}

static double followed_spots(const jf_whole_sweep *refined)
{
    return refined->segment_count > 0 ? (double)refined->deviation.sharp : 0;
}

/* No fixed lattice fits a crystal that slips far, but it can be followed from the first wedge. */
static void try_first_wedge(jf_listed_rotation *rotation, jf_indexer *indexer,
                            jf_index_request request, jf_solution *solution)
{
    const double spots = (double)request.count;
    jf_whole_sweep refined = {0};
    jf_solution early;
    request.count = count_early_spots(&request);
    if (2 * (double)request.count > spots || followed_spots(&rotation->refined) > 0.8 * spots)
        return;
    index_some(rotation, indexer, request, &early, &refined);
    if (early.status == JF_INDEX_FAILED ||
        followed_spots(&refined) > fmax(1.25 * followed_spots(&rotation->refined),
                                        request.settings->min_fraction * spots)) {
        jf_whole_sweep_free(&rotation->refined);
        rotation->refined = refined, *solution = early;
    } else {
        jf_whole_sweep_free(&refined);
    }
}

void jf_index_rotation(jf_listed_rotation *rotation, jf_indexer *indexer, const jf_config *config,
                       jf_solution *solution)
{
    const jf_index_request request = jf_request_of(config, rotation->peaks, rotation->joined.count);
    index_some(rotation, indexer, request, solution, &rotation->refined);
    if (solution->status != JF_INDEX_FAILED)
        try_first_wedge(rotation, indexer, request, solution);
    if (solution->status == JF_INDEXED)
        count_listed(rotation, solution);
}

jf_placed_spot jf_place_of_listed(const jf_listed_rotation *rotation, size_t listed)
{
    return rotation->refined.spots ? rotation->refined.spots[rotation->joined.owners[listed]]
                                   : (jf_placed_spot){{.lattice = -1}, NAN, NAN, NAN};
}

void jf_print_refinement(const jf_listed_rotation *rotation)
{
    const jf_whole_sweep *refined = &rotation->refined;
    const jf_deviation *deviation = &refined->deviation;
    if (deviation->counted == 0)
        return;
    printf("R.m.s.d.:    %.3f and %.3f pixels, %.3f frames, over %zu whole spots, with a crystal "
           "that %s\n",
           deviation->rms.x, deviation->rms.y, deviation->rms.z, deviation->counted,
           refined->segment_count > 0 ? "varies" : "is fixed");
    if (refined->segment_count < 2)
        return;
    printf("Segments:    %zu, from frames 0", refined->segment_count);
    for (size_t i = 1; i < refined->segment_count; i++)
        printf(", %lld", (long long)refined->segments[i].first);
    putchar('\n');
}

bool jf_save_rotation(const jf_listed_rotation *rotation, const char *path, const char *frames_path,
                      jf_error *error)
{
    const jf_whole_sweep *refined = &rotation->refined;
    jf_expt_sweep sweeps[JF_KEPT_SEGMENTS];
    for (size_t i = 0; i < refined->segment_count; i++) {
        const jf_segment *own = &refined->segments[i];
        sweeps[i] = (jf_expt_sweep){&own->model, &own->path, (uint32_t)own->first};
    }
    return jf_expt_write_sweeps(path, sweeps, refined->segment_count, frames_path, error);
}

void jf_listed_rotation_free(jf_listed_rotation *rotation)
{
    jf_joined_list_free(&rotation->joined);
    jf_whole_sweep_free(&rotation->refined);
    free(rotation->peaks);
}
