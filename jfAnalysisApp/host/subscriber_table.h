/* The struct behind the rows of jf_subscriber_table. */
#ifndef JF_HOST_SUBSCRIBER_TABLE_H
#define JF_HOST_SUBSCRIBER_TABLE_H

#include "host/subscriber.h"

typedef enum jf_connection {
    JF_CONNECTION_OFF,
    JF_CONNECTION_UP,
    JF_CONNECTION_DOWN
} jf_connection;

typedef struct jf_subscription {
    char name[JF_TEXT_SIZE], group[JF_TEXT_SIZE];
    int32_t enable, trigger, block, queue_size;
} jf_subscription;

typedef struct jf_subscriber_counts {
    double frames, old, overruns, missing, unreadable, connections;
} jf_subscriber_counts;

typedef struct jf_subscriber_values {
    jf_subscription asked;
    jf_subscriber_counts counts;
    int32_t connection; /* jf_connection */
    int32_t latest_id;
    char message[JF_TEXT_SIZE];
} jf_subscriber_values;

/* The labels are the fields of an NTNDArray. */
extern const jf_choice jf_distributor_triggers[];

#endif
