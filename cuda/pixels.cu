/* Brings a frame to the device, once, and into a form that a jf_image can read. */
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "backend.cuh"
#include "threads.cuh"

namespace jf
{
namespace
{

constexpr size_t piece_bytes = 128 << 10;
/* Rows are read eight pixels at a time, so the last read may pass the frame's end. */
constexpr size_t spare_bytes = 64;

/* One thread for each pixel. */
__global__ void convert(jf_pixel_rule rule, jf_pixel_type type, const void *from, uint32_t width,
                        uint32_t count, int32_t *to)
{
    const uint32_t index = thread_in_grid();
    if (index >= count)
        return;
    const int32_t word = jf_convert(&rule, type, from, index);
    to[index] = rule.wrap && word == JF_ERROR_VALUE
                    ? jf_unwrap(&rule, type, from, width, count, index)
                    : word;
}

struct staging {
    const uint8_t *from;
    uint8_t *to;
    size_t bytes;
};

/* Ordinary stores would leave the frame in the processors' caches, from which the link reads it at
 * little over half its speed. */
void copy_past_cache(uint8_t *aligned_to, const uint8_t *from, size_t bytes)
{
    size_t done = 0;
#ifdef __SSE2__
    /* Four pages side by side keep more reads in flight. */
    constexpr size_t page = 4096, round = 4 * page, stride = 128;
    for (; done + round <= bytes; done += round)
        for (size_t first = done; first < done + page; first += stride)
            for (size_t at = first; at < first + round; at += page) {
                __builtin_prefetch(from + at + round, 0, 1);
                __builtin_prefetch(from + at + round + stride / 2, 0, 1);
                for (size_t i = at; i < at + stride; i += sizeof(__m128i))
                    _mm_stream_si128(reinterpret_cast<__m128i *>(aligned_to + i),
                                     _mm_loadu_si128(reinterpret_cast<const __m128i *>(from + i)));
            }
    _mm_sfence();
#endif
    memcpy(aligned_to + done, from + done, bytes - done);
}

void stage_piece(void *context, size_t piece, int /*worker*/)
{
    const staging &work = *static_cast<staging *>(context);
    const size_t first = piece * piece_bytes;
    copy_past_cache(work.to + first, work.from + first, JF_MIN(piece_bytes, work.bytes - first));
}

size_t pixel_count(const jf_frame &frame)
{
    return size_t{frame.width} * frame.height;
}

size_t pixel_bytes(const jf_frame &frame)
{
    return pixel_count(frame) * jf_pixel_size(frame.type);
}

template <typename T>
bool reserve_with_spare(device_array<T> &buffer, size_t count, jf_error *error)
{
    return buffer.capacity() >= count + spare_bytes ||
           buffer.assign_zeros(count + spare_bytes, error);
}

/* The slot's last frame may still be being learnt from. */
bool send(slot &own, const void *from, uint8_t *to, size_t bytes, jf_error *error)
{
    const cudaStream_t uploads = own.uploads;
    return JF_CUDA(cudaStreamWaitEvent(uploads, own.learnt)) &&
           run_stage(own, JF_STAGE_UPLOAD, uploads, error,
                     [&] {
                         return JF_CUDA(
                             cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, uploads));
                     }) &&
           JF_CUDA(cudaEventRecord(own.uploaded, uploads));
}

/* The driver's own staging of pageable memory reaches a sixth of the link's speed. `room` is more
 * than this frame needs, so that buffers do not grow frame by frame. */
bool stage_and_send(slot &own, const void *data, size_t bytes, size_t room, uint8_t *to,
                    jf_pool *pool, jf_error *error)
{
    staging work = {static_cast<const uint8_t *>(data), nullptr, bytes};
    own.transfer = is_pinned(work.from, bytes) ? JF_TRANSFER_PINNED : JF_TRANSFER_STAGED;
    if (own.transfer == JF_TRANSFER_PINNED)
        return send(own, data, to, bytes, error);
    if (!own.staged.reserve(room, error))
        return false;
    work.to = own.staged.get();
    jf_pool_run(pool, divide_up(bytes, piece_bytes), stage_piece, &work);
    return send(own, work.to, to, bytes, error);
}

bool upload_bslz4(slot &own, const jf_frame &frame, jf_pool *pool, jf_error *error)
{
    const size_t most = jf_bslz4_bound(pixel_count(frame), jf_pixel_size(frame.type));
    const size_t room = frame.bytes <= most / 3 ? most / 3 : most;
    own.payload_bytes = static_cast<uint32_t>(JF_MIN(frame.bytes, room));
    return own.payload.reserve(room, error) &&
           (frame.bytes == 0 || stage_and_send(own, frame.data, own.payload_bytes, room,
                                               own.payload.get(), pool, error));
}

bool convert_type(slot &own, const jf_job &job, jf_error *error)
{
    const auto count = static_cast<uint32_t>(pixel_count(job.frame));
    convert<<<divide_up(count, 512), 512, 0, own.work>>>(
        job.rule, job.frame.type, own.frame.get(), job.frame.width, count, own.converted.get());
    return JF_LAUNCHED();
}

} // namespace

