/* For the benchmark: hit merging against Thrust's select, sort and reduce of the same records.
 * Thrust is spared every allocation, as the combiner is. */
#include <algorithm>
#include <stdexcept>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <vector>

#include "events.cuh"

namespace jf
{
namespace
{

constexpr int timed_runs = 11;

/* Thrust's temporary memory, from one block. */
struct arena {
    using value_type = char;
    device_array<char> block;
    size_t used = 0;
    int lent = 0;

    char *allocate(std::ptrdiff_t bytes)
    {
        const size_t first = used;
        used += (static_cast<size_t>(bytes) + 255) / 256 * 256;
        if (used > block.capacity())
            throw std::length_error("it needs more temporary memory than was set aside");
        lent++;
        return block.get() + first;
    }

    void deallocate(char *, size_t)
    {
        if (--lent == 0)
            used = 0;
    }
};

struct whole_key {
    int64_t bucket;
    uint32_t identity;

    __host__ __device__ bool operator<(const whole_key &other) const
    {
        return identity != other.identity ? identity < other.identity : bucket < other.bucket;
    }

    __host__ __device__ bool operator==(const whole_key &other) const
    {
        return identity == other.identity && bucket == other.bucket;
    }
};

struct is_kept {
    jf_event_rule rule;
    __host__ __device__ bool operator()(const jf_hit &hit) const
    {
        int64_t bucket;
        return jf_event_outcome_of(&rule, &hit, &bucket) == JF_EVENT_KEPT;
    }
};

struct as_read {
    __host__ __device__ jf_hit operator()(const jf_hit &hit) const
    {
        return jf_event_as_read(hit);
    }
};

template <typename Key>
struct key_of {
    double window;
    __host__ __device__ Key operator()(const jf_hit &hit) const
    {
        int64_t bucket;
        jf_bucket_of(hit.time, window, &bucket);
        if constexpr (std::is_same_v<Key, whole_key>)
            return {bucket, hit.identity};
        else
            return uint64_t{hit.identity} << 32 | static_cast<uint64_t>(bucket - INT32_MIN);
    }
};

struct track {
    gpu_combiner combiner; /* every racer reads its input and fills its output */
    jf_event_rule rule;
    uint32_t count, merged;
    jf_event_survey survey;
    device_array<jf_hit> selected;
    device_array<whole_key> keys, merged_keys;
    arena temporary;
};

bool run_ours(track &own, jf_error *error)
{
    return merge_on_device(own.combiner, own.rule, own.count, &own.survey, &own.merged, error);
}

template <typename Key>
bool run_thrust(track &own, jf_error *error)
{
    const auto policy = thrust::cuda::par_nosync(own.temporary).on(own.combiner.work);
    const auto input = thrust::make_transform_iterator(own.combiner.input.get(), as_read{});
    auto *keys = reinterpret_cast<Key *>(own.keys.get());
    auto *merged_keys = reinterpret_cast<Key *>(own.merged_keys.get());
    jf_hit *hits = own.selected.get(), *output = own.combiner.output.get();
    jf_hit *end = thrust::copy_if(policy, input, input + own.count, hits, is_kept{own.rule});
    Key *keys_end = thrust::transform(policy, hits, end, keys, key_of<Key>{own.rule.window});
    thrust::sort_by_key(policy, keys, keys_end, hits);
    const auto ends = thrust::reduce_by_key(policy, keys, keys_end, hits, merged_keys, output,
                                            cuda::std::equal_to<Key>{}, join_hits{});
    own.merged = static_cast<uint32_t>(ends.second - output);
    return JF_CUDA(cudaStreamSynchronize(own.combiner.work));
}

bool check_output(track &own, jf_hit_span expected, jf_error *error)
{
    std::vector<jf_hit> got(own.merged);
    const size_t bytes = got.size() * sizeof(jf_hit);
    if (!own.combiner.output.read(got.data(), got.size(), error))
        return false;
    return (got.size() == expected.count && memcmp(got.data(), expected.hits, bytes) == 0) ||
           jf_fail(error, "its list differs from the CPU back end's");
}

/* The output is wiped first, so that no racer passes with another's. */
bool time_racer(track &own, bool (*run)(track &, jf_error *), jf_hit_span expected, double *median,
                jf_error *error)
{
    double seconds[timed_runs];
    if (!own.combiner.output.assign_zeros(own.count, error) || !run(own, error))
        return false;
    for (double &taken : seconds) {
        const double start = jf_now();
        if (!run(own, error))
            return false;
        taken = jf_now() - start;
    }
    std::sort(seconds, seconds + timed_runs);
    *median = seconds[timed_runs / 2];
    return check_output(own, expected, error);
}

bool race(track &own, jf_hit_span expected, double seconds[JF_RACERS], jf_error *error)
{
    if (!time_racer(own, run_ours, expected, &seconds[JF_RACE_OURS], error))
        return jf_fail_in(error, "the GPU's combiner");
    const bool fits = own.survey.least_bucket >= INT32_MIN && own.survey.most_bucket <= INT32_MAX;
    seconds[JF_RACE_THRUST_SHORT_KEY] = NAN;
    return (time_racer(own, run_thrust<whole_key>, expected, &seconds[JF_RACE_THRUST], error) &&
            (!fits || time_racer(own, run_thrust<uint64_t>, expected,
                                 &seconds[JF_RACE_THRUST_SHORT_KEY], error))) ||
           jf_fail_in(error, "Thrust");
}

bool open_track(track &own, int device, jf_hit_span batch, jf_error *error)
{
    const size_t temporary_bytes = 4 * sizeof(jf_hit) * batch.count + (size_t{16} << 20);
    own.count = static_cast<uint32_t>(batch.count);
    return open_combiner(own.combiner, device, error) &&
           own.combiner.input.assign(batch.hits, batch.count, error) &&
           own.selected.reserve(batch.count, error) && own.keys.reserve(batch.count, error) &&
           own.merged_keys.reserve(batch.count, error) &&
           own.temporary.block.reserve(temporary_bytes, error);
}

} // namespace
} // namespace jf

bool jf_cuda_race_merges(int device, const jf_event_rule *rule, jf_hit_span batch,
                         jf_hit_span expected, double seconds[JF_RACERS], jf_error *error)
{
    if (!(rule->window > 0) || expected.count == 0 || batch.count > JF_MAX_BATCH_EVENTS)
        return jf_fail(error, "a race needs a window above 0, and one batch of hits to merge");
    try {
        jf::track own{};
        own.rule = *rule;
        return jf::open_track(own, device, batch, error) && jf::race(own, expected, seconds, error);
    } catch (const std::exception &failure) {
        return jf_fail(error, "the race against Thrust failed: %s", failure.what());
    }
}
