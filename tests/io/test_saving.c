/* Every kind of stored file, when a save meets a full disk or a kill at any of its calls to the
 * disk. JF_EVERY_CALL=1 tries all calls of the saves that make hundreds, and not just a spread. */
#include <epicsUnitTest.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <testMain.h>
#include <unistd.h>

#include "features/all.h"
#include "features/recorder/recorder.h"
#include "io/hdf5/h5_writer.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/stored.h"

enum { EARLIER = 1, LATER = 2, SPREAD = 50, EDGE = 8, FLUSHES = 3, FRAMES_A_FLUSH = 2 };

typedef enum mishap { NONE, FULL_DISK, KILL, SIZE_LIMIT } mishap;

/* In memory that a child shares with its parent. */
typedef struct trial {
    mishap mishap;
    long at, calls; /* the call that it strikes, or the limit in bytes; and the calls so far */
    bool saved;
    size_t flushed;
    jf_error error;
} trial;

static trial *now;
static bool in_child;
static jf_error error;

static bool is_struck(void)
{
    if (!in_child || now->calls++ < now->at || now->mishap == NONE || now->mishap == SIZE_LIMIT)
        return false;
    if (now->mishap == KILL)
        raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

/* These stand in front of the C library's. A long write stops at a page's end, as the kernel's
 * can. A full disk still lets a file be cut short. */
ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    enum { PAGE = 4096, LONG_WRITE = 4 * PAGE };
    const size_t part = n > LONG_WRITE ? n / 4 * 3 - ((size_t)offset + n / 4 * 3) % PAGE : n;
    return is_struck() ? -1 : syscall(SYS_pwrite64, fd, buf, part, offset);
}

int fsync(int fd)
{
    (void)fd; /* only a loss of power would tell */
    return is_struck() ? -1 : 0;
}

int rename(const char *old, const char *new)
{
    return is_struck() ? -1 : renameat(AT_FDCWD, old, AT_FDCWD, new);
}

int link(const char *from, const char *to)
{
    return is_struck() ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

typedef bool saver(const char *path, int edition, jf_error *error);

/* Whether the child ended as it should. H5close is what HDF5 does at exit. */
static bool run_child(saver *save, const char *path, mishap what, long at)
{
    *now = (trial){what, at, .calls = 0};
    const pid_t child = fork();
    if (child == 0) {
        in_child = true;
        if (what == SIZE_LIMIT)
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)at, (rlim_t)at});
        now->saved = save(path, LATER, &now->error);
        _exit(H5Fget_obj_count((hid_t)H5F_OBJ_ALL, H5F_OBJ_FILE) != 0 || H5close() < 0);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        testAbort("cannot run a child");
    return what == KILL ? WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL : status == 0;
}

static size_t count_drafts(void)
{
    glob_t drafts = {0};
    glob(scratch_path("*.part").text, 0, NULL, &drafts);
    const size_t count = drafts.gl_pathc;
    globfree(&drafts);
    return count;
}

static long next_call(long at, long calls)
{
    const bool near_edge = at < EDGE || at >= calls - EDGE;
    return near_edge || getenv("JF_EVERY_CALL") ? at + 1
                                                : JF_MIN(at + 1 + calls / SPREAD, calls - EDGE);
}

static bool is_explained(const char *name)
{
    return strstr(now->error.text, name) &&
           strstr(now->error.text, now->mishap == FULL_DISK ? "No space left" : "File too large");
}

/* Only the flush of the folder comes after the rename, so only the last call finds the new file. */
static bool is_whole(const stored_kind *kind, const char *path, bool is_last)
{
    if (now->mishap == KILL)
        return kind->holds(path, is_last ? LATER : EARLIER, &error) && count_drafts() <= 1;
    return kind->holds(path, is_last ? LATER : EARLIER, &error) && count_drafts() == 0 &&
           (is_last ? now->saved : !now->saved && is_explained(kind->name));
}

static void must_save(const stored_kind *kind, const char *path)
{
    if (!kind->save(path, EARLIER, &error))
        testAbort("%s", error.text);
}

static void test_mishap(const stored_kind *kind, mishap what)
{
    const test_path path = scratch_path("%s", kind->name);
    run_child(kind->save, path.text, NONE, 0);
    const long calls = now->calls;
    long tried = 0, whole = 0;
    must_save(kind, path.text);
    for (long at = 0; at < calls; at = next_call(at, calls), tried++)
        whole += run_child(kind->save, path.text, what, at) &&
                 is_whole(kind, path.text, at == calls - 1);
    must_save(kind, path.text);
    testOk(calls > 3 && whole == tried && count_drafts() == 0,
           "%s is whole after %s at %ld of %ld tried calls of %ld, and no draft stays", kind->name,
           what == KILL ? "a kill" : "a full disk", whole, tried, calls);
}