jf_frame_status upload(slot &own, const jf_job &job, jf_pool *pool, jf_error *error)
{
    const jf_frame &frame = job.input;
    const size_t bytes = pixel_bytes(frame);
    if (!reserve_with_spare(own.frame, bytes, error))
        return JF_FRAME_FAILED;
    if (job.codec == JF_CODEC_BSLZ4)
        return upload_bslz4(own, frame, pool, error) ? JF_FRAME_OK : JF_FRAME_FAILED;
    if (job.codec == JF_CODEC_NONE)
        return stage_and_send(own, frame.data, bytes, bytes, own.frame.get(), pool, error)
                   ? JF_FRAME_OK
                   : JF_FRAME_FAILED;
    if (!own.staged.reserve(bytes, error))
        return JF_FRAME_FAILED;
    if (!jf_decode(&frame, job.codec, own.staged.get(), pool, error))
        return JF_FRAME_REFUSED;
    own.transfer = JF_TRANSFER_STAGED;
    return send(own, own.staged.get(), own.frame.get(), bytes, error) ? JF_FRAME_OK
                                                                      : JF_FRAME_FAILED;
}

bool unpack(slot &own, const jf_job &job, jf_error *error)
{
    const jf_raw_job &raw = job.raw;
    const bool decodes = job.codec == JF_CODEC_BSLZ4;
    const bool converts = raw.converts || jf_needs_conversion(job.frame.type);
    const size_t count = pixel_count(job.frame);
    const auto decode = [&] {
        return (!decodes || decode_bslz4(own, job.input, error)) &&
               (!raw.is_dark || add_dark_frame(own, raw, error)) &&
               (!converts ||
                (raw.converts ? convert_raw(own, raw, error) : convert_type(own, job, error)));
    };
    if ((converts && !reserve_with_spare(own.converted, count, error)) ||
        ((decodes || converts || raw.is_dark) &&
         !run_stage(own, JF_STAGE_DECODE, own.work, error, decode)))
        return false;
    own.pixels = converts ? own.converted.get() : static_cast<void *>(own.frame.get());
    return (!raw.finds_photons || find_photons(own, raw.photons, error)) &&
           (!raw.hands_back ||
            own.converted_out.fetch(own.converted.get(), count, own.work, error));
}

} // namespace jf

/* Memory that cannot be registered is staged instead, so neither failure is an error. */
void jf_cuda_pin(void *buffer, size_t bytes)
{
    if (cudaHostRegister(buffer, bytes, cudaHostRegisterPortable) != cudaSuccess)
        cudaGetLastError();
}

/* When in doubt it unregisters: the next buffer at this address must not pass for a pinned one. */
void jf_cuda_unpin(void *buffer)
{
    cudaPointerAttributes found{};
    if (cudaPointerGetAttributes(&found, buffer) != cudaSuccess || found.type == cudaMemoryTypeHost)
        cudaHostUnregister(buffer);
    cudaGetLastError();
}
