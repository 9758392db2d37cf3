#include "index/vectors.h"

enum {
    AXIS_VECTORS = 32,
    /* A small cell has thousands of vectors, and the short ones are those wanted. So the ball is
     * halved in radius several times, and each part has its own share of the list. */
    TIERS = 4,
    PEAK_BRICKS = 3, /* that one peak may be the best point of */
    MOST_CUBES = 12,
    CUBE_VECTORS = 4,
    MOST_BRICKS = 1 << 20,
    MOST_NEAR_BRICKS = 512
};

typedef struct peak {
    uint32_t key;
    jf_grid_point at;
} peak;

/* The highest points so far, by falling key. */
typedef struct ranking {
    peak peaks[PEAK_BRICKS * AXIS_VECTORS];
    int count, room;
    uint32_t least;
} ranking;

static void enter(ranking *best, peak entry)
{
    if (entry.key <= best->least)
        return;
    int place = best->count < best->room ? best->count++ : best->count - 1;
    for (; place > 0 && best->peaks[place - 1].key < entry.key; place--)
        best->peaks[place] = best->peaks[place - 1];
    best->peaks[place] = entry;
    if (best->count == best->room)
        best->least = best->peaks[best->room - 1].key;
}

static bool is_listed(const jf_cloud *cloud, const jf_vectors *vectors, jf_vec3 v, double steps)
{
    const jf_basis across = jf_reciprocal(&cloud->steps);
    for (int i = 0; i < vectors->count; i++) {
        const jf_vec3 other = vectors->all[i].v;
        const jf_vec3 gap = jf_add_scaled(v, other, jf_dot(v, other) < 0 ? 1 : -1);
        if (jf_largest_part(jf_project(&across, gap)) < steps)
            return true;
    }
    return false;
}

static void polish_best(const jf_cloud *cloud, jf_vec3 middle, const ranking *best, int wanted,
                        jf_vectors *vectors)
{
    const int end = vectors->count + wanted;
    for (int i = 0; i < best->count && vectors->count < end; i++) {
        const jf_vec3 start = jf_add(middle, jf_vector_at(cloud, best->peaks[i].at));
        if (is_listed(cloud, vectors, start, 1.2))
            continue;
        const jf_vector polished = jf_polish(cloud, start);
        if (!is_listed(cloud, vectors, polished.v, 0.5))
            vectors->all[vectors->count++] = polished;
    }
}

/* A vector and its opposite are one, so half of the grid will do. */
static void search_half_ball(jf_search *search, const jf_cloud *cloud, double radius,
                             const uint64_t *fits)
{
    jf_search_around(search, cloud, jf_vec(0, 0, 0), radius, fits);
    search->bricks[2] = search->bricks[2] / 2 + 1;
    search->first[2] = 0;
}

static void add_shell(jf_search *search, double inner, double outer)
{
    search->inner[search->shell_count] = (float)(inner * inner);
    search->outer[search->shell_count++] = (float)(outer * outer);
}

static bool is_too_large(const jf_search *search)
{
    return (double)search->bricks[0] * search->bricks[1] * search->bricks[2] > MOST_BRICKS;
}

static const uint32_t *run(jf_searcher *searcher, const jf_search *search, jf_error *error)
{
    if (searcher->gpu)
        return searcher->gpu->search(searcher->gpu, search, error);
    if (!jf_buffer_reserve(&searcher->keys, jf_brick_count(search) * sizeof(uint32_t), error))
        return NULL;
    jf_search_on_cpu(search, searcher->pool, searcher->keys.data);
    return searcher->keys.data;
}

static peak peak_of(const jf_search *search, const uint32_t *keys, uint32_t brick)
{
    return (peak){keys[brick], jf_brick_point(jf_brick_corner(search, brick), keys[brick])};
}

static bool find_best(jf_searcher *searcher, const jf_search *search, ranking *best,
                      jf_error *error)
{
    const uint32_t *keys = run(searcher, search, error);
    for (uint32_t brick = 0, count = jf_brick_count(search); keys && brick < count; brick++)
        if (keys[brick] > best->least)
            enter(best, peak_of(search, keys, brick));
    return keys != NULL;
}

static double points_within(const jf_cloud *cloud, double radius)
{
    return 2 * JF_PI / 3 * radius * radius * radius / fabs(jf_volume(&cloud->steps));
}

static bool find_axes(jf_searcher *searcher, const jf_cloud *cloud, const jf_vector_query *query,
                      jf_vectors *vectors, jf_error *error)
{
    const jf_basis *cell = query->cell;
    const double tolerance = query->tolerance;
    const int wanted = query->fits ? AXIS_VECTORS / 2 : AXIS_VECTORS;
    /* Any two axes give the third, so a long one need not be looked for. */
    const int axes = jf_length(cell->v[2]) < 1.25 * jf_length(cell->v[1]) ? 3 : 2;
    const double longest = jf_length(cell->v[axes - 1]) * (1 + tolerance);
    jf_search search;
    ranking best = {.room = PEAK_BRICKS * wanted};
    search_half_ball(&search, cloud, longest, query->fits);
    for (int i = 0; i < axes; i++)
        add_shell(&search, jf_length(cell->v[i]) * (1 - tolerance),
                  jf_length(cell->v[i]) * (1 + tolerance));
    if (is_too_large(&search) || points_within(cloud, longest) * 12 * tolerance > query->points)
        return true;
    if (!find_best(searcher, &search, &best, error))
        return false;
    polish_best(cloud, jf_vec(0, 0, 0), &best, wanted, vectors);
    return true;
}

