/* A frame's way through the streams. */
#include <cstdio>

#include "backend.cuh"
#include "stages/grouping.h"
#include "stages/match.h"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr int slots_a_device = JF_MAX_SLOTS / JF_MAX_DEVICES, depth_a_device = 4;
constexpr double seconds_between_timings = 0.25;

/* A list on the device, and its place on the host. */
template <typename T>
struct delivery {
    const T *from;
    T *to;
    uint32_t limit;
};

/* Copies the counts and the lists that are still to go to the host. */
__global__ void deliver(const jf_counts *counts, jf_counts *counts_out, delivery<jf_spot> spots,
                        delivery<jf_bin_sums> bins)
{
    await_last_kernel();
    copy_rows(spots.from, min(counts->spots_found, spots.limit), spots.to);

    copy_rows(bins.from, bins.limit, bins.to);
    if (thread_in_grid() == 0)
        *counts_out = *counts;
}

__global__ void prove_device()
{
}

jf_image image_of(const slot &own, const jf_job &job, jf_map_role role)
{
    return jf_image_of(&job.frame, &job.rule, own.pixels, own.owner->maps[role].mask.get());
}

uint32_t bin_count(const slot &own, const jf_job &job)
{
    return job.profiles ? own.owner->profile.map->bins : 0;
}

bool zero_counts(slot &own, const jf_job &job, jf_error *error)
{
    const jf_frame &frame = job.frame;
    const size_t count_words = sizeof(jf_counts) / sizeof(uint32_t);
    const size_t squares = job.predicts || job.awaits_lattices
                               ? jf_match_squares({0, 0, frame.width, frame.height})
                               : 0;
    const size_t tiles = job.finds_spots ? tile_count(frame.width, frame.height) : 0;
    const size_t bitmap = job.finds_spots ? size_t{jf_bitmap_pitch(frame.width)} * frame.height : 0;
    const size_t bin_words = bin_count(own, job) * sizeof(jf_bin_sums) / sizeof(uint32_t);
    const size_t overflows = job.rule.overflows && !jf_uses_box(&job.spots) ? bitmap : 0;
    const size_t words = bin_words + count_words + squares + tiles + bitmap + overflows;
    if (!own.zeroed.reserve(words, error))
        return false;
    own.bins = reinterpret_cast<jf_bin_sums *>(own.zeroed.get());
    own.counts = reinterpret_cast<jf_counts *>(own.zeroed.get() + bin_words);
    own.match_first = own.zeroed.get() + bin_words + count_words;
    own.tile_flags = own.match_first + squares;
    own.strong = own.tile_flags + tiles;
    own.overflowed = own.strong + overflows;
    return JF_CUDA(cudaMemsetAsync(own.zeroed.get(), 0, words * sizeof(uint32_t), own.work));
}

/* The counts that follow from a lattice lie just before the grid. */
bool zero_prediction(slot &own, jf_error *error)
{
    uint32_t *first = &own.counts->predicted_found;
    const size_t bytes = static_cast<size_t>(own.tile_flags - first) * sizeof *first;
    return JF_CUDA(cudaMemsetAsync(first, 0, bytes, own.work));
}

bool predict_if_asked(slot &own, const jf_job &job, jf_error *error)
{
    return !job.predicts || run_stage(own, JF_STAGE_PREDICT, own.work, error,
                                      [&] { return predict(own, job, error); });
}

bool begin(slot &own, const jf_job &job, jf_error *error)
{
    return zero_counts(own, job, error) && predict_if_asked(own, job, error);
}

bool check_suspects(slot &own, const jf_job &job, jf_error *error)
{
    return look_at_suspects(own, job, image_of(own, job, JF_MAP_LEARNING),
                            image_of(own, job, JF_MAP_SPOTS), error);
}

bool find_spots(slot &own, const jf_job &job, jf_error *error)
{
    const jf_image image = image_of(own, job, JF_MAP_SPOTS);
    return run_stage(own, JF_STAGE_THRESHOLD, own.work, error,
                     [&] { return threshold(own, job.spots, image, error); }) &&
           run_stage(own, JF_STAGE_GROUP, own.work, error, [&] {
               return check_suspects(own, job, error) && group(own, job.spots, image, error) &&
                      (!job.predicts || match(own, job, error));
           });
}

bool deliver_lists(slot &own, const jf_job &job, uint32_t bins, jf_error *error)
{
    const uint32_t spots =
        JF_MIN(static_cast<uint32_t>(job.spots.settings.max_spots), own.room.strong);
    return own.spots_out.reserve(spots, error) &&
           launch_chained(deliver, 32, 256, own, error, own.counts, own.counts_out.get(),
                          delivery<jf_spot>{own.spots.get(), own.spots_out.get(), spots},
                          delivery<jf_bin_sums>{own.bins, own.bins_out.get(), bins}) &&
           JF_CUDA(cudaEventRecord(own.delivered, own.work));
}

