/* Joins each frame's spots, notices where the scan is no longer even, and paces the course. */
#include <stdlib.h>
#include <string.h>

#include "model/shots.h"
#include "refine/backlog.h"
#include "refine/course.h"

enum { STEPS_A_FRAME = 2, BEAM_RATIO = 10, ENOUGH_FOR_COUNTS = 20 };
/* Between looks at the spots; and between searches that have nothing new to try. */
static const double review_degrees = 2, retry_degrees = 6;

/* What a frame's spots show of the beam. */
typedef struct light {
    double spots, counts;
} light;

struct jf_tracker {
    jf_joiner joiner;
    jf_buffer parts;
    light last_light;
    bool has_scan;
    int64_t reviewed; /* the frames before this */
    bool is_behind;
    jf_backlog backlog; /* of later scans, while this one waits for the first lattice */
    jf_course course;
};

jf_tracker *jf_tracker_create(jf_error *error)
{
    jf_tracker *tracker = jf_allocate(1, sizeof *tracker, error);
    if (tracker)
        jf_course_init(&tracker->course);
    return tracker;
}

void jf_tracker_destroy(jf_tracker *tracker)
{
    if (!tracker)
        return;
    jf_joiner_free(&tracker->joiner);
    jf_backlog_free(&tracker->backlog);
    free(tracker->parts.data);
    free(tracker);
}

static void take_ended(jf_tracker *tracker)
{
    const jf_joined *spots = tracker->joiner.ended.data;
    for (size_t i = 0; i < tracker->joiner.ended_count; i++)
        jf_sample_offer(&tracker->course.sample, &spots[i]);
    tracker->joiner.ended_count = 0;
}

static void cut_spots(jf_tracker *tracker)
{
    jf_joiner_cut(&tracker->joiner);
    jf_joiner_end(&tracker->joiner);
    take_ended(tracker);
}

/* A course that is behind catches up over the next frames, unless frames are needed now. */
static void review(jf_tracker *tracker)
{
    jf_course *course = &tracker->course;
    /* Until a frame is settled, a start from more spots may do better than the first did. */
    course->is_found_new |= course->has_found && course->is_following && !course->has_segment;
    tracker->is_behind = true;
    for (int i = 0; tracker->is_behind && (i < STEPS_A_FRAME || course->settled < course->needed);
         i++)
        tracker->is_behind = jf_course_step(course);
    tracker->reviewed = course->sample.frames.end;
}

static void review_if_due(jf_tracker *tracker)
{
    const jf_course *course = &tracker->course;
    const bool is_fresh = course->is_following || course->is_found_new ||
                          tracker->reviewed == course->sample.frames.first;
    const int64_t frames = jf_frames_in(&course->sample, is_fresh ? review_degrees : retry_degrees);
    if (tracker->has_scan &&
        (tracker->is_behind || course->sample.frames.end >= tracker->reviewed + frames))
        review(tracker);
}

static void end_scan(jf_tracker *tracker)
{
    jf_course *course = &tracker->course;
    if (!tracker->has_scan)
        return;
    cut_spots(tracker);
    course->is_ending = true;
    course->needed = course->sample.frames.end + 1;
    while (jf_course_step(course))
        continue;
    course->needed = course->settled = course->sample.frames.end;
    tracker->has_scan = false;
}

/* The sample must also still hold the frames that are in use. */
static bool continues_scan(const jf_course *course, const jf_tracked_frame *frame)
{
    const jf_sample *sample = &course->sample;
    const jf_model *was = &sample->given, *is = frame->given;
    const int64_t oldest = course->has_segment ? course->fit.range.first : course->unclaimed;
    return jf_same_rays(&was->geometry, &is->geometry) && jf_same_vector(was->axis, is->axis) &&
           jf_is_like_wavelength(is->geometry.wavelength, was->geometry.wavelength) &&
           jf_is_like_width(was->scan.step, is->scan.step) &&
           fabs(is->scan.start - jf_sample_angle(sample, (double)frame->number)) <=
               fabs(was->scan.step) / 2 &&
           frame->holds_geometry == sample->holds_geometry &&
           jf_interval_of(sample, frame->number) - jf_interval_of(sample, oldest) < JF_INTERVALS;
}

static void take_found(jf_course *course, const jf_tracked_frame *frame)
{
    const jf_lattice *was = &course->found.lattice, *is = &frame->found->lattice;
    if (course->has_found && jf_same_vector(was->a, is->a) && jf_same_vector(was->b, is->b) &&
        jf_same_vector(was->c, is->c))
        return;
    course->found = jf_guess_of(frame->given, frame->found, frame->mosaicity);
    course->has_found = course->is_found_new = true;
}

/* False if the frame is of no use: it is not a rotation's, or it comes too late. */
static bool take_frame(jf_tracker *tracker, const jf_tracked_frame *frame)
{
    jf_course *course = &tracker->course;
    const jf_scan *scan = &frame->given->scan;
    if (frame->number < course->sample.frames.end)
        return false;
    if (tracker->has_scan && !continues_scan(course, frame))
        end_scan(tracker);
    if (!(fabs(scan->step) > 0 && isfinite(scan->start + scan->step))) {
        course->settled = JF_MAX(course->settled, frame->number + 1);
        return false;
    }
    if (!tracker->has_scan) {
        jf_course_begin(course, frame->given, frame->number);
        course->sample.holds_geometry = frame->holds_geometry;
        tracker->reviewed = frame->number, tracker->is_behind = false;
        tracker->has_scan = true;
    }

    jf_sample_add_frame(&course->sample, frame->number);
    return true;
}

