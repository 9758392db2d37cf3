/* The spots that a search looks at, on their principal axes. A still's spots lie close to a plane,
 * so across it the grid's steps are long, and the grid is several times smaller for it. */
#ifndef JF_INDEX_CLOUD_H
#define JF_INDEX_CLOUD_H

#include "base/algebra.h"
#include "index/reciprocal_spots.h"
#include "index/search.h"

enum { JF_CLOUD_WORDS = JF_SEARCH_SPOTS / 64 };

typedef struct jf_cloud {
    size_t count, padded;
    float near; /* cycles from a plane within which a spot fits it; twice that still pulls */
    jf_vec3 mean;
    jf_basis steps;                  /* Å: the grid's, at right angles */
    float present[JF_SEARCH_SPOTS];  /* 1, or 0 in the padding */
    float turns[3][JF_SEARCH_SPOTS]; /* each spot's cycles in a step, less the mean's */
} jf_cloud;

/* A lattice vector, or what may be one. */
typedef struct jf_vector {
    jf_vec3 v;
    double phase; /* cycles by which its planes miss the origin */
    int count;
    uint64_t fits[JF_CLOUD_WORDS]; /* a bit for each spot that lies near one of its planes */
} jf_vector;

/* At 0.2 r.m.s. cycles a step, a peak loses about a fifth by falling between points. */
void jf_cloud_make(jf_cloud *cloud, const jf_chosen *chosen, double cycles_a_step,
                   double longest_step);
/* A vector in steps of the grid. */
jf_vec3 jf_in_steps(const jf_cloud *cloud, jf_vec3 v);
/* A grid that reaches `extent` Å from `middle` every way, with no shells. `fits` picks spots, and
 * may be NULL. */
void jf_search_around(jf_search *search, const jf_cloud *cloud, jf_vec3 middle, double extent,
                      const uint64_t *fits);
/* Climbs from a point to the top of its peak. */
jf_vector jf_polish(const jf_cloud *cloud, jf_vec3 v);

static inline jf_vec3 jf_vector_at(const jf_cloud *cloud, jf_grid_point at)
{
    return jf_combine(&cloud->steps, jf_vec(at.x, at.y, at.z));
}

#endif
