/* Plays many frames through an IOC, and checks that it does not grow and that the count is exact.
 * With no options it makes short runs of both IOCs, which JF_TEST_ROUNDS can lengthen. Run it from
 * the top of the module. */
#include <epicsThread.h>
#include <epicsUnitTest.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/fixtures/pipeline_fixture.h"
#include "support/ioc/replay.h"
#include "support/ioc/sink.h"
#include "support/ioc/usage.h"

static const char help[] =
    "Usage: test_ioc_soak [options]\n\n"
    "  --frames N              play that many frames\n"
    "  --seconds S             or play for that long\n"
    "  --rate R                frames a second; 0, the default, is as fast as they are taken\n"
    "  --sim \"Name=Value ...\"  the simulator's settings, in place of 16 x 16 frames\n"
    "  --set \"Name=Value ...\"  the analysis's PVs\n"
    "  --bslz4                 play compressed frames\n"
    "  --standalone            use the stand-alone IOC, not the plugin's\n";

static const char small_frames[] =
    "Width=16 Height=16 Gaps=Disable Frames=48 Mode=Blank ExtraSpots=1 "
    "HotPixels=1 DeadPixels=0 ErrorPixels=0 IntermittentPixels=0";
static const char for_small_frames[] =
    "CpuThreads=1 SpotAlgorithm=LocalBox PredictEnable=Disable ProfileEnable=Disable";
/* The stand-alone IOC grows until it keeps 32,768 results for a gatherer. */
enum { SHORT_FRAMES = 40000, STANDALONE_FRAMES = 140000, REPORTS = 10 };
/* The allowance is a few of malloc's steps. In a short run it is 100 bytes for each frame, and in a
 * run of ten million frames half a byte. */
static const double WARM_UP_SHARE = 0.25, ALLOWED_MEGABYTES = 3;
static const double SAMPLE_SECONDS = 0.1, STALL_SECONDS = 60;

typedef struct options {
    fast_replay replay;
    ioc_kind kind;
    double frames, seconds, rate;
    bool is_long; /* so no other test shares the GPU */
} options;

typedef struct figures {
    usage warm, most; /* the most during the warm-up, and after it */
    double gpu_warm, gpu_end, seconds;
} figures;

