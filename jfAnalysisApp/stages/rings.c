#include "stages/rings.h"

#include <stdlib.h>
#include <string.h>

/* Far above any real layout; it bounds the memory that an absurd geometry can ask for. */
enum { MOST_RINGS = 1 << 17, SHIFT_SAMPLES = 8 };

/* A layout made ready for asking about many pixels. */
typedef struct polar_frame {
    const jf_ring_layout *layout;
    jf_vec3 across, down;
    double pixels_a_radian;
} polar_frame;

/* The radius in pixels, and a direction around the beam. */
typedef struct polar {
    double radius, x, y;
} polar;

static polar_frame polar_frame_of(const jf_ring_layout *layout)
{
    polar_frame frame = {.layout = layout};
    if (!layout->has_geometry)
        return frame;
    jf_azimuth_axes(&layout->geometry, &frame.across, &frame.down);
    frame.pixels_a_radian = jf_detector_distance(&layout->geometry) / layout->geometry.pixel_x;
    return frame;
}

static polar polar_at(const polar_frame *frame, double x, double y)
{
    const jf_ring_layout *layout = frame->layout;
    if (!layout->has_geometry) {
        const double dx = x - layout->centre_x, dy = y - layout->centre_y;
        return (polar){sqrt(dx * dx + dy * dy), dx, dy};
    }
    const jf_vec3 position = jf_pixel_to_ray(&layout->geometry, x, y, JF_AT_SURFACE).position;
    const double dx = jf_dot(position, frame->across), dy = jf_dot(position, frame->down);
    const double two_theta =
        atan2(sqrt(dx * dx + dy * dy), jf_dot(position, layout->geometry.beam));
    return (polar){two_theta * frame->pixels_a_radian, dx, dy};
}

/* Sixteenths of a turn from +x towards +y, by comparisons alone. */
static uint32_t sector_of(double x, double y)
{
    const double tan_sector = 0.41421356237309503;
    uint32_t sector = 0;
    if (x == 0 && y == 0)
        return 0;
    if (y < 0 || (y == 0 && x < 0))
        x = -x, y = -y, sector = 8;
    if (x <= 0) {
        const double turned_y = -x;
        x = y, y = turned_y, sector += 4;
    }
    return sector + (y >= x * tan_sector) + (y >= x) + (y * tan_sector >= x);
}

jf_ring_layout jf_ring_layout_of(const jf_config *config, jf_window window)
{
    return (jf_ring_layout){
        .window = window,
        .ring_width = config->ring_width,
        .has_geometry = config->model.has_geometry,
        .geometry = config->model.geometry,
        .centre_x = config->has_centre ? config->centre_x : window.x + window.width / 2.0,
        .centre_y = config->has_centre ? config->centre_y : window.y + window.height / 2.0};
}

double jf_ring_shift(const jf_ring_layout *from, const jf_ring_layout *to)
{
    const jf_window *window = &from->window;
    if (memcmp(window, &to->window, sizeof *window) != 0 || from->ring_width != to->ring_width ||
        from->has_geometry != to->has_geometry)
        return INFINITY;
    if (from->has_geometry ? jf_same_rays(&from->geometry, &to->geometry)
                           : from->centre_x == to->centre_x && from->centre_y == to->centre_y)
        return 0;
    const polar_frame before = polar_frame_of(from), after = polar_frame_of(to);
    double shift = 1e-9;
    for (int row = 0; row <= SHIFT_SAMPLES; row++)
        for (int column = 0; column <= SHIFT_SAMPLES; column++) {
            const double x = window->x + (double)window->width * column / SHIFT_SAMPLES;
            const double y = window->y + (double)window->height * row / SHIFT_SAMPLES;
            shift =
                fmax(shift, fabs(polar_at(&before, x, y).radius - polar_at(&after, x, y).radius));
        }
    return shift;
}

typedef struct mapping {
    polar_frame frame;
    uint32_t *cell_of;
} mapping;

static void map_row(void *context, size_t row, int worker)
{
    (void)worker;
    const mapping *map = context;
    const jf_ring_layout *layout = map->frame.layout;
    uint32_t *cells = map->cell_of + row * layout->window.width;
    for (uint32_t x = 0; x < layout->window.width; x++) {
        const polar at =
            polar_at(&map->frame, layout->window.x + x + 0.5, layout->window.y + (double)row + 0.5);
        const double ring = at.radius / layout->ring_width, last = UINT32_MAX / JF_SECTORS - 1.0;
        cells[x] = (uint32_t)(ring < last ? ring : last) * JF_SECTORS + sector_of(at.x, at.y);
    }
}

static void count_from_innermost(jf_rings *rings, size_t pixel_count)
{
    uint32_t lowest = UINT32_MAX, highest = 0;
    for (size_t i = 0; i < pixel_count; i++) {
        lowest = JF_MIN(lowest, rings->cell_of[i]);
        highest = JF_MAX(highest, rings->cell_of[i]);
    }
    const uint32_t first_cell = lowest - lowest % JF_SECTORS;
    for (size_t i = 0; first_cell > 0 && i < pixel_count; i++)
        rings->cell_of[i] -= first_cell;
    rings->count = (highest - first_cell) / JF_SECTORS + 1;
}

/* A counting sort. The table is filled one place up, so that it ends as the cells' starts. */
static void sort_by_cell(jf_rings *rings, uint32_t pixel_count)
{
    uint32_t *start = rings->cell_start;
    for (uint32_t i = 0; i < pixel_count; i++)
        start[rings->cell_of[i] + 2]++;
    for (uint32_t cell = 2; cell < rings->count * JF_SECTORS + 2; cell++)
        start[cell] += start[cell - 1];
    for (uint32_t i = 0; i < pixel_count; i++)
        rings->order[start[rings->cell_of[i] + 1]++] = i;
    for (uint32_t ring = 0; ring < rings->count; ring++)
        rings->longest =
            JF_MAX(rings->longest, start[(ring + 1) * JF_SECTORS] - start[ring * JF_SECTORS]);
}

static bool fill(jf_rings *rings, jf_pool *pool, jf_error *error)
{
    const jf_window window = rings->layout.window;
    const uint32_t pixel_count = window.width * window.height;
    rings->cell_of = jf_allocate(pixel_count, sizeof *rings->cell_of, error);
    rings->order = jf_allocate(pixel_count, sizeof *rings->order, error);
    if (!rings->cell_of || !rings->order)
        return false;
    mapping map = {polar_frame_of(&rings->layout), rings->cell_of};
    jf_pool_run(pool, window.height, map_row, &map);
    count_from_innermost(rings, pixel_count);
    if (rings->count > MOST_RINGS)
        return jf_fail(error,
                       "the geometry gives %u rings, and the limit is %d: check the pixel size",
                       rings->count, MOST_RINGS);
    rings->cell_start =
        jf_allocate(rings->count * JF_SECTORS + 2, sizeof *rings->cell_start, error);
    if (rings->cell_start)
        sort_by_cell(rings, pixel_count);
    return rings->cell_start != NULL;
}

jf_rings *jf_rings_create(const jf_ring_layout *layout, jf_pool *pool, jf_error *error)
{
    jf_rings *rings = jf_allocate(1, sizeof *rings, error);
    if (!rings)
        return NULL;
    rings->layout = *layout;
    if (fill(rings, pool, error))
        return rings;
    jf_rings_destroy(rings);
    return NULL;
}

void jf_rings_destroy(jf_rings *rings)
{
    if (!rings)
        return;
    free(rings->cell_of);
    free(rings->order);
    free(rings->cell_start);
    free(rings);
}
