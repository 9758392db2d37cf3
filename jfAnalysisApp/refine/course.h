/* Follows a crystal through an even scan, and divides the scan into segments. At any time it either
 * seeks a crystal among the frames that are in no segment, or follows one. */
#ifndef JF_REFINE_COURSE_H
#define JF_REFINE_COURSE_H

#include "refine/tally.h"
#include "refine/tracker.h"

/* Start from zeros, and call jf_course_init. */
typedef struct jf_course {
    jf_sample sample;
    int64_t settled; /* as in jf_tracker_settled */
    int64_t needed;  /* the frames before this are to be settled, however little is known */
    bool is_ending;  /* the scan has no more frames */
    bool is_final;   /* nor will there be another, so time matters less */

    jf_guess found; /* the indexer's latest */
    bool has_found, is_found_new;
    jf_guess last; /* the crystal that was followed last, where it was left */
    bool has_last;

    bool is_following;
    jf_sweep_fit fit;  /* if so. It ends with the frames that are trusted */
    bool has_segment;  /* it does once one of its frames is settled */
    jf_marks usual;    /* of its latest frames */
    int64_t class_due; /* the length of the fit at which its class is chosen again */
    int64_t unclaimed; /* if not: the first frame that is searched */
    int64_t lost;      /* and where the last crystal was lost */

    uint32_t segment_count;
    jf_segment segments[JF_KEPT_SEGMENTS]; /* a ring */

    /* Room to work in. */
    jf_sweep_fit trial;
    jf_tally tally, other_tally; /* the first is of the fit */
    jf_block blocks[2][JF_INTERVALS];
    jf_band_row system[JF_MAX_KNOTS * JF_KNOT_TERMS];
} jf_course;

/* A crystal, and the frames that it is on. */
typedef struct jf_sighted {
    jf_guess guess; /* at the first of them */
    jf_range range;
    jf_marks marks;
    double noise[JF_NOISE_TERMS];
} jf_sighted;

/* If it has neither bent nor jumped, it has gone. */
typedef struct jf_fate {
    bool has_bent, has_jumped;
    int64_t frame; /* at which it jumped or went */
    jf_guess next; /* after a jump */
} jf_fate;

/* Spots from so many degrees before a change are gone through again. */
#define JF_OVERLAP_DEGREES 2.5
/* Frames wait for a lattice for so many degrees. */
#define JF_PATIENCE_DEGREES 100.0
/* The freedom of a round for a crystal that may be slipping. */
#define JF_LOOSE 120.0

/* course.c */
void jf_course_init(jf_course *course);
/* The scan before must have been ended. */
void jf_course_begin(jf_course *course, const jf_model *given, int64_t first);
/* Takes one step towards the sample's end. Returns whether there is another to take. */
bool jf_course_step(jf_course *course);

/* seeking.c. These use the trial fit and the other tally. */
/* Refines a guess on some frames, from far off. False if it is on none of them. */
bool jf_try_guess(jf_course *course, const jf_guess *guess, jf_range range, jf_sighted *sighted);
/* The indexer's lattice, on the axes of `own` if that is not NULL and has its cell. */
jf_guess jf_found_guess(const jf_course *course, const jf_guess *own);
/* The better of `own`, which may be NULL, and the indexer's lattice. */
bool jf_find_crystal(jf_course *course, const jf_guess *own, jf_range range, jf_sighted *sighted);
/* Whether it has begun to follow one. */
bool jf_seek(jf_course *course);

/* fate.c. The tally must show the drop. A crystal that has bent has its fit and tally renewed. */
jf_fate jf_find_fate(jf_course *course, int64_t drop);

/* steadiness.c */
void jf_steadiness_begin(jf_steadiness *own, const jf_sample *sample, int64_t first);
/* Adds the stretches that begin before `end`. The path is the fit's. */
void jf_judge_steadiness(jf_steadiness *own, const jf_sweep_fit *fit, const jf_crystal_path *path,
                         int64_t end);

/* segments.c */
/* The fit's crystal. What has been learnt of the setup goes on with it. */
jf_guess jf_own_guess(const jf_course *course, int64_t frame);
/* Settles the fit's frames before `end`, and brings their segment up to date. */
void jf_settle_fit(jf_course *course, int64_t end);

/* The spots at a crystal's edges are only parts, and for a moment may fit another orientation. */
static inline bool jf_is_moment(const jf_course *course, jf_range range, jf_range among)
{
    const int64_t frames = range.end - range.first;
    return frames < jf_frames_in(&course->sample, 0.6) && 2 * frames < among.end - among.first;
}

/* The first frame at which the fit's segment may still end. */
static inline int64_t jf_first_open(const jf_course *course)
{
    return JF_MAX(course->settled, course->fit.range.first + 1);
}

#endif
