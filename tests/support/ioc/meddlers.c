#include "support/ioc/meddlers.h"

#include <cadef.h>
#include <epicsEvent.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "base/worker.h"
#include "support/ioc/ioc.h"
#include "support/scenes.h"

enum { CLIENTS = 3 };
static const double ANSWER_SECONDS = 120;

typedef struct meddler {
    const targets *chosen;
    jf_random random;
    int puts;
    pthread_t thread;
    chid channels[MOST_TARGETS];
    epicsEventId completed;
    meddling seen;
} meddler;

/* What one put sends. */
typedef struct payload {
    chtype type;
    size_t count;
    double number;
    char text[JF_TEXT_SIZE + 1];
} payload;

void targets_add(targets *chosen, const jf_param *rows, size_t count)
{
    for (const jf_param *row = rows; row < rows + count; row++) {
        if (chosen->count == MOST_TARGETS)
            testAbort("there are too many PVs");
        if (row->role == JF_SETTING || row->role == JF_COMMAND)
            chosen->rows[chosen->count++] = row;
    }
}

#define ONE_OF(random, array) ((array)[jf_random_below(random, JF_COUNT(array))])

/* Half are harmless, or the analysis would spend its time refusing frames. */
static double random_number(const jf_param *row, jf_random *random)
{
    static const double wild[] = {NAN, INFINITY, -INFINITY, DBL_MAX, -1e30, 1e-300,    -1,
                                  0.5, 15,       65535,     1e9,     4e9,   INT32_MAX, INT32_MIN};
    const double edges[] = {row->least, row->most, row->least - 1, row->most + 1, 0, 1, 2, 3};
    jf_value usual = {.number = row->role == JF_COMMAND};
    if (row->initial)
        jf_param_parse(row, row->initial, &usual, &(jf_error){""});
    const uint32_t kind = jf_random_below(random, 10);
    if (kind < 4)
        return usual.number;
    if (kind < 6)
        return ONE_OF(random, wild);
    if (kind < 8 || row->kind == JF_CHOICE || row->most <= 0)
        return ONE_OF(random, edges);
    return fmax(row->least, random_scale(random, fmin(1e-3, row->most), row->most));
}

static void write_path(const targets *chosen, jf_random *random, char text[JF_TEXT_SIZE + 1])
{
    uint32_t files = 0;
    while (chosen->files[files])
        files++;
    const char *name = chosen->files[jf_random_below(random, JF_MAX(files, 1U))];
    snprintf(text, JF_TEXT_SIZE, "%s", one_in(random, 3) ? "" : scratch_path("%s", name).text);
}

/* Whatever might be taken for a path lies in the scratch folder. */
static void write_text(const meddler *own, const jf_param *row, jf_random *random, payload *made)
{
    static const char *const words[] = {"",         "ReplayAngle", "ReplayFrame", "JFNumSpots",
                                        "0",        "0,0,99",      "-1",          "%s%n%s%n",
                                        "JF:Ana2:", "JF:Ana1:",    "JF:Absent",   "\xff\xfe\t\"$(P",
                                        "CAM1",     "ANA1",        "ANA2",        "HDF1"};
    if (strstr(row->name, "File") || strstr(row->name, "Folder"))
        write_path(own->chosen, random, made->text);
    else
        snprintf(made->text, sizeof made->text, "%s",
                 row->initial && !one_in(random, 3) ? row->initial : ONE_OF(random, words));
    if (one_in(random, 8)) {
        const size_t start =
            (size_t)snprintf(made->text, JF_TEXT_SIZE, "%.400s", scratch_path("%s", "").text);
        memset(made->text + start, 'x', JF_TEXT_SIZE - start - jf_random_below(random, 3));
    }
}

static payload random_payload(meddler *own, const jf_param *row, chid channel)
{
    static const char *const not_numbers[] = {"", "abc", "1e999", "0x", "99999999999999999999"};
    payload made = {.type = DBR_STRING, .count = 1};
    if (row->kind == JF_TEXT) {
        write_text(own, row, &own->random, &made);
        if (ca_field_type(channel) == DBF_STRING)
            made.text[MAX_STRING_SIZE - 1] = '\0';
        else
            made.type = DBR_CHAR,
            made.count = JF_MIN(strlen(made.text) + 1, ca_element_count(channel));
    } else if (one_in(&own->random, 30)) {
        snprintf(made.text, sizeof made.text, "%s", ONE_OF(&own->random, not_numbers));
    } else {
        made.type = DBR_DOUBLE;
        made.number = random_number(row, &own->random);
        snprintf(made.text, sizeof made.text, "%.10g", made.number);
    }
    return made;
}

