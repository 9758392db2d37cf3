#include "stages/ice/lean.h"

#include "stages/ice/zones.h"

enum { AROUND = JF_SPOKES, LEAST_ZONES = 5 };
enum { INNER_ZONES = 4, INNER_RING = 0, OUTER_ZONES = 3, OUTER_RING = 3 };
/* Between the flanks, as a share of their levels. A beam a few pixels out gives less. */
static const double least_contrast = 0.15;
/* Of that, on the inner flank. A shadow from the rim darkens only the outer. */
static const double least_inner_share = 0.4;

/* A symmetric matrix. */
typedef struct spread {
    double xx, xy, yy;
} spread;

/* The sums of least squares, for the slope of each circle's level over the zones' directions. */
typedef struct flank {
    spread normal;
    double x, y, squares, freedom;
} flank;

typedef struct lean {
    double x, y;
    spread variance;
} lean;

static spread inverse_of(spread own, double times)
{
    const double scale = times / (own.xx * own.yy - own.xy * own.xy);
    return (spread){scale * own.yy, -scale * own.xy, scale * own.xx};
}

/* The zones at one radius, which are `step` samples apart. */
static void add_circle(flank *all, const jf_direction *directions, const jf_moments *sums,
                       ptrdiff_t step, double gain)
{
    double zones = 0, n = 0, x = 0, y = 0, v = 0, xx = 0, xy = 0, yy = 0, xv = 0, yv = 0, vv = 0;
    for (ptrdiff_t i = 0; i < AROUND * step; i += step) {
        if (!jf_is_zone_clear(sums[i], gain))
            continue;
        const double pixels = sums[i].count, root = jf_root_of_zone(sums[i], gain);
        const double across = directions[i].x, down = directions[i].y;
        zones++, n += pixels, x += pixels * across, y += pixels * down, v += pixels * root;
        xx += pixels * across * across, xy += pixels * across * down, yy += pixels * down * down;
        xv += pixels * across * root, yv += pixels * down * root, vv += pixels * root * root;
    }
    if (zones < LEAST_ZONES)
        return;
    const double rise = v / n / 2; /* of the root, with the logarithm of the level */
    all->normal.xx += rise * rise * (xx - x * x / n);
    all->normal.xy += rise * rise * (xy - x * y / n);
    all->normal.yy += rise * rise * (yy - y * y / n);
    all->x += rise * (xv - x * v / n), all->y += rise * (yv - y * v / n);
    all->squares += vv - v * v / n, all->freedom += zones - 1;
}

/* Of some zones of the spokes, and a ring. NaN if none has a circle. */
static lean lean_of(const jf_samples *samples, const jf_moments *sums, double gain, int first_zone,
                    int zones, int ring)
{
    flank all = {0};
    for (int i = 0; i < zones + JF_ICE_ZONES; i++) {
        const int first = i < zones ? JF_FIRST_SPOKE_SAMPLE + first_zone + i
                                    : (int)jf_first_sample_of(ring, 0) + i - zones;
        add_circle(&all, samples->directions + first, sums + first,
                   i < zones ? JF_SPOKE_ZONES : JF_ICE_ZONES, gain);
    }
    const spread unit = inverse_of(all.normal, 1);
    const double x = unit.xx * all.x + unit.xy * all.y, y = unit.xy * all.x + unit.yy * all.y;
    const double scatter = (all.squares - x * all.x - y * all.y) / (all.freedom - 2);
    return (lean){x, y, inverse_of(all.normal, fmax(scatter, 1))};
}

double jf_sigmas_off_centre(const jf_samples *samples, const jf_moments *sums, double gain)
{
    const lean inner = lean_of(samples, sums, gain, 0, INNER_ZONES, INNER_RING),
               outer = lean_of(samples, sums, gain, JF_SPOKE_ZONES - OUTER_ZONES, OUTER_ZONES,
                               OUTER_RING);
    const double x = inner.x - outer.x, y = inner.y - outer.y, contrast = hypot(x, y);
    const double inner_share = (inner.x * x + inner.y * y) / (contrast * contrast);
    if (!(contrast > least_contrast && inner_share > least_inner_share && inner_share < 1))
        return 0;
    const spread a = inner.variance, b = outer.variance;
    const spread weight = inverse_of((spread){a.xx + b.xx, a.xy + b.xy, a.yy + b.yy}, 1);
    return sqrt(fmax(weight.xx * x * x + 2 * weight.xy * x * y + weight.yy * y * y, 0));
}
