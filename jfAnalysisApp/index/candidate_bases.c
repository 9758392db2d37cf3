#include "index/candidate_bases.h"

enum { MOST_PAIRS = 6, MOST_THIRDS = 24 };

/* Steps of the grid by which a polished vector may be out. */
static const double uncertainty = 0.4;
/* Thinner than this many steps, a cell has nearly all the spots in one of its planes. */
static const double least_height = 1.5;

static int count_common(const jf_cloud *cloud, const jf_vector *a, const jf_vector *b,
                        const jf_vector *c)
{
    int count = 0;
    for (size_t i = 0; i * 64 < cloud->count; i++)
        count += __builtin_popcountll(a->fits[i] & b->fits[i] & c->fits[i]);
    return count;
}

static double least_merit(const jf_candidates *candidates)
{
    return candidates->count < JF_MOST_CANDIDATES ? -INFINITY
                                                  : candidates->all[candidates->count - 1].merit;
}

static void offer(jf_candidates *candidates, const jf_vector *const three[3], int count,
                  double merit)
{
    jf_candidate candidate = {
        {{three[0]->v, three[1]->v, three[2]->v}}, .count = count, .merit = merit};
    if (!(merit > least_merit(candidates) && fabs(jf_volume(&candidate.basis)) > 1))
        return;
    const jf_basis reciprocal = jf_reciprocal(&candidate.basis);
    candidate.offset =
        jf_combine(&reciprocal, jf_vec(three[0]->phase, three[1]->phase, three[2]->phase));
    int place = 0;
    while (place < candidates->count &&
           !jf_same_lattice(&candidates->all[place].basis, &candidate.basis, 0.05))
        place++;
    if (place < candidates->count && candidates->all[place].merit >= merit)
        return;
    if (place == candidates->count)
        place = candidates->count < JF_MOST_CANDIDATES ? candidates->count++ : place - 1;
    for (; place > 0 && candidates->all[place - 1].merit < merit; place--)
        candidates->all[place] = candidates->all[place - 1];
    candidates->all[place] = candidate;
}

typedef struct pair {
    const jf_vector *one, *other;
    int count;
} pair;

typedef struct matching {
    const jf_cloud *cloud;
    const jf_basis *cell;
    double tolerance;
    pair pairs[MOST_PAIRS]; /* by falling count */
    int pair_count;
    jf_vec3 thirds[MOST_THIRDS]; /* tried for the present pair */
    int third_count;
} matching;

/* In Å, along a direction. */
static double uncertainty_along(const jf_cloud *cloud, jf_vec3 direction)
{
    return uncertainty * jf_length(jf_project(&cloud->steps, direction)) / jf_length(direction);
}

static bool is_as_long(const matching *work, jf_vec3 found, jf_vec3 axis)
{
    const double length = jf_length(axis);
    return fabs(jf_length(found) - length) <
           work->tolerance * length + uncertainty_along(work->cloud, found);
}

/* A bit for each of the cell's axes that the vector could be. */
static unsigned axes_like(const matching *work, jf_vec3 v)
{
    unsigned axes = 0;
    for (int axis = 0; axis < 3; axis++)
        axes |= (unsigned)is_as_long(work, v, work->cell->v[axis]) << axis;
    return axes;
}

/* The twelve ways in which two vectors can be two of the axes. */
typedef struct role {
    int first, second;
    double sign;
} role;

static role role_of(int number)
{
    return (role){number / 4, (number / 4 + 1 + number / 2 % 2) % 3, number % 2 ? -1 : 1};
}

static bool can_play(const matching *work, const pair *two, unsigned axes[2], role part)
{
    const jf_vec3 *axis = work->cell->v;
    return axes[0] >> part.first & 1 && axes[1] >> part.second & 1 &&
           is_as_long(work, jf_add_scaled(two->one->v, two->other->v, -part.sign),
                      jf_subtract(axis[part.first], axis[part.second]));
}

static void enter_pair(matching *work, pair two, unsigned axes[2])
{
    if (work->pair_count == MOST_PAIRS && two.count <= work->pairs[MOST_PAIRS - 1].count)
        return;
    int number = 0;
    while (number < 12 && !can_play(work, &two, axes, role_of(number)))
        number++;
    if (number == 12)
        return;
    int place = work->pair_count < MOST_PAIRS ? work->pair_count++ : MOST_PAIRS - 1;
    for (; place > 0 && work->pairs[place - 1].count < two.count; place--)
        work->pairs[place] = work->pairs[place - 1];
    work->pairs[place] = two;
}

/* Roles that the cell's symmetry makes alike lead to one lattice. */
static bool is_new_third(matching *work, const pair *two, jf_vec3 third)
{
    const jf_basis trial = {{two->one->v, two->other->v, third}};
    for (int i = 0; i < work->third_count; i++) {
        const jf_basis earlier = {{two->one->v, two->other->v, work->thirds[i]}};
        if (jf_same_lattice(&earlier, &trial, work->tolerance))
            return false;
    }
    work->thirds[work->third_count++] = third;
    return true;
}

