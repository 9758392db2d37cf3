/* What earlier stills have shown of their cell: whether it is borne out, so that few need have
 * their pixels read, and how much their pixels doubt it.
 *
 * Stills are indexed many at once, yet each must get the answer that it would if they came one at a
 * time. So a still goes by the memory as it stands, and is indexed again in the rare case that
 * those before it change what it was told:
 *
 *   jf_cell_memory_enter(memory, &note);      in the order of the frames
 *   jf_cell_memory_recall(memory, &note);     on any thread
 *   do
 *       index, with jf_is_cell_trusted and jf_is_cell_doubted, then jf_note_solution;
 *   while (!jf_cell_memory_settle(memory, &note)); */
#ifndef JF_PIPELINE_LATTICES_CELL_MEMORY_H
#define JF_PIPELINE_LATTICES_CELL_MEMORY_H

#include <pthread.h>

#include "index/indexer.h"
#include "stages/backend.h"

/* Volumes are those of primitive cells. */
typedef struct jf_cell_record {
    double volume; /* of the latest stills, */
    int likely;    /* and how many of those in a row expected it */
    struct {
        double volume, odds; /* of the latest stills' first cell; the mean of its likeliest half */
        int stills;
    } doubt;
} jf_cell_record;

/* One still's. It must last until those before it have been settled. */
typedef struct jf_cell_note {
    uint64_t turn;
    jf_cell_record recalled;
    struct {
        bool asked_trust, asked_doubt, contradicts;
        double volume; /* of its first lattice, or 0 */
        double doubted_volume, odds;
    } said;
} jf_cell_note;

typedef struct jf_cell_memory {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    jf_cell_record record; /* of all stills before `turn` */
    uint64_t turns_given, turn;
    const jf_cell_note *handed_in[JF_MAX_SLOTS]; /* by turn, round and round */
} jf_cell_memory;

void jf_cell_memory_open(jf_cell_memory *own);
void jf_cell_memory_close(jf_cell_memory *own);

/* Each note that is entered must be settled, even if its frame fails. */
void jf_cell_memory_enter(jf_cell_memory *own, jf_cell_note *note);
void jf_cell_memory_recall(jf_cell_memory *own, jf_cell_note *note);
/* A still that asked anything waits for those before it. False if it was misinformed: the note then
 * begins again, from the memory as it now stands. */
bool jf_cell_memory_settle(jf_cell_memory *own, jf_cell_note *note);

/* Whether enough stills in a row have borne out a cell that was expected. */
bool jf_is_cell_trusted(jf_cell_note *note, double volume);
/* Pools the log odds of a still's likeliest half with those of the others of its cell. Only its
 * first call counts. */
bool jf_is_cell_doubted(jf_cell_note *note, double volume, double odds);
void jf_note_solution(jf_cell_note *note, const jf_solution *solution);

#endif
