#include "support/ioc/cluster.h"

#include <epicsThread.h>
#include <epicsUnitTest.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double PATIENCE_SECONDS = 60;

void detector_start(void)
{
    ioc_start_example(PLUGIN_IOC, "pvaDetector");
    pv_set("Ana1:EnableCallbacks=0 Pva1:ArrayCallbacks=0"); /* behind the file's own writes */
}

void worker_set(int number, const char *format, ...)
{
    char words[4 * JF_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    pv_set("W%d-%s", number, words);
}

double worker_get(int number, const char *name)
{
    char full_name[128];
    snprintf(full_name, sizeof full_name, "W%d-%s", number, name);
    return pv_get(full_name);
}

void worker_join(int number)
{
    setenv("JF_QUEUE_SIZE", "1000", true);
    worker_start(number);
    unsetenv("JF_QUEUE_SIZE");
    worker_set(number, "Ana1:ClearStatus=0 CpuThreads=1");
    worker_set(number, "pva1:ResetCounters=0 PvQueueSize=1000");
}

bool pv_comes_to_say(const char *name, const char *words)
{
    const double deadline = jf_now() + PATIENCE_SECONDS;
    while (!strstr(pv_text(name).text, words) && jf_now() < deadline)
        epicsThreadSleep(0.02);
    return pv_says(name, words);
}

bool pv_comes_to_equal(const char *name, double value)
{
    const double deadline = jf_now() + PATIENCE_SECONDS;
    while (pv_get(name) != value && jf_now() < deadline)
        epicsThreadSleep(0.02);
    return pv_get(name) == value;
}

void worker_subscribe(int number, const char *group)
{
    char name[64];
    snprintf(name, sizeof name, "W%d-pva1:PvConnection_RBV", number);
    worker_set(number, "pva1:PvGroup=%s PvName=" CLUSTER_IMAGE " PvEnable=Enable", group);
    if (!pv_comes_to_say(name, "Up"))
        ioc_abort("worker %d does not connect", number);
}
