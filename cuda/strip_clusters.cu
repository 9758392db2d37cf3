/* Strip clustering on a GPU. The host waits twice: for the counts, which size the lists, and for
 * the lists. */
#include "stages/strips/clusters.h"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr uint32_t block_threads = 256;
constexpr uint32_t channel_threads = 4, channel_share = JF_CHANNEL_STRIPS / channel_threads;
constexpr uint32_t thread_words = 2, block_words = block_threads * thread_words;
/* Blocks take turns among them, since atomic additions to one cache line wait for each other. */
constexpr uint32_t spectrum_copies = 8;
constexpr uint32_t tally_words = sizeof(jf_strip_tally) / sizeof(uint32_t);
constexpr size_t copy_piece = 256 << 10;

/* What the second pass leaves for the third, and for the host. */
struct strip_counts {
    jf_strip_tally *tally;
    uint32_t *spectra, *module_accepted;
    uint32_t *starts; /* a bit for the first accepted strip of each cluster */
    uint32_t *block_clusters, *block_amplitudes;
};

/* One thread for each word. */
__global__ void mark_dense(const __grid_constant__ jf_strip_event event, jf_strip_tally *tally)
{
    if (thread_in_grid() >= event.words)
        return;
    const uint32_t too_wide = jf_mark_dense_word(&event, thread_in_grid());
    if (too_wide)
        atomicMax(&tally->too_wide, too_wide);
}

/* A few threads share the words of a channel. All walk its groups, which costs less than having
 * one wait for every strip's constants in turn. */
__global__ void mark_channels(const __grid_constant__ jf_strip_event event, jf_strip_tally *tally)
{
    const uint32_t index = thread_in_grid() / channel_threads;
    const uint32_t from = thread_in_grid() % channel_threads * channel_share;
    if (index >= event.channel_count || event.channels[index].length == 0)
        return;
    const jf_placed_channel channel = event.channels[index];
    if (jf_channel_is_sound(&event, channel))
        jf_mark_channel(&event, channel, from, from + channel_share);
    else if (from == 0)
        atomicAdd(&tally->malformed, 1U);
}

/* Strips within a block's words, in order. Few words have any, so handing the list out anew keeps
 * whole warps at work. */
struct strip_list {
    uint16_t strips[block_words * JF_WORD_STRIPS / 2]; /* no two are neighbours */

    /* From each thread's own words. Returns the length. */
    __device__ uint32_t fill(const uint32_t (&words)[thread_words])
    {
        uint32_t own = 0;
        for (const uint32_t word : words)
            own += count_bits(word);
        const scanned place = block_scan(own);
        uint32_t next = place.before;
        for (uint32_t i = 0; i < thread_words; i++)
            for (uint32_t left = words[i]; left; left &= left - 1)
                strips[next++] = static_cast<uint16_t>(
                    (threadIdx.x * thread_words + i) * JF_WORD_STRIPS + lowest_bit(left));
        __syncthreads();
        return place.total;
    }

    __device__ uint32_t word(uint32_t index) const
    {
        return blockIdx.x * block_words + strips[index] / JF_WORD_STRIPS;
    }

    __device__ uint32_t bit(uint32_t index) const
    {
        return strips[index] % JF_WORD_STRIPS;
    }
};

/* Also counts the word's strips towards its module's occupancy. */
__device__ uint32_t open_word(const jf_strip_event &event, const strip_counts &counts,
                              uint32_t word)
{
    const uint32_t accepted = word < event.words ? event.accepted[word] : 0;
    if (accepted)
        atomicAdd(&counts.module_accepted[event.word_modules[word]], count_bits(accepted));
    counts.starts[word] = 0;
    return jf_run_starts(accepted);
}

