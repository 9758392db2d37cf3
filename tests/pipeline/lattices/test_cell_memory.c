/* Stills that are indexed many at once are told what they would be one at a time. */
#include <epicsThread.h>
#include <testMain.h>

#include "base/worker.h"
#include "pipeline/lattices/cell_memory.h"
#include "support/fixtures/pipeline_fixture.h"

enum { STILLS = 600, MOST_SLOTS = 12 };

typedef struct still {
    jf_cell_memory *memory;
    jf_cell_note note;
    int number, tries;
    bool is_trusted, is_doubted;
} still;

/* Spells of stills expect their cell, or have a class at the edge of the noise. What one comes to
 * depends on what it is told. */
static void index_once(still *own)
{
    jf_random random = round_random(own->number);
    const double lot = jf_random_uniform(&random), odds = 8 * jf_random_uniform(&random);
    const double volume = own->number / 150 % 2 ? 1e5 : 2e5;
    const bool expects = own->number / 50 % 2;
    epicsThreadSleep(2e-4 * jf_random_uniform(&random));
    own->tries++;
    if (lot < 0.2)
        return;
    own->is_trusted = expects && jf_is_cell_trusted(&own->note, volume);
    own->is_doubted = !expects && jf_is_cell_doubted(&own->note, volume, odds);
    jf_note_solution(&own->note, &(jf_solution){.lattices = !own->is_doubted,
                                                .contradicts = lot > 0.98 && !own->is_trusted,
                                                .fits = {{.volume = volume}}});
}

static void index_still(void *context)
{
    still *own = context;
    jf_cell_memory_recall(own->memory, &own->note);
    do
        index_once(own);
    while (!jf_cell_memory_settle(own->memory, &own->note));
}

static void play(still *stills, int slots)
{
    jf_cell_memory memory;
    jf_worker *workers[MOST_SLOTS];
    jf_error error;
    jf_cell_memory_open(&memory);
    for (int i = 0; i < STILLS + slots; i++) {
        jf_worker **worker = &workers[i % slots];
        if (i < slots)
            require((*worker = jf_worker_create("jfIndex", &error)) != NULL, &error);
        else if (!jf_worker_wait(*worker, 60))
            testAbort("still %d is never settled", i - slots);
        if (i >= STILLS) {
            jf_worker_destroy(*worker);
            continue;
        }
        stills[i] = (still){&memory, .number = i};
        jf_cell_memory_enter(&memory, &stills[i].note);
        jf_worker_start(*worker, index_still, &stills[i]);
    }
    jf_cell_memory_close(&memory);
}

MAIN(test_cell_memory)
{
    static still alone[STILLS], together[STILLS];
    int trusted = 0, doubted = 0, tries = 0;
    testPlan(3);
    play(alone, 1);
    for (const still *own = alone; own < alone + STILLS; own++)
        trusted += own->is_trusted, doubted += own->is_doubted, tries += own->tries;
    testOk(trusted > 0 && doubted > 0 && tries == STILLS,
           "one at a time, %d cells are trusted and %d doubted, with no second try", trusted,
           doubted);
    for (int slots = 3; slots <= MOST_SLOTS; slots *= 4) {
        int alike = 0, again = 0;
        play(together, slots);
        for (int i = 0; i < STILLS; i++) {
            alike += together[i].is_trusted == alone[i].is_trusted &&
                     together[i].is_doubted == alone[i].is_doubted;
            again += together[i].tries > 1;
        }
        testOk(alike == STILLS, "%d at a time, %d of %d are told the same; %d are tried again",
               slots, alike, STILLS, again);
    }
    return testDone();
}
