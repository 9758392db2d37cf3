/* What the hosts need of the analyser beyond jfAnalysis.h. */
#ifndef JF_ANALYSER_ANALYSER_H
#define JF_ANALYSER_ANALYSER_H

#include "analyser/collection.h"
#include "analyser/provenance.h"
#include "analyser/snapshot.h"

/* A small frame still costs its NDArray and its attributes. */
static inline double jf_held_bytes(const jf_frame *frame)
{
    return (double)JF_MAX(frame->bytes, frame->buffer_bytes) + 4096;
}

typedef enum jf_queueing {
    JF_QUEUED,
    JF_QUEUED_OVERDUE, /* it has no room to wait its turn, so it and those ahead must go on now */
    JF_NOT_QUEUED      /* it is lost: it counts as dropped, and gets no call */
} jf_queueing;

JF_BEGIN_C

/* The table is one of features, and must outlast the analyser. */
jf_analyser *jf_analyser_create_with(const jf_param_table *features, const jf_host *host,
                                     jf_error *error);

/* Once, before the first frame. In place of jf_host's display call, `post` gets a snapshot, on a
 * thread of its own that no frame waits for; source_finished is polled there too. This returns
 * after the first. Under a DisplayRate of 0 every frame has its snapshot. */
bool jf_analyser_post_with(jf_analyser *analyser, jf_poster *post, jf_error *error);
/* Returns when the rows have been displayed as they are now, whatever DisplayRate is. */
void jf_analyser_await_display(jf_analyser *analyser);

/* Checks the value, loads any file it names and runs any command, so it may take seconds and waits
 * for frames in flight: hold no lock that a jf_host call takes. A refusal raises Status. */
bool jf_analyser_write(jf_analyser *analyser, const jf_param *row, const jf_value *value,
                       jf_error *error);
/* Gives a write of the host's own setting the same effect on Status. `error` is NULL if it was
 * accepted; `row` must last as long as the analyser. */
void jf_analyser_note_write(jf_analyser *analyser, const jf_param *row, const jf_error *error);
/* A row as it is now; rows that must agree are better read from a snapshot. */
jf_severity jf_analyser_read(jf_analyser *analyser, const jf_param *row, jf_value *value);
size_t jf_analyser_read_list(jf_analyser *analyser, const jf_param *row, double *values,
                             size_t capacity);

/* As jf_analyser_offer, for a thread that must not wait for the host's calls either. All frames
 * together may hold `most_bytes`. */
jf_queueing jf_analyser_enqueue(jf_analyser *analyser, const jf_frame *frame, double most_bytes);
/* After JF_QUEUED_OVERDUE, a thread that may wait for the host calls this until it returns false.
 * An overdue frame's frame_done follows its pass_on at once, ahead of those of earlier frames. */
bool jf_analyser_pass_on_overdue(jf_analyser *analyser);
/* Whether frames will soon be lost unless pass_on returns. */
bool jf_analyser_is_nearly_full(jf_analyser *analyser);
/* How many frames may wait for analysis. */
void jf_analyser_set_queue_size(jf_analyser *analyser, int size);
int jf_analyser_queue_free(jf_analyser *analyser);
/* After the last of its frames that will come. */
void jf_analyser_end_acquisition(jf_analyser *analyser, const jf_acquisition_end *end);
/* Counts frames of which nothing at all could be kept as offered and dropped. */
void jf_analyser_count_dropped(jf_analyser *analyser, uint64_t frames);
void jf_analyser_note_feed(jf_analyser *analyser, jf_feed feed);
/* The least number of worker threads while CpuThreads is 0. */
void jf_analyser_set_least_threads(jf_analyser *analyser, int threads);

/* False if a source that was chosen by name has nothing to give. */
bool jf_analyser_check_sources(jf_analyser *analyser, jf_error *error);
/* Keeps the values of files that were chosen by name, but lets single ones be overridden. */
void jf_analyser_open_sources(jf_analyser *analyser);
/* Between these two, saved settings may be written in any order. The provenance, which is empty if
 * none was saved, then says which source each value of the experiment was from. */
void jf_analyser_begin_restore(jf_analyser *analyser);
void jf_analyser_end_restore(jf_analyser *analyser, const char *provenance);
void jf_analyser_read_provenance(jf_analyser *analyser, char text[JF_PROVENANCE_SIZE]);
/* What the next frame will be analysed with. Its mask lives until a setting changes. */
void jf_analyser_read_config(jf_analyser *analyser, jf_config *config);

JF_END_C

#endif
