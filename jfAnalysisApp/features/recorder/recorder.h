/* Writes results to a results file (docs/files.md) on a thread of its own.
 *
 *   recorder = jf_recorder_open(path, table, options, &error);
 *   jf_recorder_add(recorder, result);     for each frame
 *   jf_recorder_end(recorder, &end);       for each collection whose source tells of its end
 *   jf_recorder_close(recorder, &error);
 *
 * A frame is in the file about a second after it was added, or at once if it is a scan's last.
 * A file that is deleted, moved or replaced meanwhile is put back, with every frame.
 * Any thread may call any function, but none during or after the close. Errors name the file. */
#ifndef JF_FEATURES_RECORDER_RECORDER_H
#define JF_FEATURES_RECORDER_RECORDER_H

#include "analyser/rows.h"

typedef struct jf_recorder jf_recorder;

/* All zeros suit a live run. */
typedef struct jf_recorder_options {
    bool replaces;      /* earlier results at the path; otherwise the new file is given a number */
    bool waits;         /* for room in the queue; otherwise a frame that finds none is lost */
    size_t queue_bytes; /* the most that it may grow to; 0 is 512 MiB */
    /* Unless it is NULL, called on the recorder's thread with a mishap that it has got over,
     * or with NULL when the state has a new error. */
    void (*tell)(void *context, const jf_error *news);
    void *context;
} jf_recorder_options;

typedef struct jf_recorder_state {
    char path[JF_TEXT_SIZE]; /* with its number, if it was given one */
    uint64_t written, lost;  /* frames; the others that were added are in the queue */
    jf_error error;          /* why frames are not reaching a file at that path; or empty */
} jf_recorder_state;

/* Refuses a path that holds anything but earlier results. */
jf_recorder *jf_recorder_open(const char *path, const jf_param_table *table,
                              jf_recorder_options options, jf_error *error);
/* Stands for one that could not be opened: its error stays, and every frame is lost. NULL if there
 * is no memory. */
jf_recorder *jf_recorder_refused(const jf_param_table *table, const jf_error *refusal);
/* Copies the result. False if the frame is lost. A frame that is analysed again keeps its row. */
bool jf_recorder_add(jf_recorder *recorder, const jf_result *result);
/* After that collection's frames. */
void jf_recorder_end(jf_recorder *recorder, const jf_collection_end *end);
/* For frames that have no result to add. */
void jf_recorder_count_lost(jf_recorder *recorder, uint64_t frames);
/* Returns when every frame added so far is in the file, or false if writing has failed. */
bool jf_recorder_flush(jf_recorder *recorder, jf_error *error);
/* Quick: it never waits for the disk. */
jf_recorder_state jf_recorder_read(jf_recorder *recorder);
/* Flushes first, and takes NULL. A file that was offered no frame is removed. */
bool jf_recorder_close(jf_recorder *recorder, jf_error *error);

#endif
