/* Lays the collections of one run end to end, and says when that cannot be done with certainty. */
#ifndef JF_FEATURES_RUNS_RUN_PLACES_H
#define JF_FEATURES_RUNS_RUN_PLACES_H

#include "pipeline/frame_place.h"

enum { JF_NO_PLACE = -1 };

typedef struct jf_run_shape {
    int64_t frames;     /* 0 if there is no set length */
    int64_t first_scan; /* a grid's cells in its first scan; 0 for another run */
    int64_t lines[2];   /* cells in a line of each scan */
    int32_t first_id;   /* or -1 */
    double armed;
} jf_run_shape;

/* Start from zeros and a shape. */
typedef struct jf_run_places {
    jf_run_shape shape;
    jf_frame_place latest;
    int32_t latest_id;
    int64_t start, offset; /* the collection's first place; what turns its numbers into places */
    int64_t span;          /* one past the highest place */
    int64_t source_offset; /* what turns the source's count of all its images into places */
    double first_angle;    /* of the collection */
    double widest_turn;    /* degrees from one collection's start to the next's */
    double longest_wait, next_longest_wait; /* seconds from frame to frame, within a scan */
    bool has_parts;                         /* it took several acquisitions */
    bool began_with_scan;                   /* the first of them was a whole scan of the grid */
    bool is_cut_short, began_in_mid_line;
    bool is_confirmed; /* no frame can have been lost without leaving a hole */
    bool has_unsure_start;
    jf_error doubt;
} jf_run_places;

/* Sets `starts_again` if the frames so far turn out to have been a test shot or a false start. */
int64_t jf_place_in_run(jf_run_places *places, const jf_frame *frame, const jf_frame_place *place,
                        bool *starts_again);
/* Whether the frame continues the scan of a grid that is full already. */
bool jf_overruns_grid(jf_run_places *places, const jf_frame_place *place);
/* For a grid that has just been filled: the seconds in which a frame may yet overrun it. */
double jf_time_to_overrun(const jf_run_places *places);
/* Moves `span` past any frames that were lost at its end. */
void jf_end_collection_in_run(jf_run_places *places, const jf_collection_end *end);
/* Why a grid's cells may not be where the frames so far were put; empty if they are. */
jf_error jf_doubt_of_places(const jf_run_places *places);

#endif
