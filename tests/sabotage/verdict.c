#include "sabotage/verdict.h"

#include <dirent.h>
#include <epicsUnitTest.h>
#include <hdf5.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static int count_open_files(void)
{
    int count = (int)H5Fget_obj_count((hid_t)H5F_OBJ_ALL, H5F_OBJ_ALL);
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static bool is_sound(const trial *own, const performance *now, int id)
{
    return now->frames[id].was_taken && now->frames[id].digest == own->sound->frames[id].digest;
}

static int count_unsound(const trial *own, const performance *now)
{
    int count = 0;
    for (int id = 0; id < now->sent; id++)
        count += !is_sound(own, now, id);
    return count;
}

static bool has_sound_results(const trial *own, const performance *now)
{
    return count_unsound(own, now) == 0 && now->refused_twice == 0 &&
           now->hits == own->sound->hits &&
           (now->lacks_defects || now->defects == own->sound->defects);
}

/* With the settings that were asked for, a frame that does not say otherwise is right. */
static void check_frames(const trial *own, theatre *on)
{
    const performance *now = &on->now;
    if (own->life->remembers || now->refused_twice)
        return;
    for (int id = 0; id < now->sent; id++)
        if (now->frames[id].was_taken && !now->frames[id].has_message && !is_sound(own, now, id))
            complain(on, "frame %d is wrong and does not say so", id);
    if (!own->plan.lasts && count_unsound(own, now) > 1)
        complain(on, "one failure spoilt %d frames", count_unsound(own, now));
}

static void check_alarm(trial *own, theatre *on)
{
    const bool has_alarm = !theatre_says(on, "Status", "OK");
    own->has_told = has_alarm || on->now.refused > 0;
    if (has_alarm && strlen(theatre_text(on, "StatusMessage").text) < 16)
        complain(on, "the alarm has no sentence");
    if (!has_alarm && !has_sound_results(own, &on->now))
        complain(on, "results were lost or changed, and there is no alarm");
    if (!has_alarm && !on->now.lacks_defects && on->now.readbacks != own->sound->readbacks)
        complain(on, "the display differs, and there is no alarm");
}

static void play_again(const trial *own, theatre *on)
{
    start_over(on);
    play_script(on, own->life, own->frames);
}

static bool warns_of_cpu(const theatre *on)
{
    return theatre_says(on, "Status", "Warning") && theatre_says(on, "StatusMessage", "CPU") &&
           theatre_says(on, "StatusMessage", JF_CUDA_SAYS);
}

/* The fault may have begun after the last call that mattered. */
static void check_fallback(const trial *own, theatre *on)
{
    if (!theatre_says(on, "BackendInUse", "CPU"))
        play_again(own, on);
    play_again(own, on);
    play_words(on, "ClearStatus=1", NULL);
    if (!has_sound_results(own, &on->now) || !warns_of_cpu(on))
        complain(on, "the CPU has not taken over with a warning: %s",
                 theatre_text(on, "StatusMessage").text);
}

static void check_frames_fail(const trial *own, theatre *on)
{
    play_again(own, on);
    for (int id = 0; id < on->now.sent; id++)
        if (on->now.frames[id].status != JF_FRAME_FAILED)
            complain(on, "frame %d did not fail on a GPU that is out of order", id);
    if (!theatre_says(on, "Status", "Error") || theatre_says(on, "BackendInUse", "CPU"))
        complain(on, "Backend=GPU gives no error, or has gone to the CPU");
}

static void choose_backend(const trial *own, theatre *on)
{
    char word[64];
    snprintf(word, sizeof word, "Backend=%s", own->backend);
    play_words(on, word, NULL);
}

/* Backend is written only if it must be, since a new engine would hide what the old one kept. */
static void check_recovery(const trial *own, theatre *on)
{
    const char *wanted = strcmp(own->backend, "CPU") == 0 ? "CPU" : "GPU";
    start_over(on);
    if (!strstr(own->backend, theatre_text(on, "Backend").text) ||
        theatre_says(on, "Status", "Warning"))
        choose_backend(own, on);
    play_script(on, own->life, own->frames);
    if (!has_sound_results(own, &on->now) || on->now.refused > 0)
        complain(on, "once the fault is over, %d frames are still wrong and %d writes refused: %s",
                 count_unsound(own, &on->now), on->now.refused,
                 theatre_text(on, "StatusMessage").text);
    if (!theatre_says(on, "Status", "OK") || !theatre_says(on, "BackendInUse", wanted))
        complain(on, "once the fault is over, the status is: %s",
                 theatre_text(on, "StatusMessage").text);
}

static void judge(trial *own, theatre *on)
{
    check_frames(own, on);
    check_alarm(own, on);
    if (own->plan.kind == GPU_CALL && own->plan.lasts) {
        const bool insists = theatre_says(on, "Backend", "GPU") && !own->life->needs_no_gpu;
        (insists ? check_frames_fail : check_fallback)(own, on);
    }
    end_sabotage();
    check_recovery(own, on);
}

static void check_rehearsal(theatre *on)
{
    for (int id = 0; id < on->now.sent; id++)
        if (on->now.frames[id].status != JF_FRAME_OK)
            complain(on, "frame %d fails with no sabotage", id);
    if (on->now.refused || on->now.zeros || !theatre_says(on, "Status", "OK"))
        complain(on, "with no sabotage, %d writes are refused and %d results are 0: %s",
                 on->now.refused, on->now.zeros, theatre_text(on, "StatusMessage").text);
}

static void *live(void *argument)
{
    trial *own = argument;
    theatre on = {0};
    start_sabotage(own->plan);
    bool is_open = false;
    for (int tries = 0; tries < 2 && !is_open; tries++)
        is_open = theatre_open(&on);
    if (is_open) {
        choose_backend(own, &on);
        play_script(&on, own->life, own->frames);
        own->first = on.now;
    }
    own->has_told = !is_open;
    if (is_open && !own->sound)
        check_rehearsal(&on);
    else if (is_open && sabotage_has_struck())
        judge(own, &on);
    jf_analyser_destroy(on.analyser);
    own->has_struck = sabotage_has_struck();
    end_sabotage();
    own->complaint = on.now.complaint;
    return NULL;
}

/* On a thread of its own, so that every life has the same stack. */
void hold_trial(trial *own)
{
    pthread_t thread;
    const int files_before = count_open_files();
    open_account();
    if (pthread_create(&thread, NULL, live, own) != 0)
        testAbort("cannot start a thread");
    pthread_join(thread, NULL);
    const size_t kept = close_account();
    /* CUDA opens its devices in the first life, which has no sabotage. */
    const int files = own->sound ? count_open_files() - files_before : 0;
    if (!own->complaint.text[0] && (kept > 0 || files > 0))
        jf_error_set(&own->complaint, "%zu allocations or threads and %d files were leaked", kept,
                     files);
}