bool conclude(slot &own, const jf_job &job, jf_error *error)
{
    return (!job.profiles || run_stage(own, JF_STAGE_PROFILE, own.work, error,
                                       [&] {
                                           return profile(own, image_of(own, job, JF_MAP_SPOTS),
                                                          job.gain, error);
                                       })) &&
           (job.finds_spots ? find_spots : check_suspects)(own, job, error) &&
           deliver_lists(own, job, bin_count(own, job), error);
}

bool learn_in_turn(slot &own, const jf_job &job, jf_error *error)
{
    device &owner = *own.owner;
    const std::lock_guard<std::mutex> in_turn(owner.learning);
    if ((owner.last_learnt && !JF_CUDA(cudaStreamWaitEvent(own.work, owner.last_learnt))) ||
        !run_stage(own, JF_STAGE_DEFECTS, own.work, error,
                   [&] { return learn(own, job.lit, image_of(own, job, JF_MAP_LEARNING), error); }))
        return false;
    owner.last_learnt = own.learnt;
    return JF_CUDA(cudaEventRecord(own.learnt, own.work));
}

bool enqueue_kernels(slot &own, const jf_job &job, jf_error *error)
{
    const auto await_upload = [&] {
        return !jf_job_needs_pixels(&job) || JF_CUDA(cudaStreamWaitEvent(own.work, own.uploaded));
    };
    /* Held back, a timed frame's kernels are all queued before the first of them runs. */
    return (!job.must_be_timed || await_upload()) && begin(own, job, error) && await_upload() &&
           (!jf_job_needs_pixels(&job) || unpack(own, job, error)) &&
           (!job.reduction.binning ||
            reduce(own, image_of(own, job, JF_MAP_SPOTS), job.reduction, error)) &&
           conclude(own, job, error) && (!job.learns || learn_in_turn(own, job, error));
}

/* The caller may free the frame once we return, so nothing may still be reading it. */
void abandon(slot &own)
{
    cudaStreamSynchronize(own.uploads);
    cudaStreamSynchronize(own.work);
    cudaGetLastError();
}

jf_frame_status start(jf_backend *backend, int number, const jf_job *job, jf_error *error)
{
    gpu &all = *static_cast<gpu *>(backend);
    slot &own = all.frames[number];
    const double now = jf_now();
    own.timed = job->must_be_timed || now >= all.next_timing;
    if (own.timed)
        all.next_timing = now + seconds_between_timings;
    own.room = {all.strong_room, all.reflection_room, all.ranks, all.cuts_spots,
                all.dense_frames > 0};
    own.transfer = JF_TRANSFER_NONE;
    memset(own.stage_ran, 0, sizeof own.stage_ran);
    jf_frame_status status =
        JF_CUDA(cudaSetDevice(own.owner->number)) && load_watched(own, job->learnt, error)
            ? JF_FRAME_OK
            : JF_FRAME_FAILED;
    if (status == JF_FRAME_OK && jf_job_needs_pixels(job))
        status = upload(own, *job, all.pool, error);
    /* Staging keeps this thread busy, so the one that waits for the frame launches its kernels. */
    own.launches_late = own.transfer == JF_TRANSFER_STAGED && job->codec != JF_CODEC_BSLZ4;
    if (status == JF_FRAME_OK && !own.launches_late && !enqueue_kernels(own, *job, error))
        status = JF_FRAME_FAILED;
    if (status != JF_FRAME_OK)
        abandon(own);
    return status;
}

/* Raises the slot's capacities to what its frame turned out to need. False if they were enough. */
bool grow(gpu &all, slot &own, const jf_job &job)
{
    const jf_counts &counts = *own.counts_out.get();
    const bool more_strong =
        counts.strong > own.room.strong && !jf_is_crowded(job.spots.window, counts.strong);
    const bool more_rows = counts.predicted_found > own.room.reflections;
    const bool cut = counts.predicted_found > jf_job_most_rows(&job);
    const bool unranked = cut && !own.room.ranks;
    const bool uncut = counts.spots_found > static_cast<uint32_t>(job.spots.settings.max_spots) &&
                       !own.room.cuts_spots;
    if (uncut)
        all.cuts_spots = own.room.cuts_spots = true;
    if (more_strong)
        all.strong_room = own.room.strong = counts.strong + counts.strong / 4;
    if (more_rows)
        all.reflection_room = own.room.reflections =
            counts.predicted_found + counts.predicted_found / 4;
    if (job.predicts)
        all.ranks = own.room.ranks = cut;
    return !counts.damaged && (more_strong || more_rows || unranked || uncut);
}

