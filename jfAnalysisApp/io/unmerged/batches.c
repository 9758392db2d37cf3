/* A file's batches, split into sweeps by their numbers, angles and orientations. */
#include <stdio.h>
#include <stdlib.h>

#include "io/unmerged/reading.h"

#define LEAST_WIDTH 1e-4 /* degrees */
#define MOST_ANGLE 1e6
#define STEP_CHANGE 0.15
#define ROT_JUMP 10.0 /* degrees between two batches' reflections, which no step explains */

/* So many batches may have been taken out of a sweep, if its angles bear that out. */
enum { MOST_MISSING = 10 };
enum { FARTHEST_HEADER = 100 };

static double turn_between(double from, double to)
{
    return remainder(to - from, 360);
}

static bool is_known(const jf_batch *batch)
{
    return batch->header || batch->rows;
}

static void take_header(jf_batch *batch, const jf_mtz_batch *header)
{
    const double start = header->values.phi_start;
    const double span = turn_between(start, header->values.phi_end);
    const double width = fabs(span) >= LEAST_WIDTH ? span : header->values.phi_range;
    batch->header = header;
    if (fabs(width) >= LEAST_WIDTH && fabs(width) <= 180 && fabs(start) < MOST_ANGLE)
        batch->width = width, batch->angle = start + width / 2;
}

/* Where its header has no angles, a batch is at the mean of its rows'. */
static void take_row(jf_batch *batch, const jf_mtz_row *row)
{
    batch->rows++;
    if (batch->width != 0 || !(fabsf(row->angle) < MOST_ANGLE))
        return;
    if (batch->angled_rows++)
        batch->angle += turn_between(batch->angle, row->angle) / (double)batch->angled_rows;
    else
        batch->angle = row->angle;
}

static bool list_batches(const jf_mtz *mtz, jf_batches *batches, jf_error *error)
{
    const jf_mtz_row *rows = (const jf_mtz_row *)mtz->values;
    int32_t least = INT32_MAX, most = 0;
    for (size_t i = 0; i < mtz->row_count; i++)
        least = JF_MIN(least, (int32_t)rows[i].batch), most = JF_MAX(most, (int32_t)rows[i].batch);
    for (size_t i = 0; i < mtz->batch_count; i++)
        if (mtz->batches[i].number >= 0 && mtz->batches[i].number <= JF_LAST_BATCH)
            least = JF_MIN(least, mtz->batches[i].number),
            most = JF_MAX(most, mtz->batches[i].number);
    *batches = (jf_batches){.first_number = least, .count = (size_t)(most - least) + 1};
    if (!(batches->all = jf_allocate(batches->count, sizeof(jf_batch), error)))
        return false;
    for (const jf_mtz_batch *header = mtz->batches; header < mtz->batches + mtz->batch_count;
         header++)
        if (header->number >= least && header->number <= most)
            take_header(&batches->all[header->number - least], header);
    for (size_t i = 0; i < mtz->row_count; i++)
        take_row(jf_batch_of(batches, &rows[i]), &rows[i]);
    return true;
}

static bool continues(const jf_batch *before, const jf_batch *batch)
{
    const double apart = (double)(batch - before), width = before->width;
    if (apart > MOST_MISSING + 1 || fabs(batch->width - width) > STEP_CHANGE * fabs(width))
        return false;
    if (before->header && batch->header && !jf_headers_agree(before->header, batch->header))
        return false;
    if (width != 0)
        return fabs(turn_between(before->angle + apart * width, batch->angle)) < fabs(width) / 2;
    return !before->angled_rows || !batch->angled_rows ||
           fabs(turn_between(before->angle, batch->angle)) < ROT_JUMP;
}

/* The last batch of the crystal that begins with this one. */
static jf_batch *last_after(jf_batch *first, const jf_batch *end)
{
    jf_batch *last = first;
    for (jf_batch *batch = first + 1; batch < end && batch <= last + MOST_MISSING + 1; batch++)
        if (is_known(batch)) {
            if (!continues(last, batch))
                break;
            last = batch;
        }
    return last;
}

