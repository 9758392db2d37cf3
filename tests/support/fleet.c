#include "support/fleet.h"

#include <epicsThread.h>
#include <stdlib.h>
#include <string.h>

#include "support/contents.h"

static const double PATIENCE_SECONDS = 60;

member fleet[FLEET_SIZE];

struct jf_connection {
    member *target; /* NULL if the name is no member's */
    jf_buffer reply;
    uint64_t noise;
    bool is_connected;
};

static jf_connection *open_link(const char *name, jf_error *error)
{
    static atomic_uint links;
    const unsigned number = (unsigned)(name[1] - '0');
    jf_connection *link = jf_allocate(1, sizeof *link, error);
    if (link)
        *link = (jf_connection){name[0] == 'W' && number < FLEET_SIZE ? &fleet[number] : NULL,
                                .noise = ++links};
    return link;
}

static bool happens(jf_connection *link, int percent)
{
    return (int)(next_noise(&link->noise) % 100) < percent;
}

static void damage(jf_connection *link, jf_bytes *reply)
{
    for (uint32_t bytes = next_noise(&link->noise) % 200; bytes > 0; bytes--)
        ((uint8_t *)link->reply.data)[next_noise(&link->noise) % reply->count] =
            (uint8_t)next_noise(&link->noise);
    if (happens(link, 20))
        reply->count = next_noise(&link->noise) % reply->count;
}

static bool call_link(jf_connection *link, jf_bytes request, double seconds, jf_bytes *reply,
                      jf_error *error)
{
    (void)seconds;
    member *target = link->target;
    if (!target || target->is_cut_off)
        return jf_fail(error, "it is out of reach");
    if (!link->is_connected)
        epicsThreadSleep(target->connecting_seconds);
    link->is_connected = true;
    if (!jf_analyser_answer(target->analyser, request, &link->reply, reply, error))
        return false;
    if (happens(link, target->damaged_percent))
        damage(link, reply);
    return !happens(link, target->lost_percent) || jf_fail(error, "its reply was lost");
}

/* Every call here ends by itself. */
static void interrupt_link(jf_connection *link)
{
    (void)link;
}

static void close_link(jf_connection *link)
{
    free(link->reply.data);
    free(link);
}

static void finish_frame(void *context, const jf_result *result)
{
    while (((member *)context)->is_held)
        epicsThreadSleep(0.005);
    free(result->frame.owner);
}

void fleet_open(const rig *bench, const char *settings)
{
    static const jf_network network = {open_link, call_link, interrupt_link, close_link};
    for (int i = 0; i < FLEET_SIZE; i++) {
        member *own = &fleet[i];
        *own = (member){0};
        own->analyser =
            jf_analyser_create(&(jf_host){own, .frame_done = finish_frame}, &own->error);
        require(own->analyser && jf_analyser_open_outbox(own->analyser, &own->error), &own->error);
        jf_analyser_use_network(own->analyser, &network);
        member_set(i,
                   bench->config.engine.backend == JF_BACKEND_GPU ? "Backend=GPU" : "Backend=CPU");
        member_set(i, "CpuThreads=1 DisplayRate=0 GatherFoldPeriod=0");
        member_set(i, settings);
    }
}

void fleet_close(void)
{
    for (int i = 0; i < FLEET_SIZE; i++)
        member_set(i, "GatherWorkers=");
    for (int i = 0; i < FLEET_SIZE; i++)
        jf_analyser_destroy(fleet[i].analyser);
}

bool member_try(int number, const char *name, const char *value)
{
    return jf_analyser_set(fleet[number].analyser, name, value, &fleet[number].error);
}

void member_set(int number, const char *words)
{
    char copy[4 * JF_TEXT_SIZE], *rest;
    snprintf(copy, sizeof copy, "%s", words);
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const size_t length = strcspn(word, "=");
        word[length] = '\0';
        require(member_try(number, word, word + length + 1), &fleet[number].error);
    }
}

static const jf_param *row_named(const char *name)
{
    jf_error error;
    const jf_param *row = jf_param_find(&jf_analyser_table, name, &error);
    require(row, &error);
    return row;
}

static jf_value read_value(int number, const char *name)
{
    jf_value value;
    jf_analyser_read(fleet[number].analyser, row_named(name), &value);
    return value;
}

double member_number(int number, const char *name)
{
    return read_value(number, name).number;
}

size_t member_list(int number, const char *name, double *values, size_t capacity)
{
    return jf_analyser_read_list(fleet[number].analyser, row_named(name), values, capacity);
}

bool member_comes_to(int number, const char *name, double value)
{
    for (const double deadline = jf_now() + PATIENCE_SECONDS; jf_now() < deadline;) {
        if (member_number(number, name) == value)
            return true;
        epicsThreadSleep(0.005);
    }
    testDiag("%s is %g, not %g", name, member_number(number, name), value);
    return false;
}

bool member_comes_to_say(int number, const char *name, const char *words)
{
    for (const double deadline = jf_now() + PATIENCE_SECONDS; jf_now() < deadline;) {
        if (strstr(read_value(number, name).text, words))
            return true;
        epicsThreadSleep(0.005);
    }
    testDiag("%s is \"%s\"", name, read_value(number, name).text);
    return false;
}

void member_send(int number, jf_frame frame, int32_t id, double time_stamp)
{
    frame.data = frame.owner = memcpy(must_allocate(frame.bytes), frame.data, frame.bytes);
    frame.id = id;
    frame.time_stamp = time_stamp;
    if (!jf_analyser_submit(fleet[number].analyser, &frame))
        testAbort("frame %d was not taken", id);
}