static bool find_any(jf_searcher *searcher, const jf_cloud *cloud, const jf_vector_query *query,
                     jf_vectors *vectors, jf_error *error)
{
    const double radius = fmin(query->longest, cbrt(query->points / points_within(cloud, 1)));
    jf_search search;
    ranking tiers[TIERS];
    search_half_ball(&search, cloud, radius, query->fits);
    add_shell(&search, 0, radius);
    if (is_too_large(&search))
        return true;
    for (int tier = 0; tier < TIERS; tier++)
        tiers[tier] = (ranking){.room = PEAK_BRICKS * JF_MOST_VECTORS / TIERS};
    const uint32_t *keys = run(searcher, &search, error);
    for (uint32_t brick = 0, count = jf_brick_count(&search); keys && brick < count; brick++) {
        if (keys[brick] == 0)
            continue;
        const peak entry = peak_of(&search, keys, brick);
        const jf_vec3 v = jf_vector_at(cloud, entry.at);
        const double share = jf_dot(v, v) / (radius * radius);
        enter(&tiers[(share > 0.04) + (share > 0.125) + (share > 0.36)], entry);
    }
    for (int tier = 0; tier < TIERS; tier++)
        polish_best(cloud, jf_vec(0, 0, 0), &tiers[tier], JF_MOST_VECTORS / TIERS, vectors);
    return keys != NULL;
}

bool jf_find_vectors(jf_searcher *searcher, const jf_cloud *cloud, const jf_vector_query *query,
                     jf_vectors *vectors, jf_error *error)
{
    vectors->count = 0;
    return (query->cell ? find_axes : find_any)(searcher, cloud, query, vectors, error);
}

jf_vector jf_find_vector_near(const jf_cloud *cloud, jf_vec3 estimate, double extent,
                              const uint64_t *fits)
{
    jf_search search;
    uint32_t keys[MOST_NEAR_BRICKS], best = 0;
    jf_search_around(&search, cloud, estimate, extent, fits);
    while (is_too_large(&search) || jf_brick_count(&search) > MOST_NEAR_BRICKS)
        jf_search_around(&search, cloud, estimate, extent *= 0.8, fits);
    jf_search_on_cpu(&search, NULL, keys);
    for (uint32_t brick = 0; brick < jf_brick_count(&search); brick++)
        best = keys[brick] > keys[best] ? brick : best;
    return jf_polish(cloud, jf_add(estimate, jf_vector_at(cloud, peak_of(&search, keys, best).at)));
}

/* The shortest of the vectors that fit well, leaving out those parallel to another. */
static const jf_vector *shortest_good(const jf_vectors *vectors, const jf_vector *unlike)
{
    const jf_vector *end = vectors->all + vectors->count, *best = NULL;
    int most = 0;
    for (const jf_vector *own = vectors->all; own < end; own++)
        most = JF_MAX(most, own->count);
    for (const jf_vector *own = vectors->all; own < end; own++)
        if (own->count > 0.85 * most && (!best || jf_length(own->v) < jf_length(best->v)) &&
            (!unlike || fabs(jf_dot(jf_unit(own->v), jf_unit(unlike->v))) < 0.9))
            best = own;
    return best;
}

/* Whole multiples of the two vectors bring any third to near their plane's normal. So a row of
 * cubes along that normal will do, where a ball would be far too large. */
bool jf_find_long_vectors(jf_searcher *searcher, const jf_cloud *cloud,
                          const jf_vector_query *query, const jf_vectors *known,
                          jf_vectors *vectors, jf_error *error)
{
    const jf_vector *one = shortest_good(known, NULL),
                    *other = one ? shortest_good(known, one) : NULL;
    vectors->count = 0;
    if (!other)
        return true;
    const jf_vec3 normal = jf_unit(jf_cross(one->v, other->v));
    const double extent = fmax(0.6 * jf_length(other->v), query->longest / (2 * MOST_CUBES));
    uint64_t fits[JF_CLOUD_WORDS];
    for (int i = 0; i < JF_CLOUD_WORDS; i++)
        fits[i] = one->fits[i] & other->fits[i];
    vectors->all[vectors->count++] = *one;
    vectors->all[vectors->count++] = *other;
    for (int cube = 0; (2 * cube + 1) * extent < query->longest; cube++) {
        const jf_vec3 middle = jf_scale(normal, (2 * cube + 2.2) * extent);
        jf_search search;
        ranking best = {.room = PEAK_BRICKS * CUBE_VECTORS};
        jf_search_around(&search, cloud, middle, extent, fits);
        if (is_too_large(&search) || jf_brick_count(&search) * JF_BRICK_POINTS > query->points)
            break;
        if (!find_best(searcher, &search, &best, error))
            return false;
        polish_best(cloud, middle, &best, CUBE_VECTORS, vectors);
    }
    return true;
}
