/* Reads an array with an event to a row, and the first two or more of jf_event_columns. */
#ifndef JF_PIPELINE_INPUTS_EVENT_LIST_H
#define JF_PIPELINE_INPUTS_EVENT_LIST_H

#include "stages/events/events.h"

enum { JF_LEAST_EVENT_COLUMNS = 2, JF_MAX_EVENT_ROWS = 1 << 24 };

/* Start from zeros. It holds one array's events at a time. */
typedef struct jf_event_reader {
    jf_hit_span list;
    size_t bad_rows;
    jf_error first_fault; /* names the first bad row; empty if there is none */
    jf_buffer events, decoded;
} jf_event_reader;

JF_BEGIN_C

/* Refuses an array whose shape or type cannot be an event list's. */
bool jf_events_check_shape(const jf_frame *frame, jf_error *error);
/* Leaves out bad rows and padding. A failure leaves an empty list. */
bool jf_events_read(jf_event_reader *reader, const jf_frame *frame, jf_error *error);
void jf_events_free(jf_event_reader *reader);

JF_END_C

#endif
