/* Keeps a refined model of a rotation as its frames come, in bounded memory and time. One thread
 * at a time uses it, and the same calls give the same models.
 *
 *   jf_tracker_add(tracker, &frame, &error);          for each frame that has spots sought
 *   while (next < jf_tracker_settled(tracker))
 *       use(jf_tracker_segment_at(tracker, next++));
 *   jf_tracker_end(tracker);                          settles all */
#ifndef JF_REFINE_TRACKER_H
#define JF_REFINE_TRACKER_H

#include "refine/joiner.h"
#include "refine/modules.h"
#include "refine/steadiness.h"

typedef struct jf_tracked_frame {
    int64_t number; /* rises; a hole is a lost frame. One that does not rise gives only `found` */
    /* The geometry as it was given, the axis, and a scan that starts at this frame's start. */
    const jf_model *given;
    const jf_spot *spots;
    size_t count;
    const jf_model *found; /* the indexer's latest first lattice with its geometry, or NULL */
    double mosaicity;      /* degrees, of that */
    bool holds_geometry;   /* as given: only the crystal is refined */
} jf_tracked_frame;

/* Frames over which the scan is even and the crystal varies smoothly. A jump of the angle, of the
 * detector or of the crystal begins another; frames with no lattice belong to none. */
typedef struct jf_segment {
    uint32_t serial;     /* from 0 */
    int64_t first, last; /* frames; `last` rises for as long as it goes on */
    jf_model model;      /* refined, with the mean lattice, and a scan from `first` to `last` */
    jf_crystal_path path;
    jf_steadiness steadiness;
    jf_module_offsets offsets;
    int32_t bravais;  /* the highest that the spots bear out; the cell may be a little off it */
    double mosaicity; /* degrees, as the spots show it */
    double rmsd_x, rmsd_y; /* pixels */
    double rmsd_angle;     /* degrees */
    size_t spots;          /* that it indexes */
} jf_segment;

enum { JF_KEPT_SEGMENTS = 256 };
/* The share of an axis by which the indexer's lattice may differ from a segment's own. */
#define JF_SAME_CRYSTAL 0.02

typedef struct jf_tracker jf_tracker;

jf_tracker *jf_tracker_create(jf_error *error);
void jf_tracker_destroy(jf_tracker *tracker);

/* May refine. False only for want of memory. */
bool jf_tracker_add(jf_tracker *tracker, const jf_tracked_frame *frame, jf_error *error);
/* For spots that are joined already, in place of that: a frame whose own spots are not read, then
 * those that are centred on it. Their angles are in frames, and their wavelengths must be set. */
void jf_tracker_add_frame(jf_tracker *tracker, const jf_tracked_frame *frame);
void jf_tracker_add_joined(jf_tracker *tracker, const jf_joined *spot);
/* The frames before this number are as well known as they will be: their segment, its axes and its
 * first frame no longer change, and its predictions hardly do. */
int64_t jf_tracker_settled(const jf_tracker *tracker);
/* For a caller that cannot wait: settles the frames before this number on what there is. */
void jf_tracker_settle(jf_tracker *tracker, int64_t number);
/* Refines the last segment as a whole, as each earlier one was when it ended. */
void jf_tracker_end(jf_tracker *tracker);

/* Of a settled frame; NULL if it has no lattice, if the model does not follow the crystal there, or
 * if JF_KEPT_SEGMENTS have begun since. It lives until the next call that is not const. */
const jf_segment *jf_tracker_segment_at(const jf_tracker *tracker, int64_t number);

#endif
