/* For kernels in which a warp walks down a band 256 columns wide, each lane keeping running sums
 * of eight columns in registers. The lanes at the sides only feed their neighbours. */
#ifndef JF_CUDA_COLUMN_WALK_CUH
#define JF_CUDA_COLUMN_WALK_CUH

#include "octets.cuh"

namespace jf
{

constexpr uint32_t warps_a_band_block = 4, band_threads = warps_a_band_block * warp_threads;

struct bands {
    uint32_t across, rows; /* bands side by side, and the rows of each */

    __host__ __device__ static constexpr uint32_t width(uint32_t side_lanes)
    {
        return (warp_threads - 2 * side_lanes) * octet_pixels;
    }

    /* Rows enough to repay a band's run-up, and few enough to give each processor its warps. */
    bands(const jf_image &image, uint32_t side_lanes, uint32_t warps, uint32_t least_rows)
        : across(divide_up(image.pitch * 32, width(side_lanes))),
          rows(JF_MAX(divide_up(image.height, JF_MAX(warps / across, 1)), least_rows))
    {
    }

    uint32_t blocks(const jf_image &image) const
    {
        return divide_up(size_t{across} * divide_up(image.height, rows), warps_a_band_block);
    }
};

/* What one lane does. */
struct stretch {
    int32_t x, top, bottom;
    bool writes;

    __device__ stretch(const bands &all, const jf_image &image, uint32_t side_lanes)
    {
        const uint32_t warp = blockIdx.x * warps_a_band_block + warp_number();
        x = static_cast<int32_t>(warp % all.across * bands::width(side_lanes) +
                                 (lane_number() - side_lanes) * octet_pixels);
        top = static_cast<int32_t>(warp / all.across * all.rows);
        bottom = min(top + static_cast<int32_t>(all.rows), static_cast<int32_t>(image.height));
        writes = lane_number() - side_lanes < warp_threads - 2 * side_lanes;
    }
};

} // namespace jf

#endif
