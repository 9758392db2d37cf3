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

/* Vectors about as long as the axes of a reduced cell; none if the grid would have over `points`
 * points. `tolerance` is a share of a length. */
bool jf_find_axes(jf_searcher *searcher, const jf_cloud *cloud, const jf_basis *cell,
                  double tolerance, double points, jf_vectors *vectors, jf_error *error);
/* Vectors up to `longest` Å, or as far as that many points reach. */
bool jf_find_any_vectors(jf_searcher *searcher, const jf_cloud *cloud, double longest,
                         double points, jf_vectors *vectors, jf_error *error);
/* The best vector within `extent` Å of a guess, for the spots in `fits`. */
jf_vector jf_find_vector_near(const jf_cloud *cloud, jf_vec3 guess, double extent,
                              const uint64_t *fits);

#endif
