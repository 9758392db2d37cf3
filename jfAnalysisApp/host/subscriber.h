/* Takes frames from an NTNDArray PV, all of them or a share, for the stand-alone IOC. It is driven
 * through the rows of jf_subscriber_table, from any thread. */
#ifndef JF_HOST_SUBSCRIBER_H
#define JF_HOST_SUBSCRIBER_H

#include "analyser/collection.h"
#include "host/attributes.h"
#include "host/served.h"

/* One update of the PV. */
typedef struct jf_update {
    jf_frame frame;   /* its owner is NULL if there is no new frame; else it must be released */
    jf_origin origin; /* its serial is 0 unless a plugin has said where the frame belongs */
    bool overrun;     /* frames before it were lost */
    jf_attribute_reader *read_attribute;
    const void *source; /* for that, during the call */
} jf_update;

/* Called one at a time, on the network's threads. */
typedef struct jf_stream_listener {
    void *context;
    void (*connection)(void *context, bool is_up, const char *cause);
    void (*update)(void *context, const jf_update *update);
    void (*unreadable)(void *context, const char *cause); /* in place of an update */
} jf_stream_listener;

typedef struct jf_stream jf_stream;

typedef struct jf_stream_calls {
    /* `request` is a pvRequest. It does not wait for the PV to connect. */
    jf_stream *(*open)(const char *name, const char *request, const jf_stream_listener *listener,
                       jf_error *error);
    /* The listener is not called afterwards, but its frames live until they are released. */
    void (*close)(jf_stream *stream);
    void (*release)(void *owner);
} jf_stream_calls;

/* Called with no lock held that reading a row takes. They may not write to the subscriber. */
typedef struct jf_subscriber_host {
    void *context;
    /* It must not wait, and releases the frame when it is done with it. */
    void (*take)(void *context, const jf_update *update);
    void (*feed)(void *context, jf_feed feed);
    /* Rows have changed other than by a write. Throttled. */
    void (*changed)(void *context);
    /* A subscription waits for this, so that no frame meets settings that are half restored. */
    bool (*is_ready)(void *context);
} jf_subscriber_host;

typedef struct jf_subscriber jf_subscriber;

extern const jf_param_table jf_subscriber_table;

jf_subscriber *jf_subscriber_create(const jf_stream_calls *streams, const jf_subscriber_host *host,
                                    jf_error *error);
void jf_subscriber_destroy(jf_subscriber *subscriber);
jf_served jf_serve_subscriber(jf_subscriber *subscriber);

#endif
