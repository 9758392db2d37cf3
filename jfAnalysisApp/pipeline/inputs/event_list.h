/* Reads an event list: an array with a hit to a row, and the first two or more of jf_event_columns.
 */
#ifndef JF_PIPELINE_INPUTS_EVENT_LIST_H
#define JF_PIPELINE_INPUTS_EVENT_LIST_H

#include "stages/events/events.h"

enum { JF_LEAST_EVENT_COLUMNS = 2, JF_MAX_EVENT_ROWS = 1 << 24 };

/* Start from zeros. It holds one array's hits at a time. */
typedef struct jf_event_reader {
    jf_hit_span list;
    size_t bad_rows;
    jf_error first_fault; /* names the first bad row; empty if there is none */
    jf_buffer hits, decoded;
} jf_event_reader;

JF_BEGIN_C

/* Refuses an array that cannot be an event list. It looks at no row. */
bool jf_events_check(const jf_frame *frame, jf_error *error);
/* The part of that which needs no data. */
bool jf_events_check_shape(const jf_frame *frame, jf_error *error);
/* Leaves out bad rows and padding. A failure leaves an empty list. */
bool jf_events_read(jf_event_reader *events, const jf_frame *frame, jf_error *error);
void jf_events_free(jf_event_reader *events);

JF_END_C

#endif
