/* Refines a lattice and the detector's place against spots. A spot is compared with its lattice
 * point in two ways: along the Ewald sphere, where it is measured to a fraction of a pixel, and
 * across it, where mosaic spread and the frame's rotation leave it loose. Spots are a mixture of
 * the lattice's, with heavy tails, and strays; the widths and the share are refined too. */
#ifndef JF_INDEX_FIT_H
#define JF_INDEX_FIT_H

#include "index/reciprocal_spots.h"

/* How a spot lies against the nearest point of a lattice, at a scan angle of 0. */
typedef struct jf_residual {
    jf_vec3 indices, point;
    jf_vec3 gap;           /* 1/Å from the spot to the point */
    jf_vec3 ray, sides[2]; /* unit vectors across the Ewald sphere and along it */
    jf_vec3 slide;         /* how a point moves for each 1/Å that it crosses the sphere by */
    double along[2], across;
    double along_variance, across_variance;
    double chi_along, chi_across; /* squared */
    double per_pixel;             /* 1/Å */
    double speed;                 /* 1/Å across the sphere for each radian of the scan */
} jf_residual;

/* What a fit may do. */
typedef struct jf_fit_rules {
    const jf_index_request *request;
    const jf_basis *cell; /* draws the lattice's own towards it, axis by axis; or NULL */
    bool moves_detector;
    bool holds_distance; /* at the request's, even so */
} jf_fit_rules;

/* A fit that has not been refined. */
jf_fit jf_fit_start(const jf_basis *basis, const jf_geometry *geometry);

/* The same lattice on other axes, or one with fewer points; its class is forgotten. */
void jf_fit_rebase(jf_fit *fit, const jf_basis *basis);

/* The first round reads the lattice as moved by `offset`, and only spots within `reach`. */
bool jf_refine(jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen, jf_vec3 offset,
               double reach);
/* Refines again under a class's constraints, and gives the log likelihood that this costs. */
bool jf_constrain(jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen,
                  const jf_symmetry *symmetry, double *loss);
/* Refines a still again with the detector's tilt free, if the spots clearly call for that. */
bool jf_try_tilt(jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen);

/* least_squares.c */
/* The panel's axes, and the point that it turns about: where the beam meets it, or its foot. */
typedef struct jf_panel_frame {
    jf_basis axes;
    jf_vec3 pivot;
    double distance;
} jf_panel_frame;

jf_panel_frame jf_panel_frame_of(const jf_geometry *geometry);
/* As a fit moves it. */
jf_geometry jf_moved(const jf_geometry *geometry, const double moves[JF_MOVES]);
/* The standard error of the least certain length as a share, or of half an angle in radians. */
double jf_axis_doubt(const jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen);
jf_geometry_evidence jf_weigh_geometry(const jf_fit *fit, const jf_index_request *request,
                                       const jf_chosen *chosen);

/* residual.c */
void jf_compare(const jf_fit *fit, const jf_model *model, const jf_reciprocal_spot *spot,
                jf_vec3 offset, jf_residual *residual);
static inline jf_residual jf_residual_of(const jf_fit *fit, const jf_model *model,
                                         const jf_reciprocal_spot *spot)
{
    jf_residual residual;
    jf_compare(fit, model, spot, jf_vec(0, 0, 0), &residual);
    return residual;
}
/* Compares the spot with the point whose indices the residual already holds. */
void jf_measure(const jf_fit *fit, const jf_model *model, const jf_reciprocal_spot *spot,
                jf_residual *residual);
/* How much likelier the spot's place is if it belongs to the lattice than if it is a stray. */
double jf_likelihood_ratio(const jf_fit *fit, const jf_residual *residual);
/* The chance that it belongs to the lattice. */
double jf_membership(const jf_fit *fit, const jf_residual *residual);
/* Whether its fractional indices are within a tolerance of whole ones, or it lies on the lattice
 * point's own prediction. */
bool jf_is_indexed(const jf_fit *fit, const jf_residual *residual, double tolerance);

/* On the axes that are reported. */
jf_miller jf_reported_indices(const jf_fit *fit, jf_vec3 indices, int lattice);

/* report.c: fills in all that follows from the solution's fits. `millers` has room for every peak.
 */
void jf_report(const jf_index_request *request, const jf_reciprocal_spots *spots,
               jf_solution *solution, jf_miller *millers);

/* Only the cells, the axes and the geometry. */
void jf_describe_lattice(const jf_fit *fit, jf_crystal *crystal, jf_model *model);

/* Pixels of scatter that may be all a tilted detector's doing, with outer spots misindexed. */
#define JF_LOOSE_SCATTER 1.3
/* In log likelihood. A tilt's two angles gain as much by chance once in 3000 stills. */
#define JF_LEAST_TILT_GAIN 8.0
/* The degrees of freedom of the heavy tails. */
#define JF_TAILS 5.0
/* The spread across the sphere is that of a mosaic crystal, but no less than at this 1/d. */
#define JF_FLAT_LENGTH 0.15

/* Of Student's distribution in three dimensions. */
static inline double jf_student_density(double chi_squared)
{
    return 0.0725 / jf_square(jf_square(1 + chi_squared / JF_TAILS));
}

#endif
