/* Every row's value at one moment, for a host to post. Its results and their lists are one frame's.
 * It does not change during the call that brings it, so reading it takes no lock. */
#ifndef JF_ANALYSER_SNAPSHOT_H
#define JF_ANALYSER_SNAPSHOT_H

#include "analyser/rows.h"

typedef struct jf_snapshot jf_snapshot;
typedef void jf_poster(void *context, const jf_snapshot *snapshot);

JF_BEGIN_C

/* The severity is a choice's own, or that of Status for StatusMessage. */
jf_severity jf_snapshot_read(const jf_snapshot *snapshot, const jf_param *row, jf_value *value);
size_t jf_snapshot_read_list(const jf_snapshot *snapshot, const jf_param *row, double *values,
                             size_t capacity);

/* Whether a result or a list needs posting, after the snapshot before. Any other row may. */
bool jf_snapshot_renews(const jf_snapshot *snapshot, const jf_param *row);

/* The frame of the results, without its pixels; NULL before the first. */
const jf_frame *jf_snapshot_frame(const jf_snapshot *snapshot);

/* It holds all that the host was told before this time, on the clock of jf_now. */
double jf_snapshot_horizon(const jf_snapshot *snapshot);

JF_END_C

#endif
