/* How well a fit explains each of some frames, and where that changes. */
#ifndef JF_REFINE_TALLY_H
#define JF_REFINE_TALLY_H

#include "refine/sweep_fit.h"

enum { JF_MOST_BINS = 1024 };

/* A spot earns the logarithm of how much likelier the lattice makes it: next to 0 for a stray. */
typedef struct jf_marks {
    double spots, members, credit, squares;
    double frames;   /* that came */
    double exposure; /* the same, less what the sample left out */
} jf_marks;

typedef struct jf_tally {
    jf_range range;
    int64_t width; /* frames in a bin */
    int count;
    jf_marks bins[JF_MOST_BINS];
} jf_tally;

/* The fit must cover the range. */
void jf_tally_make(jf_tally *tally, const jf_sweep_fit *fit, jf_range range);
/* Of the bins that begin in the range. */
jf_marks jf_marks_in(const jf_tally *tally, jf_range range);

/* The share that some frames have of the credit that the `usual` ones lead one to expect. Strays
 * lower the credit of a spot, and a weaker beam that of a frame; a crystal that moves lowers both.
 */
double jf_share_of_usual(const jf_marks *marks, const jf_marks *usual);
/* The log odds that the lattice is there, against all the spots being strays. */
double jf_evidence_of(const jf_marks *marks);

/* These look from the frame `first` on, and give the tally's end if they find nothing. */
/* Where the credit falls, for good and by more than chance. */
int64_t jf_find_drop(const jf_tally *tally, const jf_marks *usual, int64_t first);
/* Where at least so many frames begin that should have had the lattice's spots, and have none. */
int64_t jf_find_gap(const jf_tally *tally, const jf_marks *usual, int64_t first, double frames);
/* The same for the last frames, however few. */
int64_t jf_find_absence_at_end(const jf_tally *tally, const jf_marks *usual);

/* The frames that the lattice is on. Ends that say too little against it are kept. */
jf_range jf_find_presence(const jf_tally *tally);
/* The last frame that has at least so many of the lattice's spots on or after it; or the first. */
int64_t jf_find_last_members(const jf_tally *tally, double members);
/* Where it is best to change from one fit to another. Both tallies have the same range. */
int64_t jf_find_change(const jf_tally *before, const jf_tally *after);

#endif
