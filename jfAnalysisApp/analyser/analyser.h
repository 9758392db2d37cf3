/* What the hosts need of the analyser beyond jfAnalysis.h: access by rows of the parameter table.
 */
#ifndef JF_ANALYSER_ANALYSER_H
#define JF_ANALYSER_ANALYSER_H

#include "base/params.h"
#include "pipeline/result.h"
#include "stages/config.h"
#include "stages/defects.h"

enum { JF_LIST_LENGTH = 65535, JF_PROVENANCE_SIZE = 2048 };

/* The most elements that a JF_LIST row holds. */
static inline size_t jf_list_length(const jf_param *param)
{
    return param->length ? param->length : (size_t)JF_LIST_LENGTH;
}

/* A small frame still costs its NDArray and its attributes. */
static inline double jf_held_bytes(const jf_frame *frame)
{
    return (double)JF_MAX(frame->bytes, frame->buffer_bytes) + 4096;
}

/* A frame's lists as tables of doubles, for files and NDArrays. */
typedef struct jf_list_format {
    const char *name; /* such as "spots" or "predicted" */
    const char *const *columns;
    size_t column_count;
    size_t (*row_count)(const jf_result *result);
    void (*fill_row)(const jf_result *result, size_t row, double *values);
} jf_list_format;

typedef enum jf_queueing {
    JF_QUEUED,
    JF_QUEUED_OVERDUE, /* it has no room to wait its turn, so it and those ahead must go on now */
    JF_NOT_QUEUED      /* it is lost: it counts as dropped, and gets no call */
} jf_queueing;

JF_BEGIN_C

/* A JF_RESULT row's value is jf_param_number(row, &result->scalars). */
extern const jf_param_table jf_analyser_table;
extern const jf_list_format jf_spot_format, jf_reflection_format, jf_intensity_format,
    jf_lattice_format, jf_shell_format, jf_profile_format;
extern const jf_list_format jf_photon_format, jf_cluster_format, jf_amplitude_format,
    jf_event_format;

/* Checks the value, loads any file it names and runs any command, so it may take seconds and waits
 * for frames in flight: hold no lock that a jf_host call takes. A refusal raises Status. */
bool jf_analyser_write(jf_analyser *analyser, const jf_param *param, const jf_value *value,
                       jf_error *error);
/* Gives a write of the host's own setting the same effect on Status. `error` is NULL if it was
 * accepted; `param` must last as long as the analyser. */
void jf_analyser_note_write(jf_analyser *analyser, const jf_param *param, const jf_error *error);
/* Quick. The severity is a choice's own, or that of Status for StatusMessage. */
jf_severity jf_analyser_read(jf_analyser *analyser, const jf_param *param, jf_value *value);
/* Copies a JF_LIST row, and returns its length. During a display call all lists and results
 * belong to one frame. */
size_t jf_analyser_read_list(jf_analyser *analyser, const jf_param *param, double *values,
                             size_t capacity);
/* 0 for a list of the displayed frame. A run's or the preview's has another number, which stays the
 * same for as long as the list does. */
uint64_t jf_analyser_list_version(jf_analyser *analyser, const jf_param *param);

/* As jf_analyser_offer, for a thread that must not wait for the host's calls either. All frames
 * together may hold `most_bytes`. */
jf_queueing jf_analyser_enqueue(jf_analyser *analyser, const jf_frame *frame, double most_bytes);
/* After JF_QUEUED_OVERDUE, some thread that may wait for the host calls this until it returns
 * false. An overdue frame's frame_done follows its pass_on at once, ahead of those of earlier
 * frames. */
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
/* All verdicts, brought up to date, in an array that the caller frees. */
jf_defect *jf_analyser_list_defects(jf_analyser *analyser, size_t *count, jf_error *error);

/* The defaults of the parameter table, for driving a pipeline directly. */
void jf_config_defaults(jf_config *config);

JF_END_C

#endif
