/* Takes frames in. */
#include <stdlib.h>

#include "analyser/frame_ids.h"
#include "analyser/inside.h"

static void find_first_waiting(jf_analyser *analyser, jf_entry *from)
{
    while (from && from->state != JF_WAITING)
        from = from->next;
    analyser->first_waiting = from;
}

jf_entry *jf_take_waiting(jf_analyser *analyser, jf_entry_state state)
{
    jf_entry *entry = analyser->first_waiting;
    entry->state = state;
    analyser->waiting--;
    find_first_waiting(analyser, entry->next);
    pthread_cond_broadcast(&analyser->progress);
    return entry;
}

void jf_drop_oldest(jf_analyser *analyser)
{
    analyser->held_bytes += jf_held_bytes(&jf_take_waiting(analyser, JF_DROPPED)->frame);
    analyser->unfinished--;
    pthread_cond_signal(&analyser->output_work);
}

/* A frame that is analysed again keeps its place, and leaves a restart to the next new one. */
static void follow_scan(jf_scan_tracker *scan, int32_t version, const jf_frame *frame)
{
    if (scan->started && frame->repeat)
        return;
    if (!scan->started || scan->restart_asked || scan->version != version || frame->first ||
        jf_ids_between(scan->first_id, frame->id) < 0)
        scan->first_id = frame->id;
    scan->started = true;
    scan->restart_asked = false;
    scan->version = version;
}

static int64_t place_in_scan(jf_analyser *analyser, const jf_frame *frame)
{
    const jf_settings *settings = &analyser->setup.settings;
    const int64_t frames = settings->scan_frames;
    follow_scan(&analyser->scan, analyser->setup.scan_version, frame);
    const int64_t place = jf_ids_between(
        settings->scan_first_id < 0 ? analyser->scan.first_id : settings->scan_first_id, frame->id);
    return frames > 0 ? (place % frames + frames) % frames : place;
}

/* A frame that a source sends twice in a row has the same id and time stamp. */
static bool is_sent_again(jf_scan_tracker *scan, const jf_frame *frame)
{
    const bool again = frame->time_stamp != 0 && scan->previous_id == frame->id &&
                       scan->previous_time == frame->time_stamp;
    scan->previous_id = frame->id;
    scan->previous_time = frame->time_stamp;
    return again;
}

static void append(jf_analyser *analyser, jf_entry *entry)
{
    *(analyser->last ? &analyser->last->next : &analyser->first) = entry;
    analyser->last = entry;
    analyser->taken++;
    if (entry->state == JF_SKIPPED) {
        analyser->held_bytes += jf_held_bytes(&entry->frame);
        pthread_cond_signal(&analyser->output_work);
        return;
    }
    analyser->waiting++;
    analyser->unfinished++;
    if (!analyser->first_waiting)
        analyser->first_waiting = entry;
    jf_call_input(analyser);
}

/* Whether one more frame can be held back without analysis, should that be needed. */
static bool has_room(const jf_analyser *analyser, const jf_frame *frame)
{
    const bool needs_holding = frame->skip || analyser->waiting >= analyser->queue_size;
    return !needs_holding || !analyser->first ||
           analyser->held_bytes + jf_held_bytes(frame) <=
               1e6 * analyser->setup.settings.hold_megabytes;
}

static bool take(jf_analyser *analyser, const jf_frame *frame, bool waits)
{
    const double arrived = jf_now();
    jf_entry *entry = malloc(sizeof *entry);
    if (!entry)
        jf_health_note_loss(analyser->health, &(jf_error){"out of memory"},
                            "Frame %d could not be queued", frame->id);
    pthread_mutex_lock(&analyser->lock);
    while (waits && !analyser->stopping && analyser->waiting >= analyser->queue_size)
        pthread_cond_wait(&analyser->progress, &analyser->lock);
    jf_entry made = {.state = frame->skip ? JF_SKIPPED : JF_WAITING,
                     .frame = *frame,
                     .arrived = arrived,
                     .hurried = !waits};
    made.frame.repeat |= is_sent_again(&analyser->scan, frame);
    made.place_in_scan = place_in_scan(analyser, &made.frame);
    made.ticket = jf_answers_admit(analyser, &made.frame);
    const bool taken = entry && !analyser->stopping && (waits || has_room(analyser, frame));
    if (taken) {
        if (!frame->skip && analyser->waiting >= analyser->queue_size)
            jf_drop_oldest(analyser);
        *entry = made;
        append(analyser, entry);
    } else {
        jf_result result;
        jf_result_unanalysed(&result, &made.frame, JF_FRAME_DROPPED);
        jf_board_count(&analyser->board, &result, arrived, arrived);
        jf_answers_count(analyser, &made.ticket, &result, arrived);
        jf_request_display(analyser);
        free(entry);
    }
    pthread_mutex_unlock(&analyser->lock);
    return taken;
}

bool jf_analyser_submit(jf_analyser *analyser, const jf_frame *frame)
{
    return take(analyser, frame, true);
}

bool jf_analyser_offer(jf_analyser *analyser, const jf_frame *frame)
{
    return take(analyser, frame, false);
}

void jf_analyser_drain(jf_analyser *analyser)
{
    pthread_mutex_lock(&analyser->lock);
    const uint64_t taken = analyser->taken;
    analyser->draining++;
    analyser->awaited = taken;
    pthread_cond_signal(&analyser->output_work);
    while (analyser->displayed < taken)
        pthread_cond_wait(&analyser->progress, &analyser->lock);
    analyser->draining--;
    pthread_mutex_unlock(&analyser->lock);
    jf_await_hits(analyser);
}

void jf_analyser_set_queue_size(jf_analyser *analyser, int size)
{
    pthread_mutex_lock(&analyser->lock);
    analyser->queue_size = JF_MAX(size, 1);
    pthread_cond_broadcast(&analyser->progress);
    pthread_mutex_unlock(&analyser->lock);
}

int jf_analyser_queue_free(jf_analyser *analyser)
{
    pthread_mutex_lock(&analyser->lock);
    const int room = JF_MAX(analyser->queue_size - analyser->waiting, 0);
    pthread_mutex_unlock(&analyser->lock);
    return room;
}

void jf_analyser_count_dropped(jf_analyser *analyser, uint64_t frames)
{
    pthread_mutex_lock(&analyser->lock);
    analyser->board.state.offered += (double)frames;
    analyser->board.state.dropped += (double)frames;
    jf_request_display(analyser);
    pthread_mutex_unlock(&analyser->lock);
}
