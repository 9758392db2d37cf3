/* Spot lists with known lattices, made without drawing frames and with none of the indexer's
 * arithmetic. */
#ifndef JF_TESTS_PATTERNS_H
#define JF_TESTS_PATTERNS_H

#include "pipeline/engine.h"
#include "sim/random.h"

enum { MOST_PATTERN_SPOTS = 4000, MOST_PATTERN_LATTICES = 8 };

typedef struct crystal_form {
    const char *bravais;
    jf_unit_cell cell; /* conventional */
} crystal_form;

/* One for each Bravais class. */
extern const crystal_form crystal_forms[14];

/* The reflections whose products with the rows are not both multiples of the divisor. */
typedef struct weak_class {
    int divisor, rows[2][3];
} weak_class;

typedef struct recipe {
    const crystal_form *form;
    int lattices, spots, strays; /* spots for each lattice */
    double d_min, b_factor;      /* Å, Å² */
    double mosaicity, scatter;   /* degrees, pixels */
    double wedge;                /* degrees of rotation; 0 is a still */
    double beam_error;           /* pixels, in a random direction */
    double distance_error;       /* as a share */
    double cell_error;           /* as a share, drawn for each length that symmetry leaves free */
    const weak_class *weak;      /* has a twentieth of the intensity; or NULL */
    double threshold;            /* counts that a spot needs; they have 3000 at low resolution */
    double tilt_error;           /* degrees, about a random line through the beam centre */
    double c_from_beam;          /* degrees, about; 0 is any direction */
} recipe;

typedef struct pattern {
    jf_model truth, header; /* the header has the errors, and no lattice */
    jf_basis axes[MOST_PATTERN_LATTICES];
    jf_peak peaks[MOST_PATTERN_SPOTS];
    jf_miller millers[MOST_PATTERN_SPOTS];
    size_t count;
} pattern;

jf_centring centring_of(const crystal_form *form);
bool centring_allows(jf_centring centring, jf_miller own);
jf_vec3 any_direction(jf_random *random);
jf_basis oriented_axes(const recipe *wanted, jf_random *random);
/* Newton's steps to the angle at which a point, in units of 1/λ, is on the sphere; NaN if they do
 * not get there. */
double crossing_angle(const jf_model *model, jf_vec3 point, double angle);

/* A 4M detector with d_min at its edges. */
void make_pattern(pattern *made, const recipe *wanted, jf_random *random);
/* Adds spots at random places on the ring of one spacing. */
void add_ring_spots(pattern *made, double d, int count, jf_random *random);

/* Whether a crystal's points are those of conventional axes with a centring, with no axis out by
 * more than a share of its length or an angle in degrees. */
bool is_lattice_of(const jf_crystal *crystal, const jf_basis *axes, jf_centring centring,
                   double share, double degrees);

#endif
