/* A sweep misses a reflection if it lies within a gap between the angles at which its equivalents
 * are recorded. So counting the gaps by start and length answers for all sweeps at once. */
#include "merge/strategy/forecast.h"

#include <stdlib.h>

#include "merge/possible.h"

enum { SHELLS = 8, WORDS = (JF_TURN + 63) / 64 };

/* An equivalent of a drawn reflection goes through the Ewald sphere, and is recorded. */
typedef struct passage {
    uint16_t unique, degree, shell;
} passage;

typedef struct survey {
    const jf_placed_group *placed;
    jf_draw draw;
    passage *passages; /* by their unique */
    size_t count;
    double in_shell[SHELLS];
    double yields[SHELLS]; /* the share of them that gives an observation */
} survey;

/* Of equal volume. */
static uint16_t shell_of(const jf_placed_group *placed, double square)
{
    const double share = square / placed->most;
    return (uint16_t)JF_MIN(SHELLS * share * sqrt(share), SHELLS - 1);
}

static void follow_pair(survey *own, const jf_goniometer *goniometer, uint16_t unique,
                        jf_vec3 point)
{
    const uint16_t shell = shell_of(own->placed, jf_dot(point, point));
    uint16_t degrees[4];
    int count = jf_angles_of(goniometer, point, degrees);
    count += jf_angles_of(goniometer, jf_scale(point, -1), degrees + count);
    for (int i = 0; i < count; i++)
        own->passages[own->count++] = (passage){unique, degrees[i], shell};
    own->in_shell[shell] += count;
}

static void follow_all(survey *own, const jf_goniometer *goniometer)
{
    const jf_basis axes = jf_changed(&own->placed->primitive, &own->placed->setting);
    const jf_basis reciprocal = jf_reciprocal(&axes);
    for (size_t unique = 0; unique < own->draw.count; unique++) {
        jf_index_key keys[JF_MOST_OPERATORS];
        const size_t count = jf_list_friedel_pairs(&own->draw, own->draw.all[unique].hkl, keys);
        for (size_t i = 0; i < count; i++) {
            int16_t hkl[3];
            jf_indices_of(keys[i], hkl);
            follow_pair(own, goniometer, (uint16_t)unique,
                        jf_combine(&reciprocal, jf_vec(hkl[0], hkl[1], hkl[2])));
        }
    }
}

static bool is_observed(const survey *own, size_t which)
{
    return jf_lot_of_key((jf_index_key)which) < own->yields[own->passages[which].shell];
}

static double count_possible(const jf_placed_group *placed)
{
    const jf_basis axes = jf_changed(&placed->primitive, &placed->setting);
    double possible;
    jf_count_possible(placed->group, &axes, (const double[]){placed->least, placed->most}, 1,
                      &possible);
    return possible;
}

/* Overlaps, overloads, ice, shadows and gaps that are not known will cost the next sweep what they
 * have cost so far. A shortfall within a standard deviation counts for nothing. */
static void take_stock(survey *own, const jf_measured *measured, jf_forecast *forecast)
{
    const jf_uniques *uniques = measured->uniques;
    const double possible = count_possible(own->placed);
    const double scale = possible / forecast->drawn * measured->degrees / JF_TURN;
    double observed[SHELLS] = {0}, found = 0;
    for (const jf_unique *each = uniques->all; each < uniques->all + uniques->count; each++)
        if (each->inverse_d_squared <= own->placed->most)
            observed[shell_of(own->placed, each->inverse_d_squared)] += each->count, found++;
    for (int i = 0; i < SHELLS; i++) {
        forecast->observations += observed[i] / possible;
        own->yields[i] = (observed[i] + sqrt(observed[i]) + 1) / (scale * own->in_shell[i]);
    }
    for (size_t i = 0; i < own->count && !measured->is_same_group; i++)
        if (is_observed(own, i) && measured->covered[own->passages[i].degree] >= 0.5)
            own->draw.all[own->passages[i].unique].is_measured = true;
    for (size_t i = 0; i < own->draw.count; i++)
        forecast->missing -= own->draw.all[i].is_measured;
    forecast->completeness = measured->is_same_group ? fmin(found / possible, 1)
                                                     : 1 - forecast->missing / forecast->drawn;
}

