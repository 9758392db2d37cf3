/* How much memory the process can count on. */
#ifndef JF_HOST_MEMORY_H
#define JF_HOST_MEMORY_H

#include "base/base.h"

JF_BEGIN_C

/* Bytes: the host's, or its container's limit if that is less. */
double jf_host_memory(void);

JF_END_C

#endif