/* A block takes a stretch of words, and a thread one candidate at a time. */
__global__ void count_clusters(const __grid_constant__ jf_strip_event event, strip_counts counts)
{
    __shared__ strip_list list;
    uint32_t words[thread_words], clusters = 0, amplitudes = 0;
    for (uint32_t i = 0; i < thread_words; i++)
        words[i] = open_word(event, counts, thread_in_grid() * thread_words + i);
    const uint32_t count = list.fill(words);
    uint32_t *spectrum = counts.spectra + blockIdx.x % spectrum_copies * event.rule.spectrum_bins;
    for (uint32_t i = threadIdx.x; i < count; i += block_threads) {
        const jf_strip_scan scan = jf_scan_of(&event, list.word(i));
        const uint32_t width = jf_count_cluster(&scan, scan.origin + list.bit(i), spectrum);
        if (width)
            atomicOr(&counts.starts[list.word(i)], 1U << list.bit(i));
        clusters += width > 0;
        amplitudes += width;
    }
    clusters = block_scan(clusters).total;
    amplitudes = block_scan(amplitudes).total;
    if (threadIdx.x != 0)
        return;
    counts.block_clusters[blockIdx.x] = clusters;
    counts.block_amplitudes[blockIdx.x] = amplitudes;
    atomicAdd(&counts.tally->clusters, clusters);
    atomicAdd(&counts.tally->amplitudes, amplitudes);
}

__device__ uint32_t width_of(const jf_strip_scan &scan, uint32_t start)
{
    uint32_t last = start;
    for (uint32_t next = start; next != JF_NO_STRIP; next = jf_next_joined(&scan, last))
        last = next;
    return jf_width_with_bad(&scan, start, last);
}

/* A block takes a stretch of words, and a thread one cluster at a time. */
__global__ void write_clusters(const __grid_constant__ jf_strip_event event, strip_counts counts,
                               jf_strip_cluster *clusters, uint32_t *amplitudes)
{
    __shared__ strip_list list;
    uint32_t words[thread_words];
    for (uint32_t i = 0; i < thread_words; i++)
        words[i] = counts.starts[thread_in_grid() * thread_words + i];
    const uint32_t first = sum_of_earlier_blocks(counts.block_clusters);
    uint32_t offset = sum_of_earlier_blocks(counts.block_amplitudes);
    const uint32_t most = event.rule.max_clusters;
    const uint32_t count = min(list.fill(words), most - min(first, most));
    for (uint32_t done = 0; done < count; done += block_threads) {
        const uint32_t i = min(done + threadIdx.x, count - 1);
        const bool has_one = i == done + threadIdx.x;
        const jf_strip_scan scan = jf_scan_of(&event, list.word(i));
        const uint32_t start = scan.origin + list.bit(i);
        const scanned place = block_scan(has_one ? width_of(scan, start) : 0);
        if (has_one)
            clusters[first + i] = jf_make_cluster(&scan, start, amplitudes, offset + place.before);
        offset += place.total;
    }
}

/* Bytes on their way to the device, through pinned memory if they are not in it. */
struct inbound {
    device_array<uint8_t> on_device;
    pinned_array<uint8_t> copy;
    const uint8_t *source = nullptr;
    size_t bytes = 0;
    bool staged = false;

    static void stage(void *context, size_t piece, int /*worker*/)
    {
        const inbound &own = *static_cast<inbound *>(context);
        const size_t done = piece * copy_piece;
        memcpy(own.copy.get() + done, own.source + done, JF_MIN(copy_piece, own.bytes - done));
    }

    bool send(const void *data, size_t count, cudaStream_t on, jf_pool *pool, jf_error *error)
    {
        source = static_cast<const uint8_t *>(data);
        bytes = count;
        staged = bytes && !is_pinned(source, bytes);
        if (!on_device.grow(bytes, error) || (staged && !copy.grow(bytes, error)))
            return false;
        if (staged)
            jf_pool_run(pool, divide_up(bytes, copy_piece), stage, this);
        return !bytes || JF_CUDA(cudaMemcpyAsync(on_device.get(), staged ? copy.get() : source,
                                                 bytes, cudaMemcpyHostToDevice, on));
    }
};

/* A list that kernels write and the host reads. */
template <typename T>
struct outbound {
    device_array<T> on_device;
    pinned_array<T> on_host;

    bool fetch(size_t count, cudaStream_t on, jf_error *error)
    {
        return on_host.grow(count, error) && on_host.fetch(on_device.get(), count, on, error);
    }
};

