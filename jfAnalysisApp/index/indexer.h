/* Finds lattices in a list of spots. docs/indexing.md gives the method.
 *
 *   indexer = jf_indexer_create_on(gpu, pool, &error);
 *   jf_index(indexer, &request, &solution);     as often as needed, by one thread at a time
 *   jf_indexer_destroy(indexer);
 *
 * The same request gives the same solution on the CPU and on any GPU. */
#ifndef JF_INDEX_INDEXER_H
#define JF_INDEX_INDEXER_H

#include "index/search.h"
#include "model/cell.h"
#include "stages/config.h"

enum { JF_MAX_PEAKS = 1000000 };

/* A spot as indexing sees it. */
typedef struct jf_peak {
    double x, y;       /* pixels */
    double angle;      /* degrees at its centroid; not read for a still */
    double spread;     /* degrees², the variance of its frames' angles; 0 if not known */
    double intensity;  /* 0 if not known */
    double wavelength; /* Å; 0 for the model's */
} jf_peak;

/* The values of the result IndexStatus. */
typedef enum jf_index_status {
    JF_INDEX_IS_OFF,
    JF_INDEXED,
    JF_INDEX_GATHERING, /* a rotation's spots */
    JF_INDEX_TOO_FEW_SPOTS,
    JF_INDEX_NO_LATTICE,
    JF_INDEX_BAD_CELL,
    JF_INDEX_NO_GEOMETRY,
    JF_INDEX_FAILED, /* memory or the GPU */
    JF_INDEX_OPEN    /* the spots have a lattice, but do not fix it */
} jf_index_status;

/* The detector's moves: turns about its three axes in radians, then shifts along them in pixels. */
enum { JF_TURNS = 0, JF_SHIFTS = 3, JF_MOVES = 6 };

/* A lattice as refinement holds it. */
typedef struct jf_fit {
    jf_basis basis, reciprocal; /* primitive, and near to reduced */
    double volume;
    jf_symmetry symmetry;
    jf_change setting; /* to the axes that are reported */
    int32_t centring;  /* of those */
    jf_geometry geometry;
    double moves[JF_MOVES]; /* from the request's geometry */
    bool tilts;             /* the detector, though the spots are a still's */
    double scatter;         /* pixels: of the spots about their predictions */
    double spread;          /* radians: of their lattice points about the Ewald sphere */
    double share, members;  /* of the spots refined against, those that belong to it */
    double likelihood;      /* a logarithm, against all spots being strays */
    double intensity;       /* of its spots together */
    double domain_width;    /* 1/Å, as estimated with the mosaicity */
    double d_min; /* Å to which the crystal may diffract, with a margin; 0 if not known */
} jf_fit;

typedef struct jf_index_request {
    const jf_index_settings *settings;
    const jf_predict_settings *widths; /* for DomainWidth and Bandwidth */
    const jf_model *model;             /* its lattice is not read; a scan step of 0 means a still */
    double ice_width;                  /* 1/Å²; spots on ice rings are left out of the search */
    const jf_peak *peaks;
    size_t count;
    const struct jf_solution *earlier; /* of the same crystals, to be refined first; or NULL */
    /* With no search, if it still fits sharply: however few spots are its own. */
    bool keeps_earlier;
    struct jf_class_reader *pixels; /* a still's, for classes too weak to give spots; or NULL */
} jf_index_request;

/* What one solution says of the beam centre and the distance, with the lattice left free. Evidence
 * from any number of frames adds up. */
typedef struct jf_geometry_evidence {
    double weights[3][3], pulls[3]; /* for shifts from the request's geometry, in pixels */
} jf_geometry_evidence;

typedef struct jf_solution {
    jf_index_status status;
    jf_error reason;  /* unless the status is JF_INDEXED */
    bool contradicts; /* the spots have a lattice, and it is not the known cell's */
    int lattices;
    jf_crystal crystals[JF_MAX_LATTICES];
    jf_model models[JF_MAX_LATTICES]; /* each with its lattice and its refined geometry */
    jf_fit fits[JF_MAX_LATTICES];
    int32_t indexed;          /* peaks, by any lattice */
    const jf_miller *millers; /* for each peak, if there is a lattice; until the next call */
    jf_geometry_evidence evidence;
} jf_solution;

typedef struct jf_indexer jf_indexer;

JF_BEGIN_C

/* Takes `gpu` over. With none it searches on the pool, which may be NULL and must outlive it. */
jf_indexer *jf_indexer_create_on(jf_gpu_searcher *gpu, jf_pool *pool, jf_error *error);
void jf_indexer_destroy(jf_indexer *indexer);

/* It points into the config. */
jf_index_request jf_request_of(const jf_config *config, const jf_peak *peaks, size_t count);
/* Whether any spots could be indexed with these settings: JF_INDEXED if so. */
jf_index_status jf_index_check(const jf_index_settings *settings, const jf_model *model,
                               jf_error *reason);
/* Always ends in bounded time, with a status. */
void jf_index(jf_indexer *indexer, const jf_index_request *request, jf_solution *solution);

/* Gives other peaks their indices in a solution's lattices, and counts those of each lattice. */
void jf_label_peaks(const jf_index_request *request, const jf_solution *solution,
                    jf_miller *millers, int32_t counts[JF_MAX_LATTICES]);

JF_END_C

#endif
