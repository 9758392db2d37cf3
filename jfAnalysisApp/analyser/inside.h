/* Inside the analyser. Frames wait in one list, in the order in which they came. The input thread
 * hands them to the pipeline, and between frames runs whatever else needs the pipeline; the output
 * thread takes them off the front, and makes every call to the host. */
#ifndef JF_ANALYSER_INSIDE_H
#define JF_ANALYSER_INSIDE_H

#include <pthread.h>
#include <stdatomic.h>

#include "analyser/answers.h"
#include "analyser/board.h"
#include "analyser/collection.h"
#include "analyser/conditions.h"
#include "features/cluster/gather.h"
#include "features/cluster/outbox.h"

typedef enum jf_entry_state {
    JF_WAITING,
    JF_TAKEN, /* by the input thread */
    JF_IN_FLIGHT,
    JF_DROPPED,
    JF_SKIPPED,
    JF_OVERDUE,     /* as the next, but it keeps its pixels until it has been passed on */
    JF_TURNED_AWAY, /* counted as dropped already; it keeps a place in the record, but no pixels */
    JF_ENDING       /* no frame, but the end of a collection */
} jf_entry_state;

typedef struct jf_entry {
    struct jf_entry *next;
    jf_entry_state state;
    jf_frame frame;
    jf_frame_place place;
    jf_experiment experiment;
    jf_conditions conditions;
    jf_collection_end end;
    jf_acquisition_end ended;
    double arrived;
    bool hurried;      /* it was offered, by a caller that does not wait */
    bool is_passed_on; /* ahead of its result, which is therefore not used */
    int32_t settings_version;
    unsigned families; /* of the lists that its settings make */
    jf_ticket ticket;
} jf_entry;

/* Work for the input thread. It runs with no lock held. */
typedef bool jf_task(jf_analyser *analyser, void *context, jf_error *error);

typedef struct jf_errand {
    jf_task *task;
    void *context;
    jf_error *error;
    bool ok;
} jf_errand;

/* The output thread owns the stream. The rest is changed under `lock`. */
typedef struct jf_merging {
    jf_event_stream *stream;
    jf_hit_listener *listener;
    void *context;
    int32_t source; /* 1 + the input mode of the run's hits; 0 for none */
    bool was_fed;
    bool has_news;           /* the stream has lists or a new state */
    uint64_t asked, settled; /* requests to wait for the stream */
} jf_merging;

struct jf_analyser {
    jf_host host;
    jf_pipeline *pipeline;
    jf_health *health; /* the pipeline's */
    pthread_t input_thread, output_thread;
    bool has_input_thread, has_output_thread;
    atomic_bool input_called; /* set with every signal of input_work, for polling */
    pthread_mutex_t writing;  /* one write or errand at a time; taken before `lock` */
    jf_shadow shadow;         /* the last one found; under `writing` */

    pthread_mutex_t recording; /* taken before `lock` */
    jf_recorder *recorder;     /* changed only with all three locks held */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t input_work, output_work, progress;
    bool stopping;
    jf_setup setup; /* changed with both locks held, save what the driver says */
    jf_board board;
    jf_collections collections;
    jf_condition_keeper conditions;
    int32_t scan_restarts; /* by command */
    jf_errand *errand;
    jf_merging merging;
    jf_answers answers;
    jf_gather gather;
    jf_outbox *outbox; /* if the host serves gatherers */

    jf_entry *first, *last, *first_waiting;
    jf_entry *first_to_pass; /* the oldest that the host has not passed on */
    bool is_passing;         /* some thread is handing frames to the host */
    int passers;             /* threads that do so, or wait to */
    int waiting, overdue, queue_size;
    int unfinished;                      /* entries that wait for analysis or are in it */
    double held_bytes;                   /* the entries' jf_idle_bytes */
    double all_bytes, most_bytes;        /* in all entries */
    uint64_t taken, finished, displayed; /* entries */
    int draining;
    uint64_t awaited; /* frames that the latest drain waits for */
    bool display_due;
};

