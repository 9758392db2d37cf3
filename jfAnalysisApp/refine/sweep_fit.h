/* Refines the detector, the rotation axis and a smoothly varying crystal against a sample of a
 * sweep's spots (after Waterman et al., Acta Cryst. D72, 2016, 558).
 *
 * The crystal has a knot at each end of each of the sample's intervals. An interval keeps its
 * normal equations, so a round need only go through some of the spots to solve for the whole sweep.
 * Spots are a mixture of the lattice's, with heavy tails, and strays. */
#ifndef JF_REFINE_SWEEP_FIT_H
#define JF_REFINE_SWEEP_FIT_H

#include "index/fit.h"
#include "model/like_axes.h"
#include "refine/sample.h"

enum {
    /* A knot takes each reciprocal point p to p + F·p. F is three turns, then six strains. */
    JF_KNOT_TURNS = 3,
    JF_KNOT_TERMS = 9,
    /* The detector's moves are followed by the axis's tilt towards the beam, in radians. */
    JF_AXIS_TILT = JF_MOVES,
    JF_SETUP_TERMS,
    /* An interval's unknowns are its two knots and the setup. Its rows are padded for vectors. */
    JF_BLOCK_SETUP = 2 * JF_KNOT_TERMS,
    JF_BLOCK_TERMS = JF_BLOCK_SETUP + JF_SETUP_TERMS,
    JF_BLOCK_PITCH = 28
};

/* A spot's variance is a sum of terms: a weight that is refined, times something of the spot's. */
enum { JF_PLACE_EVEN, JF_PLACE_OUTER, JF_PLACE_FAINT, JF_PLACE_TERMS };
enum {
    JF_ANGLE_EVEN = JF_PLACE_TERMS,
    JF_ANGLE_SLOW,  /* it crosses the Ewald sphere at a slant */
    JF_ANGLE_FAINT, /* likewise, and has few counts */
    JF_ANGLE_INNER, /* it lies near the beam */

    JF_ANGLE_CUT,
    JF_NOISE_TERMS
};

/* A crystal at one place of a sweep, and the setup that goes with it. */
typedef struct jf_guess {
    jf_lattice lattice;
    double setup[JF_SETUP_TERMS];    /* from the given model */
    double expected[JF_SETUP_TERMS]; /* what the priors draw it to */
    bool is_setup_known;             /* from an earlier fit to this scan */
    double mosaicity;                /* degrees */
} jf_guess;

/* Sums over spots, each weighed by its chance of being the lattice's. */
typedef struct jf_fit_sums {
    double spots, members;
    double likelihood;              /* a logarithm, against all being strays */
    double indexed;                 /* counting those that the sample left out */
    double close, whole, misses[3]; /* squared: in pixels, and of the whole spots in radians */
    double rocking, brightness;     /* radians², and its weight */
    double seen[JF_NOISE_TERMS], expected[JF_NOISE_TERMS];
} jf_fit_sums;

/* For the unknowns themselves, and not for a step, so it holds while they change a little. */
typedef struct jf_block {
    double rows[JF_BLOCK_TERMS][JF_BLOCK_PITCH]; /* the upper triangle, then the right-hand side */
    jf_fit_sums sums;
    jf_module_sums modules[JF_MOST_MODULES];
} jf_block;

typedef struct jf_unknowns {
    double setup[JF_SETUP_TERMS];
    double knots[JF_MAX_KNOTS][JF_KNOT_TERMS];
} jf_unknowns;

/* A row of the whole sweep's equations. */
typedef struct jf_band_row {
    double band[20], border[8]; /* from the diagonal on; the setup and the right-hand side */
} jf_band_row;

/* A copy shares the memory that it points to. */
typedef struct jf_sweep_fit {
    const jf_sample *sample;
    jf_block *blocks;    /* JF_INTERVALS of them */
    jf_band_row *system; /* room for JF_MAX_KNOTS · JF_KNOT_TERMS */

    jf_range range;
    int64_t first_interval;
    int intervals, next_renewed;
    jf_guess start;
    jf_basis reciprocal;           /* of the start; primitive and reduced */
    jf_change setting;             /* from the primitive axes to the start's */
    jf_symmetry symmetry, imposed; /* the second is the first, or triclinic */
    bool holds_setup;
    bool holds_distance;
    double distance; /* the move that it is held at */
    jf_unknowns unknowns;
    double noise[JF_NOISE_TERMS]; /* pixels² and radians² */
    double share, mosaicity;      /* of the spots that are the lattice's; degrees */
    jf_fit_sums latest;           /* of the last round */
} jf_sweep_fit;

typedef struct jf_round {
    int64_t since;   /* the spots from this frame's interval on are gone through, */
    size_t most;     /* or an even choice with about so many of the lattice's; 0 is all */
    size_t older;    /* and about so many of the earlier ones, in turn */
    double freedom;  /* how much more than usual the crystal may be expected to vary */
    double left_out; /* the share of the spots, furthest from the beam, that take no part */
} jf_round;

