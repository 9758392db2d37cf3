/* Writes results to a results file (docs/files.md) on a thread of its own.
 *
 *   recorder = jf_recorder_open(path, options, &error);
 *   jf_recorder_add(recorder, result);     for each frame
 *   jf_recorder_close(recorder, &error);
 *
 * A frame is in the file about a second after it was added, or at once if it is a scan's last.
 * Any thread may call any function, but none during or after the close. Errors name the file. */
#ifndef JF_ANALYSER_RECORDER_H
#define JF_ANALYSER_RECORDER_H

#include "analyser/result.h"

typedef struct jf_recorder jf_recorder;

/* All zeros suit a live run. */
typedef struct jf_recorder_options {
    bool replaces;      /* earlier results at the path; otherwise the new file is given a number */
    bool waits;         /* for room in the queue; otherwise a frame that finds none is lost */
    size_t queue_bytes; /* the most that it may grow to; 0 is 512 MiB */
} jf_recorder_options;

typedef struct jf_recorder_state {
    char path[JF_TEXT_SIZE]; /* with its number, if it was given one */
    uint64_t written, lost;  /* frames; the others that were added are in the queue */
    jf_error error; /* empty until writing fails; the file then keeps what it has, and no more */
} jf_recorder_state;

JF_BEGIN_C

/* Refuses a path that holds anything but earlier results. */
jf_recorder *jf_recorder_open(const char *path, jf_recorder_options options, jf_error *error);
/* Copies the result. False if the frame is lost. */
bool jf_recorder_add(jf_recorder *recorder, const jf_result *result);
/* Returns when every frame added so far is in the file, or false if writing has failed. */
bool jf_recorder_flush(jf_recorder *recorder, jf_error *error);
/* Quick: it never waits for the disk. */
jf_recorder_state jf_recorder_read(jf_recorder *recorder);
/* Flushes first, and takes NULL. A file that got no frame is removed. */
bool jf_recorder_close(jf_recorder *recorder, jf_error *error);

JF_END_C

#endif
