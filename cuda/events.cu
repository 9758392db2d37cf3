/* Combining events. Only short keys and the events' places are sorted; the reduction then fetches
 * each event once, and takes no longer when all of them have one key. */
#include <cub/block/block_reduce.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/transform_iterator.h>

#include "stages/events/combiner.h"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr uint32_t block_threads = 256, most_blocks = 1024;

struct join_events {
    __host__ __device__ jf_hit operator()(const jf_hit &a, const jf_hit &b) const
    {
        return jf_events_joined(a, b);
    }
};

struct gpu_combiner : jf_combiner {
    int device;
    stream work;
    device_array<jf_hit> input, output;
    device_array<uint64_t> keys[2];
    device_array<uint32_t> places[2], block_counts;
    device_array<char> scratch;
    pinned_array<jf_event_survey> surveys; /* one for each block */
    pinned_array<uint32_t> output_count;
    pinned_array<jf_hit> delivered;
};

/* For two loads of 16 bytes. */
__device__ jf_hit load_event(const jf_hit *events, uint32_t place)
{
    const auto *halves = reinterpret_cast<const uint4 *>(events + place);
    const uint4 words[] = {__ldg(halves), __ldg(halves + 1)};
    jf_hit one;
    memcpy(&one, words, sizeof one);
    return jf_event_as_read(one);
}

struct fetch_event {
    const jf_hit *events;
    __device__ jf_hit operator()(uint32_t place) const
    {
        return load_event(events, place);
    }
};

struct join_surveys {
    __device__ jf_event_survey operator()(const jf_event_survey &a, const jf_event_survey &b) const
    {
        return jf_surveys_joined(a, b);
    }
};

struct batch {
    jf_event_rule rule;
    const jf_hit *events;
    uint32_t count;
    uint32_t *block_counts; /* of the kept events */
};

struct write_event {
    jf_hit *events;
    __device__ void operator()(uint32_t to, uint32_t, const jf_hit &one, int64_t) const
    {
        events[to] = one;
    }
};

struct write_key {
    jf_key_layout layout;
    uint64_t *keys;
    uint32_t *places;
    __device__ void operator()(uint32_t to, uint32_t from, const jf_hit &one, int64_t bucket) const
    {
        keys[to] = jf_first_key(&layout, one.identity, bucket);
        places[to] = from;
    }
};

/* A block surveys its share of the events. */
__global__ void survey_events(batch in, jf_event_survey *surveys)
{
    using reduction = cub::BlockReduce<jf_event_survey, block_threads>;
    __shared__ reduction::TempStorage storage;
    const share own = share_of_block(in.count);
    jf_event_survey survey = jf_survey_of_none();
    for (uint32_t i = own.first + threadIdx.x; i < own.end; i += block_threads) {
        const jf_hit one = load_event(in.events, i);
        jf_survey_event(&survey, &in.rule, &one);
    }
    survey = reduction(storage).Reduce(survey, join_surveys{});
    if (threadIdx.x == 0) {
        surveys[blockIdx.x] = survey;
        in.block_counts[blockIdx.x] = survey.kept;
    }
}

/* A block writes something for each kept event of the same share, in order. */
template <typename Write>
__global__ void select_events(batch in, Write write)
{
    const share own = share_of_block(in.count);
    uint32_t written = sum_of_earlier_blocks(in.block_counts);
    for (uint32_t first = own.first; first < own.end; first += block_threads) {
        const uint32_t i = first + threadIdx.x;
        const jf_hit one = load_event(in.events, min(i, own.end - 1));
        int64_t bucket;
        const bool keeps =
            jf_event_outcome_of(&in.rule, &one, &bucket) == JF_EVENT_KEPT && i < own.end;
        const scanned kept = block_scan(keeps);
        if (keeps)
            write(written + kept.before, i, one, bucket);
        written += kept.total;
    }
}

/* A thread is an event, in the order of the first round. */
__global__ void rank_keys(jf_key_layout layout, const jf_hit *events, const uint32_t *places,
                          const uint64_t *first_keys, uint32_t count, uint64_t *keys)
{
    const uint32_t i = thread_in_grid();
    if (i < count)
        keys[i] = jf_ranked_key(&layout, events[places[i]].identity, first_keys, i);
}

uint32_t blocks_for(const batch &in)
{
    return JF_MIN(divide_up(in.count, block_threads), most_blocks);
}

/* CUB is called once to size its scratch memory, and once to work. */
template <typename Call>
bool call_cub(gpu_combiner &own, const char *name, Call call, jf_error *error)
{
    size_t bytes = 0;
    return succeeded(call(nullptr, bytes), name, error) && own.scratch.grow(bytes, error) &&
           succeeded(call(own.scratch.get(), bytes), name, error);
}

struct sortable {
    cub::DoubleBuffer<uint64_t> keys;
    cub::DoubleBuffer<uint32_t> places;
    uint32_t count;
};

bool sort_bits(gpu_combiner &own, sortable &list, int first_bit, int bits, jf_error *error)
{
    const auto sort = [&](void *scratch, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, list.keys, list.places, list.count,
                                               first_bit, first_bit + bits, own.work);
    };
    return bits == 0 || call_cub(own, "sorting hits", sort, error);
}