/* What a solution may do. */
typedef struct jf_leeway {
    const jf_symmetry *symmetry;
    double freedom;   /* as in a round */
    bool holds_shape; /* of the cell, through the sweep */
} jf_leeway;

/* What a fit makes of one interval. */
typedef struct jf_interval_view {
    const jf_sweep_fit *fit;
    int64_t start;
    jf_model model;
    jf_projection projection;
    jf_basis moves;       /* the panel's axes */
    jf_vec3 pivot, hinge; /* what the panel and the axis turn about */
    jf_basis axes[2], reciprocal[2];
    double volume;
    /* Variances are raised by what would not matter to integration. */
    bool is_tolerant;
} jf_interval_view;

/* How a spot lies against its reflection. */
typedef struct jf_miss {
    double by[3], variances[3]; /* x and y in pixels, and the angle in radians */
    double tolerated[3];        /* the squares of misses that would not matter to integration */
    double terms[JF_NOISE_TERMS];
    double chi_squared, zeta_squared;
    double ratio; /* how much likelier its place is for the lattice's spot than for a stray */
    double late;  /* radians from the spot's z to the reflection's centre */
    bool is_cut;  /* it is, or lies so near an end of the fit that it may be */
    /* For the derivatives. */
    double place;  /* from 0 at the interval's start to 1 */
    jf_basis turn; /* its rows take the crystal to the laboratory */
    jf_vec3 indices, point, motion, ray, impact;
    double speed;
} jf_miss;

/* sweep_fit.c */
/* The fit's first three fields must be set. */
void jf_fit_begin(jf_sweep_fit *fit, const jf_guess *guess, jf_range range);
/* Moves its end. Further knots go on as the last ones did, and have no spots until a round. */
void jf_fit_reach(jf_sweep_fit *fit, int64_t end);
/* For a crystal that may be some way off. */
void jf_fit_widen(jf_sweep_fit *fit);
/* False if the spots do not hold the crystal, which then stays as it was. */
bool jf_fit_round(jf_sweep_fit *fit, jf_round round);
jf_fit_sums jf_fit_totals(const jf_sweep_fit *fit);
jf_module_offsets jf_fit_offsets(const jf_sweep_fit *fit);

/* sweep_model.c */
jf_guess jf_guess_of(const jf_model *given, const jf_model *found, double mosaicity);
jf_guess jf_guess_at(const jf_sweep_fit *fit, int64_t frame);
jf_basis jf_knot_reciprocal(const jf_sweep_fit *fit, int knot);
/* With no lattice. */
jf_model jf_refined_model(const jf_sweep_fit *fit);
jf_interval_view jf_view_of_interval(const jf_sweep_fit *fit, int interval);

/* miss.c */
/* False if it is too near the axis, or has no reflection. */
bool jf_find_miss(const jf_interval_view *view, const jf_observed *spot, jf_miss *miss);
/* The derivatives of its three predictions, with the misses as the right-hand sides. */
void jf_miss_rows(const jf_interval_view *view, const jf_observed *spot, const jf_miss *miss,
                  double rows[3][JF_BLOCK_PITCH]);

/* smoother.c */
/* Solves the blocks with the priors and a class's constraints. False if they are singular. */
bool jf_smooth(const jf_sweep_fit *fit, jf_leeway leeway, jf_unknowns *solution);

/* sweep_class.c */
/* Takes the highest class that the blocks bear out, and the distance, for the next rounds. */
void jf_choose_class(jf_sweep_fit *fit);

/* Adds u·F·v to a knot's terms. */
static inline void jf_add_knot_terms(double terms[JF_KNOT_TERMS], jf_vec3 u, jf_vec3 v)
{
    const jf_vec3 turn = jf_cross(v, u);
    terms[0] += turn.x, terms[1] += turn.y, terms[2] += turn.z;
    terms[3] += u.x * v.x, terms[4] += u.y * v.y, terms[5] += u.z * v.z;
    terms[6] += u.y * v.z + u.z * v.y;
    terms[7] += u.z * v.x + u.x * v.z;
    terms[8] += u.x * v.y + u.y * v.x;
}

/* That the spot is the lattice's, and no stray. */
static inline double jf_member_chance(const jf_sweep_fit *fit, const jf_miss *miss)
{
    return fit->share * miss->ratio / (fit->share * miss->ratio + 1 - fit->share);
}

static inline double jf_tail_weight(const jf_miss *miss)
{
    return (JF_TAILS + 3) / (JF_TAILS + miss->chi_squared);
}

static inline void jf_block_unknowns(const jf_unknowns *unknowns, int interval,
                                     double terms[JF_BLOCK_TERMS])
{
    for (int i = 0; i < JF_BLOCK_SETUP; i++)
        terms[i] = unknowns->knots[interval + i / JF_KNOT_TERMS][i % JF_KNOT_TERMS];
    for (int i = 0; i < JF_SETUP_TERMS; i++)
        terms[JF_BLOCK_SETUP + i] = unknowns->setup[i];
}

/* The share of its rate of change that the crystal is expected to keep from knot to knot. */
#define JF_PERSISTENCE 0.93

#endif
