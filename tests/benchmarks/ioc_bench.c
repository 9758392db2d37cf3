/* Measures the plugin through its IOC, on loopback. Run it from the top of the module. */
#include <epicsThread.h>
#include <epicsTime.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/bench_gpu.h"
#include "support/ioc/replay.h"

enum { TRIALS = 5, SWEEPS = 3, SCANS = 11, LEAST_FRAMES = 40 };

static const char usage[] =
    "Usage: ioc_bench [options]\n"
    "Finds the highest frame rate at which the plugin drops nothing, with all stages on.\n\n"
    "  --sim \"Name=Value ...\"  the simulator's settings, after Detector=4M Frames=48\n"
    "  --set \"Name=Value ...\"  the plugin's PVs, such as SpotAlgorithm=Extended QueueSize=200\n"
    "  --pageable              leave the driver's buffers unpinned\n"
    "  --bslz4                 play compressed frames\n"
    "  --grid                  instead, time grid scans from the last frame to the answer, at "
    "--rate\n"
    "  --sweep                 instead, integrate runs of --frames, at --rate and near it\n"
    "  --seconds S             the length of each trial (1.5)\n"
    "  --frames N --rate R     only play N frames at R a second; 0 is as fast as they are taken\n";
#define GRID_SIZE "GridSizeX=12 GridSizeY=6"
static const char grid_scene[] =
    "Mode=Grid " GRID_SIZE " Crystal1X=3 Crystal1Y=3 Crystal1Radius=2 "
    "Crystal2X=9 Crystal2Y=2 Crystal2Radius=1.5 IceX=9 IceY=5 IceRadius=1";

typedef struct options {
    const char *simulation, *settings;
    bool pageable, compressed, grid, sweep;
    double seconds, frames, rate;
} options;

typedef struct trial {
    double frames, lost;
    double played;  /* frames/s, as the driver sent them */
    double through; /* frames/s, allowing for the backlog at the end, which the latency tells */
} trial;