static void complete(matching *work, const pair *two, role part, jf_candidates *candidates)
{
    const jf_vec3 *axis = work->cell->v, third = axis[3 - part.first - part.second];
    const jf_basis model = {{axis[part.first], jf_scale(axis[part.second], part.sign), third}};
    uint64_t fits[JF_CLOUD_WORDS];
    for (int i = 0; i < JF_CLOUD_WORDS; i++)
        fits[i] = two->one->fits[i] & two->other->fits[i];
    for (int hand = 1; hand >= -1; hand -= 2) {
        const jf_vec3 estimate =
            jf_third_axis(&model, jf_scale(two->one->v, hand), jf_scale(two->other->v, hand));
        if (!is_new_third(work, two, estimate))
            continue;
        const jf_vector last =
            jf_find_vector_near(work->cloud, estimate, work->tolerance * jf_length(third), fits);
        const int count = count_common(work->cloud, two->one, two->other, &last);
        offer(candidates, (const jf_vector *const[]){two->one, two->other, &last}, count, count);
    }
}

static bool is_in_lattice(const jf_candidate *candidate, jf_vec3 v)
{
    const jf_basis reciprocal = jf_reciprocal(&candidate->basis);
    const jf_vec3 shares = jf_project(&reciprocal, v);
    return jf_largest_part(jf_subtract(shares, jf_nearest_whole(shares))) < 0.05;
}

/* A pair cannot fit more spots with a third vector than it does alone. */
static bool is_worth_completing(const pair *two, const jf_candidates *candidates)
{
    const jf_candidate *best = &candidates->all[0];
    return candidates->count == 0 ||
           (two->count > 0.8 * best->count &&
            !(best->count > 0.7 * two->count && is_in_lattice(best, two->one->v) &&
              is_in_lattice(best, two->other->v)));
}

void jf_bases_of_known_cell(const jf_cloud *cloud, const jf_vectors *vectors, const jf_basis *cell,
                            double tolerance, jf_candidates *candidates)
{
    matching work = {.cloud = cloud, .cell = cell, .tolerance = tolerance};
    unsigned axes[JF_MOST_VECTORS];
    for (int i = 0; i < vectors->count; i++) {
        const jf_vector *one = &vectors->all[i];
        axes[i] = axes_like(&work, one->v);
        for (int j = 0; j < i; j++) {
            const jf_vector *other = &vectors->all[j];
            enter_pair(&work, (pair){one, other, count_common(cloud, one, other, other)},
                       (unsigned[]){axes[i], axes[j]});
        }
    }
    candidates->count = 0;
    for (const pair *two = work.pairs; two < work.pairs + work.pair_count; two++) {
        unsigned own[] = {axes[two->one - vectors->all], axes[two->other - vectors->all]};
        if (!is_worth_completing(two, candidates))
            continue;
        work.third_count = 0;
        for (int number = 0; number < 12; number++)
            if (can_play(&work, two, own, role_of(number)))
                complete(&work, two, role_of(number), candidates);
    }
}

static bool is_solid(const jf_basis *in_steps)
{
    const double volume = jf_volume(in_steps);
    for (int i = 0; i < 3; i++) {
        const jf_vec3 face = jf_cross(in_steps->v[i], in_steps->v[(i + 1) % 3]);
        if (volume * volume <= least_height * least_height * jf_dot(face, face))
            return false;
    }
    return true;
}

/* Returns the most spots that any solid three vectors fit. With `candidates`, offers those that fit
 * `least` or more. A multiple of the true cell fits as many spots, so size counts against one. */
JF_VECTORISED static int try_triples(const jf_cloud *cloud, const jf_vectors *vectors, int least,
                                     jf_candidates *candidates)
{
    const jf_vector *all = vectors->all;
    jf_vec3 steps[JF_MOST_VECTORS];
    for (int i = 0; i < vectors->count; i++) {
        steps[i] = jf_in_steps(cloud, all[i].v);
        for (int j = 0; j < i; j++)
            for (int k = 0; k < j; k++) {
                const int count = count_common(cloud, &all[i], &all[j], &all[k]);
                if (count < least)
                    continue;
                const jf_basis in_steps = {{steps[i], steps[j], steps[k]}};
                if (!is_solid(&in_steps))
                    continue;
                if (candidates)
                    offer(candidates, (const jf_vector *const[]){&all[i], &all[j], &all[k]}, count,
                          log(count) - 0.1 * log(fabs(jf_volume(&in_steps))));
                else
                    least = count;
            }
    }
    return least;
}

void jf_bases_of_any_cell(const jf_cloud *cloud, const jf_vectors *vectors,
                          jf_candidates *candidates)
{
    candidates->count = 0;
    try_triples(cloud, vectors, try_triples(cloud, vectors, 6, NULL) * 5 / 6, candidates);
}