struct cuda_strips : jf_strip_backend {
    int device = 0;
    jf_pool *pool = nullptr;
    stream work;
    event count_start, count_end, write_start, write_end;
    uint64_t layout_version = 0;
    device_array<jf_strip_module> modules;
    device_array<uint32_t> word_modules, starts, of_blocks;
    device_array<jf_strip_constants> constants;
    device_array<uint8_t> unpacked;
    inbound data, channels;
    outbound<uint32_t> zeroed; /* the tally, the spectra, the modules' counts, then the bitmap */
    outbound<jf_strip_cluster> clusters;
    outbound<uint32_t> amplitudes;
    /* Of the event in hand, with the device's addresses. */
    jf_strip_event there = {};
    strip_counts counts = {};
};

/* At least one, since a launch of none is an error. */
uint32_t blocks_for(size_t items, uint32_t each = block_threads)
{
    return divide_up(JF_MAX(items, 1), each);
}

size_t spectra_words(const jf_strip_event &event)
{
    return size_t{spectrum_copies} * event.rule.spectrum_bins;
}

size_t summary_words(const jf_strip_event &event)
{
    return tally_words + spectra_words(event) + event.module_count;
}

bool send_layout(cuda_strips &own, const jf_strip_event &event, jf_error *error)
{
    if (own.layout_version == event.layout_version || event.words == 0)
        return true;
    own.layout_version = 0;
    if (!own.modules.assign(event.modules, event.module_count, error) ||
        !own.word_modules.assign(event.word_modules, event.words, error) ||
        (event.constants && !own.constants.assign(event.constants, event.strips, error)))
        return false;
    own.layout_version = event.layout_version;
    return true;
}

bool reserve_scratch(cuda_strips &own, const jf_strip_event &event, jf_error *error)
{
    const size_t blocks = blocks_for(event.words, block_words);
    if (!own.zeroed.on_device.grow(summary_words(event) + event.words, error) ||
        !own.starts.grow(blocks * block_words, error) || !own.of_blocks.grow(2 * blocks, error) ||
        !own.unpacked.grow(event.packed ? event.strips : 0, error))
        return false;
    uint32_t *zeroed = own.zeroed.on_device.get();
    own.counts = {reinterpret_cast<jf_strip_tally *>(zeroed),
                  zeroed + tally_words,
                  zeroed + tally_words + spectra_words(event),
                  own.starts.get(),
                  own.of_blocks.get(),
                  own.of_blocks.get() + blocks};
    return true;
}

bool send_event(cuda_strips &own, const jf_strip_event &event, jf_error *error)
{
    if (!send_layout(own, event, error) || !reserve_scratch(own, event, error) ||
        !own.data.send(event.data, event.bytes, own.work, own.pool, error) ||
        !own.channels.send(event.channels, event.channel_count * sizeof(jf_placed_channel),
                           own.work, own.pool, error))
        return false;
    own.there = event;
    own.there.modules = own.modules.get();
    own.there.word_modules = own.word_modules.get();
    own.there.constants = event.constants ? own.constants.get() : nullptr;
    own.there.data = own.data.on_device.get();
    own.there.channels = reinterpret_cast<jf_placed_channel *>(own.channels.on_device.get());
    own.there.unpacked = own.unpacked.get();
    own.there.accepted = own.zeroed.on_device.get() + summary_words(event);
    return true;
}

bool mark_and_count(cuda_strips &own, jf_error *error)
{
    const jf_strip_event &event = own.there;
    if (!JF_CUDA(cudaEventRecord(own.count_start, own.work)) ||
        !JF_CUDA(cudaMemsetAsync(own.counts.tally, 0,
                                 (summary_words(event) + event.words) * sizeof(uint32_t),
                                 own.work)))
        return false;
    if (event.packed)
        mark_channels<<<blocks_for(size_t{event.channel_count} * channel_threads), block_threads, 0,
                        own.work>>>(event, own.counts.tally);
    else
        mark_dense<<<blocks_for(event.words), block_threads, 0, own.work>>>(event,
                                                                            own.counts.tally);
    count_clusters<<<blocks_for(event.words, block_words), block_threads, 0, own.work>>>(
        event, own.counts);
    return JF_LAUNCHED() && JF_CUDA(cudaEventRecord(own.count_end, own.work)) &&
           own.zeroed.fetch(summary_words(event), own.work, error) &&
           JF_CUDA(cudaStreamSynchronize(own.work));
}

