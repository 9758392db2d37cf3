/* Short lives of an analyser, which between them use every mode, file and command. */
#ifndef JF_TESTS_SCRIPTS_H
#define JF_TESTS_SCRIPTS_H

#include "base/base.h"

enum { REEL_FRAMES = 12, MOST_SCRIPTS = 20 };

typedef struct reel {
    jf_frame frames[REEL_FRAMES];
    int count;
} reel;

/* Its words, which white space separates:
 *
 *   Name=Value   waits for the frames so far, then writes. A value @name is a scratch file
 *   #first-last  submits those frames of the reel
 *   ^number      submits one from pinned memory
 *   ?Name        must not read 0 unless something has failed
 *   wait         waits as a client of RunWait does
 *   rest         leaves the analyser time for the work that it does when no frames come
 *
 * A script can be played again, since it first sets whatever it later changes. */
typedef struct script {
    const char *name;
    void (*prepare)(reel *made); /* also writes the files that the words read */
    const char *words;
    bool remembers; /* a frame's result depends on the frames before it */
    bool needs_no_gpu;
} script;

extern const script scripts[];
extern const size_t script_count;

/* By the start of its name. */
const script *script_named(const char *name);
void reel_free(reel *made);

#endif