/* Both ways give the same bits, so the last frame may choose for the next. Whole dispersion passes
 * do not tell when they are no longer needed, so the screen is tried again now and then. */
void foresee_density(gpu &all, const slot &own, const jf_job &job)
{
    constexpr int frames_between_trials = 64;
    const jf_counts &counts = *own.counts_out.get();
    const uint32_t tiles = tile_count(job.frame.width, job.frame.height);
    if (jf_uses_box(&job.spots))
        all.dense_frames = counts.tiles > tiles * 3 / 5;
    else if (counts.screened > job.frame.width * job.frame.height / 8)
        all.dense_frames = frames_between_trials;
    else if (all.dense_frames > 0)
        all.dense_frames--;
}

bool read_times(slot &own, jf_outcome *outcome, jf_error *error)
{
    for (int stage = 0; stage < JF_STAGES; stage++) {
        float milliseconds = 0;
        if (own.stage_ran[stage] &&
            !(JF_CUDA(cudaEventSynchronize(own.stage_end[stage])) &&
              JF_CUDA(cudaEventElapsedTime(&milliseconds, own.stage_start[stage],
                                           own.stage_end[stage]))))
            return false;
        outcome->stage_seconds[stage] = milliseconds * 1e-3;
    }
    return true;
}

/* Once the frame is delivered. */
bool read_outcome(slot &own, const jf_job &job, jf_outcome *outcome, jf_error *error)
{
    outcome->counts = *own.counts_out.get();
    outcome->spots = own.spots_out.get();
    outcome->reflections = own.reflections_out.get();
    if (jf_job_uses_spot_map(&job))
        outcome->image = image_of(own, job, JF_MAP_SPOTS);
    outcome->converted = own.converted_out.get();
    if (job.raw.finds_photons) {
        outcome->photons = own.photons_out.get();
        outcome->photons_found = *own.photons_found.get();
    }
    outcome->blocks = job.reduction.binning ? own.blocks_out.get() : nullptr;
    outcome->signs = own.signs_out.get();
    outcome->transfer = own.transfer;
    outcome->timed = own.timed;
    return !own.timed || read_times(own, outcome, error);
}

jf_frame_status finish(jf_backend *backend, int number, const jf_job *job, jf_outcome *outcome,
                       jf_error *error)
{
    gpu &all = *static_cast<gpu *>(backend);
    slot &own = all.frames[number];
    bool ok = JF_CUDA(cudaSetDevice(own.owner->number)) &&
              (!own.launches_late || enqueue_kernels(own, *job, error)) &&
              JF_CUDA(cudaEventSynchronize(own.delivered));
    while (ok && grow(all, own, *job))
        ok = begin(own, *job, error) && conclude(own, *job, error) &&
             JF_CUDA(cudaEventSynchronize(own.delivered));
    *outcome = {};
    if (!ok || !read_outcome(own, *job, outcome, error)) {
        abandon(own);
        return JF_FRAME_FAILED;
    }
    foresee_density(all, own, *job);
    if (job->profiles)
        outcome->figures = jf_pixel_figures_of(own.owner->profile.map, own.bins_out.get(),
                                               own.samples_out.get(), job->gain, own.profile);
    if (!outcome->counts.damaged)
        return JF_FRAME_OK;
    if (jf_bslz4_check_chain(&job->input, error))
        jf_error_set(error, "block %u of the bslz4 data is corrupt", ~outcome->counts.damaged);
    return JF_FRAME_REFUSED;
}

jf_frame_status revisit(jf_backend *backend, int number, const jf_job *job, jf_outcome *outcome,
                        jf_error *error)
{
    gpu &all = *static_cast<gpu *>(backend);
    slot &own = all.frames[number];
    const auto run = [&] {
        return zero_prediction(own, error) && predict_if_asked(own, *job, error) &&
               (!job->finds_spots || match(own, *job, error)) &&
               deliver_lists(own, *job, 0, error) && JF_CUDA(cudaEventSynchronize(own.delivered));
    };
    if (!job->predicts)
        return JF_FRAME_OK;
    bool ok = JF_CUDA(cudaSetDevice(own.owner->number)) && run();
    while (ok && grow(all, own, *job))
        ok = run();
    if (ok && read_outcome(own, *job, outcome, error))
        return JF_FRAME_OK;
    abandon(own);
    return JF_FRAME_FAILED;
}

bool read_strong(jf_backend *backend, int number, jf_bitmap *strong, jf_error *error)
{
    const slot &own = static_cast<gpu *>(backend)->frames[number];
    return JF_CUDA(
        cudaMemcpy(strong->words, own.strong, jf_bitmap_bytes(strong), cudaMemcpyDefault));
}