bool write_lists(cuda_strips &own, jf_strip_tally room, jf_error *error)
{
    /* A cut list leaves part of the amplitudes' room unwritten, and all of it is fetched. */
    const bool is_full = room.clusters == own.there.rule.max_clusters;
    if (!own.clusters.on_device.grow(room.clusters, error) ||
        !own.amplitudes.on_device.grow(room.amplitudes, error) ||
        !JF_CUDA(cudaEventRecord(own.write_start, own.work)) ||
        (is_full && !JF_CUDA(cudaMemsetAsync(own.amplitudes.on_device.get(), 0,
                                             room.amplitudes * sizeof(uint32_t), own.work))))
        return false;
    write_clusters<<<blocks_for(own.there.words, block_words), block_threads, 0, own.work>>>(
        own.there, own.counts, own.clusters.on_device.get(), own.amplitudes.on_device.get());
    return JF_LAUNCHED() && JF_CUDA(cudaEventRecord(own.write_end, own.work)) &&
           own.clusters.fetch(room.clusters, own.work, error) &&
           own.amplitudes.fetch(room.amplitudes, own.work, error) &&
           JF_CUDA(cudaStreamSynchronize(own.work));
}

bool cluster(cuda_strips &own, const jf_strip_event &event, jf_strip_outcome &outcome,
             jf_error *error)
{
    if (!send_event(own, event, error) || !mark_and_count(own, error))
        return false;
    uint32_t *summary = own.zeroed.on_host.get();
    memcpy(&outcome.tally, summary, sizeof outcome.tally);
    float counting = 0, writing = 0;
    if (!write_lists(own, jf_strip_room(&event.rule, outcome.tally), error) ||
        !JF_CUDA(cudaEventElapsedTime(&counting, own.count_start, own.count_end)) ||
        !JF_CUDA(cudaEventElapsedTime(&writing, own.write_start, own.write_end)))
        return false;
    outcome.clusters = own.clusters.on_host.get();
    outcome.amplitudes = own.amplitudes.on_host.get();
    outcome.spectrum = jf_fold_spectra(&event.rule, summary + tally_words, spectrum_copies);
    outcome.module_accepted = outcome.spectrum + spectra_words(event);
    outcome.seconds = 1e-3 * (counting + writing);
    outcome.staged = own.data.staged;
    return true;
}

bool run_strips(jf_strip_backend *self, const jf_strip_event *event, jf_strip_outcome *outcome,
                jf_error *error)
{
    cuda_strips &own = *static_cast<cuda_strips *>(self);
    if (JF_CUDA(cudaSetDevice(own.device)) && cluster(own, *event, *outcome, error))
        return true;
    jf_error ignored; /* no upload may still be reading the caller's frame */
    succeeded(cudaStreamSynchronize(own.work), "", &ignored);
    return false;
}

/* Asking about a kernel proves that the build has code for this device. */
bool open_strips(cuda_strips &own, jf_error *error)
{
    cudaFuncAttributes attributes;
    return JF_CUDA(cudaSetDevice(own.device)) &&
           JF_CUDA(cudaFuncGetAttributes(&attributes, count_clusters)) &&
           own.work.create(cudaStreamNonBlocking, error) && own.count_start.create(0, error) &&
           own.count_end.create(0, error) && own.write_start.create(0, error) &&
           own.write_end.create(0, error);
}

} // namespace
} // namespace jf

jf_strip_backend *jf_cuda_strips_create(int device, jf_pool *pool, jf_error *error)
{
    auto *own = jf::allocate<jf::cuda_strips>(error);
    if (!own)
        return nullptr;
    own->run = jf::run_strips;
    own->destroy = jf::delete_as<jf::cuda_strips>;
    own->device = device;
    own->pool = pool;
    if (jf::open_strips(*own, error))
        return own;
    delete own;
    jf_error_prefix(error, "GPU %d", device);
    return nullptr;
}
