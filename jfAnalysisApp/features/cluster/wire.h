/* The messages between a gatherer and a worker. They are C structs, so both ends must be the same
 * release, which `layout` checks. */
#ifndef JF_FEATURES_CLUSTER_WIRE_H
#define JF_FEATURES_CLUSTER_WIRE_H

#include "base/params.h"
#include "features/cluster/network.h"
#include "pipeline/pipeline.h"

enum { JF_MOST_COMPARED_SETTINGS = 96 };

typedef enum jf_question { JF_ASK_RESULTS, JF_ASK_SUMS, JF_ASK_PIECE } jf_question;

typedef struct jf_request {
    uint64_t layout;
    uint64_t question; /* jf_question */
    uint64_t asker;    /* an instance: a number that no other analyser has */
    uint64_t source;   /* the worker's instance for results; the sums' serial for a piece */
    uint64_t from;     /* that instance's first result that is wanted, or a piece's first byte */
    double oldest;     /* seconds; frames that came earlier are not wanted */
    uint64_t needs_stills; /* the asker's run needs their whole reflections */
} jf_request;

/* Followed by `count` digests. Times are on the worker's clock. */
typedef struct jf_results_reply {
    uint64_t instance;
    uint64_t next, count;
    double now;
    double horizon; /* every frame that came before it is in this reply or an earlier one */
    double settings[JF_MOST_COMPARED_SETTINGS];
} jf_results_reply;

/* Its pieces hold the cells' sums, and then the pixels'. */
typedef struct jf_sums_reply {
    uint64_t instance, serial;
    uint64_t fingerprint, frames, cell_count;
    jf_sums_origin origin;
} jf_sums_reply;

/* What is gathered of a frame's result. A rotation's areas of background follow it, then its spots,
 * any Miller indices, and any jf_still_crystals with their reflections. */
typedef struct jf_digest {
    double arrived, time_stamp;
    double place, split, collection; /* NaN for none */
    uint64_t serial;                 /* of its acquisition, if the frame said; otherwise 0 */
    int32_t repeat, sought_spots, has_geometry, doubts_geometry, has_millers, has_areas;
    uint32_t has_still, still_reflections;
    jf_plane_point background_centre;
    jf_window window;
    jf_geometry geometry;
    jf_scalars scalars;
    jf_crystal crystals[JF_MAX_LATTICES];
} jf_digest;

/* One allocation. */
typedef struct jf_remote_result {
    struct jf_remote_result *next;
    size_t bytes; /* of the digest and its lists */
    jf_digest digest;
} jf_remote_result;

uint64_t jf_wire_layout(const jf_param_table *table);

jf_remote_result *jf_remote_result_pack(const jf_result *result, bool with_still, jf_error *error);
/* Checks and copies the digest at the front of `rest`, and moves past it. */
jf_remote_result *jf_remote_result_take(jf_bytes *rest, jf_error *error);
/* The result's lists are the remote result's. */
void jf_remote_result_unpack(const jf_remote_result *remote, jf_result *result);
/* With those that follow it. */
void jf_remote_results_free(jf_remote_result *first);

/* Copies the front of `rest`, and moves past it. */
bool jf_bytes_take(jf_bytes *rest, void *to, size_t count, jf_error *error);

#endif