bool sort_keys(gpu_combiner &own, const jf_key_layout &layout, sortable &list, jf_error *error)
{
    if (!sort_bits(own, list, 0, layout.first_round_bits, error))
        return false;
    if (!layout.two_rounds)
        return true;
    rank_keys<<<divide_up(list.count, block_threads), block_threads, 0, own.work>>>(
        layout, own.input.get(), list.places.Current(), list.keys.Current(), list.count,
        list.keys.Alternate());
    list.keys.selector ^= 1;
    return JF_LAUNCHED() && sort_bits(own, list, JF_RANK_BITS, layout.identity_bits, error);
}

bool reduce_keys(gpu_combiner &own, sortable &list, jf_error *error)
{
    const thrust::transform_iterator<fetch_event, uint32_t *, jf_hit, jf_hit> events(
        list.places.Current(), fetch_event{own.input.get()});
    const auto reduce = [&](void *scratch, size_t &bytes) {
        return cub::DeviceReduce::ReduceByKey(
            scratch, bytes, list.keys.Current(), list.keys.Alternate(), events, own.output.get(),
            own.output_count.get(), join_events{}, list.count, own.work);
    };
    return call_cub(own, "merging hits", reduce, error);
}

bool take_survey(gpu_combiner &own, const batch &in, jf_event_survey *survey, jf_error *error)
{
    survey_events<<<blocks_for(in), block_threads, 0, own.work>>>(in, own.surveys.get());
    if (!JF_LAUNCHED() || !JF_CUDA(cudaStreamSynchronize(own.work)))
        return false;
    *survey = jf_survey_of_none();
    for (uint32_t block = 0; block < blocks_for(in); block++)
        *survey = jf_surveys_joined(*survey, own.surveys.get()[block]);
    return true;
}

bool start_combining(gpu_combiner &own, const batch &in, const jf_event_survey &survey,
                     jf_error *error)
{
    for (int side = 0; side < 2; side++)
        if (!own.keys[side].grow(survey.kept, error) || !own.places[side].grow(survey.kept, error))
            return false;
    const jf_key_layout layout = jf_key_layout_of(&survey);
    sortable list = {{own.keys[0].get(), own.keys[1].get()},
                     {own.places[0].get(), own.places[1].get()},
                     survey.kept};
    select_events<<<blocks_for(in), block_threads, 0, own.work>>>(
        in, write_key{layout, list.keys.Current(), list.places.Current()});
    return JF_LAUNCHED() && sort_keys(own, layout, list, error) && reduce_keys(own, list, error);
}

/* From the first `count` of `input`, above 0, to `output`. Complete when it returns. */
bool combine_on_device(gpu_combiner &own, const jf_event_rule &rule, uint32_t count,
                       uint32_t *combined, jf_error *error)
{
    const batch in = {rule, own.input.get(), count, own.block_counts.get()};
    jf_event_survey survey;
    if (!take_survey(own, in, &survey, error) || !own.output.grow(survey.kept, error))
        return false;
    const bool combines = rule.window > 0 && survey.kept > 0;
    if (!combines)
        select_events<<<blocks_for(in), block_threads, 0, own.work>>>(
            in, write_event{own.output.get()});
    if (!(combines ? start_combining(own, in, survey, error) : JF_LAUNCHED()) ||
        !JF_CUDA(cudaStreamSynchronize(own.work)))
        return false;
    *combined = combines ? *own.output_count.get() : survey.kept;
    return true;
}

bool upload(gpu_combiner &own, const jf_combine_job &job, jf_error *error)
{
    if (!own.input.grow(job.count, error))
        return false;
    jf_hit *next = own.input.get();
    for (size_t i = 0; i < job.part_count; next += job.parts[i++].count)
        if (job.parts[i].count > 0 &&
            !JF_CUDA(cudaMemcpyAsync(next, job.parts[i].hits, job.parts[i].count * sizeof *next,
                                     cudaMemcpyHostToDevice, own.work)))
            return false;
    return true;
}

bool combine(jf_combiner *combiner, const jf_combine_job *job, jf_hit_span *list, jf_error *error)
{
    auto &own = *static_cast<gpu_combiner *>(combiner);
    uint32_t count = 0;
    const bool ok = JF_CUDA(cudaSetDevice(own.device)) && upload(own, *job, error) &&
                    combine_on_device(own, job->rule, job->count, &count, error) &&
                    own.delivered.grow(count, error) &&
                    own.delivered.fetch(own.output.get(), count, own.work, error) &&
                    JF_CUDA(cudaStreamSynchronize(own.work));
    /* The caller's events must not be read after the call. */
    if (!ok && cudaStreamSynchronize(own.work) != cudaSuccess)
        cudaGetLastError();
    *list = {own.delivered.get(), count};
    return ok;
}

bool open_combiner(gpu_combiner &own, int device, jf_error *error)
{
    own.combine = combine;
    own.destroy = delete_as<gpu_combiner>;
    own.device = device;
    return (JF_CUDA(cudaSetDevice(device)) && own.work.create(cudaStreamNonBlocking, error) &&
            own.block_counts.reserve(most_blocks, error) &&
            own.surveys.reserve(most_blocks, error) && own.output_count.reserve(1, error)) ||
           jf_fail_in(error, "GPU %d", device);
}

} // namespace
} // namespace jf

jf_combiner *jf_cuda_combiner_create(int device, jf_error *error)
{
    int present = 0;
    if (!jf::count_devices(&present, error))
        return nullptr;
    auto *own = jf::allocate<jf::gpu_combiner>(error);
    if (own && jf::open_combiner(*own, device, error))
        return own;
    delete own;
    return nullptr;
}
