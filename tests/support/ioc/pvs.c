#include "support/ioc/pvs.h"

#include <alarm.h>
#include <cadef.h>
#include <epicsEvent.h>
#include <epicsUnitTest.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "support/ioc/ioc.h"

enum { MOST_CHANNELS = 2000 };
static const double ANSWER_SECONDS = 60, COMPLETION_SECONDS = 600;

static chid channels[MOST_CHANNELS];
static size_t channel_count;

static void require(bool condition, const char *name, const char *failure)
{
    if (!condition)
        ioc_abort("%s %s", name, failure);
}

static void await_answer(int status, const char *name)
{
    require(status == ECA_NORMAL && ca_pend_io(ANSWER_SECONDS) == ECA_NORMAL, name,
            "does not answer");
}

/* A new search starts at once, where an old one backs off while the IOC boots. The old ones are
 * kept until one has connected: to clear a circuit's only channel closes it, and libca ignores a
 * server whose circuit is closing. */
void pv_open(void)
{
    enum { MOST_SEARCHES = 300 };
    chid searches[MOST_SEARCHES];
    int count = 0;
    ca_context_create(ca_enable_preemptive_callback);
    do
        require(count < MOST_SEARCHES && ca_create_channel("JF:Ana1:Status_RBV", NULL, NULL, 0,
                                                           &searches[count++]) == ECA_NORMAL,
                "the IOC", "does not start");
    while (ca_pend_io(ANSWER_SECONDS / MOST_SEARCHES) != ECA_NORMAL);
    channels[0] = searches[--count];
    channel_count = 1;
    while (count > 0)
        ca_clear_channel(searches[--count]);
}

void pv_close(void)
{
    while (channel_count > 0)
        ca_clear_channel(channels[--channel_count]);
    ca_context_destroy();
}

static chid channel_for(const char *name)
{
    char full_name[128];
    snprintf(full_name, sizeof full_name, "JF:%s", name);
    for (size_t i = 0; i < channel_count; i++)
        if (strcmp(ca_name(channels[i]), full_name) == 0)
            return channels[i];
    require(channel_count < MOST_CHANNELS &&
                ca_create_channel(full_name, NULL, NULL, 0, &channels[channel_count]) ==
                    ECA_NORMAL &&
                ca_pend_io(ANSWER_SECONDS) == ECA_NORMAL,
            name, "does not connect");
    return channels[channel_count++];
}

void pv_search(const char *name)
{
    char full_name[128];
    snprintf(full_name, sizeof full_name, "JF:%s", name);
    require(channel_count < MOST_CHANNELS &&
                ca_create_channel(full_name, NULL, NULL, 0, &channels[channel_count++]) ==
                    ECA_NORMAL,
            name, "cannot be searched for");
}

void pv_await_searches(void)
{
    await_answer(ECA_NORMAL, "a PV that was searched for");
}

pv_reading pv_read(const char *name)
{
    struct dbr_time_double got;
    await_answer(ca_get(DBR_TIME_DOUBLE, channel_for(name), &got), name);
    return (pv_reading){got.value, got.status, got.severity,
                        got.stamp.secPastEpoch + 1e-9 * got.stamp.nsec};
}

double pv_get(const char *name)
{
    return pv_read(name).number;
}

static bool holds_text(chid channel)
{
    return ca_field_type(channel) == DBF_CHAR && ca_element_count(channel) > 1;
}

pv_string pv_text(const char *name)
{
    pv_string got = {""};
    chid channel = channel_for(name);
    const unsigned long size = JF_MIN(ca_element_count(channel), (unsigned long)JF_TEXT_SIZE);
    await_answer(holds_text(channel) ? ca_array_get(DBR_CHAR, size, channel, got.text)
                                     : ca_get(DBR_STRING, channel, got.text),
                 name);
    return got;
}

bool pv_says(const char *name, const char *words)
{
    const pv_string got = pv_text(name);
    const bool found = strstr(got.text, words) != NULL;
    if (!found)
        testDiag("%s is \"%s\"", name, got.text);
    return found;
}

size_t pv_list(const char *name, double *values, size_t capacity)
{
    char length_field[128];
    snprintf(length_field, sizeof length_field, "%s.NORD", name);
    const size_t length = (size_t)pv_get(length_field);
    if (length > 0)
        await_answer(ca_array_get(DBR_DOUBLE, JF_MIN(length, capacity), channel_for(name), values),
                     name);
    return length;
}

bool pv_reaches(const char *name, double least)
{
    const double deadline = jf_now() + ANSWER_SECONDS;
    while (pv_get(name) < least && jf_now() < deadline)
        epicsThreadSleep(0.01);
    return pv_get(name) >= least;
}

void pv_await_end(const char *name)
{
    const double deadline = jf_now() + ANSWER_SECONDS;
    while (pv_get(name) != 0) {
        require(jf_now() < deadline, name, "does not end");
        epicsThreadSleep(0.01);
    }
}

static void count_update(struct event_handler_args event)
{
    ++*(atomic_int *)event.usr;
}

void pv_count_updates(const char *name, atomic_int *count)
{
    await_answer(ca_create_subscription(DBR_DOUBLE, 1, channel_for(name), DBE_VALUE, count_update,
                                        count, NULL),
                 name);
}

static void signal_completion(struct event_handler_args event)
{
    epicsEventMustTrigger(event.usr);
}

static bool put(const char *name, chtype type, size_t count, const void *value)
{
    epicsEventId done = epicsEventMustCreate(epicsEventEmpty);
    await_answer(
        ca_array_put_callback(type, count, channel_for(name), value, signal_completion, done),
        name);
    require(epicsEventWaitWithTimeout(done, COMPLETION_SECONDS) == epicsEventOK, name,
            "does not complete");
    epicsEventDestroy(done);
    char severity_field[128];
    snprintf(severity_field, sizeof severity_field, "%s.SEVR", name);
    return pv_get(severity_field) != INVALID_ALARM;
}

bool pv_put(const char *name, const char *text)
{
    chid channel = channel_for(name);
    if (holds_text(channel))
        return put(name, DBR_CHAR, JF_MIN(strlen(text) + 1, ca_element_count(channel)), text);
    dbr_string_t string;
    snprintf(string, sizeof string, "%s", text);
    return put(name, DBR_STRING, 1, string);
}

bool pv_put_number(const char *name, double number)
{
    return put(name, DBR_DOUBLE, 1, &number);
}

void pv_set(const char *format, ...)
{
    char words[8 * JF_TEXT_SIZE], name[128] = "", *rest;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const size_t length = strcspn(word, "=");
        const size_t kept = memchr(word, ':', length) ? 0 : strcspn(name, ":") + 1;
        snprintf(name + kept, sizeof name - kept, "%.*s", (int)length, word);
        require(word[length] && pv_put(name, word + length + 1), word, "is refused");
    }
}

void pv_send(const char *name, double number)
{
    await_answer(ca_put(DBR_DOUBLE, channel_for(name), &number), name);
}

bool pv_is_barred(const char *name)
{
    const dbr_char_t zero = 0;
    return ca_put(DBR_CHAR, channel_for(name), &zero) == ECA_NOWTACCESS;
}
