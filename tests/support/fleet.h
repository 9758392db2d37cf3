/* Analysers in one process that gather from each other, over a network that a test can disturb. */
#ifndef JF_TESTS_FLEET_H
#define JF_TESTS_FLEET_H

#include <stdatomic.h>

#include "features/cluster/network.h"
#include "support/rig.h"

enum { FLEET_SIZE = 4 };

/* Member n has the prefix "Wn:". */
typedef struct member {
    jf_analyser *analyser;
    jf_error error; /* of the last write */
    atomic_bool is_cut_off;
    atomic_int lost_percent, damaged_percent; /* of its replies */
    atomic_bool is_held;                      /* its results stay in the analyser for the while */
    double connecting_seconds;                /* that a link's first call takes to get there */
} member;

extern member fleet[FLEET_SIZE];

/* Every member gets the rig's back end and these settings. */
void fleet_open(const rig *bench, const char *settings);
void fleet_close(void);

bool member_try(int number, const char *name, const char *value);
/* "Name=Value" words, which must all be accepted. */
void member_set(int number, const char *words);
double member_number(int number, const char *name);
size_t member_list(int number, const char *name, double *values, size_t capacity);
/* Both wait a while for it; a text that never comes is shown. */
bool member_comes_to(int number, const char *name, double value);
bool member_comes_to_say(int number, const char *name, const char *words);
/* Submits a copy. */
void member_send(int number, jf_frame frame, int32_t id, double time_stamp);

#endif
