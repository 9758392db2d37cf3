/* What a host lends the analyser so that it can gather, and what it asks of one that is a worker.
 * The engine makes and reads the messages; the host only carries them, over pvAccess. */
#ifndef JF_FEATURES_CLUSTER_NETWORK_H
#define JF_FEATURES_CLUSTER_NETWORK_H

#include "base/base.h"

/* Follows a worker's prefix to give the PV that answers gatherers. */
#define JF_SHARE_SUFFIX "Share"

typedef struct jf_bytes {
    const void *data;
    size_t count;
} jf_bytes;

typedef struct jf_connection jf_connection;

typedef struct jf_network {
    /* Does not wait for the PV to connect. */
    jf_connection *(*open)(const char *name, jf_error *error);
    /* One at a time. The reply lives until the next call. */
    bool (*call)(jf_connection *connection, jf_bytes request, double seconds, jf_bytes *reply,
                 jf_error *error);
    /* From any thread: makes the call in progress fail, and all later ones. */
    void (*interrupt)(jf_connection *connection);
    void (*close)(jf_connection *connection);
} jf_network;

JF_BEGIN_C

/* Before GatherWorkers is set. The network must outlive the analyser. */
void jf_analyser_use_network(jf_analyser *analyser, const jf_network *network);

/* From now on the latest results are kept for gatherers. */
bool jf_analyser_open_outbox(jf_analyser *analyser, jf_error *error);
/* Answers a gatherer, on any thread. It waits a tenth of a second for results, and for the frames
 * in flight if it reads the defect sums. The reply is left in `buffer`. */
bool jf_analyser_answer(jf_analyser *analyser, jf_bytes request, jf_buffer *buffer, jf_bytes *reply,
                        jf_error *error);

JF_END_C

#endif
