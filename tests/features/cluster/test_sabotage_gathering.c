/* A worker and a gatherer in one process, with each allocation and thread of their exchange failing
 * in turn. Plain calls stand in for pvAccess. */
#include <stdatomic.h>
#include <stdlib.h>
#include <testMain.h>
#include <unistd.h>

#include "features/cluster/network.h"
#include "sabotage/playing.h"
#include "sabotage/saboteur.h"
#include "support/agreement.h"
#include "support/files.h"

enum { HANG_SECONDS = 120 };

struct jf_connection {
    jf_buffer reply;
    atomic_bool is_interrupted;
};

static theatre worker, gatherer;

static jf_connection *open_link(const char *name, jf_error *error)
{
    (void)name;
    return jf_allocate(1, sizeof(jf_connection), error);
}

static bool call(jf_connection *link, jf_bytes request, double seconds, jf_bytes *reply,
                 jf_error *error)
{
    (void)seconds;
    return link->is_interrupted
               ? jf_fail(error, "interrupted")
               : jf_analyser_answer(worker.analyser, request, &link->reply, reply, error);
}

static void interrupt(jf_connection *link)
{
    link->is_interrupted = true;
}

static void close_link(jf_connection *link)
{
    free_for_engine(link->reply.data);
    free_for_engine(link);
}

/* Both have learnt from frames before, so that few calls are left but those of gathering. */
static void open_both(const reel *frames)
{
    static const jf_network network = {open_link, call, interrupt, close_link};
    for (theatre *own = &worker; own; own = own == &worker ? &gatherer : NULL) {
        *own = (theatre){.is_resting = true};
        if (!theatre_open(own))
            testAbort("there is no analyser");
        play_words(own, "Backend=CPU CpuThreads=1 ProfileEnable=Disable GatherWait=0 #0-0", frames);
    }
    jf_analyser_use_network(gatherer.analyser, &network);
}

static void await_worker(void)
{
    while (!theatre_says(&gatherer, "GatherWorkersUp", "1"))
        usleep(5000);
}

/* Only the fold waits for the frames, and only for a worker that answers. */
static bool gathers(const reel *frames, const char *total)
{
    play_words(&worker, "#1-2", frames);
    play_words(&gatherer, "GatherFold=1 RunWait=1", NULL);
    return theatre_says(&gatherer, "GatherFrames", total);
}

static bool has_told(void)
{
    return gatherer.now.refused > 0 || !theatre_says(&gatherer, "Status", "OK") ||
           !theatre_says(&worker, "Status", "OK");
}

static bool recovers(const reel *frames)
{
    jf_error error;
    require(jf_analyser_open_outbox(worker.analyser, &error), &error);
    play_words(&gatherer, "GatherWorkers= GatherWorkers=W:", NULL);
    await_worker();
    play_words(&gatherer, "ResetCounters=1 ClearStatus=1", NULL);
    const int refused = gatherer.now.refused;
    return (gathers(frames, "2") && gatherer.now.refused == refused &&
            theatre_says(&gatherer, "Status", "OK")) ||
           differs("afterwards: %s", theatre_text(&gatherer, "StatusMessage").text);
}

static bool survives(const reel *frames, sabotage plan, bool *has_struck)
{
    jf_error error;
    alarm(HANG_SECONDS);
    open_account();
    open_both(frames);
    start_sabotage(plan);
    bool ok = true;
    if (jf_analyser_open_outbox(worker.analyser, &error)) {
        play_words(&gatherer, "GatherWorkers=W:", NULL);
        while (!theatre_says(&gatherer, "GatherWorkersUp", "1") && !sabotage_has_struck())
            usleep(5000);
        ok = gathers(frames, "2") || has_told() || differs("results were lost with no alarm");
    }
    *has_struck = sabotage_has_struck();
    end_sabotage();
    ok = ok && recovers(frames);
    jf_analyser_destroy(gatherer.analyser);
    jf_analyser_destroy(worker.analyser);
    return (close_account() == 0 || differs("something was leaked")) && ok &&
           (!gatherer.now.complaint.text[0] || differs("%s", gatherer.now.complaint.text));
}

MAIN(test_sabotage_gathering)
{
    reel frames = {0};
    testPlan(2);
    script_named("defects")->prepare(&frames);
    for (int lasts = 0; lasts < 2; lasts++) {
        int calls = 0, wrong = 0;
        for (bool has_struck = true; has_struck; calls += has_struck)
            wrong += !survives(&frames, (sabotage){HOST_CALL, .passes = calls, .lasts = lasts},
                               &has_struck) &&
                     !differs("that was call %d", calls);
        testOk(wrong == 0 && calls > 10,
               "each of %d calls fails %s: any loss is reported, and gathering recovers", calls,
               lasts ? "for good" : "once");
    }
    reel_free(&frames);
    return testDone();
}
