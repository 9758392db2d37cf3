/* Whole reflections from a file's rows. MOSFLM gives a row for each frame of a partial one. */
#include <stdlib.h>

#include "io/unmerged/reading.h"

/* AIMLESS's bounds on the sum of the parts' shares. */
#define LEAST_TOTAL 0.95F
#define MOST_TOTAL 1.05F

/* M/ISYM is 256 more for a part. MPART is 100 times the number of parts, plus this one's. */
enum { PARTIAL_MARK = 256, PARTS_FACTOR = 100, ALREADY_JOINED = 10 };

static bool is_part(const jf_mtz_row *row)
{
    return row->symmetry >= PARTIAL_MARK && row->part != ALREADY_JOINED;
}

/* Our own files, which have no MPART, hold an overloaded reflection only if its fit can be trusted.
 */
static bool is_flagged(const jf_mtz_row *row)
{
    return row->flag > 0 && !(row->flag == JF_MTZ_OVERLOADED && isnan(row->part));
}

static jf_estimate checked(jf_estimate estimate)
{
    const bool is_sound =
        isfinite(estimate.value) && isfinite(estimate.sigma * estimate.sigma) && estimate.sigma > 0;
    return is_sound ? estimate : (jf_estimate){0, 0};
}

static int compare_indices(const jf_mtz_row *a, const jf_mtz_row *b)
{
    for (int i = 0; i < 3; i++)
        if (a->hkl[i] != b->hkl[i])
            return a->hkl[i] > b->hkl[i] ? 1 : -1;
    return 0;
}

static int compare_parts(const void *one, const void *other)
{
    const jf_mtz_row *a = one, *b = other;
    const int order = compare_indices(a, b);
    return order ? order : (a->batch > b->batch) - (a->batch < b->batch);
}

static bool follows(const jf_mtz_row *before, const jf_mtz_row *row)
{
    return !compare_indices(before, row) && row->batch == before->batch + 1 &&
           fmodf(row->part, PARTS_FACTOR) != 1;
}

static jf_estimate sum_of(jf_estimate a, jf_estimate b)
{
    return a.sigma > 0 && b.sigma > 0
               ? checked((jf_estimate){a.value + b.value, hypotf(a.sigma, b.sigma)})
               : (jf_estimate){0, 0};
}

/* One that lacks a part has no estimate. Its batch is that of its greatest part. */
static jf_mtz_row joined(const jf_mtz_row *parts, size_t count)
{
    jf_mtz_row whole = parts[0];
    const jf_mtz_row *greatest = parts;
    for (const jf_mtz_row *part = parts + 1; part < parts + count; part++) {
        whole.summed = sum_of(whole.summed, part->summed);
        whole.fitted = sum_of(whole.fitted, part->fitted);
        whole.fraction += part->fraction;
        greatest = part->fraction > greatest->fraction ? part : greatest;
    }
    const bool is_counted = parts[0].part == (float)(count * PARTS_FACTOR + 1);
    const bool adds_up = whole.fraction >= LEAST_TOTAL && whole.fraction <= MOST_TOTAL;
    if (!is_counted && !adds_up && (isfinite(whole.fraction) || isfinite(whole.part)))
        whole.summed.sigma = whole.fitted.sigma = 0;
    whole.batch = greatest->batch, whole.fraction = 1;
    return whole;
}

/* Moves the parts behind the other rows, which keep their order, and returns the first's place. */
static size_t set_parts_apart(jf_mtz_row *rows, size_t count)
{
    size_t wholes = 0;
    for (size_t i = 0; i < count; i++)
        if (!is_part(&rows[i])) {
            const jf_mtz_row whole = rows[i];
            rows[i] = rows[wholes];
            rows[wholes++] = whole;
        }
    return wholes;
}

static size_t join_parts(jf_mtz_row *rows, size_t count)
{
    size_t wholes = set_parts_apart(rows, count);
    qsort(rows + wholes, count - wholes, sizeof *rows, compare_parts);
    for (size_t first = wholes, end = first + 1; first < count; first = end++) {
        while (end < count && follows(&rows[end - 1], &rows[end]))
            end++;
        rows[wholes++] = joined(rows + first, end - first);
    }
    return wholes;
}

size_t jf_make_rows_whole(jf_mtz_row *rows, size_t *count)
{
    for (jf_mtz_row *row = rows; row < rows + *count; row++) {
        row->summed = checked(row->summed), row->fitted = checked(row->fitted);
        if (is_flagged(row))
            row->summed.sigma = row->fitted.sigma = 0;
    }
    const size_t wholes = join_parts(rows, *count);
    *count = 0;
    for (size_t i = 0; i < wholes; i++)
        if (rows[i].summed.sigma > 0 || rows[i].fitted.sigma > 0)
            rows[(*count)++] = rows[i];
    return wholes - *count;
}