/* The straight line through the batches' angles. Its step is 0 if they do not turn. */
static jf_scan scan_of(const jf_batch *first, const jf_batch *last)
{
    double n = 0, x = 0, y = 0, xx = 0, xy = 0, angle = 0;
    for (const jf_batch *batch = first; batch <= last; batch++)
        if (batch->width != 0 || batch->angled_rows) {
            const double z = (double)(batch - first) + 0.5;
            angle = n > 0 ? angle + turn_between(angle, batch->angle) : batch->angle;
            n++, x += z, y += angle, xx += z * z, xy += z * angle;
        }
    const double step = n > 1 ? (n * xy - x * y) / (n * xx - x * x) : first->width;
    const uint32_t frames = (uint32_t)(last - first) + 1;
    return fabs(step) >= LEAST_WIDTH ? (jf_scan){(y - step * x) / n, step, frames}
                                     : (jf_scan){0, 0, frames};
}

static bool has_rows(const jf_batch *first, const jf_batch *last)
{
    while (first < last && !first->rows)
        first++;
    return first->rows;
}

/* dials.export puts a still's rows some batches after its header. */
static void narrow_to_rows(const jf_batches *batches, jf_batch **first, jf_batch **last)
{
    while (!(*first)->rows)
        ++*first;
    while (!(*last)->rows)
        --*last;
    const jf_batch *before = *first;
    while (!before->header && before > batches->all && *first - before < FARTHEST_HEADER)
        before--;
    (*first)->header = before->header;
}

static jf_observed_crystal crystal_of(const jf_batches *batches, jf_batch *first, jf_batch *last)
{
    if (scan_of(first, last).step == 0)
        narrow_to_rows(batches, &first, &last);
    const int32_t number = batches->first_number + (int32_t)(first - batches->all);
    jf_observed_crystal crystal = {
        .model = {.scan = scan_of(first, last)}, .first_frame = number - 1, .state = -1};
    snprintf(crystal.name, sizeof crystal.name, "batches %d to %d", number,
             number + (int32_t)(last - first));
    return crystal;
}

/* With no `crystals` it only counts them. */
static size_t find_crystals(const jf_batches *batches, jf_observed_crystal *crystals)
{
    const jf_batch *end = batches->all + batches->count;
    size_t count = 0;
    for (jf_batch *first = batches->all; first < end; first++) {
        jf_batch *last = is_known(first) ? last_after(first, end) : first;
        if (has_rows(first, last)) {
            for (jf_batch *batch = first; batch <= last; batch++)
                batch->crystal = count;
            if (crystals)
                crystals[count] = crystal_of(batches, first, last);
            count++;
        }
        first = last;
    }
    return count;
}

/* Batches that do not turn are stills if each lies its own way, and else lack their angles. */
static bool tell_kind(jf_unmerged *file, jf_error *error)
{
    size_t stills = 0;
    for (size_t i = 0; i < file->count; i++)
        stills +=
            file->crystals[i].model.scan.step == 0 && file->crystals[i].model.scan.frames == 1;
    if (stills == file->count)
        return true;
    for (size_t i = 0; i < file->count; i++) {
        jf_model *model = &file->crystals[i].model;
        model->has_scan = model->has_axis = model->scan.step != 0;
        if (!model->has_scan)
            model->scan.step = 1;
    }
    return file->count <= JF_MOST_SWEEPS ||
           jf_fail(error, "its batches make more than the %d sweeps that can be merged",
                   JF_MOST_SWEEPS);
}

bool jf_split_batches(const jf_mtz *mtz, jf_batches *batches, jf_unmerged *file, jf_error *error)
{
    if (!list_batches(mtz, batches, error))
        return false;
    file->count = find_crystals(batches, NULL);
    if (!(file->crystals = jf_allocate(file->count, sizeof *file->crystals, error)))
        return false;
    find_crystals(batches, file->crystals);
    return tell_kind(file, error);
}
