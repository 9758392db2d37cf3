/* Inside the CUDA back end.
 *
 * Each device has two streams that upload frames in turn, and each slot has a stream
 * for its frame's kernels: prediction while the frame is on its way, then spots, then learning,
 * which the result does not wait for. Kernels write the lists straight into pinned host memory. The
 * host learns a list's length only at the end, so a frame that overflows a buffer is run again.
 * A revisit puts prediction and what follows from it on the same stream, behind the learning. */
#ifndef JF_CUDA_BACKEND_CUH
#define JF_CUDA_BACKEND_CUH

#include <atomic>
#include <mutex>

#include "runtime.cuh"
#include "stages/backend.h"

struct jf_spot_sums;

namespace jf
{

/* A map's rings as kernels read them. Each cell's unmasked pixels fill the start of its range. */
struct ring_table {
    const uint32_t *order, *cell_start, *cell_count;
    uint32_t cached; /* pixels of a ring that fit in shared memory */
};

struct device_map {
    jf_window window{};
    uint32_t pitch = 0, ring_count = 0;
    uint32_t longest_ring = 0, places = 0; /* with the cells padded */
    device_array<uint32_t> mask, all_pixels, all_starts, order, cell_start, cell_count;
};

struct device_profile {
    const jf_profile_map *map = nullptr; /* on the host */
    int32_t serial = 0;
    device_array<uint16_t> bin_of, weights;
    device_array<uint32_t> samples, sample_start;
};

struct device_sums {
    device_array<jf_pixel_sums> pixels;
    device_array<jf_cell_sums> cells;
    device_array<uint16_t> recent; /* see jf_learn_pixel; in the rings' order */
    device_array<uint64_t> frames;
    bool is_settled = false; /* `recent` holds nothing */
};

struct device {
    int number = 0;
    uint32_t processors = 0;
    size_t ring_cache_bytes = 0;
    bool chains_launches = false;
    stream uploads[2]; /* in turn, so that the link does not idle between two copies */
    device_map maps[JF_MAP_ROLES];
    device_profile profile;
    device_sums sums;
    device_array<jf_raw_constants> raw_constants;
    device_array<float> raw_noise;
    device_array<jf_dark_sums> darks;
    std::mutex learning;
    cudaEvent_t last_learnt = nullptr; /* frames add to the sums one at a time */
};

/* What the lists' buffers hold. They grow for all slots when one frame needs more. */
struct capacities {
    uint32_t strong = 1 << 17, reflections = 1 << 15;
    bool ranks = false;      /* the reflections are expected to need cutting */
    bool cuts_spots = false; /* a frame has had more than the list keeps */
    bool dense = false; /* whole passes are expected to be faster than tests on chosen pixels */
};

struct slot {
    device *owner = nullptr;
    cudaStream_t uploads = nullptr;
    stream work;
    event uploaded, delivered, learnt;
    event stage_start[JF_STAGES], stage_end[JF_STAGES];
    bool launches_late = false, timed = false, stage_ran[JF_STAGES] = {};
    jf_transfer transfer = JF_TRANSFER_NONE;
    capacities room;
    const void *ring_kernels[JF_MAP_ROLES] = {}; /* that have been granted their shared memory */

    pinned_array<uint8_t> staged;
    uint32_t payload_bytes = 0;
    device_array<uint32_t> part_ends, block_offsets;
    device_array<uint8_t> payload, frame;
    device_array<int32_t> converted; /* from another type, or from raw words */
    const void *pixels = nullptr;    /* what a jf_image reads */

    device_array<uint32_t> zeroed; /* for every frame; the next six lie in it */
    jf_bin_sums *bins = nullptr;
    jf_counts *counts = nullptr;
    uint32_t *match_first = nullptr, *tile_flags = nullptr, *strong = nullptr;
    uint32_t *overflowed = nullptr; /* is `strong`, where saturated pixels are strong */

    device_array<jf_watched_word> watched;
    int32_t watched_version = 0;
    pinned_array<jf_sign> signs_out;

    device_array<uint32_t> marked, tiles;
    device_array<uint32_t> row_counts, block_counts, word_ranks, positions, parents;
    device_array<jf_spot_sums> spot_sums;
    device_array<jf_spot> spots;

    device_array<uint32_t> part_counts, match_next, rank_rows;
    device_array<uint64_t> rank_keys;
    device_array<uint8_t> sorting;
    device_array<jf_reflection> reflections;
    const uint32_t *ranking = nullptr; /* the reflections' places, best first; if room.ranks */

