#include "merge/strategy/coverage.h"

#include <string.h>

#include "stages/pixels.h"

/* Every other block that is partly masked counts as dead, so that a gap keeps its area. */
static bool is_dead(jf_block block, uint32_t column, uint32_t row)
{
    return ((column + row) % 2 ? block.lowest : block.highest) == JF_ERROR_VALUE;
}

void jf_coverage_of_blocks(jf_coverage *coverage, jf_window window, jf_reduction reduction,
                           const jf_block *blocks)
{
    const uint32_t stride =
        jf_reduction_of(reduction.columns, reduction.rows, JF_COVERAGE_SIDE).binning;
    jf_bitmap dead = {coverage->dead, JF_COVERAGE_SIDE / 32, JF_COVERAGE_SIDE};
    memset(coverage, 0, sizeof *coverage);
    coverage->window = window, coverage->binning = reduction.binning * stride;
    for (uint32_t y = 0; y * stride < reduction.rows; y++)
        for (uint32_t x = 0; x * stride < reduction.columns; x++)
            if (is_dead(blocks[((size_t)y * reduction.columns + x) * stride], x, y))
                jf_bitmap_set(&dead, x, y);
}

double jf_edge_resolution(const jf_geometry *geometry)
{
    const jf_projection projection = jf_projection_of(geometry);
    jf_impact beam;
    if (geometry->width == 0 || !jf_ray_to_pixel(geometry, &projection, geometry->beam, &beam))
        return 0;
    const double across = fmax(jf_inverse_d_squared(geometry, 0, beam.y),
                               jf_inverse_d_squared(geometry, geometry->width, beam.y));
    const double down = fmax(jf_inverse_d_squared(geometry, beam.x, 0),
                             jf_inverse_d_squared(geometry, beam.x, geometry->height));
    return 1 / sqrt(fmin(across, down));
}