/* Strong spots outlast the beam's fall, but the counts of a few vary too much to tell by. */
static bool is_dark_beside(light one, light other)
{
    return other.spots >= BEAM_RATIO * (one.spots + 1) ||
           (other.spots >= ENOUGH_FOR_COUNTS && other.counts > BEAM_RATIO * one.counts);
}

/* A beam that goes or comes cuts spots as a lost frame does. */
static bool is_switch_of_beam(jf_tracker *tracker, const jf_parts *parts)
{
    const light before = tracker->last_light;
    light now = {(double)parts->count, 0};
    for (size_t i = 0; i < parts->count; i++)
        now.counts += parts->all[i].intensity;
    tracker->last_light = now;
    return is_dark_beside(before, now) || is_dark_beside(now, before);
}

static bool join_spots(jf_tracker *tracker, const jf_tracked_frame *frame, jf_error *error)
{
    jf_joiner *joiner = &tracker->joiner;
    if (!jf_buffer_reserve(&tracker->parts, (frame->count + 1) * sizeof(jf_part), error))
        return false;
    jf_part *all = tracker->parts.data;
    jf_parts parts = {all, 0, (double)frame->number + 0.5, frame->given->geometry.wavelength,
                      false};
    for (const jf_spot *spot = frame->spots; spot < frame->spots + frame->count; spot++)
        if (!(spot->flags & JF_SPOT_ON_ICE))
            all[parts.count++] = jf_part_of_spot(spot);
    const bool follows = !is_switch_of_beam(tracker, &parts) && parts.angle == joiner->angle + 1 &&
                         frame->number > tracker->course.sample.frames.first;
    if (!follows)
        cut_spots(tracker);
    if (!jf_joiner_add(joiner, &parts, error))
        return false;
    if (!follows)
        jf_joiner_cut(joiner);
    take_ended(tracker);
    return true;
}

static bool track(jf_tracker *tracker, const jf_tracked_frame *frame, jf_error *error)
{
    if (!take_frame(tracker, frame))
        return true;
    if (!join_spots(tracker, frame, error))
        return false;
    review_if_due(tracker);
    return true;
}

/* A frame whose spots find no memory counts as one with none. */
static void take_backlog(jf_tracker *tracker)
{
    jf_error unused;
    for (size_t i = 0; i < tracker->backlog.count; i++) {
        const jf_tracked_frame frame = jf_backlog_frame(&tracker->backlog, i);
        track(tracker, &frame, &unused);
    }
    jf_backlog_free(&tracker->backlog);
}

/* To end a scan before the indexer's first answer would cost its frames their lattice. */
static bool must_wait(const jf_tracker *tracker, const jf_tracked_frame *frame)
{
    const jf_course *course = &tracker->course;
    return !course->has_found && tracker->has_scan && frame->number >= course->sample.frames.end &&
           (tracker->backlog.count > 0 || !continues_scan(course, frame)) &&
           jf_backlog_has_room(&tracker->backlog, frame);
}

bool jf_tracker_add(jf_tracker *tracker, const jf_tracked_frame *frame, jf_error *error)
{
    if (frame->found)
        take_found(&tracker->course, frame);
    if (must_wait(tracker, frame))
        return jf_backlog_add(&tracker->backlog, frame, error);
    take_backlog(tracker);
    return track(tracker, frame, error);
}

void jf_tracker_add_frame(jf_tracker *tracker, const jf_tracked_frame *frame)
{
    review_if_due(tracker);
    if (frame->found)
        take_found(&tracker->course, frame);
    take_frame(tracker, frame);
}

void jf_tracker_add_joined(jf_tracker *tracker, const jf_joined *spot)
{
    jf_sample_offer(&tracker->course.sample, spot);
}

int64_t jf_tracker_settled(const jf_tracker *tracker)
{
    return tracker->course.settled;
}

/* A caller may do this for every frame, so frames that have been reviewed are not again. */
void jf_tracker_settle(jf_tracker *tracker, int64_t number)
{
    jf_course *course = &tracker->course;
    if (number > course->sample.frames.end)
        take_backlog(tracker);
    course->needed = JF_MIN(number, course->sample.frames.end);
    if (course->needed <= course->settled)
        return;
    if (course->is_following && course->needed <= course->fit.range.end)
        jf_settle_fit(course, course->needed);
    else if (!course->is_following && course->needed <= tracker->reviewed && !course->is_found_new)
        course->settled = course->needed;
    else
        review(tracker);
}

void jf_tracker_end(jf_tracker *tracker)
{
    take_backlog(tracker);
    tracker->course.is_final = true;
    end_scan(tracker);
}

const jf_segment *jf_tracker_segment_at(const jf_tracker *tracker, int64_t number)
{
    const jf_course *course = &tracker->course;
    for (uint32_t back = 1; back <= JF_MIN(course->segment_count, JF_KEPT_SEGMENTS); back++) {
        const jf_segment *segment =
            &course->segments[(course->segment_count - back) % JF_KEPT_SEGMENTS];
        if (number >= segment->first)
            return number <= segment->last &&
                           isfinite(jf_rate_error_on(&segment->steadiness, number))
                       ? segment
                       : NULL;
    }
    return NULL;
}