static bool parse(int argc, char **argv, options *chosen)
{
    static const struct option known[] = {
        {"sim", required_argument, NULL, 'm'},     {"set", required_argument, NULL, 's'},
        {"pageable", no_argument, NULL, 'p'},      {"bslz4", no_argument, NULL, 'b'},
        {"seconds", required_argument, NULL, 't'}, {"frames", required_argument, NULL, 'n'},
        {"rate", required_argument, NULL, 'r'},    {"grid", no_argument, NULL, 'g'},
        {"sweep", no_argument, NULL, 'w'},         {0}};
    for (int key; (key = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (key == 'm' || key == 's')
            *(key == 'm' ? &chosen->simulation : &chosen->settings) = optarg;
        else if (key == 'p' || key == 'b')
            *(key == 'p' ? &chosen->pageable : &chosen->compressed) = true;
        else if (key == 'g' || key == 'w')
            *(key == 'g' ? &chosen->grid : &chosen->sweep) = true;
        else if (key == 't')
            chosen->seconds = strtod(optarg, NULL);
        else if (key == 'n' || key == 'r')
            *(key == 'n' ? &chosen->frames : &chosen->rate) = strtod(optarg, NULL);
        else
            return false;
    }
    return optind == argc;
}

static trial play(double frames, double rate)
{
    trial run = {.frames = fmax(round(frames), 2)};
    pv_set("Ana1:ResetCounters=1 cam1:AcquirePeriod=%.9g NumImages=%.0f", rate > 0 ? 1 / rate : 0,
           run.frames);
    pv_set("cam1:Acquire=1");
    run.played = pv_get("cam1:ReplayRate_RBV");
    run.through = run.frames / (run.frames / run.played + 1e-3 * pv_get("Ana1:LatencyTail_RBV"));
    run.lost = run.frames - pv_get("Ana1:NumAnalysed_RBV");
    printf("  set %7.0f  played %7.1f  through %7.1f frames/s;  %.0f of %.0f not analysed\n", rate,
           run.played, run.through, run.lost, run.frames);
    fflush(stdout);
    return run;
}

static trial play_for(double seconds, double rate)
{
    return play(fmax(seconds * rate, LEAST_FRAMES), rate);
}

/* The rate at which frames are taken bounds the answer. Steps down from it, then bisects. */
static trial find_sustained(double seconds)
{
    const double rough = play(LEAST_FRAMES, 0).through;
    const double ceiling = play(fmax(seconds * rough, LEAST_FRAMES), 0).through;
    double good = 0, bad = ceiling, step = 0.03, rate = ceiling;
    trial best = {0};
    for (int i = 0; i < TRIALS || (good == 0 && i < 2 * TRIALS); i++) {
        const trial run = play_for(seconds, rate);
        if (run.lost == 0 && run.through > best.through)
            best = run;
        *(run.lost == 0 ? &good : &bad) = rate;
        if (good >= 0.985 * bad)
            break;
        rate = good > 0 ? (good + bad) / 2 : rate * (1 - step);
        step = fmin(2 * step, 0.5);
    }
    return best;
}

static void set_up(const options *chosen)
{
    char simulation[JF_TEXT_SIZE];
    snprintf(simulation, sizeof simulation, "Detector=4M Frames=48 %s %s",
             chosen->grid ? grid_scene : "", chosen->simulation);
    replay_start_fast(PLUGIN_IOC, &(fast_replay){simulation, chosen->settings, "", chosen->pageable,
                                                 chosen->compressed});
    printf("%s; %s; %s\n", simulation, chosen->settings, pv_text("Ana1:BackendMessage_RBV").text);
    fflush(stdout);
}

static void report_run(const char *load)
{
    printf("latency %s: median %.3f ms, 99th percentile %.3f ms\n", load,
           pv_get("Ana1:Latency_RBV"), pv_get("Ana1:LatencyTail_RBV"));
    printf("last frame: %.0f x %.0f, %.2f MB, transfer %s; %.0f spots, %.0f predicted\n",
           pv_get("cam1:MaxSizeX_RBV"), pv_get("cam1:MaxSizeY_RBV"),
           pv_get("cam1:CompressedSize_RBV") / 1e6, pv_text("Ana1:Transfer_RBV").text,
           pv_get("Ana1:NumSpots_RBV"), pv_get("Ana1:NumPredicted_RBV"));
    printf("status: %s %s\n", pv_text("Ana1:Status_RBV").text,
           pv_text("Ana1:StatusMessage_RBV").text);
}

/* The IOC is idle by now, so the link is free. */
static void report_link(double rate)
{
    const double bytes = pv_get("cam1:ArraySize_RBV");
    jf_limits limits;
    jf_error error;
    if (jf_cuda_measure_limits(0, (size_t)bytes, &limits, &error))
        printf("pinned upload: %.3f ms, %.1f GB/s; the rate is %.2f of it\n",
               1e3 * limits.upload_seconds, bytes / limits.upload_seconds / 1e9,
               rate * limits.upload_seconds);
}

/* Plays an armed run. Gives the milliseconds from the driver's time stamp on the last frame until
 * this client knows the answer, and raises `oldest`, unless that is NULL, to the merge's greatest
 * age. */
static double play_run(double *oldest)
{
    epicsTimeStamp now;
    pv_set("Ana1:RunArm=1");
    pv_send("cam1:Acquire", 1);
    for (; oldest && pv_get("Ana1:RunActive_RBV") != 0; epicsThreadSleep(0.01))
        *oldest = fmax(*oldest, pv_get("Ana1:MergeAge_RBV"));
    pv_set("Ana1:RunWait=1");
    epicsTimeGetCurrent(&now);
    pv_await_end("cam1:AcquireBusy");
    return 1e3 * (now.secPastEpoch + 1e-9 * now.nsec - pv_read("Ana1:FrameId_RBV").time);
}

static double time_scan(void)
{
    const double taken = play_run(NULL);
    printf("  %.2f ms, of which %.2f after the frame's result; %s, %.0f crystals\n", taken,
           pv_get("Ana1:RunAnswerTime_RBV"), pv_text("Ana1:RunState_RBV").text,
           pv_get("Ana1:NumCrystals_RBV"));
    return taken;
}

static bool time_scans(double rate)
{
    double sum = 0, worst = 0;
    bool found = true;
    pv_set("Ana1:RunMode=Grid " GRID_SIZE " HotFreeze=Yes cam1:NumImages=0 AcquirePeriod=%.9g",
           1 / rate);
    for (int scan = 0; scan < SCANS; scan++) {
        const double taken = time_scan();
        sum += taken;
        worst = fmax(worst, taken);
        found = found && pv_says("Ana1:RunState_RBV", "Complete") &&
                pv_get("Ana1:NumCrystals_RBV") == 2;
    }
    printf("last frame to answer at %.0f frames/s: mean %.2f ms, worst %.2f ms\n", rate,
           sum / SCANS, worst);
    return found;
}

static void report_merge(double oldest)
{
    printf("    statistics at most %.2f s old; Rmeas %.4f; %s\n", oldest, pv_get("Ana1:Rmeas_RBV"),
           pv_text("Ana1:MergeMessage_RBV").text);
}

/* True if every frame was integrated. */
static bool integrate_sweep(double frames, double rate)
{
    pv_set("Ana1:ResetCounters=1 RunFrames=%.0f cam1:NumImages=%.0f "
           "AcquirePeriod=%.9g",
           frames, frames, 1 / rate);
    const bool merges = pv_says("Ana1:MergeEnable_RBV", "Enable");
    double oldest = 0;
    const double taken = play_run(merges ? &oldest : NULL),
                 integrated = pv_get("Ana1:ReflectionFrames_RBV");
    printf("  played %7.1f frames/s: %.0f analysed, %.0f integrated, %.0f reflections to %.2f A, "
           "%.0f ms after the last frame; %s\n",
           pv_get("cam1:ReplayRate_RBV"), pv_get("Ana1:NumAnalysed_RBV"), integrated,
           pv_get("Ana1:WholeReflections_RBV"), pv_get("Ana1:ReflectionDMin_RBV"), taken,
           pv_text("Ana1:ReflectionStatus_RBV").text);
    if (merges)
        report_merge(oldest);
    fflush(stdout);
    return integrated == frames;
}

static bool integrate_sweeps(const options *chosen)
{
    const double frames = chosen->frames > 0 ? chosen->frames : 3600;
    double rate = chosen->rate > 0 ? chosen->rate : 1000;
    bool any_is_whole = false;
    pv_set("Ana1:AngleAttribute= IntegrateEnable=Enable RunMode=%s",
           strstr(chosen->simulation, "Mode=Serial") ? "Serial" : "Rotation");
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        const bool is_whole = integrate_sweep(frames, rate);
        rate *= is_whole ? 1.2 : 0.85;
        any_is_whole |= is_whole;
    }
    report_run("in the last run");
    return any_is_whole;
}

