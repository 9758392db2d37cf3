/* Channel Access clients, each on a thread of its own, that write random values to random PVs. */
#ifndef JF_TESTS_MEDDLERS_H
#define JF_TESTS_MEDDLERS_H

#include "base/params.h"
#include "sim/random.h"

enum { MOST_TARGETS = 600 };

typedef struct targets {
    const char *prefix; /* such as "Ana1:" */
    const jf_param *rows[MOST_TARGETS];
    size_t count;
    const char *const *files; /* names in the scratch folder, ended by NULL */
} targets;

typedef struct meddling {
    int puts;
    double slowest; /* seconds */
    const char *slowest_name;
    double most_megabytes; /* of the IOC */
} meddling;

void targets_add(targets *chosen, const jf_param *rows, size_t count);
/* Returns when each client has made its puts. One that does not complete aborts the test.
 * JF_TEST_VERBOSE shows them all. */
meddling meddle(const targets *chosen, int puts_each, jf_random random);

#endif
