/* What `run`, `process`, `predict` and `index` share: an analyser, the user's settings, and results
 * going to files.
 *
 *   open; set what the input gives; choose_sources; apply_settings; start;
 *   wait_for_room and submit for each frame; finish; close */
#ifndef JF_CLI_SESSION_H
#define JF_CLI_SESSION_H

#include <semaphore.h>
#include <stdatomic.h>

#include "analyser/wedges.h"
#include "cli/picture.h"
#include "cli/progress.h"
#include "cli/tables.h"
#include "features/recorder/recorder.h"
#include "io/nexus/nxmx_writer.h"

typedef struct jf_numbers {
    double *values;
    size_t count;
} jf_numbers;

/* What indexing found over a whole command. */
typedef struct jf_crystals {
    uint32_t indexed; /* frames */
    /* A rotation's latest lattice, or the still's that indexes the most spots. */
    int32_t frame;
    jf_crystal best;
    jf_model model;
    jf_wedges wedges;
} jf_crystals;

typedef struct jf_session {
    const jf_call *call;
    jf_analyser *analyser;
    sem_t room; /* for further frames in flight */
    atomic_bool output_failed;
    /* For a command that writes no frame's results: it gets them, on the output thread. */
    void (*observe)(void *observer, const jf_result *result);
    void *observer;
    /* Between start and finish, the rest belongs to the analyser's output thread. */
    jf_tables tables;
    jf_recorder *recorder;     /* NULL without pixels */
    jf_nxmx_writer *converted; /* NULL unless PassConverted asks for converted.h5 */
    int32_t *error_pixels;     /* stand for a frame that was not converted */
    uint32_t scan_frames;
    unsigned families; /* of the lists */
    bool has_pixels, indexes, takes_pedestals, has_run;
    jf_crystals crystals;
    jf_error index_reason; /* why the frame with the most spots was not indexed */
    int32_t unindexed_frame, unindexed_spots;
    jf_error output_error;
    jf_progress progress;
    uint32_t done, unanalysed;
    uint64_t spots, predicted, integrated, photons, clusters, malformed;
    double occupancy; /* summed over the frames */
    int32_t first_unanalysed;
    jf_error first_cause;
    jf_overlay overlay; /* of the frame for the picture */
} jf_session;

/* Close the session even if this fails. */
bool jf_session_open(jf_session *session, const jf_call *call, jf_error *error);
void jf_session_close(jf_session *session);

jf_config jf_session_config(const jf_session *session);
bool jf_session_set(jf_session *session, const char *name, double number, jf_error *error);
/* Whether there is a run, with a RunMode of this label. */
bool jf_run_is(const jf_session *session, const char *mode);
jf_value jf_session_read(const jf_session *session, const char *name);
/* The caller frees the values. */
bool jf_session_read_list(const jf_session *session, const char *name, jf_numbers *list,
                          jf_error *error);

/* Applies the user's settings that name files or choose among sources; or each half. */
bool jf_session_choose_sources(jf_session *session, jf_error *error);
bool jf_session_choose_header(jf_session *session, jf_error *error);
bool jf_session_choose_other_sources(jf_session *session, jf_error *error);
/* Applies the others, each of which overrides just that value of the files'. */
bool jf_session_apply_settings(jf_session *session, jf_error *error);

bool jf_session_start(jf_session *session, uint32_t frames, unsigned in_flight, bool has_pixels,
                      jf_error *error);
/* With `observe`, these take the place of start and finish. The second waits for the frames and for
 * any run's answer, and the third runs the user's commands. */
bool jf_session_begin(jf_session *session, uint32_t frames, unsigned in_flight, bool has_pixels,
                      jf_error *error);
bool jf_session_end(jf_session *session, jf_error *error);
bool jf_session_run_commands(jf_session *session, jf_error *error);
/* False once the results can no longer be written. */
bool jf_session_wait_for_room(jf_session *session);
/* Waits for the results, runs the user's commands, closes the files and prints the summary.
 * Frames that were not analysed are no failure here. */
bool jf_session_finish(jf_session *session, jf_error *error);
/* Fails with the cause of the first frame that was not analysed. */
bool jf_session_check_frames(const jf_session *session, jf_error *error);
/* Of image `index`, where `frames` are played from image `first` on. */
jf_origin jf_origin_in_file(uint32_t first, uint32_t frames, uint32_t index);

/* The result must have a lattice. `model` is that lattice with its refined geometry. */
void jf_crystals_note(jf_crystals *found, const jf_result *result, const jf_model *model);
void jf_crystals_print_cell(const jf_crystals *found);
/* Writes indexed.expt if there is a lattice. */
bool jf_crystals_save(const jf_session *session, const char *frames_path, jf_error *error);

/* Once the session knows what it will write, and before it does. */
bool jf_claim_results(const jf_session *session, jf_error *error);
/* The same for `process`. */
bool jf_claim_processed(const jf_call *call, bool rotates, jf_error *error);
/* And for `merge`, which replaces only a merge's files. */
bool jf_claim_merged(const jf_call *call, jf_error *error);
/* Call these once any run has ended. */
bool jf_write_run_files(const jf_session *session, jf_error *error);
void jf_print_summary(const jf_session *session, double seconds, size_t defects);

#endif
