/* What the running IOC takes from its machine. */
#ifndef JF_TESTS_USAGE_H
#define JF_TESTS_USAGE_H

#include <stdbool.h>

typedef struct usage {
    double megabytes; /* resident */
    double threads, descriptors;
} usage;

usage ioc_usage(void);
usage most_usage(usage first, usage second);
/* A sanitizer holds on to freed memory, so the resident size then says nothing. */
bool is_sanitized(void);
/* The memory in use on all GPUs, by any process. NaN without nvidia-smi. */
double gpu_megabytes(void);
/* IOCs started from now on have ordinary threads even as root, so that a flood of frames starves
 * neither the test nor the machine. */
void forgo_real_time(void);

#endif
