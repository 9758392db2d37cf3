/* A worker's side of gathering: it keeps its latest results, and answers whoever asks for them or
 * for its defect sums. A question takes nothing away, so it can be asked again, and by several. */
#include <stdlib.h>
#include <string.h>

#include "features/cluster/gather.h"

enum { MOST_RESULTS = 1 << 15, MOST_BYTES = 128 << 20 };
/* A reply of results is copied under the features' lock. */
enum { RESULTS_REPLY_BYTES = 1 << 20, PIECE_BYTES = 8 << 20 };

static const double wait_seconds = 0.1, forgotten_sums_seconds = 30;
/* For so long after a gatherer has last asked for them, stills give whole reflections. */
static const double stills_seconds = 10;

struct jf_outbox {
    /* Under the features' lock. */
    pthread_cond_t news;
    jf_remote_result *results[MOST_RESULTS]; /* by serial */
    uint64_t oldest, next;
    size_t bytes;
    uint64_t stills_asker;
    double stills_until;

    pthread_mutex_t lock; /* for the rest; taken alone */
    jf_defect_sums sums;  /* that a gatherer is fetching */
    uint64_t sums_serial;
    double sums_asked;
};

jf_outbox *jf_outbox_create(jf_error *error)
{
    jf_outbox *outbox = jf_allocate(1, sizeof *outbox, error);
    if (outbox) {
        jf_condition_init(&outbox->news);
        pthread_mutex_init(&outbox->lock, NULL);
    }
    return outbox;
}

static void forget_oldest(jf_outbox *outbox)
{
    jf_remote_result *remote = outbox->results[outbox->oldest++ % MOST_RESULTS];
    outbox->bytes -= remote ? remote->bytes : 0;
    free(remote);
}

void jf_outbox_destroy(jf_outbox *outbox)
{
    if (!outbox)
        return;
    while (outbox->oldest < outbox->next)
        forget_oldest(outbox);
    jf_defect_sums_free(&outbox->sums);
    pthread_cond_destroy(&outbox->news);
    pthread_mutex_destroy(&outbox->lock);
    free(outbox);
}

bool jf_outbox_takes_stills(const jf_outbox *outbox)
{
    return outbox->stills_until > 0 && jf_now() < outbox->stills_until;
}

void jf_outbox_add(jf_outbox *outbox, jf_remote_result *remote)
{
    while (outbox->next - outbox->oldest == MOST_RESULTS || outbox->bytes > MOST_BYTES)
        forget_oldest(outbox);
    outbox->results[outbox->next++ % MOST_RESULTS] = remote;
    outbox->bytes += remote ? remote->bytes : 0;
    pthread_cond_broadcast(&outbox->news);
}

/* A reply that is being written. */
typedef struct message {
    jf_buffer *buffer;
    size_t used;
} message;

static bool append(message *out, const void *data, size_t count, jf_error *error)
{
    if (!jf_buffer_reserve(out->buffer, out->used + count, error))
        return false;
    memcpy((char *)out->buffer->data + out->used, data, count);
    out->used += count;
    return true;
}

/* With the features' lock. */
static bool append_results(jf_gather *gather, double since, jf_results_reply *head, message *out,
                           jf_error *error)
{
    const jf_outbox *outbox = gather->outbox;
    head->horizon = jf_read_queue(&gather->services).horizon;
    for (; head->next < outbox->next; head->next++) {
        const jf_remote_result *remote = outbox->results[head->next % MOST_RESULTS];
        if (!remote || remote->digest.arrived < since)
            continue;
        if (out->used >= RESULTS_REPLY_BYTES) {
            head->horizon = remote->digest.arrived;
            break;
        }
        if (!append(out, &remote->digest, remote->bytes, error))
            return false;
        head->count++;
    }
    return true;
}

/* With the features' lock. Returns whether the asker has changed its mind. A gatherer that asks
 * itself has its own run's word. */
static bool follow_need(jf_gather *gather, const jf_request *request)
{
    jf_outbox *outbox = gather->outbox;
    const bool had_asked = request->asker == outbox->stills_asker && jf_outbox_takes_stills(outbox);
    if (request->asker == gather->instance || (!request->needs_stills && !had_asked))
        return false;
    outbox->stills_asker = request->asker;
    outbox->stills_until = request->needs_stills ? jf_now() + stills_seconds : 0;
    pthread_mutex_lock(gather->services.queue_lock);
    jf_runs_serve_stills(gather->runs, outbox->stills_until);
    pthread_mutex_unlock(gather->services.queue_lock);
    return had_asked != (request->needs_stills != 0);
}

