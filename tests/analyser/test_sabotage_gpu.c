/* What the analyser does when a GPU fails: with a stand-in anywhere, and with a real one where
 * there is one. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <testMain.h>

#include "pipeline/engine.h"
#include "sabotage/playing.h"
#include "sabotage/trials.h"

/* Weak, as a build without CUDA lacks it. */
#pragma weak wreck_cuda

static int finds_gpu(const void *unused)
{
    (void)unused;
    jf_error error;
    jf_indexer *indexer = jf_indexer_create(0, NULL, &error);
    jf_indexer_destroy(indexer);
    return indexer != NULL;
}

static void open_on(theatre *own, const char *words, const reel *frames)
{
    *own = (theatre){0};
    if (!theatre_open(own))
        testAbort("there is no analyser");
    play_words(own, words, frames);
}

static int count_failed(const theatre *own)
{
    int failed = 0;
    for (int id = 0; id < own->now.sent; id++)
        failed += own->now.frames[id].status == JF_FRAME_FAILED;
    return failed;
}

static void fail_one_frame(theatre *own, const reel *frames)
{
    start_sabotage((sabotage){.kind = GPU_CALL});
    play_words(own, "#0-0 #0-0", frames);
    end_sabotage();
}

static void test_patience(const reel *frames)
{
    theatre own;
    open_on(&own, "HotEnable=Disable #0-0", frames);
    fail_one_frame(&own, frames);
    testOk(count_failed(&own) == 1 && theatre_says(&own, "BackendInUse", "GPU") &&
               theatre_says(&own, "Status", "Warning") &&
               theatre_says(&own, "StatusMessage", "Frame 1: " JF_CUDA_SAYS),
           "one failure costs one frame, keeps the GPU and leaves a warning");
    play_words(&own, "ClearStatus=1", NULL);
    testOk(theatre_says(&own, "Status", "OK"), "until ClearStatus");
    fail_one_frame(&own, frames);
    fail_one_frame(&own, frames);
    play_words(&own, "ClearStatus=1", NULL);
    testOk(count_failed(&own) == 3 && theatre_says(&own, "BackendInUse", "CPU") &&
               theatre_says(&own, "Status", "Warning"),
           "after three: %s", theatre_text(&own, "StatusMessage").text);
    play_words(&own, "Backend=Auto", NULL);
    testOk(theatre_says(&own, "BackendInUse", "GPU") && theatre_says(&own, "Status", "OK"),
           "writing Backend=Auto tries the GPU again");
    start_sabotage((sabotage){GPU_CALL, .lasts = true});
    play_words(&own, "#0-0 #0-0 #0-0 #0-0 #0-0 #0-0 Backend=Auto ClearStatus=1", frames);
    testOk(theatre_says(&own, "BackendInUse", "CPU") && theatre_says(&own, "Status", "Warning"),
           "and keeps the warning if it still fails");
    play_words(&own, "Backend=CPU", NULL);
    testOk(theatre_says(&own, "Status", "OK"), "Backend=CPU accepts the CPU");
    end_sabotage();
    jf_analyser_destroy(own.analyser);
}

static void test_rare_failures(const reel *frames)
{
    theatre own;
    open_on(&own, "HotEnable=Disable ProfileEnable=Disable #0-0", frames);
    jf_frame small = frames->frames[0];
    small.width = small.height = 16;
    for (int failure = 0; failure < 4; failure++) {
        fail_one_frame(&own, frames);
        for (int i = 0; i < 1000; i++)
            jf_analyser_submit(own.analyser, &small);
        jf_analyser_drain(own.analyser);
    }
    testOk(count_failed(&own) == 4 && theatre_says(&own, "BackendInUse", "GPU"),
           "failures that lie 1000 frames apart do not add up");
    jf_analyser_destroy(own.analyser);
}

/* Returns the number of promises that were broken. */
static int survive_illegal_address(const void *frames)
{
    theatre automatic, insisting;
    open_on(&automatic, "HotEnable=Disable Backend=Auto #0-4", frames);
    open_on(&insisting, "HotEnable=Disable Backend=GPU #0-4", frames);
    int broken = !theatre_says(&automatic, "BackendInUse", "GPU") + !wreck_cuda();
    play_words(&automatic, "#0-4 #0-4 Backend=Auto #0-4 ClearStatus=1", frames);
    play_words(&insisting, "#0-4", frames);
    for (int id = 0; id < 5; id++)
        broken += automatic.now.frames[10 + id].digest != automatic.now.frames[id].digest ||
                  automatic.now.frames[15 + id].digest != automatic.now.frames[id].digest ||
                  insisting.now.frames[5 + id].results != 1;
    testDiag("Auto lost %d frames: %s", count_failed(&automatic),
             theatre_text(&automatic, "StatusMessage").text);
    testDiag("GPU: %s", theatre_text(&insisting, "StatusMessage").text);
    broken += !theatre_says(&automatic, "Status", "Warning") + (count_failed(&insisting) != 5) +
              !theatre_says(&insisting, "Status", "Error") +
              !theatre_says(&insisting, "StatusMessage", "illegal memory access");
    jf_pinned_free(jf_pinned_malloc(1 << 20));
    jf_analyser_destroy(automatic.analyser);
    jf_analyser_destroy(insisting.analyser);
    return broken;
}

static int wreck_gpu(const void *unused)
{
    (void)unused;
    reel frames = {0};
    script_named("prediction")->prepare(&frames);
    const int broken = survive_illegal_address(&frames);
    reel_free(&frames);
    return broken;
}

static void test_real_gpu(void)
{
    run_campaign(
        &(campaign){"CUDA", GPU_CALL, {"GPU", "Auto", "GPU Devices=0,0"}, .is_thinned = true});
    run_campaign(&(campaign){
        "Memory beside CUDA", HOST_CALL, {"GPU"}, .is_thinned = true, .only_call = "new"});
    testOk(run_apart(wreck_gpu, NULL) == 0,
           "after a kernel's illegal address, Auto goes on with the CPU and GPU fails its frames");
}

MAIN(test_sabotage_gpu)
{
    const bool has_gpu = run_apart(finds_gpu, NULL) == 1;
    testPlan((has_gpu ? 2 : 1) * campaign_checks() + 8);
    if (has_gpu)
        test_real_gpu();
    else
        testSkip(1, "no GPU");
    use_stand_in_gpu(true);
    if (!has_gpu)
        run_campaign(&(campaign){"A stand-in GPU", GPU_CALL, .backends = {"Auto", "GPU"}});
    reel frames = {0};
    script_named("prediction")->prepare(&frames);
    test_patience(&frames);
    test_rare_failures(&frames);
    reel_free(&frames);
    return testDone();
}
