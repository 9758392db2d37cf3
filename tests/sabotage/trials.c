/* Workers claim the trials in memory that they share. One that crashes is replaced. */
#include "sabotage/trials.h"

#include <epicsUnitTest.h>
#include <execinfo.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/pool.h"
#include "sabotage/verdict.h"

enum { MOST_WORKERS = 8, MOST_CLAIMS = 1 << 20, MOST_CRASHES = 12, HANG_SECONDS = 120 };
enum { MOST_COMPLAINTS = 6, FRAMES_SHOWN = 10, FRAMES_OF_SABOTEUR = 2 };

typedef struct score {
    atomic_int struck, told, wrong;
} score;

/* What a worker is doing. Addresses are the same in a process and its children. */
typedef struct assignment {
    size_t script;
    call_site site;
    sabotage plan;
    const char *backend;
} assignment;

typedef struct tally {
    const campaign *plan;
    score scores[MOST_SCRIPTS];
    assignment assignments[MOST_WORKERS];
    _Atomic uint64_t claims[MOST_CLAIMS];
} tally;

typedef struct worker {
    tally *shared;
    assignment *doing;
} worker;

static bool is_chosen(const script *life)
{
    const char *wanted = getenv("JF_TEST_SCRIPT");
    return !wanted || strstr(life->name, wanted);
}

static bool claim(tally *shared, uint64_t key)
{
    for (size_t place = key % MOST_CLAIMS;; place = (place + 1) % MOST_CLAIMS) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&shared->claims[place], &found, key))
            return true;
        if (found == key)
            return false;
    }
}

/* addr2line -fipe turns the offsets into lines. */
static void report(tally *shared, const assignment *doing, const char *complaint)
{
    const call_site *site = &doing->site;
    if (shared->scores[doing->script].wrong++ >= MOST_COMPLAINTS)
        return;
    testDiag("%s, Backend=%s: %s", scripts[doing->script].name, doing->backend, complaint);
    if (!site->name)
        return;
    testDiag("  %s failed %s, at call %d of %d from", site->name,
             doing->plan.lasts ? "for good" : "once", doing->plan.passes + 1, site->calls);
    char **names = backtrace_symbols(site->stack, site->depth);
    for (int i = FRAMES_OF_SABOTEUR; names && i < JF_MIN(site->depth, FRAMES_SHOWN); i++)
        testDiag("    %s", strchr(names[i], '(') ? strchr(names[i], '(') : names[i]);
    free((void *)names);
}

static void hold(const worker *own, trial *held)
{
    score *total = &own->shared->scores[own->doing->script];
    own->doing->plan = held->plan, own->doing->backend = held->backend;
    alarm(HANG_SECONDS);
    hold_trial(held);
    total->struck += held->has_struck;
    total->told += held->has_told;
    if (held->complaint.text[0])
        report(own->shared, own->doing, held->complaint.text);
    fflush(stdout);
}

/* `key` stands for the site under one value of Backend. */
static void try_site(const worker *own, const trial *rehearsal, const call_site *site, uint64_t key)
{
    const bool is_thorough = getenv("JF_TEST_EVERY_CALL") != NULL;
    own->doing->site = *site;
    for (int turn = 0; turn < 2 * site->calls; turn++) {
        const int passes = turn / 2, lasts = turn % 2;
        const bool is_last = passes == site->calls - 1 && !own->shared->plan->is_thinned;
        const uint64_t which =
            is_thorough ? (uint64_t)passes * MOST_SCRIPTS + own->doing->script : passes > 0;
        trial held = {rehearsal->life,
                      rehearsal->frames,
                      rehearsal->backend,
                      {rehearsal->plan.kind, NULL, site->key, passes, lasts},
                      .sound = &rehearsal->first};
        if ((is_thorough || passes == 0 || is_last) &&
            claim(own->shared, key + (2 * which + (uint64_t)lasts) * 0x9E3779B97F4A7C15U))
            hold(own, &held);
    }
}

static void try_script(const worker *own, const reel *frames, size_t choice)
{
    static census survey;
    const campaign *plan = own->shared->plan;
    const bool takes_turns = plan->is_thinned && plan->backends[1] && !getenv("JF_TEST_EVERY_CALL");
    trial rehearsal = {&scripts[own->doing->script], frames, plan->backends[choice],
                       .plan = {plan->kind, &survey, .passes = -1}};
    survey.count = 0;
    own->doing->site = (call_site){0};
    hold(own, &rehearsal);
    for (size_t i = 0; i < survey.count && !rehearsal.complaint.text[0]; i++) {
        const call_site *site = &survey.sites[i];
        if ((!takes_turns || choice > 0 || i % 2 == 0) &&
            (!plan->only_call || strcmp(site->name, plan->only_call) == 0))
            try_site(own, &rehearsal, site, site->key + (takes_turns ? 0 : choice));
    }
}

static int work(const void *context)
{
    const worker *own = context;
    const campaign *plan = own->shared->plan;
    for (; own->doing->script < script_count; own->doing->script++) {
        const script *life = &scripts[own->doing->script];
        reel frames = {0};
        if (!is_chosen(life))
            continue;
        life->prepare(&frames);
        for (size_t choice = 0; choice < (life->remembers ? 3 : 2) && plan->backends[choice];
             choice++)
            try_script(own, &frames, choice);
        reel_free(&frames);
    }
    own->doing->script--; /* in case a sanitizer objects at the exit */
    return 0;
}

static pid_t start_child(int (*run)(const void *context), const void *context)
{
    fflush(stdout);
    const pid_t child = fork();
    if (child < 0)
        testAbort("cannot start a process");
    if (child > 0)
        return child;
    alarm(HANG_SECONDS);
    exit(run(context));
}

int run_apart(int (*run)(const void *context), const void *context)
{
    int status = 0;
    waitpid(start_child(run, context), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void keep_working(tally *shared)
{
    const int count = JF_MIN(JF_MAX(jf_processor_count() / 2, 1), MOST_WORKERS);
    pid_t children[MOST_WORKERS], ended;
    for (int i = 0; i < count; i++)
        children[i] = start_child(work, &(worker){shared, &shared->assignments[i]});
    for (int status, crashes = 0; (ended = wait(&status)) > 0;)
        for (int i = 0; i < count; i++) {
            if (children[i] != ended || status == 0)
                continue;
            const bool hung = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;
            report(shared, &shared->assignments[i], hung ? "it hung" : "it crashed");
            if (++crashes < MOST_CRASHES)
                children[i] = start_child(work, &(worker){shared, &shared->assignments[i]});
        }
}

int campaign_checks(void)
{
    int checks = 1;
    for (size_t i = 0; i < script_count; i++)
        checks += is_chosen(&scripts[i]);
    return checks;
}

void run_campaign(const campaign *plan)
{
    tally *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        testAbort("cannot share memory");
    shared->plan = plan;
    const double began = jf_now();
    keep_working(shared);
    int told = 0;
    for (size_t i = 0; i < script_count; i++) {
        const score *total = &shared->scores[i];
        told += total->told;
        if (is_chosen(&scripts[i]))
            testOk(total->wrong == 0, "%s, %s: %d failures; %d were reported, the rest did no harm",
                   plan->title, scripts[i].name, total->struck, total->told);
    }
    testOk(told > 0, "%s: the sabotage takes effect (%.0f s)", plan->title, jf_now() - began);
    munmap(shared, sizeof *shared);
}
