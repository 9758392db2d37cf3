#include "support/ioc/usage.h"

#include <dirent.h>
#include <epicsUnitTest.h>
#include <linux/capability.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "support/ioc/ioc.h"

static double count_entries(const char *folder)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)ioc_pid(), folder);
    DIR *listing = opendir(path);
    if (!listing)
        return testAbort("cannot read %s", path), 0;
    double count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

usage ioc_usage(void)
{
    return (usage){ioc_resident_megabytes(), count_entries("task"), count_entries("fd")};
}

usage most_usage(usage first, usage second)
{
    return (usage){fmax(first.megabytes, second.megabytes), fmax(first.threads, second.threads),
                   fmax(first.descriptors, second.descriptors)};
}

bool is_sanitized(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return true;
#else
    return false;
#endif
}

double gpu_megabytes(void)
{
    char line[64];
    double mebibytes = 0;
    FILE *answer =
        popen("nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits 2>&1", "r");
    while (answer && fgets(line, sizeof line, answer))
        mebibytes += strtod(line, NULL);
    return answer && pclose(answer) == 0 ? 1.048576 * mebibytes : NAN;
}

/* Either call fails only for a user who has no such privilege to lose. */
void forgo_real_time(void)
{
    prctl(PR_CAPBSET_DROP, CAP_SYS_NICE);
    setrlimit(RLIMIT_RTPRIO, &(struct rlimit){0, 0});
}