/* `angles` has a bit for each degree. A gap of a whole turn stands for one that is never seen. */
static void count_gaps(uint64_t angles[WORDS], jf_forecast *forecast)
{
    int first = -1, last = -1;
    for (int word = 0; word < WORDS; word++)
        for (; angles[word]; angles[word] &= angles[word] - 1) {
            const int degree = 64 * word + __builtin_ctzll(angles[word]);
            if (first < 0)
                first = degree;
            else
                forecast->missed[degree - last - 1][last + 1]++;
            last = degree;
        }
    forecast->missed[first < 0 ? JF_TURN : first + JF_TURN - last - 1][(last + 1) % JF_TURN]++;
}

static void count_passages(const survey *own, jf_forecast *forecast)
{
    size_t next = 0;
    for (size_t unique = 0; unique < own->draw.count; unique++) {
        uint64_t angles[WORDS] = {0};
        for (; next < own->count && own->passages[next].unique == unique; next++) {
            const passage each = own->passages[next];
            if (!is_observed(own, next))
                continue;
            angles[each.degree / 64] |= 1ULL << each.degree % 64;
            forecast->recorded[each.degree + 1]++;
        }
        if (!own->draw.all[unique].is_measured)
            count_gaps(angles, forecast);
    }
    for (int degree = 0; degree < JF_TURN; degree++)
        forecast->recorded[degree + 1] += forecast->recorded[degree];
}

/* A gap that holds a sweep either starts with it, or also holds the one a degree sooner. */
static void sum_gaps(jf_forecast *forecast)
{
    uint16_t as_long[JF_TURN] = {0};
    for (int start = 1; start < JF_TURN; start++)
        forecast->missed[JF_TURN][start] = forecast->missed[JF_TURN][0];
    for (int range = JF_TURN - 1; range >= 0; range--)
        for (int start = 0; start < JF_TURN; start++) {
            as_long[start] += forecast->missed[range][start];
            forecast->missed[range][start] =
                as_long[start] + forecast->missed[range + 1][(start + JF_TURN - 1) % JF_TURN];
        }
}

static bool fill(survey *own, const jf_goniometer *goniometer, const jf_measured *measured,
                 jf_forecast *forecast, jf_error *error)
{
    const size_t room = own->draw.count * 4 * own->draw.rotations;
    if (own->draw.count == 0)
        return jf_fail(error, "the cell has no reflection within %.2f A",
                       1 / sqrt(own->placed->most));
    if (!(own->passages = jf_allocate(room, sizeof *own->passages, error)) ||
        (measured && measured->is_same_group &&
         !jf_mark_measured(&own->draw, own->placed->group, measured->uniques, error)))
        return false;
    forecast->drawn = forecast->missing = (double)own->draw.count;
    follow_all(own, goniometer);
    for (int i = 0; i < SHELLS; i++)
        own->yields[i] = 1;
    if (measured)
        take_stock(own, measured, forecast);
    count_passages(own, forecast);
    sum_gaps(forecast);
    return true;
}

bool jf_make_forecast(const jf_placed_group *placed, const jf_goniometer *goniometer,
                      const jf_measured *measured, size_t points, jf_forecast *forecast,
                      jf_error *error)
{
    survey own = {.placed = placed};
    const bool is_made = jf_draw_uniques(placed, points, &own.draw, error) &&
                         fill(&own, goniometer, measured, forecast, error);
    free(own.draw.all);
    free(own.passages);
    return is_made;
}

static double recorded_before(const jf_forecast *forecast, int degree)
{
    const int turns = degree / JF_TURN;
    return (double)turns * forecast->recorded[JF_TURN] + forecast->recorded[degree % JF_TURN];
}

jf_promise jf_promise_of(const jf_forecast *forecast, int start, int range)
{
    const double gained = forecast->missing - forecast->missed[JF_MIN(range, JF_TURN)][start];
    const double added =
        recorded_before(forecast, start + range) - recorded_before(forecast, start);
    const double completeness = forecast->completeness + (1 - forecast->completeness) * gained /
                                                             JF_MAX(forecast->missing, 1);
    const double observations = forecast->observations + added / forecast->drawn;
    return (jf_promise){completeness, completeness > 0 ? observations / completeness : 0};
}
