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

typedef struct jf_link jf_link;

typedef struct jf_network {
    /* Does not wait for the PV to connect. */
    jf_link *(*open)(const char *name, jf_error *error);
    /* One at a time. The reply lives until the next call. */
    bool (*call)(jf_link *link, jf_bytes request, double seconds, jf_bytes *reply, jf_error *error);
    /* From any thread: makes the call in progress fail, and all later ones. */
    void (*interrupt)(jf_link *link);
    void (*close)(jf_link *link);
} jf_network;

/* How much of a detector's stream reaches the analyser over the network. */
typedef enum jf_feed { JF_FEED_NONE, JF_FEED_WHOLE, JF_FEED_SHARE } jf_feed;

/* A frame's time as a worker would get it over the network, in seconds since 1990. */
typedef double jf_stamp_reader(const jf_frame *frame);

JF_BEGIN_C

/* Before GatherWorkers is set. The network must outlive the analyser. */
void jf_analyser_use_network(jf_analyser *analyser, const jf_network *network);
/* For a host whose frames' time_stamp is another. */
void jf_analyser_use_stamps(jf_analyser *analyser, jf_stamp_reader *read_stamp);
void jf_analyser_note_feed(jf_analyser *analyser, jf_feed feed);

/* From now on the latest results are kept for gatherers. */
bool jf_analyser_open_outbox(jf_analyser *analyser, jf_error *error);
/* Answers a gatherer, on any thread. It waits a tenth of a second for results, and for the frames
 * in flight if it reads the defect sums. The reply is left in `buffer`. */
bool jf_analyser_answer(jf_analyser *analyser, jf_bytes request, jf_buffer *buffer, jf_bytes *reply,
                        jf_error *error);

JF_END_C

#endif
