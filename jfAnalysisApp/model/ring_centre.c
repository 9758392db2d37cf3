/* Random sample consensus (Fischler and Bolles, 1981): any two points may share a ring, and two
 * such pairs fix its centre. */
#include "model/ring_centre.h"

enum { STEPS = 1024, STEPS_A_RING = 3, STEPS_A_FLANK = 8, SHELLS = 256, LEAST_SPAN = 2 };
static const float least_width = 1.2F, width_share = 0.0045F; /* pixels; of the spread */
/* In standard deviations for each spread from the origin: there are more false centres far out. */
static const float handicap = 2;

float jf_spread_of(const jf_points *points)
{
    float sum = 0;
    for (int i = 0; i < points->count; i++)
        sum += points->u[i] * points->u[i] + points->v[i] * points->v[i];
    return sqrtf(sum / (float)JF_MAX(points->count, 1));
}

float jf_ring_width(float spread)
{
    return fmaxf(width_share * spread, least_width);
}

/* Radii past the last step begin again at the first. */
JF_VECTORISED static void measure_radii(const jf_points *points, jf_plane_point centre, float step,
                                        int32_t *restrict steps)
{
    for (int i = 0; i < points->count; i++) {
        const float u = points->u[i] - centre.u, v = points->v[i] - centre.v;
        const float rounded = sqrtf(u * u + v * v) / step + 0x1p23F; /* into its lowest bits */
        steps[i] = jf_bits_of(rounded) & (STEPS - 1);
    }
}

jf_pairs jf_count_pairs(const jf_points *points, jf_plane_point centre, float width)
{
    int32_t steps[JF_MOST_POINTS], on = 0, near = 0;
    uint16_t fine[STEPS + 2] = {0}, coarse[STEPS / STEPS_A_FLANK + 2] = {0};
    measure_radii(points, centre, width / STEPS_A_RING, steps);
    for (int i = 0; i < points->count; i++) {
        uint16_t *ring = fine + steps[i], *flanks = coarse + (uint32_t)steps[i] / STEPS_A_FLANK;
        on += ring[0] + ring[2] + ring[1]++;
        near += flanks[0] + flanks[2] + flanks[1]++;
    }
    const float chance = (float)(near - on) / (STEPS_A_FLANK - 1);
    return (jf_pairs){(float)on - chance, ((float)on - chance) / sqrtf(chance + 2)};
}

static void sort_by_radius(const jf_points *points, float spread, uint16_t *order)
{
    int32_t steps[JF_MOST_POINTS];
    uint16_t next[SHELLS + 1] = {0};
    measure_radii(points, (jf_plane_point){0, 0}, 3 * spread / SHELLS, steps);
    for (int i = 0; i < points->count; i++)
        next[steps[i] % SHELLS + 1]++;
    for (int shell = 1; shell < SHELLS; shell++)
        next[shell] += next[shell - 1];
    for (int i = 0; i < points->count; i++)
        order[next[steps[i] % SHELLS]++] = (uint16_t)i;
}

static int draw_below(uint32_t *seed, int limit)
{
    *seed = *seed * 1664525 + 1013904223;
    return (int)((uint64_t)*seed * (uint32_t)limit >> 32);
}

/* The points that are equally far from two others: those whose product with (u, v) is `offset`. */
typedef struct bisector {
    float u, v, offset;
} bisector;

/* Points that lie about as far from the origin are the likeliest to share a ring. */
static bisector draw_bisector(const jf_points *points, const uint16_t *order, int span,
                              uint32_t *seed)
{
    const int first = draw_below(seed, points->count - 1);
    const int second = first + 1 + draw_below(seed, JF_MIN(span, points->count - 1 - first));
    const jf_plane_point a = jf_point_at(points, order[first]);
    const jf_plane_point b = jf_point_at(points, order[second]);
    const float u = b.u - a.u, v = b.v - a.v;
    return (bisector){u, v, (u * (a.u + b.u) + v * (a.v + b.v)) / 2};
}

/* Parallel ones give a point that is not finite. */
static jf_plane_point crossing_of(bisector a, bisector b)
{
    const float scale = 1 / (a.u * b.v - a.v * b.u);
    return (jf_plane_point){scale * (a.offset * b.v - b.offset * a.v),
                            scale * (b.offset * a.u - a.offset * b.u)};
}

/* `best` is in falling order, and its centres lie apart. */
static void rank(jf_centre *best, int wanted, jf_centre found, float apart)
{
    int place = 0;
    if (found.sigmas <= best[wanted - 1].sigmas)
        return;
    while (place + 1 < wanted &&
           hypotf(best[place].point.u - found.point.u, best[place].point.v - found.point.v) > apart)
        place++;
    if (found.sigmas <= best[place].sigmas)
        return;
    for (; place > 0 && best[place - 1].sigmas < found.sigmas; place--)
        best[place] = best[place - 1];
    best[place] = found;
}

void jf_find_centres(const jf_points *points, jf_centre_search search, jf_centre *best)
{
    const float spread = jf_spread_of(points), width = jf_ring_width(spread);
    uint16_t order[JF_MOST_POINTS];
    memset(best, 0, (size_t)search.wanted * sizeof *best);
    sort_by_radius(points, spread, order);
    search.seed *= 2654435761U;
    for (int turn = 0; turn < search.tries; turn++) {
        const int span = LEAST_SPAN + points->count / (turn % 2 ? 4 : 16);
        const bisector one = draw_bisector(points, order, span, &search.seed);
        const jf_plane_point centre =
            crossing_of(one, draw_bisector(points, order, span, &search.seed));
        const float shift = sqrtf(centre.u * centre.u + centre.v * centre.v);
        if (!(shift < search.reach))
            continue;
        const float sigmas = jf_count_pairs(points, centre, width).sigmas;
        rank(best, search.wanted, (jf_centre){centre, sigmas - handicap * shift / spread}, width);
    }
}