static inline bool jf_holds_frame(const jf_entry *entry)
{
    return entry->state != JF_TURNED_AWAY && entry->state != JF_ENDING;
}

/* What counts towards HoldMemory. An image's further thresholds only go along with it. */
static inline double jf_idle_bytes(const jf_entry *entry)
{
    const bool is_idle = entry->state == JF_DROPPED || entry->state == JF_SKIPPED;
    return is_idle && !entry->place.is_further_threshold ? jf_held_bytes(&entry->frame) : 0;
}

void *jf_input_thread(void *argument);
void *jf_output_thread(void *argument);
/* With `writing` held: runs a task on the input thread, between frames. */
bool jf_run_errand(jf_analyser *analyser, jf_task *task, void *context, jf_error *error);
/* Likewise with `writing` held. */
bool jf_do_command(jf_analyser *analyser, jf_command command, jf_error *error);
bool jf_run_shadow_command(jf_analyser *analyser, jf_command command, jf_error *error);

/* saving.c, with no lock held. */
void jf_record_result(jf_analyser *analyser, const jf_result *result);
void jf_record_end(jf_analyser *analyser, const jf_collection_end *end);
/* With `lock` held, which the second releases for a while. */
void jf_record_lost(jf_analyser *analyser, uint64_t frames);
void jf_record_gathered(jf_analyser *analyser, const jf_worker_link *lane,
                        const jf_result *gathered);
/* With `writing` held. An empty path ends the recording, and so does one that was refused, lest the
 * next sample's frames go into the last one's file. */
void jf_end_refused_recording(jf_analyser *analyser, const jf_param *param,
                              const jf_error *refusal);
bool jf_replace_recorder(jf_analyser *analyser, jf_recorder **recorder, const char *path,
                         jf_error *error);
bool jf_flush_results(jf_analyser *analyser, jf_error *error);
bool jf_save_found_model(jf_analyser *analyser, jf_error *error);

/* mode_commands.c, with `writing` held. Loading does nothing for a setting that is no such file. */
bool jf_load_mode_file(jf_analyser *analyser, const jf_param *param, const char *path,
                       jf_error *error);
bool jf_run_mode_command(jf_analyser *analyser, jf_command command, jf_error *error);

/* merging.c, with `lock` not held. The output thread merges; any other may wait until the hits of
 * the frames that are out have been merged, and their lists delivered and displayed. */
bool jf_start_merging(jf_analyser *analyser, jf_error *error);
void jf_merge_hits(jf_analyser *analyser, jf_result *result);
void jf_await_hits(jf_analyser *analyser);
/* On the output thread: publishes the hits that are still open. */
void jf_end_merging(jf_analyser *analyser);

/* With no lock held: waits until the frames that have come so far are out. */
void jf_await_frames(jf_analyser *analyser);

/* The rest need `lock` held. A deadline is on the clock of jf_now, or infinite. */
void jf_wait_until(jf_analyser *analyser, pthread_cond_t *condition, double deadline);
jf_place_rules jf_rules_in_force(const jf_analyser *analyser);
void jf_call_input(jf_analyser *analyser);
jf_entry *jf_take_waiting(jf_analyser *analyser, jf_entry_state state);
/* Hands a frame's result to the outbox and to the analyser's own lane, if they are in use. */
void jf_share_result(jf_analyser *analyser, const jf_ticket *ticket, const jf_result *result,
                     double arrived);
/* Between these, no other thread hands frames to the host. */
void jf_begin_passing(jf_analyser *analyser);
void jf_end_passing(jf_analyser *analyser);
/* Between those: passes `first_to_pass` on unanalysed. It releases `lock` for a while. */
void jf_pass_on_oldest(jf_analyser *analyser);
/* The result of an entry that is not analysed. */
void jf_describe_unanalysed(const jf_analyser *analyser, const jf_entry *entry, jf_result *result);
/* Gives up the analysis of the oldest waiting frame. */
void jf_drop_oldest(jf_analyser *analyser);
/* Brings the board's state rows up to date. */
void jf_refresh_board(jf_analyser *analyser);
void jf_request_display(jf_analyser *analyser);

#endif