static bool parse(int argc, char **argv, options *chosen)
{
    static const struct option known[] = {
        {"sim", required_argument, NULL, 'm'},     {"set", required_argument, NULL, 's'},
        {"bslz4", no_argument, NULL, 'b'},         {"standalone", no_argument, NULL, 'a'},
        {"seconds", required_argument, NULL, 't'}, {"frames", required_argument, NULL, 'n'},
        {"rate", required_argument, NULL, 'r'},    {0}};
    for (int key; (key = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (key == 'm' || key == 's')
            *(key == 'm' ? &chosen->replay.simulation : &chosen->replay.settings) = optarg;
        else if (key == 'b')
            chosen->replay.compressed = true;
        else if (key == 'a')
            chosen->kind = STANDALONE_IOC;
        else if (key == 'n' || key == 't')
            *(key == 'n' ? &chosen->frames : &chosen->seconds) = strtod(optarg, NULL);
        else if (key == 'r')
            chosen->rate = strtod(optarg, NULL);
        else
            return false;
    }
    return optind == argc && (argc == 1 || (chosen->frames > 0) != (chosen->seconds > 0));
}

static void start_playing(const options *chosen)
{
    if (chosen->kind == PLUGIN_IOC) {
        sink_reset();
        pv_set("Ana1:ArrayCounter=0 DroppedArrays=0");
    }
    pv_set(
        "Ana1:ResetCounters=1 cam1:ArrayCounter=0 AcquirePeriod=%.9g NumImages=%.0f ImageMode=%s",
        chosen->rate > 0 ? 1 / chosen->rate : 0, chosen->frames,
        chosen->frames > 0 ? "Multiple" : "Continuous");
    pv_send("cam1:Acquire", 1);
}

/* Waits for further frames, and returns the share of the run that is done. */
static double await_progress(const options *chosen, double started, double *made)
{
    const double before = *made, deadline = jf_now() + STALL_SECONDS;
    do {
        if (jf_now() > deadline)
            testAbort("the frames stop after %.0f", before);
        epicsThreadSleep(SAMPLE_SECONDS);
    } while ((*made = pv_get("cam1:ArrayCounter_RBV")) == before);
    return chosen->frames > 0 ? *made / chosen->frames : (jf_now() - started) / chosen->seconds;
}

static figures play(const options *chosen)
{
    const bool on_gpu = strcmp(pv_text("Ana1:BackendInUse_RBV").text, "GPU") == 0;
    figures seen = {.gpu_warm = NAN, .gpu_end = NAN};
    start_playing(chosen);
    const double started = jf_now();
    double made = 0, share = 0;
    for (int reports = 0; share < 1;) {
        usage *most = share < WARM_UP_SHARE ? &seen.warm : &seen.most;
        share = await_progress(chosen, started, &made);
        const usage now = ioc_usage();
        *most = most_usage(*most, now);
        if (on_gpu && most == &seen.warm && share >= WARM_UP_SHARE)
            seen.gpu_warm = gpu_megabytes();
        if (chosen->is_long && share * REPORTS >= reports + 1) {
            reports++;
            testDiag("%6.0f s %9.0f frames %8.1f MB", jf_now() - started, made, now.megabytes);
        }
    }
    if (chosen->seconds > 0)
        pv_send("cam1:Acquire", 0);
    pv_await_end("cam1:AcquireBusy");
    seen.seconds = jf_now() - started;
    seen.most = most_usage(seen.most, ioc_usage());
    seen.gpu_end = on_gpu ? gpu_megabytes() : NAN;
    return seen;
}

static void check_counts(const options *chosen, double seconds)
{
    const double made = pv_get("cam1:ArrayCounter_RBV"), offered = pv_get("Ana1:NumOffered_RBV");
    const double analysed = pv_get("Ana1:NumAnalysed_RBV"), dropped = pv_get("Ana1:NumDropped_RBV");
    const double refused = pv_get("Ana1:NumRefused_RBV");
    testDiag("%.0f frames of %.0f x %.0f in %.0f s, %.0f a second. %s", made,
             pv_get("cam1:MaxSizeX_RBV"), pv_get("cam1:MaxSizeY_RBV"), seconds, made / seconds,
             pv_text("Ana1:BackendMessage_RBV").text);
    testOk(made == offered && offered == analysed + dropped + refused && refused == 0 &&
               analysed > 0 && (chosen->rate > 0 || dropped == 0),
           "%.0f made = %.0f offered = %.0f analysed + %.0f dropped + %.0f refused", made, offered,
           analysed, dropped, refused);
    if (chosen->kind != PLUGIN_IOC)
        return;
    const sunk got = sink_read();
    testOk(got.frames == made && got.id_sum == made * (made + 1) / 2 &&
               pv_get("Ana1:ArrayCounter_RBV") == made &&
               pv_get("Ana1:DroppedArrays_RBV") == dropped,
           "%.0f reach the plugin downstream, and their ids add up", got.frames);
}

static void check_growth(const options *chosen, const figures *seen)
{
    if (!is_sanitized())
        testOk(seen->most.megabytes <= seen->warm.megabytes + ALLOWED_MEGABYTES,
               "resident: %.1f MB in the first quarter, at most %.1f MB after it",
               seen->warm.megabytes, seen->most.megabytes);
    else
        testSkip(1, "a sanitizer holds on to freed memory");
    testOk(seen->most.threads <= seen->warm.threads &&
               seen->most.descriptors <= seen->warm.descriptors,
           "threads: %.0f, then %.0f; descriptors: %.0f, then %.0f", seen->warm.threads,
           seen->most.threads, seen->warm.descriptors, seen->most.descriptors);
    if (chosen->is_long && !isnan(seen->gpu_end))
        testOk(seen->gpu_end <= seen->gpu_warm + ALLOWED_MEGABYTES, "GPU: %.0f MB, then %.0f MB",
               seen->gpu_warm, seen->gpu_end);
    else if (chosen->is_long)
        testSkip(1, "no GPU's memory can be read");
}

static void soak(options chosen)
{
    if (!have_ioc(chosen.kind))
        return;
    const pv_string sink = sink_commands("ANA1");
    chosen.replay.commands = chosen.kind == PLUGIN_IOC ? sink.text : "";
    testDiag("the %s IOC", chosen.kind == PLUGIN_IOC ? "plugin's" : "stand-alone");
    replay_start_fast(chosen.kind, &chosen.replay);
    const figures seen = play(&chosen);
    check_counts(&chosen, seen.seconds);
    check_growth(&chosen, &seen);
    testOk(ioc_stop(), "the IOC exits cleanly");
}

int main(int argc, char **argv)
{
    options chosen = {.replay.simulation = small_frames, .kind = PLUGIN_IOC};
    opterr = 0;
    if (!parse(argc, argv, &chosen)) {
        fputs(help, stderr);
        return 2;
    }
    if (!chosen.replay.settings)
        chosen.replay.settings = chosen.replay.simulation == small_frames ? for_small_frames : "";
    chosen.is_long = argc > 1;
    const int of_plugin = with_plugin(5 + chosen.is_long), of_standalone = 4 + chosen.is_long;
    if (chosen.is_long)
        testPlan(chosen.kind == PLUGIN_IOC ? of_plugin : of_standalone);
    else
        testPlan(of_plugin + of_standalone);
    forgo_real_time();
    if (argc == 1) {
        chosen.frames = JF_MAX(SHORT_FRAMES, rounds(SHORT_FRAMES));
        soak(chosen);
        chosen.kind = STANDALONE_IOC;
        chosen.frames = JF_MAX(STANDALONE_FRAMES, rounds(STANDALONE_FRAMES));
    }
    soak(chosen);
    return testDone();
}
