#include "pipeline/lattices/cell_memory.h"

/* Stills: in a row, that bear a cell out; and whose doubts are pooled. */
enum { CONFIRMING = 16, REMEMBERED = 8 };

/* Of the log odds of a still's likeliest half: the most that count, and the mean that raises a
 * doubt. One still in a few dozen has that mean by chance, so a few need more between them. */
static const double most_pooled_odds = 12, doubtful_mean = 4, doubtful_surplus = 1.5;

static bool is_same_volume(double own, double other)
{
    return fabs(own - other) < 0.2 * own;
}

static double trusted_volume(const jf_cell_record *record)
{
    return record->likely >= CONFIRMING ? record->volume : 0;
}

/* A class at the edge of the noise shows on some stills and not on others. Those that miss it would
 * all report the smaller cell, so they share the doubts of the others of that cell. */
static void pool_doubt(jf_cell_record *own, const jf_cell_note *note)
{
    if (!is_same_volume(note->said.doubted_volume, own->doubt.volume))
        own->doubt.volume = note->said.doubted_volume, own->doubt.stills = 0;
    own->doubt.stills = JF_MIN(own->doubt.stills + 1, REMEMBERED);
    own->doubt.odds +=
        (fmin(note->said.odds, most_pooled_odds) - own->doubt.odds) / own->doubt.stills;
}

static bool doubts(jf_cell_record record, const jf_cell_note *note)
{
    pool_doubt(&record, note);
    return (record.doubt.odds - doubtful_mean) * record.doubt.stills > doubtful_surplus;
}

bool jf_is_cell_trusted(jf_cell_note *note, double volume)
{
    note->said.asked_trust = true;
    return is_same_volume(volume, trusted_volume(&note->recalled));
}

bool jf_is_cell_doubted(jf_cell_note *note, double volume, double odds)
{
    if (note->said.asked_doubt)
        return false;
    note->said.asked_doubt = true, note->said.doubted_volume = volume, note->said.odds = odds;
    return doubts(note->recalled, note);
}

void jf_note_solution(jf_cell_note *note, const jf_solution *solution)
{
    note->said.volume = solution->lattices > 0 ? solution->fits[0].volume : 0;
    note->said.contradicts = solution->contradicts;
}

static void remember(jf_cell_record *own, const jf_cell_note *note)
{
    const double volume = note->said.volume;
    if (note->said.asked_doubt)
        pool_doubt(own, note);
    if (volume > 0 && !is_same_volume(volume, own->volume))
        own->volume = volume, own->likely = 0;
    if (volume > 0 && note->said.asked_trust)
        own->likely = JF_MIN(own->likely + 1, CONFIRMING);
    if (note->said.contradicts)
        own->likely = 0;
}

static bool was_told_rightly(const jf_cell_note *note, const jf_cell_record *record)
{
    return (!note->said.asked_trust || trusted_volume(&note->recalled) == trusted_volume(record)) &&
           (!note->said.asked_doubt || doubts(note->recalled, note) == doubts(*record, note));
}

/* Whichever thread comes takes in all that it can, so that none waits for another to wake. */
static void take_in_notes(jf_cell_memory *own)
{
    const uint64_t first = own->turn;
    for (;; own->turn++) {
        const jf_cell_note **next = &own->handed_in[own->turn % JF_MAX_SLOTS];
        if (!*next || !was_told_rightly(*next, &own->record))
            break;
        remember(&own->record, *next);
        *next = NULL;
    }
    if (own->turn != first)
        pthread_cond_broadcast(&own->changed);
}

bool jf_cell_memory_settle(jf_cell_memory *own, jf_cell_note *note)
{
    const jf_cell_note **place = &own->handed_in[note->turn % JF_MAX_SLOTS];
    const bool has_asked = note->said.asked_trust || note->said.asked_doubt;
    pthread_mutex_lock(&own->lock);
    *place = note;
    take_in_notes(own);
    while (has_asked && own->turn <= note->turn && was_told_rightly(note, &own->record))
        pthread_cond_wait(&own->changed, &own->lock);
    const bool stands = !has_asked || own->turn > note->turn;
    if (!stands) {
        *place = NULL;
        *note = (jf_cell_note){.turn = note->turn, .recalled = own->record};
    }
    pthread_mutex_unlock(&own->lock);
    return stands;
}

void jf_cell_memory_enter(jf_cell_memory *own, jf_cell_note *note)
{
    *note = (jf_cell_note){.turn = own->turns_given++};
}

void jf_cell_memory_recall(jf_cell_memory *own, jf_cell_note *note)
{
    pthread_mutex_lock(&own->lock);
    note->recalled = own->record;
    pthread_mutex_unlock(&own->lock);
}

void jf_cell_memory_open(jf_cell_memory *own)
{
    *own = (jf_cell_memory){0};
    pthread_mutex_init(&own->lock, NULL);
    pthread_cond_init(&own->changed, NULL);
}

void jf_cell_memory_close(jf_cell_memory *own)
{
    pthread_cond_destroy(&own->changed);
    pthread_mutex_destroy(&own->lock);
}