bool set_map(jf_backend *backend, jf_map_role role, const jf_pixel_map *map, bool same_rings,
             jf_error *error)
{
    gpu &all = *static_cast<gpu *>(backend);
    const auto load = [&](device &own) {
        return load_map(own.maps[role], *map, same_rings, error) &&
               (role != JF_MAP_SPOTS || load_profile(own.profile, map->profile, error));
    };
    if (!on_each_device(backend, error, load))
        return false;
    const size_t pixel_count = size_t{map->window.width} * map->window.height;
    const size_t words = size_t{map->mask->pitch} * map->mask->height;
    return role != JF_MAP_LEARNING ||
           ((same_rings || all.cell_of.assign(map->rings->cell_of, pixel_count, error)) &&
            all.judged.reserve(pixel_count, error) && all.verdicts.reserve(words, error) &&
            all.verdicts_out.reserve(words, error) && clear_sums(backend, error));
}

/* After a fault in a kernel, every call fails until the process ends. */
bool answers(jf_backend *backend, jf_error *error)
{
    return on_each_device(backend, error, [&](const device &own) {
        return JF_CUDA(cudaStreamSynchronize(own.uploads[0]));
    });
}

void destroy(jf_backend *backend)
{
    gpu *all = static_cast<gpu *>(backend);
    jf_error ignored;
    for (int i = 0; i < all->device_count; i++)
        enter_when_idle(all->devices[i], &ignored);
    delete all;
}

const jf_backend_calls calls = {destroy,     set_map,    start,       finish,      revisit,
                                read_strong, clear_sums, read_sums,   add_sums,    read_tiles,
                                tally,       judge,      read_pixels, load_tables, clear_darks,
                                read_darks,  answers};

bool open_slot(slot &own, device &owner, int turn, jf_error *error)
{
    own.owner = &owner;
    own.uploads = owner.uploads[turn % 2];
    bool ok = own.work.create(cudaStreamNonBlocking, error) && own.counts_out.reserve(1, error);
    for (event *untimed : {&own.uploaded, &own.delivered, &own.learnt})
        ok = ok && untimed->create(cudaEventDisableTiming, error);
    for (int stage = 0; stage < JF_STAGES; stage++)
        ok = ok && own.stage_start[stage].create(cudaEventDefault, error) &&
             own.stage_end[stage].create(cudaEventDefault, error);
    return ok;
}

bool open_device(gpu &all, int place, int number, jf_error *error)
{
    device &own = all.devices[place];
    cudaDeviceProp properties;
    own.number = number;
    if (!JF_CUDA(cudaSetDevice(number)) || !JF_CUDA(cudaGetDeviceProperties(&properties, number)) ||
        !own.uploads[0].create(cudaStreamNonBlocking, error) ||
        !own.uploads[1].create(cudaStreamNonBlocking, error))
        return false;
    prove_device<<<1, 1, 0, own.uploads[0]>>>();
    if (!JF_LAUNCHED() || !JF_CUDA(cudaStreamSynchronize(own.uploads[0])))
        return false;
    cudaFuncAttributes built{};
    if (!JF_CUDA(cudaFuncGetAttributes(&built, prove_device)))
        return false;
    own.chains_launches = built.ptxVersion >= 90;
    own.processors = static_cast<uint32_t>(properties.multiProcessorCount);
    /* Three blocks to a processor on an H100, with their histograms. */
    own.ring_cache_bytes = JF_MIN(properties.sharedMemPerBlockOptin - (20 << 10), size_t{55} << 10);
    const size_t used = strlen(all.description);
    snprintf(all.description + used, sizeof all.description - used, "%sGPU %d (%.60s)",
             place ? " and " : "", number, properties.name);
    for (int i = place; i < all.slots; i += all.device_count)
        if (!open_slot(all.frames[i], own, i / all.device_count, error))
            return false;
    return true;
}

bool open_devices(gpu &all, const jf_engine_settings &engine, jf_error *error)
{
    int present = 0;
    if (!count_devices(&present, error))
        return false;
    all.device_count = JF_MAX(engine.device_count, 1);
    all.slots = slots_a_device * all.device_count;
    all.depth = depth_a_device * all.device_count;
    for (int place = 0; place < all.device_count; place++) {
        const int number = engine.device_count ? engine.devices[place] : 0;
        if (number >= present)
            return jf_fail(error, "there is no GPU %d; this machine has %d", number, present);
        if (!open_device(all, place, number, error))
            return false;
    }
    return true;
}

} // namespace
} // namespace jf

jf_backend *jf_cuda_backend_create(const jf_engine_settings *engine, jf_pool *pool, jf_error *error)
{
    auto *all = jf::allocate<jf::gpu>(error);
    if (!all)
        return nullptr;
    all->calls = &jf::calls;
    all->prefers_pinned = true;
    all->pool = pool;
    if (jf::open_devices(*all, *engine, error))
        return all;
    delete all;
    return nullptr;
}
