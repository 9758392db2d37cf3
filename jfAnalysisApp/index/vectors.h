/* Searches a cloud of spots for lattice vectors, on the CPU or a GPU. */
#ifndef JF_INDEX_VECTORS_H
#define JF_INDEX_VECTORS_H

#include "index/cloud.h"

enum { JF_MOST_VECTORS = 64 };

/* Start from zeros, with a pool or a GPU. */
typedef struct jf_searcher {
    jf_pool *pool;
    jf_gpu_searcher *gpu;
    jf_buffer keys;
} jf_searcher;

typedef struct jf_vectors {
    jf_vector all[JF_MOST_VECTORS];
    int count;
} jf_vectors;

/* What to look for. */
typedef struct jf_vector_query {
    const jf_basis *cell; /* reduced: vectors about as long as its axes; or NULL for any */
    double tolerance;     /* a share of those lengths */
    double longest;       /* Å, with no cell */
    double points;        /* that the grid may have */
    const uint64_t *fits; /* picks the spots to search; or NULL for all */
} jf_vector_query;

/* With a cell whose grid would be too large there are none; with no cell the grid is cut short. */
bool jf_find_vectors(jf_searcher *searcher, const jf_cloud *cloud, const jf_vector_query *query,
                     jf_vectors *vectors, jf_error *error);
/* The two best short vectors of those known, and long ones that may complete them. */
bool jf_find_long_vectors(jf_searcher *searcher, const jf_cloud *cloud,
                          const jf_vector_query *query, const jf_vectors *known,
                          jf_vectors *vectors, jf_error *error);
/* The best vector within `extent` Å of an estimate, for the spots in `fits`. */
jf_vector jf_find_vector_near(const jf_cloud *cloud, jf_vec3 estimate, double extent,
                              const uint64_t *fits);

#endif
