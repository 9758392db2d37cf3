/* Integrates a frame's reflections. A warp is a reflection, and a lane two rows of its shoebox. */
#include "backend.cuh"
#include "background.cuh"

namespace jf
{
namespace
{

constexpr uint32_t block_threads = 128, blocks_a_processor = 12;

class shoebox
{
public:
    __device__ shoebox(const jf_integrate_settings &settings, const jf_reflection &reflection)
        : radii(settings), box(jf_shoebox_of(&settings, &reflection)),
          upper_row(static_cast<int32_t>(lane_number())),
          lower_row(static_cast<int32_t>(lane_number() + warp_threads)),
          upper(jf_shoebox_row_at(&radii, &box, upper_row)),
          lower(jf_shoebox_row_at(&radii, &box, lower_row))
    {
    }

    /* False if a neighbour is too near to be told apart. All lanes take the same walk. */
    __device__ bool yield_to_neighbours(const jf_match_grid &grid, const jf_reflection *rows,
                                        uint32_t place)
    {
        jf_neighbours walk = jf_neighbours_of(&radii, &grid, &box, place);
        while (const jf_reflection *other = jf_next_neighbour(&grid, rows, &walk)) {
            if (!jf_is_within(&box, other, radii.outer_radius + radii.radius))
                continue;
            if (jf_is_within(&box, other, radii.min_separation))
                return false;
            jf_yield_to(&radii, &box, upper_row, other, &upper);
            jf_yield_to(&radii, &box, lower_row, other, &lower);
        }
        return true;
    }

    /* Gives `use` this lane's pixels of the peak or of the background. */
    template <typename Use>
    __device__ void for_each_value(const jf_image &image, jf_window window, bool of_peak,
                                   Use use) const
    {
        const auto walk_row = [&](int32_t row, const jf_shoebox_row &pixels) {
            for (uint64_t bits = of_peak ? pixels.peak : pixels.background; bits; bits &= bits - 1)
                use(jf_shoebox_value(&image, window, &box,
                                     __ffsll(static_cast<long long>(bits)) - 1, row));
        };
        walk_row(upper_row, upper);
        walk_row(lower_row, lower);
    }

private:
    const jf_integrate_settings &radii;
    const jf_shoebox box;
    const int32_t upper_row, lower_row;
    jf_shoebox_row upper, lower;
};

__device__ jf_intensity integrate_row(const jf_integrate_settings &radii, double gain,
                                      const jf_image &image, const jf_match_grid &grid,
                                      const row_list &list, uint32_t row)
{
    const uint32_t place = list.place_of(row);
    shoebox pixels(radii, list.rows[place]);
    if (!pixels.yield_to_neighbours(grid, list.rows, place))
        return jf_given_up();
    jf_peak_sums peak = {};
    pixels.for_each_value(image, grid.window, true,
                          [&](int32_t value) { jf_peak_add(&peak, value); });
    peak = {warp_sum(peak.sum), warp_sum(peak.count), warp_sum(peak.invalid)};
    const jf_moments around = warp_background(
        gain, [&](auto use) { pixels.for_each_value(image, grid.window, false, use); });
    return jf_intensity_of(peak, around, gain, row);
}

__global__ void __launch_bounds__(block_threads)
    integrate_rows(const __grid_constant__ jf_integrate_settings radii, double gain,
                   const __grid_constant__ jf_image image,
                   const __grid_constant__ jf_match_grid grid,
                   const __grid_constant__ row_list list, jf_intensity *out)
{
    await_last_kernel();
    const uint32_t count = list.kept();
    for (uint32_t row = thread_in_grid() / warp_threads; row < count;
         row += threads_in_grid() / warp_threads) {
        const jf_intensity made = integrate_row(radii, gain, image, grid, list, row);
        if (lane_number() == 0)
            out[row] = made;
    }
}

} // namespace

bool integrate(slot &own, const jf_job &job, const jf_image &image, jf_error *error)
{
    const row_list list = rows_of(own, job);
    return own.intensities.reserve(list.limit, error) &&
           own.intensities_out.reserve(list.limit, error) &&
           launch_chained(integrate_rows, blocks_a_processor * own.owner->processors, block_threads,
                          own, error, job.integration.settings, job.gain, image, grid_of(own, job),
                          list, own.intensities.get());
}

} // namespace jf
