/* Plays a script on an analyser, and keeps digests of all that comes out. */
#ifndef JF_TESTS_PLAYING_H
#define JF_TESTS_PLAYING_H

#include "sabotage/scripts.h"

enum { MOST_PLAYED = 32 };

typedef struct played_frame {
    bool was_taken, has_message;
    int results; /* calls to the host */
    jf_frame_status status;
    uint64_t digest;
} played_frame;

typedef struct performance {
    played_frame frames[MOST_PLAYED];
    int sent, latest;
    int refused_twice; /* writes */
    int refused, zeros;
    bool lacks_defects;                /* their list was refused twice */
    uint64_t hits, defects, readbacks; /* digests */
    jf_error complaint;                /* the first promise that was broken */
} performance;

/* Start from zeros. */
typedef struct theatre {
    jf_analyser *analyser;
    performance now;
    bool is_resting; /* in a script that rests, no frame is marked as the last */
    bool skips_rests;
} theatre;

#define complain(own, ...)                                                                         \
    ((own)->now.complaint.text[0] ? (void)0 : jf_error_set(&(own)->now.complaint, __VA_ARGS__))

bool theatre_open(theatre *own);
/* A write that is refused is tried once more. */
void play_words(theatre *own, const char *words, const reel *frames);
/* The same, and then checks the counters and takes the last digests. */
void play_script(theatre *own, const script *life, const reel *frames);
/* Makes the analyser forget its frames and its alarms, but not its settings. */
void start_over(theatre *own);

jf_error theatre_text(const theatre *own, const char *name);
bool theatre_says(const theatre *own, const char *name, const char *words);
/* Of a frame's results and lists, save for the versions and what depends on timing. */
uint64_t digest_of(const jf_result *result);

#endif
