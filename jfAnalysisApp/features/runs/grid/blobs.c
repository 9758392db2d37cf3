/* A watershed. Cells are taken from the highest down, and each joins the peak above it. Two peaks
 * stay apart only if the valley between them is deep, so a weak crystal is found beside a strong
 * one, and noise does not split either. */
#include "features/runs/grid/blobs.h"

#include <math.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, SCORE_BITS = 24, NEIGHBOURS = 8, SIDES = 4 };
static const double valley_share = 0.5, valley_sigmas = 2;

/* The four that share a side come first. Negative past the edge of the map. */
static int32_t neighbour_of(const jf_blob_request *map, int32_t column, int32_t row, int which)
{
    static const int32_t steps[NEIGHBOURS][2] = {{-1, 0},  {1, 0},  {0, -1}, {0, 1},
                                                 {-1, -1}, {1, -1}, {-1, 1}, {1, 1}};
    const int32_t x = column + steps[which][0], y = row + steps[which][1];
    return x < 0 || x >= map->columns || y < 0 || y >= map->rows ? -1 : y * map->columns + x;
}

/* A hole among measured cells takes their mean, or it would split or shift a crystal. */
static double value_at(const jf_blob_request *map, const float *values, int32_t cell)
{
    if (map->scores[cell] >= 0)
        return values[cell];
    double sum = 0;
    int count = 0;
    for (int side = 0; side < SIDES; side++) {
        const int32_t other = neighbour_of(map, cell % map->columns, cell / map->columns, side);
        if (other >= 0 && map->scores[other] >= 0)
            sum += values[other], count++;
    }
    return count >= 2 ? sum / count : 0;
}

/* Lists the cells that could be part of a blob, and returns their number. */
static int32_t list_cells(jf_blob_finder *finder, const jf_blob_request *map)
{
    int32_t count = 0;
    for (int32_t cell = 0; cell < map->columns * map->rows; cell++) {
        finder->heights[cell] = (int32_t)value_at(map, map->scores, cell);
        finder->parents[cell] = -1;
        if (finder->heights[cell] > map->threshold * map->least_peak)
            finder->spare[count++] = cell;
    }
    return count;
}

static void sort_by_digit(const int32_t *heights, const int32_t *from, int32_t count, int shift,
                          int32_t *to)
{
    int32_t next[DIGITS] = {0};
    for (int32_t i = 0; i < count; i++)
        next[(heights[from[i]] >> shift) % DIGITS]++;
    for (int32_t digit = DIGITS - 1, place = 0; digit >= 0; digit--) {
        const int32_t cells = next[digit];
        next[digit] = place;
        place += cells;
    }
    for (int32_t i = 0; i < count; i++)
        to[next[(heights[from[i]] >> shift) % DIGITS]++] = from[i];
}

static void sort_cells(jf_blob_finder *finder, int32_t count)
{
    _Static_assert(SCORE_BITS == 3 * DIGIT_BITS, "three passes end in `order`");
    sort_by_digit(finder->heights, finder->spare, count, 0, finder->order);
    sort_by_digit(finder->heights, finder->order, count, DIGIT_BITS, finder->spare);
    sort_by_digit(finder->heights, finder->spare, count, 2 * DIGIT_BITS, finder->order);
}

static int32_t peak_of(jf_blob_finder *finder, int32_t cell)
{
    while (finder->parents[cell] != cell)
        cell = finder->parents[cell] = finder->parents[finder->parents[cell]];
    return cell;
}

/* Two peaks meet in a valley of this height. */
static void meet(jf_blob_finder *finder, int32_t one, int32_t other, int32_t valley)
{
    const int32_t lower = finder->heights[one] < finder->heights[other] ? one : other;
    const double peak = finder->heights[lower];
    if (valley > valley_share * peak || peak - valley < valley_sigmas * sqrt(peak))
        finder->parents[lower] = one + other - lower;
}

static void flood(jf_blob_finder *finder, const jf_blob_request *map, int32_t cell)
{
    const int32_t column = cell % map->columns, row = cell / map->columns;
    int32_t reached[NEIGHBOURS], count = 0, highest = cell;
    for (int which = 0; which < NEIGHBOURS; which++) {
        const int32_t other = neighbour_of(map, column, row, which);
        if (other < 0 || finder->parents[other] < 0)
            continue;
        if (count == 0 || finder->heights[other] > finder->heights[highest])
            highest = other;
        reached[count++] = other;
    }
    finder->parents[cell] = highest;
    for (int32_t i = 0; i < count; i++) {
        const int32_t own = peak_of(finder, cell), other = peak_of(finder, reached[i]);
        if (own != other)
            meet(finder, own, other, finder->heights[cell]);
    }
}

static void widen(jf_extent *extent, int32_t place, double weight)
{
    extent->centre += weight * (place + 0.5);
    extent->from = JF_MIN(extent->from, place);
    extent->to = JF_MAX(extent->to, place + 1);
}

static void add_to_blob(jf_blob_finder *finder, const jf_blob_request *map, int32_t cell)
{
    const double height = finder->heights[cell];
    jf_blob *blob = &finder->sums[peak_of(finder, cell)];
    /* Every spot has a count at least, whatever was taken off for hot pixels. */
    blob->intensity += fmax(value_at(map, map->intensities, cell), height);
    if (height <= map->threshold * blob->peak)
        return;
    blob->total += height;
    blob->cells++;
    widen(&blob->x, cell % map->columns, height);
    widen(&blob->y, cell / map->columns, height);
}

static bool is_better(const jf_blob *one, const jf_blob *other, bool by_total)
{
    return by_total || one->peak == other->peak ? one->total > other->total
                                                : one->peak > other->peak;
}

/* Puts a blob in its place among the best, and returns their number. */
static int rank(jf_blob blob, bool by_total, jf_blob *best, int count)
{
    int place = count;
    blob.x.centre /= blob.total;
    blob.y.centre /= blob.total;
    for (; place > 0 && is_better(&blob, &best[place - 1], by_total); place--)
        if (place < JF_MAX_CRYSTALS)
            best[place] = best[place - 1];
    if (place < JF_MAX_CRYSTALS)
        best[place] = blob;
    return JF_MIN(count + 1, JF_MAX_CRYSTALS);
}

int jf_find_blobs(jf_blob_finder *finder, const jf_blob_request *request,
                  jf_blob blobs[JF_MAX_CRYSTALS])
{
    const int32_t count = list_cells(finder, request), *order = finder->order;
    int found = 0;
    sort_cells(finder, count);
    for (int32_t i = 0; i < count; i++)
        flood(finder, request, order[i]);
    for (int32_t i = 0; i < count; i++)
        if (finder->parents[order[i]] == order[i])
            finder->sums[order[i]] = (jf_blob){
                .peak = finder->heights[order[i]], .x.from = INFINITY, .y.from = INFINITY};
    for (int32_t i = 0; i < count; i++)
        add_to_blob(finder, request, order[i]);
    for (int32_t i = 0; i < count && finder->heights[order[i]] >= request->least_peak; i++)
        if (finder->parents[order[i]] == order[i])
            found = rank(finder->sums[order[i]], request->ranks_by_total, blobs, found);
    return found;
}
