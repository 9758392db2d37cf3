/* One run, with several consumers at work on it. */
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "features/runs/run.h"
#include "features/runs/serial/rates.h"
#include "support/fixtures/pipeline_fixture.h"

typedef enum reply { JOINS, ABSTAINS, REFUSES } reply;

typedef struct tally {
    int begun, added, answers;
    jf_rates rates;
} tally;

static bool join(const void *self, jf_run_plan *plan, void **work, jf_error *error)
{
    const reply *own = self;
    (void)plan;
    if (*own == JOINS)
        *work = calloc(1, sizeof(tally));
    return *own != REFUSES || jf_fail(error, "not this run");
}

static void begin(void *work, double width)
{
    ((tally *)work)->begun++;
    ((tally *)work)->rates.window = 1000;
    jf_rates_begin(&((tally *)work)->rates, width);
}

static void add(void *work, int64_t place, jf_frame_outcome judgement, const jf_result *result)
{
    ((tally *)work)->added += jf_is_judged(judgement);
    jf_rates_add(&((tally *)work)->rates, place, judgement, result);
}

static void end(void *work, bool is_final, const char *doubt)
{
    ((tally *)work)->answers += is_final && !doubt[0];
}

static const jf_consumer_calls calls = {join, begin, add, end};
static const reply replies[] = {JOINS, ABSTAINS, REFUSES};
static jf_consumer consumers[4] = {{&calls, .self = &replies[JOINS]},
                                   {&calls, .self = &replies[ABSTAINS]},
                                   {&calls, .self = &replies[JOINS]}};

static jf_run *arm(int32_t frames)
{
    jf_error error;
    jf_run *run =
        jf_run_create(&(jf_run_plan){.shape = {frames, .first_id = -1}}, consumers, &error);
    require(run, &error);
    jf_run_start(run);
    return run;
}

static void count(jf_run *run, int32_t number, bool is_hit)
{
    const jf_result result = {.place = {.collection = 1, .image_number = number},
                              .scalars.frame_class = is_hit ? JF_CLASS_HIT : JF_CLASS_BLANK};
    jf_run_count(run, &result, 0);
}

static bool has_seen(const jf_consumer *consumer, int frames)
{
    const tally *own = consumer->work;
    return own->begun == 1 && own->added == frames && own->answers == 1;
}

static void test_together(void)
{
    jf_consumer refusing[3] = {consumers[0], {&calls, .self = &replies[REFUSES]}};
    jf_error error;
    jf_run *run = arm(10);
    for (int32_t i = 0; i < 5; i++)
        count(run, i, true);
    testOk(!jf_run_create(&(jf_run_plan){0}, refusing, &error) &&
               strstr(error.text, "not this run"),
           "one consumer can refuse a run");
    for (int32_t i = 4; i < 10; i++)
        count(run, i, true);
    testOk(has_seen(&consumers[0], 10) && has_seen(&consumers[2], 10),
           "the run before goes on, and each of its consumers gets every frame once, and the end");
    testOk(!consumers[1].work, "one that takes no part has no work");
    jf_run_destroy(run);
}

static void test_long_run(void)
{
    enum { FRAMES = 3 * JF_TALLY_PLACES / 2 };
    static double rates[JF_TREND_POINTS];
    jf_run_state state;
    jf_run *run = arm(0);
    for (int32_t i = 0; i < FRAMES; i++)
        count(run, i, i % 4 == 0);
    count(run, 0, true);
    count(run, FRAMES - 4, true);
    jf_run_read_state(run, &state);
    const size_t points =
        jf_trend_read(&((tally *)consumers[0].work)->rates.trend, 1, rates, JF_COUNT(rates));
    testOk(4 * state.hits == FRAMES && state.missing == 0 && state.repeated == 1 &&
               state.stray == 1,
           "a frame is counted once however late it comes again");
    testOk(points > 1000 && points <= 2048 && rates[0] == 25 && rates[points - 2] == 25,
           "%d frames make %zu points of the trend", FRAMES, points);
    jf_run_destroy(run);
}

MAIN(test_run_consumers)
{
    testPlan(5);
    test_together();
    test_long_run();
    return testDone();
}
