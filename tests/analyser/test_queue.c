/* The analyser's queue and its memory limit, when the analysis is stuck or the host stalls. */
#include <epicsUnitTest.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <testMain.h>
#include <time.h>

#include "features/all.h"

enum { SIDE = 64, FRAME_BYTES = 2 * SIDE * SIDE, FRAMES = 200, LIMIT_FRAMES = 30 };

static jf_analyser *analyser;
static void *pixels;
static atomic_bool is_stuck, is_stalled, runs_freely;
static struct {
    atomic_int passed, misplaced, passed_by_main, done;
    atomic_int done_calls[FRAMES + 1];
    pthread_t main_thread;
} seen;

static void wait_while(const atomic_bool *flag)
{
    while (*flag)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

/* The analysis sticks at the first pixel that it reads, as on a GPU that hangs. */
static void on_fault(int signal_number)
{
    (void)signal_number;
    runs_freely = false;
    wait_while(&is_stuck);
}

static void resume_and_drain(void)
{
    mprotect(pixels, FRAME_BYTES, PROT_READ);
    is_stuck = is_stalled = false;
    jf_analyser_drain(analyser);
    signal(SIGSEGV, SIG_DFL);
}

static void pass_on(void *context, const jf_result *result)
{
    (void)context;
    wait_while(&is_stalled);
    seen.misplaced += jf_result_frame(result)->id != ++seen.passed;
    seen.passed_by_main += pthread_equal(pthread_self(), seen.main_thread) != 0;
}

static void frame_done(void *context, const jf_result *result)
{
    (void)context;
    const int32_t id = jf_result_frame(result)->id;
    seen.misplaced += id > seen.passed;
    seen.done_calls[id]++;
    seen.done++;
}

static void start(const char *hold_memory)
{
    jf_error error;
    jf_analyser_destroy(analyser);
    seen.passed = seen.misplaced = seen.passed_by_main = seen.done = 0;
    for (int id = 0; id <= FRAMES; id++)
        seen.done_calls[id] = 0;
    analyser = jf_analyser_create(&(jf_host){.frame_done = frame_done, .pass_on = pass_on}, &error);
    if (!analyser || !jf_analyser_set(analyser, "Backend", "CPU", &error) ||
        !jf_analyser_set(analyser, "HoldMemory", hold_memory, &error))
        testAbort("%s", error.text);
}

static jf_frame frame_of(int32_t id)
{
    return (jf_frame){.data = pixels,
                      .bytes = FRAME_BYTES,
                      .type = JF_UINT16,
                      .width = SIDE,
                      .height = SIDE,
                      .id = id};
}

static jf_queueing enqueue(int32_t id, double limit_frames)
{
    const jf_frame frame = frame_of(id);
    return jf_analyser_enqueue(analyser, &frame, limit_frames * jf_held_bytes(&frame));
}

/* Returns when the analysis is stuck in frame 1. */
static void stick_analysis(void)
{
    const jf_frame frame = frame_of(1);
    is_stuck = runs_freely = true;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
    mprotect(pixels, FRAME_BYTES, PROT_NONE);
    jf_analyser_submit(analyser, &frame);
    wait_while(&runs_freely);
}

static double number(const char *name)
{
    char text[JF_TEXT_SIZE];
    jf_error error;
    return jf_analyser_get(analyser, name, text, &error) ? strtod(text, NULL) : -1;
}

/* Whether the first `passed` frames were passed on in order, and the first `done` handed back. */
static bool came_out(int passed, int done)
{
    bool is_right = seen.passed == passed && seen.misplaced == 0 && number("NumOffered") == FRAMES;
    for (int id = 1; id <= FRAMES; id++)
        is_right &= seen.done_calls[id] == (id <= done);
    return is_right;
}

static void test_stalled_host(const char *hold_memory)
{
    int kept = 0, kept_until_warned = 0;
    start(hold_memory);
    is_stalled = true;
    for (int32_t id = 1; id <= FRAMES; id++) {
        kept += enqueue(id, LIMIT_FRAMES) != JF_NOT_QUEUED;
        kept_until_warned += !jf_analyser_is_nearly_full(analyser);
    }
    testOk(kept == LIMIT_FRAMES, "HoldMemory=%s: a stalled host's frames fill the limit: %d",
           hold_memory, kept);
    testOk(kept_until_warned > 0.8 * kept && kept_until_warned < kept &&
               jf_analyser_queue_free(analyser) == 0,
           "the queue says that it is nearly full after %d", kept_until_warned);
    resume_and_drain();
    testOk(came_out(kept, kept) && number("NumDropped") >= FRAMES - kept &&
               !jf_analyser_is_nearly_full(analyser),
           "they then come out in order, and the lost ones are counted");
}

static void test_stuck_analysis(const char *hold_memory, double limit_frames)
{
    int most_held = 0;
    start(hold_memory);
    stick_analysis();
    for (int32_t id = 2; id <= FRAMES; id++) {
        const jf_queueing outcome = enqueue(id, limit_frames);
        most_held = JF_MAX(most_held, id - seen.done);
        while (outcome == JF_QUEUED_OVERDUE && jf_analyser_pass_on_overdue(analyser))
            continue;
    }
    testOk(seen.passed == FRAMES && most_held <= JF_MAX(limit_frames, 2),
           "HoldMemory=%s, a limit of %g frames: all pass a stuck analysis, and %d are held",
           hold_memory, limit_frames, most_held);
    resume_and_drain();
    testOk(came_out(FRAMES, FRAMES) && number("NumDropped") == FRAMES,
           "each is passed on in order, handed back and counted, once");
}

static void test_offer(void)
{
    int taken = 1, late = 0;
    start("0");
    stick_analysis();
    for (int32_t id = 2; id <= FRAMES; id++) {
        const jf_frame frame = frame_of(id);
        const bool is_taken = jf_analyser_offer(analyser, &frame);
        taken += is_taken;
        late += !is_taken && seen.passed != id;
    }
    testOk(late == 0 && seen.passed_by_main == FRAMES,
           "past HoldMemory an offer itself passes on all that are not yet out");
    resume_and_drain();
    testOk(came_out(FRAMES, taken), "and only the %d that were taken are handed back", taken);
}

MAIN(test_queue)
{
    testPlan(14);
    seen.main_thread = pthread_self();
    pixels = mmap(NULL, FRAME_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    test_stalled_host("0");
    test_stalled_host("1000");
    test_stuck_analysis("0", LIMIT_FRAMES);
    test_stuck_analysis("1000", LIMIT_FRAMES);
    test_stuck_analysis("1000", 1);
    test_offer();
    jf_analyser_destroy(analyser);
    return testDone();
}
