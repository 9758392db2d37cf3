/* Reads a row eight pixels at a time, which is one byte of every bitmap. */
#ifndef JF_CUDA_OCTETS_CUH
#define JF_CUDA_OCTETS_CUH

#include <type_traits>

#include "stages/pixels.h"
#include "threads.cuh"

namespace jf
{

constexpr int octet_pixels = 8;
constexpr uint32_t all_eight = 0xFF, outside = 0x100;

/* As stored. Fetching does not wait for memory, so it can run rows ahead of decoding. */
template <typename Pixel>
struct stored_octet {
    uint32_t words[2 * sizeof(Pixel)];
    uint32_t masked; /* a bit for each pixel; or `outside` the image, with words of 0 */
};

struct octet {
    int32_t values[octet_pixels]; /* 0 where not valid */
    uint32_t valid, saturated;    /* a bit for each pixel */

    __device__ uint32_t at_least(int32_t floor) const
    {
        uint32_t below = 0;
#pragma unroll
        for (int i = octet_pixels - 1; i >= 0; i--)
            below = __funnelshift_l(static_cast<uint32_t>(values[i] - floor), below, 1);
        return valid & ~below;
    }
};

/* One lane's eight columns of an image; `aligned` promises a width that is a multiple of 4. */
template <typename Pixel, bool aligned = false>
class column_reader
{
public:
    /* Values are clamped to ±limit. */
    __device__ column_reader(const jf_image &whole, int32_t first_x, uint32_t limit)
        : image(whole), x(static_cast<uint32_t>(first_x)), clamp(static_cast<int32_t>(limit))
    {
        const uint32_t from_zero =
            jf_word_is_valid(&image, 0) ? image.valid_from + image.valid_count : 0;
        const uint32_t plain =
            from_zero ? 0x80000000U >> __clz(static_cast<int>(min(from_zero, limit))) : 0;
        unusual_bits = sizeof(Pixel) == 2 ? (-plain & 0xFFFF) * 0x10001 : -plain;
        always_unusual = plain == 0;
        rows = x < image.width ? image.height : 0;
    }

    __device__ bool holds(int32_t y) const
    {
        return static_cast<uint32_t>(y) < rows;
    }

    /* The place of this lane's byte in a bitmap. */
    __device__ uint32_t place(int32_t y) const
    {
        return static_cast<uint32_t>(y) * image.pitch * 4 + x / octet_pixels;
    }

    __device__ uint32_t bits(const uint32_t *bitmap, int32_t y) const
    {
        return holds(y) ? __ldg(reinterpret_cast<const uint8_t *>(bitmap) + place(y)) : 0;
    }

    __device__ void write_bits(uint32_t *bitmap, int32_t y, uint32_t eight) const
    {
        if (x < image.pitch * 32)
            reinterpret_cast<uint8_t *>(bitmap)[place(y)] = static_cast<uint8_t>(eight);
    }

    __device__ void prefetch(int32_t y) const
    {
        if (holds(y))
            prefetch_far(address(y));
    }

    __device__ stored_octet<Pixel> fetch(int32_t y) const
    {
        stored_octet<Pixel> stored = {{}, outside};
        if (!holds(y))
            return stored;
        stored.masked = __ldg(reinterpret_cast<const uint8_t *>(image.mask) + place(y));
        const Pixel *pixels = address(y);
        if (aligned || reinterpret_cast<uintptr_t>(pixels) % (4 * sizeof(Pixel)) == 0) {
            using half = std::conditional_t<sizeof(Pixel) == 2, uint2, uint4>;
            const half halves[2] = {__ldg(reinterpret_cast<const half *>(pixels)),
                                    __ldg(reinterpret_cast<const half *>(pixels) + 1)};
            memcpy(stored.words, halves, sizeof halves);
        } else {
#pragma unroll
            for (int i = 0; i < octet_pixels; i++)
                stored.words[i * sizeof(Pixel) / 4] |= uint32_t{__ldg(pixels + i)}
                                                       << (i * 8 * sizeof(Pixel) % 32);
        }
        return stored;
    }

    /* Eight small counts, the usual case, need no test each. */
    __device__ octet decode(stored_octet<Pixel> stored) const
    {
        constexpr int each = 4 / sizeof(Pixel); /* pixels in a word */
        const uint32_t masked = stored.masked == outside ? all_eight : stored.masked;
        if (stored.masked & all_eight) {
#pragma unroll
            for (int i = 0; i < octet_pixels / each; i++)
                stored.words[i] &= each == 1
                                       ? (masked >> i & 1) - 1
                                       : ~(((masked >> 2 * i & 3) * 0x8001 & 0x10001) * 0xFFFF);
        }
        octet eight = {{}, masked ^ all_eight, 0};
        uint32_t seen_bits = 0;
#pragma unroll
        for (const uint32_t word : stored.words)
            seen_bits |= word;
#pragma unroll
        for (int i = 0; i < octet_pixels; i++)
            eight.values[i] = static_cast<int32_t>(
                each == 1 ? stored.words[i / each] : stored.words[i / each] >> i % 2 * 16 & 0xFFFF);
        if ((seen_bits & unusual_bits) | always_unusual)
            sort_out(eight, masked);
        return eight;
    }

private:
    __device__ const Pixel *address(int32_t y) const
    {
        return static_cast<const Pixel *>(image.pixels) +
               (static_cast<uint32_t>(y) * image.width + x);
    }

    __device__ void sort_out(octet &eight, uint32_t masked) const
    {
        eight.valid = 0;
#pragma unroll
        for (int i = 0; i < octet_pixels; i++) {
            const auto word = static_cast<uint32_t>(eight.values[i]);
            const bool valid = jf_word_is_valid(&image, word) && !(masked >> i & 1);
            eight.valid |= uint32_t{valid} << i;
            eight.saturated |= uint32_t{jf_word_is_saturated(&image, word)} << i;
            eight.values[i] = valid ? max(min(eight.values[i], clamp), -clamp) : 0;
        }
        eight.saturated &= ~masked;
    }

    const jf_image &image;
    uint32_t x;    /* left of the image it wraps, and so lies right of it */
    uint32_t rows; /* none outside the image */
    int32_t clamp;
    uint32_t unusual_bits;
    uint32_t always_unusual;
};

} // namespace jf

#endif