    device_array<jf_block> blocks;
    device_array<uint32_t> photon_centres, photon_counts;
    device_array<jf_photon> photons;

    pinned_array<jf_counts> counts_out;
    pinned_array<jf_spot> spots_out;
    pinned_array<jf_reflection> reflections_out;

    pinned_array<jf_bin_sums> bins_out;
    pinned_array<jf_moments> samples_out;
    pinned_array<jf_block> blocks_out;
    pinned_array<int32_t> converted_out;
    pinned_array<jf_photon> photons_out;
    pinned_array<uint32_t> photons_found;
    float profile[JF_MAX_PROFILE_BINS] = {};
};

struct gpu : jf_backend {
    jf_pool *pool = nullptr;
    int device_count = 0;
    device devices[JF_MAX_DEVICES];
    slot frames[JF_MAX_SLOTS];
    std::atomic<uint32_t> strong_room{capacities().strong},
        reflection_room{capacities().reflections};
    std::atomic<bool> ranks{false}, cuts_spots{false};
    std::atomic<int> dense_frames{0};
    double next_timing = 0;

    /* For reviews, on the first device. */
    device_array<uint32_t> cell_of, least_lit, indices, block_counts, shapes;
    device_array<jf_chance> chances;
    device_array<uint8_t> judged, staging;
    device_array<jf_verdict_word> verdicts;
    pinned_array<jf_verdict_word> verdicts_out;
};

/* Each of these only puts work on the slot's streams, with the slot's device current. */

/* pixels.cu */
jf_frame_status upload(slot &own, const jf_job &job, jf_pool *pool, jf_error *error);
bool unpack(slot &own, const jf_job &job, jf_error *error);
/* block_chain.cu fills own.block_offsets with a 0 and then the end of each block, or 0 again from
 * where the chain breaks. */
bool find_blocks(slot &own, uint32_t blocks, jf_error *error);
/* bslz4.cu */
bool decode_bslz4(slot &own, const jf_frame &frame, jf_error *error);

/* jungfrau.cu fills own.converted, or adds a dark frame that is not damaged to the sums. */
bool convert_raw(slot &own, const jf_raw_job &job, jf_error *error);
bool add_dark_frame(slot &own, const jf_raw_job &job, jf_error *error);
/* photons.cu fills own.photons_out. */
bool find_photons(slot &own, const jf_photon_plan &plan, jf_error *error);

/* windows.cu */
struct window_pass {
    jf_window_test test;
    int32_t floor;            /* lower counts fail */
    const uint32_t *left_out; /* of the sums; or null */
    const uint32_t *wanted;   /* other pixels fail; or null */
    bool marks_saturated;
    uint32_t *passed;
    uint32_t *saturated; /* a count to add to; or null */
};
bool test_windows(slot &own, const jf_spot_plan &plan, const jf_image &image,
                  const window_pass &pass, jf_error *error);

/* These four work on own.strong. screen.cu marks at least every dispersed pixel of the usual
 * window; candidates.cu, the pixels that LocalBox's tests apply to; tiles.cu keeps those that pass.
 * adaptive.cu does all of its algorithm. */
bool screen_dispersion(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error);
bool mark_candidates(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error);
bool test_tiles(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error);
bool mark_adaptively(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error);

constexpr uint32_t tile_side = 32;

inline uint32_t tile_count(uint32_t width, uint32_t height)
{
    return divide_up(width, tile_side) * divide_up(height, tile_side);
}

/* spots.cu fills own.strong; grouping.cu, own.spots. */
bool threshold(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error);
bool group(slot &own, const jf_spot_plan &plan, const jf_image &image, jf_error *error);

/* suspects.cu fills own.signs_out and own.overflowed, after any threshold. Loading is complete when
 * it returns. */
bool load_watched(slot &own, const jf_watch_list &list, jf_error *error);
bool look_at_suspects(slot &own, const jf_job &job, const jf_image &as_learnt,
                      const jf_image &as_searched, jf_error *error);

/* predict.cu */
bool predict(slot &own, const jf_job &job, jf_error *error);
bool match(slot &own, const jf_job &job, jf_error *error);

inline jf_match_grid grid_of(const slot &own, const jf_job &job)
{
    return {job.prediction.plans[0].window, own.match_first, own.match_next.get()};
}

/* The reflections that were found, and those of them that are kept. */
struct row_list {
    const jf_counts *counts;
    const jf_reflection *rows;
    const uint32_t *ranking; /* may be null if no cut is expected */
    uint32_t room, limit;

