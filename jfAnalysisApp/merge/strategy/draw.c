/* A point is drawn from each equal stretch of the box around the sphere, and is kept if it is the
 * one that stands for its equivalents. So the time does not grow with the cell. */
#include "merge/strategy/draw.h"

#include <stdlib.h>

#include "merge/observations.h"

enum { MOST_DRAWN = 16000 };

/* The key of the point itself if it is the greatest of its equivalents'; otherwise 0. */
static jf_index_key leading_key(const jf_equivalents *all, const int16_t hkl[3])
{
    const jf_index_key key = jf_equivalent_key(all, 0, hkl);
    for (uint32_t i = 0; i < all->count; i++)
        if (llabs(jf_equivalent_key(all, i, hkl)) > key)
            return 0;
    return key;
}

static bool is_absent(const jf_space_group *group, jf_index_key key)
{
    int16_t hkl[3];
    jf_indices_of(key, hkl);
    return jf_is_absent(group, (const int32_t[]){hkl[0], hkl[1], hkl[2]});
}

static void point_of_box(const int64_t reach[3], int64_t number, int16_t hkl[3])
{
    for (int i = 0; i < 3; i++) {
        hkl[i] = (int16_t)(number % (2 * reach[i] + 1) - reach[i]);
        number /= 2 * reach[i] + 1;
    }
}

static void walk_box(const jf_placed_group *placed, const int64_t reach[3], size_t room,
                     double stride, jf_draw *draw)
{
    const jf_basis reciprocal = jf_reciprocal(&placed->primitive);
    const double points = (double)((2 * reach[0] + 1) * (2 * reach[1] + 1) * (2 * reach[2] + 1));
    for (int64_t i = 0; i < (int64_t)(points / stride) && draw->count < room; i++) {
        const int64_t first = (int64_t)((double)i * stride);
        const int64_t span = (int64_t)((double)(i + 1) * stride) - first;
        jf_drawn_unique own = {0};
        point_of_box(reach, first + (int64_t)(jf_lot_of_key(i) * (double)span), own.hkl);
        const jf_vec3 point = jf_combine(&reciprocal, jf_vec(own.hkl[0], own.hkl[1], own.hkl[2]));
        const double square = jf_dot(point, point);
        if (square >= placed->least && square <= placed->most &&
            (own.key = leading_key(&draw->equivalents, own.hkl)) &&
            !is_absent(placed->group, own.key))
            draw->all[draw->count++] = own;
    }
}

size_t jf_list_friedel_pairs(const jf_draw *draw, const int16_t hkl[3],
                             jf_index_key keys[JF_MOST_OPERATORS])
{
    size_t count = 0;
    for (uint32_t i = 0; i < draw->equivalents.count; i++) {
        size_t place = 0;
        keys[count] = llabs(jf_equivalent_key(&draw->equivalents, i, hkl));
        while (keys[place] != keys[count])
            place++;
        count += place == count;
    }
    return count;
}

bool jf_draw_uniques(const jf_placed_group *placed, size_t wanted, jf_draw *draw, jf_error *error)
{
    int64_t reach[3];
    jf_index_key keys[JF_MOST_OPERATORS];
    for (int i = 0; i < 3; i++) {
        const double index = sqrt(placed->most) * jf_length(placed->primitive.v[i]);
        if (!(index <= JF_MOST_INDEX))
            return jf_fail(error, "at %.2f A the indices would pass %d", 1 / sqrt(placed->most),
                           JF_MOST_INDEX);
        reach[i] = (int64_t)index;
    }
    const double points =
        4 * JF_PI / 3 * pow(placed->most, 1.5) * fabs(jf_volume(&placed->primitive));
    *draw = (jf_draw){.equivalents = jf_equivalents_of(placed->group, &placed->setting)};
    draw->rotations = jf_list_friedel_pairs(draw, (const int16_t[]){1, 31, 997}, keys);
    const double uniques = points / 2 / (double)JF_MAX(draw->rotations, 1);
    const double stride = fmax(fmax(points / (double)wanted, uniques / MOST_DRAWN), 1);
    const size_t room = (size_t)(1.5 * uniques / stride) + MOST_DRAWN / 4;
    if (!(draw->all = jf_allocate(room, sizeof *draw->all, error)))
        return false;
    walk_box(placed, reach, room, stride, draw);
    return true;
}

/* In a table of places in the sample, counted from 1: where that key is, or would be. */
static uint32_t *slot_of(const jf_draw *draw, uint32_t *table, size_t size, jf_index_key key)
{
    size_t slot = (size_t)(jf_lot_of_key(key) * (double)size);
    while (table[slot] && draw->all[table[slot] - 1].key != key)
        slot = slot + 1 < size ? slot + 1 : 0;
    return &table[slot];
}

bool jf_mark_measured(jf_draw *draw, const jf_space_group *group, const jf_uniques *uniques,
                      jf_error *error)
{
    static const jf_change same = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    const jf_equivalents all = jf_equivalents_of(group, &same);
    const size_t size = 8 * draw->count + 1;
    uint32_t *table = jf_allocate(size, sizeof *table, error);
    if (!table)
        return false;
    for (uint32_t i = 0; i < draw->count; i++)
        *slot_of(draw, table, size, draw->all[i].key) = i + 1;
    for (const jf_unique *each = uniques->all; each < uniques->all + uniques->count; each++) {
        const uint32_t place = *slot_of(draw, table, size, llabs(jf_signed_key(&all, each->hkl)));
        if (place)
            draw->all[place - 1].is_measured = true;
    }
    free(table);
    return true;
}
