#include "host/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A control group with no limit says "max". */
static double limit_in(const char *path)
{
    char line[32] = "";
    FILE *file = fopen(path, "r");
    const double bytes = file && fgets(line, sizeof line, file) ? strtod(line, NULL) : 0;
    if (file)
        fclose(file);
    return bytes > 0 ? bytes : INFINITY;
}

double jf_host_memory(void)
{
    return fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
                fmin(limit_in("/sys/fs/cgroup/memory.max"),
                     limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes")));
}