static bool answer_results(jf_gather *gather, const jf_request *request, message *out,
                           jf_error *error)
{
    jf_outbox *outbox = gather->outbox;
    const double asked = jf_now();
    jf_results_reply head = {.instance = gather->instance};
    const uint64_t from = request->source == head.instance ? request->from : 0;
    if (!append(out, &head, sizeof head, error))
        return false;
    pthread_mutex_lock(gather->services.lock);
    const double deadline = follow_need(gather, request) ? asked : asked + wait_seconds;
    while (outbox->next <= from && jf_now() < deadline)
        jf_condition_wait(&outbox->news, gather->services.lock, deadline);
    head.next = JF_MIN(JF_MAX(from, outbox->oldest), outbox->next);
    const bool ok = append_results(gather, asked - request->oldest, &head, out, error);
    jf_read_compared_settings(gather, head.settings);
    pthread_mutex_unlock(gather->services.lock);
    head.now = jf_now();
    memcpy(out->buffer->data, &head, sizeof head);
    return ok;
}

typedef struct sums_reading {
    jf_defect_sums sums;
    jf_sums_origin origin;
} sums_reading;

static bool read_sums(void *self, void *context, jf_error *error)
{
    const jf_gather *gather = self;
    sums_reading *reading = context;
    return !jf_pipeline_describe_origin(gather->services.pipeline, &reading->origin) ||
           jf_pipeline_read_sums(gather->services.pipeline, &reading->sums, error);
}

/* A gatherer that asks itself has its own sums anyway. */
static bool answer_sums(jf_gather *gather, const jf_request *request, message *out, jf_error *error)
{
    jf_outbox *outbox = gather->outbox;
    jf_sums_reply head = {.instance = gather->instance};
    sums_reading reading = {0};
    if (request->asker == head.instance)
        return append(out, &head, sizeof head, error);
    const bool ok = jf_run_between_frames(&gather->services, read_sums, &reading, error);
    head.fingerprint = reading.sums.fingerprint;
    head.frames = reading.sums.frames;
    head.cell_count = reading.sums.cell_count;
    head.origin = reading.origin;
    pthread_mutex_lock(&outbox->lock);
    jf_defect_sums_free(&outbox->sums);
    outbox->sums = reading.sums;
    outbox->sums_asked = jf_now();
    head.serial = ++outbox->sums_serial;
    pthread_mutex_unlock(&outbox->lock);
    return ok && append(out, &head, sizeof head, error);
}

/* With the outbox's lock. A piece holds cells or pixels, never both. */
static bool append_piece(jf_outbox *outbox, const jf_request *request, message *out,
                         jf_error *error)
{
    const jf_defect_sums *sums = &outbox->sums;
    const size_t cells = sums->cell_count * sizeof *sums->cells;
    const size_t end = cells + sums->pixel_count * sizeof *sums->pixels, from = request->from;
    if (request->source != outbox->sums_serial || from >= end)
        return jf_fail(error, "another gatherer asked for the defect sums meanwhile");
    const size_t count = JF_MIN((from < cells ? cells : end) - from, (size_t)PIECE_BYTES);
    const char *data = from < cells ? (const char *)sums->cells + from
                                    : (const char *)sums->pixels + (from - cells);
    const bool ok = append(out, data, count, error);
    outbox->sums_asked = jf_now();
    if (from + count == end)
        jf_defect_sums_free(&outbox->sums);
    return ok;
}

static bool answer_piece(jf_outbox *outbox, const jf_request *request, message *out,
                         jf_error *error)
{
    pthread_mutex_lock(&outbox->lock);
    const bool ok = append_piece(outbox, request, out, error);
    pthread_mutex_unlock(&outbox->lock);
    return ok;
}

/* The copy is large, and a gatherer that refused it or died never fetches its end. */
static void drop_forgotten_sums(jf_outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    if (jf_now() > outbox->sums_asked + forgotten_sums_seconds)
        jf_defect_sums_free(&outbox->sums);
    pthread_mutex_unlock(&outbox->lock);
}

bool jf_outbox_answer(jf_gather *gather, jf_bytes request, jf_buffer *buffer, jf_bytes *reply,
                      jf_error *error)
{
    jf_request asked;
    message out = {buffer, 0};
    if (!jf_bytes_take(&request, &asked, sizeof asked, error) ||
        asked.layout != jf_wire_layout(gather->services.table) || asked.question > JF_ASK_PIECE)
        return jf_fail(error, "it answers only a gatherer of its own release, " JF_VERSION);
    drop_forgotten_sums(gather->outbox);
    const bool ok = asked.question == JF_ASK_RESULTS ? answer_results(gather, &asked, &out, error)
                    : asked.question == JF_ASK_SUMS
                        ? answer_sums(gather, &asked, &out, error)
                        : answer_piece(gather->outbox, &asked, &out, error);
    *reply = (jf_bytes){buffer->data, out.used};
    return ok;
}