int main(int argc, char **argv)
{
    options chosen = {.simulation = "", .settings = "", .seconds = 1.5};
    opterr = 0;
    if (!parse(argc, argv, &chosen)) {
        fputs(usage, stderr);
        return 2;
    }
    set_up(&chosen);
    pv_set("Ana1:HotLearnRepeats=Yes");
    if (chosen.grid) {
        const bool found = time_scans(chosen.rate > 0 ? chosen.rate : 500);
        return ioc_stop() && found ? 0 : 1;
    }
    if (chosen.sweep) {
        const bool is_whole = integrate_sweeps(&chosen);
        return ioc_stop() && is_whole ? 0 : 1;
    }
    const double resident = ioc_resident_megabytes();
    const trial best =
        chosen.frames > 0 ? play(chosen.frames, chosen.rate) : find_sustained(chosen.seconds);
    const bool sustained = best.frames > 0 && best.lost == 0;
    if (sustained && chosen.frames == 0)
        play_for(chosen.seconds, best.through / 2);
    if (sustained)
        printf("sustained: %.0f frames/s, %.2f GB/s of pixels\n", best.through,
               best.through * pv_get("cam1:ArraySize_RBV") / 1e9);
    if (sustained)
        report_link(best.through);
    report_run(sustained && chosen.frames == 0 ? "at half load" : "in the last run");
    printf("resident: %.0f MB after the first pass, %.0f MB at the end\n", resident,
           ioc_resident_megabytes());
    return ioc_stop() && sustained ? 0 : 1;
}