    /* None if they did not fit. */
    __device__ uint32_t written() const
    {
        return counts->predicted_found > room ? 0 : counts->predicted_found;
    }

    __device__ uint32_t kept() const
    {
        return JF_MIN(written(), limit);
    }

    __device__ uint32_t place_of(uint32_t row) const
    {
        return ranking && written() > limit ? ranking[row] : row;
    }
};

inline row_list rows_of(const slot &own, const jf_job &job)
{
    return {own.counts, own.reflections.get(), own.ranking, own.room.reflections,
            JF_MIN(jf_job_most_rows(&job), own.room.reflections)};
}

/* profile.cu fills own.bins and own.samples_out. Loading is complete when it returns. */
bool load_profile(device_profile &loaded, const jf_profile_map *map, jf_error *error);
bool profile(slot &own, const jf_image &image, double gain, jf_error *error);

/* reduction.cu fills own.blocks_out. */
bool reduce(slot &own, const jf_image &image, jf_reduction plan, jf_error *error);

/* defects.cu */
bool learn(slot &own, jf_lit_rule rule, const jf_image &image, jf_error *error);

/* rings.cu; this one is complete when it returns. */
bool load_map(device_map &loaded, const jf_pixel_map &map, bool same_rings, jf_error *error);
ring_table table_of(const device &owner, jf_map_role role);

/* sums.cu and jungfrau.cu: the calls of jf_backend_calls with these names. */
bool clear_sums(jf_backend *backend, jf_error *error);
bool read_sums(jf_backend *backend, jf_defect_sums *sums, jf_error *error);
bool add_sums(jf_backend *backend, const jf_defect_sums *sums, jf_error *error);
bool read_tiles(jf_backend *backend, jf_tile *tiles, jf_error *error);
bool tally(jf_backend *backend, jf_tally *tally, jf_error *error);
const jf_verdict_word *judge(jf_backend *backend, const jf_verdict_rule *rule, size_t *count,
                             jf_error *error);
bool read_pixels(jf_backend *backend, const uint32_t *indices, size_t count, jf_pixel_sums *sums,
                 jf_error *error);
bool load_tables(jf_backend *backend, jf_raw_tables *tables, jf_error *error);
bool clear_darks(jf_backend *backend, size_t count, jf_error *error);
bool read_darks(jf_backend *backend, size_t count, jf_dark_sums *sums, jf_error *error);

/* Makes a device current, once the learning that frames left running on it is over. */
inline bool enter_when_idle(const device &owner, jf_error *error)
{
    return JF_CUDA(cudaSetDevice(owner.number)) &&
           (!owner.last_learnt || JF_CUDA(cudaEventSynchronize(owner.last_learnt)));
}

/* The first device comes last, and so stays current. */
template <typename Work>
bool on_each_device(jf_backend *backend, jf_error *error, Work work)
{
    gpu &all = *static_cast<gpu *>(backend);
    for (int i = all.device_count - 1; i >= 0; i--)
        if (!enter_when_idle(all.devices[i], error) || !work(all.devices[i]))
            return false;
    return true;
}

/* Launches a short kernel that starts with await_last_kernel(). From sm_90 on, the launch then
 * overlaps the kernel before. */
template <typename... Parameters, typename... Arguments>
bool launch_chained(void (*kernel)(Parameters...), uint32_t blocks, uint32_t threads, slot &own,
                    jf_error *error, Arguments... arguments)
{
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t launch = {
        dim3(blocks), dim3(threads), 0, own.work, &early, own.owner->chains_launches ? 1U : 0U};
    return JF_CUDA(cudaLaunchKernelEx(&launch, kernel, arguments...));
}

/* Brackets a stage with events, if the frame is being timed. */
template <typename Work>
bool run_stage(slot &own, jf_stage stage, cudaStream_t on, jf_error *error, Work work)
{
    own.stage_ran[stage] = true;
    return (!own.timed || JF_CUDA(cudaEventRecord(own.stage_start[stage], on))) && work() &&
           (!own.timed || JF_CUDA(cudaEventRecord(own.stage_end[stage], on)));
}

} // namespace jf

#endif