/* The signal that goes with the limit would end the process. */
static void test_size_limit(const stored_kind *kind)
{
    const test_path path = scratch_path("%s", kind->name);
    must_save(kind, path.text);
    testOk(run_child(kind->save, path.text, SIZE_LIMIT, 60) && is_whole(kind, path.text, false),
           "%s", now->error.text);
}

static bool record_in_steps(const char *path, int edition, jf_error *fault)
{
    (void)edition;
    jf_recorder *recorder =
        jf_recorder_open(path, &jf_analyser_table, (jf_recorder_options){0}, fault);
    for (int frame = 0; recorder && frame < FLUSHES * FRAMES_A_FLUSH; frame++) {
        const jf_spot spot = {.x = frame + 0.5};
        jf_recorder_add(recorder,
                        &(jf_result){.scalars = {.frame_id = frame, .spots = 1}, .spots = &spot});
        if ((frame + 1) % FRAMES_A_FLUSH == 0 && jf_recorder_flush(recorder, fault))
            now->flushed = (size_t)frame + 1;
    }
    return recorder && jf_recorder_close(recorder, fault);
}

/* As any other program opens it. */
static bool has_flushed_frames(const char *path)
{
    enum { ROOM = FLUSHES * FRAMES_A_FLUSH };
    double counts[ROOM], ids[ROOM], x[ROOM];
    if (access(path, F_OK) != 0)
        return now->flushed == 0;
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    const size_t frames = jf_h5_read_numbers(file, "/entry_1/result_1/nPeaks", counts, ROOM);
    bool right = file >= 0 && frames >= now->flushed && frames <= ROOM &&
                 jf_h5_read_numbers(file, "/entry_1/frames/FrameId", ids, ROOM) >= frames &&
                 jf_h5_read_numbers(file, "/entry_1/spots/x", x, ROOM) >= frames;
    for (size_t i = 0; right && i < frames; i++)
        right = counts[i] == 1 && ids[i] == (double)i && x[i] == (double)i + 0.5;
    jf_h5_close(file);
    return right && jf_h5_is_ours(path, stored_kinds[RESULTS].version_key, &error);
}

static void test_cut_results(mishap what)
{
    const test_path path = scratch_path("run.h5");
    run_child(record_in_steps, path.text, NONE, 0);
    const long calls = now->calls;
    long tried = 0, sound = 0, with_frames = 0;
    for (long at = 0; at < calls; at = next_call(at, calls), tried++) {
        unlink(path.text);
        sound += run_child(record_in_steps, path.text, what, at) && has_flushed_frames(path.text) &&
                 (what == KILL ? count_drafts() <= 1 : !now->saved && is_explained("run.h5"));
        with_frames += now->flushed > 0;
    }
    testOk(sound == tried && with_frames > 0 && count_drafts() == 0,
           "results have the flushed frames after %s at %ld of %ld tried calls of %ld",
           what == KILL ? "a kill" : "a full disk", sound, tried, calls);
    unlink(path.text);
}

static bool no_file_is_ours(const char *path, const char *mark, jf_error *reason)
{
    (void)path, (void)mark;
    return jf_refuse_foreign(reason);
}

static void test_rivals(void)
{
    const test_path path = scratch_path("rival.json");
    const test_path download = scratch_file("rival.json.old.part", "theirs");
    jf_save slow;
    if (!jf_save_begin(&slow, path.text, no_file_is_ours, "", &error))
        testAbort("%s", error.text);
    testOk(run_child(stored_kinds[PIXEL_LIST].save, path.text, NONE, 0) && now->saved &&
               access(slow.draft, F_OK) == 0 && unlink(download.text) == 0,
           "a save removes neither a draft that is being written, nor a file named like one");
    check_refused(jf_save_end(&slow, true, &error), &error, "kept", "a file that came meanwhile");
    testOk1(stored_kinds[PIXEL_LIST].holds(path.text, LATER, &error) && count_drafts() == 0);
}

MAIN(test_saving)
{
    testPlan(27);
    jf_h5_silence();
    now = mmap(NULL, sizeof *now, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (now == MAP_FAILED)
        testAbort("cannot share memory");
    for (const stored_kind *kind = stored_kinds; kind < stored_kinds + STORED_KINDS; kind++) {
        test_size_limit(kind);
        if (kind == &stored_kinds[RESULTS])
            continue;
        test_mishap(kind, FULL_DISK);
        test_mishap(kind, KILL);
    }
    test_cut_results(FULL_DISK);
    test_cut_results(KILL);
    test_rivals();
    return testDone();
}
