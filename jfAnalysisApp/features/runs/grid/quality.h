/* How well a cell diffracts, or one of the crystals in it. */
#ifndef JF_FEATURES_RUNS_GRID_QUALITY_H
#define JF_FEATURES_RUNS_GRID_QUALITY_H

#include "features/runs/grid/cell_spots.h"

/* Only what has this share of the best signal says how sharp a crystal should be. */
#define JF_CONTENDER_SHARE 0.125F

typedef struct jf_cell_score {
    float spots, lasting; /* the second are those that other cells vouch for */
    float signal;         /* the sum of its spots' */
    float luck;           /* the share by which that varies from one orientation to another */
    float intensity;      /* unlike those, it follows the crystal's volume */
    float breadth;        /* the logarithm of its spots' median area */
    float doubt;          /* how far that may be out; infinite if it is not known */
    float indexed;        /* the share of its spots on one lattice; negative if none was sought */
} jf_cell_score;

/* Some of a cell's spots: those whose sites are of one part. */
typedef struct jf_spot_choice {
    const uint8_t *part_of_site; /* NULL takes all */
    uint8_t part;
} jf_spot_choice;

/* A cell that is less readable than the most is made up to that. */
jf_cell_score jf_score_cell(const jf_grid_cell *cell, jf_spot_choice choice, float most_readable);
/* What a smear leaves of its signal, given the least breadth in the grid; and that signal. */
double jf_sharpness_of(const jf_cell_score *score, double sharpest);
double jf_quality_of(const jf_cell_score *score, double sharpest);
/* What is left of a crystal's quality, given its cells' greatest `indexed`. */
double jf_lattice_factor(double indexed);

static inline bool jf_is_chosen(const jf_kept_spot *spot, jf_spot_choice choice)
{
    return !choice.part_of_site ||
           (spot->site >= 0 && choice.part_of_site[spot->site] == choice.part);
}

/* Whether a spot speaks for a crystal. */
static inline bool jf_is_sound(const jf_kept_spot *spot)
{
    const uint8_t nearest = spot->stay == JF_STAY_LASTING ? JF_BESIDE_ICE : JF_CLEAR_OF_ICE;
    return !spot->is_hot & (spot->nearness <= nearest);
}

static inline bool jf_is_fleeting(const jf_kept_spot *spot)
{
    return spot->stay == JF_STAY_STRAY || spot->stay == JF_STAY_FLEETING;
}

#endif