static void signal_completion(struct event_handler_args event)
{
    epicsEventMustTrigger(event.usr);
}

/* A put to RunWait or Acquire lasts as long as its run, which may have no end. */
static bool send_and_wait(meddler *own, const jf_param *row, chid channel, const payload *sent)
{
    const void *value = sent->type == DBR_DOUBLE ? (const void *)&sent->number : sent->text;
    if (strcmp(row->name, "RunWait") == 0 || strcmp(row->name, "Acquire") == 0)
        return ca_array_put(sent->type, sent->count, channel, value) == ECA_NORMAL;
    return ca_array_put_callback(sent->type, sent->count, channel, value, signal_completion,
                                 own->completed) == ECA_NORMAL &&
           ca_flush_io() == ECA_NORMAL &&
           epicsEventWaitWithTimeout(own->completed, ANSWER_SECONDS) == epicsEventOK;
}

static void put_one(meddler *own)
{
    const size_t place = jf_random_below(&own->random, (uint32_t)own->chosen->count);
    const jf_param *row = own->chosen->rows[place];
    const payload sent = random_payload(own, row, own->channels[place]);
    const double started = jf_now();
    if (getenv("JF_TEST_VERBOSE"))
        testDiag("%.3f %s=%.60s", started, row->name, sent.text);
    if (!send_and_wait(own, row, own->channels[place], &sent))
        ioc_abort("%s=%.60s does not complete", row->name, sent.text);
    if (jf_now() - started > own->seen.slowest)
        own->seen.slowest = jf_now() - started, own->seen.slowest_name = row->name;
    own->seen.most_megabytes = fmax(own->seen.most_megabytes, ioc_resident_megabytes());
}

static void ignore_refusal(struct exception_handler_args event)
{
    (void)event;
}

static void *run_client(void *context)
{
    meddler *own = context;
    ca_context_create(ca_enable_preemptive_callback);
    ca_add_exception_event(ignore_refusal, NULL);
    for (size_t i = 0; i < own->chosen->count; i++) {
        char name[128];
        snprintf(name, sizeof name, "JF:%s%s", own->chosen->prefix, own->chosen->rows[i]->name);
        ca_create_channel(name, NULL, NULL, 0, &own->channels[i]);
    }
    if (ca_pend_io(ANSWER_SECONDS) != ECA_NORMAL)
        testAbort("not every PV of %s connects", own->chosen->prefix);
    for (int i = 0; i < own->puts; i++)
        put_one(own);
    /* The answer to a read follows the puts that were not waited for. */
    dbr_string_t unused;
    ca_get(DBR_STRING, own->channels[0], unused);
    ca_pend_io(ANSWER_SECONDS);
    for (size_t i = 0; i < own->chosen->count; i++)
        ca_clear_channel(own->channels[i]);
    ca_context_destroy();
    return NULL;
}

meddling meddle(const targets *chosen, int puts_each, jf_random random)
{
    static meddler clients[CLIENTS];
    meddling all = {.puts = CLIENTS * puts_each, .slowest_name = ""};
    jf_error error;
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = (meddler){chosen, jf_random_branch(random, i), puts_each,
                               .completed = epicsEventMustCreate(epicsEventEmpty)};
        require(jf_thread_start(&clients[i].thread, "meddler", run_client, &clients[i], &error),
                &error);
    }
    for (const meddler *own = clients; own < clients + CLIENTS; own++) {
        pthread_join(own->thread, NULL);
        epicsEventDestroy(own->completed);
        all.most_megabytes = fmax(all.most_megabytes, own->seen.most_megabytes);
        if (own->seen.slowest > all.slowest)
            all.slowest = own->seen.slowest, all.slowest_name = own->seen.slowest_name;
    }
    return all;
}
