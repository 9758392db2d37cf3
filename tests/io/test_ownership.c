/* Which files a save may replace: those of its own kind and version, released ones among them. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <testMain.h>
#include <unistd.h>
#include <zlib.h>

#include "io/jungfrau_files.h"
#include "support/beamline.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/h5_files.h"
#include "support/stored.h"

static jf_error error;

static bool is_hdf5(const stored_kind *kind)
{
    return strstr(kind->name, ".h5") != NULL;
}

static test_path saved(const stored_kind *kind, const char *prefix)
{
    const test_path path = scratch_path("%s%s", prefix, kind->name);
    if (!kind->save(path.text, 1, &error))
        testAbort("%s", error.text);
    return path;
}

static test_path copy_released(const stored_kind *kind)
{
    static char bytes[1 << 24];
    const char *top = getenv("JF_TOP");
    test_path source;
    snprintf(source.text, sizeof source.text, "%s/tests/released/%s%s", top ? top : ".", kind->name,
             is_hdf5(kind) ? ".gz" : "");
    gzFile packed = gzopen(source.text, "rb");
    const int count = packed ? gzread(packed, bytes, sizeof bytes) : -1;
    if (count <= 0)
        testAbort("cannot read %s", source.text);
    gzclose(packed);
    const test_path path = scratch_path("released %s", kind->name);
    write_contents(path.text, bytes, (size_t)count);
    return path;
}

static bool is_same(const char *path, const char *contents, size_t bytes)
{
    size_t length = 0;
    char *own = access(path, F_OK) == 0 ? file_contents(path, &length) : NULL;
    const bool same = own && length == bytes && memcmp(own, contents, bytes) == 0;
    free(own);
    return same;
}

static test_path earlier_of(const stored_kind *kind, const char *prefix, const char *number)
{
    const char *dot = strchr(kind->name, '.');
    return scratch_path("%s%.*s_earlier%s%s", prefix, (int)(dot - kind->name), kind->name, number,
                        dot);
}

/* Nothing in a released file tells whether it has been edited. */
static void test_released(const stored_kind *kind)
{
    const test_path path = copy_released(kind);
    struct stat status;
    size_t bytes;
    char *contents = file_contents(path.text, &bytes);
    chmod(path.text, 0640);
    testOk(kind->holds(path.text, 1, &error) && !kind->holds(path.text, 2, &error),
           "a released %s opens whole", kind->name);
    testOk(kind->save(path.text, 2, &error) && kind->holds(path.text, 2, &error) &&
               stat(path.text, &status) == 0 && (status.st_mode & ACCESSPERMS) == 0640,
           "a save replaces it, and keeps its permissions");
    testOk(is_same(earlier_of(kind, "released ", "").text, contents, bytes),
           "the released file is kept beside it");
    testOk(kind->save(copy_released(kind).text, 2, &error) &&
               is_same(earlier_of(kind, "released ", "_0001").text, contents, bytes),
           "and so is a second one");
    free(contents);
}

static void test_unedited(const stored_kind *kind)
{
    const test_path path = saved(kind, "unedited ");
    if (is_hdf5(kind)) {
        jf_h5_writer writer = h5_edit_file(strrchr(path.text, '/') + 1);
        h5_end_file(&writer);
    }
    testOk(kind->save(path.text, 2, &error) && kind->holds(path.text, 2, &error) &&
               access(earlier_of(kind, "unedited ", "").text, F_OK) != 0,
           "%s that was only opened is replaced, and no copy stays", kind->name);
}

/* Any write or replacement changes one of these. */
static bool is_untouched(const char *path, const struct stat *before)
{
    struct stat after;
    return lstat(path, &after) == 0 && after.st_ino == before->st_ino &&
           after.st_size == before->st_size && after.st_mtim.tv_sec == before->st_mtim.tv_sec &&
           after.st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

static void check_kept(const stored_kind *kind, const char *path, const char *words)
{
    struct stat before;
    lstat(path, &before);
    check_refused(kind->save(path, 2, &error) || !is_untouched(path, &before), &error, words,
                  "a save over it");
}

static void edit_text(const char *path, const char *from, const char *to)
{
    char *text = replace_text(file_contents(path, NULL), from, to);
    write_contents(path, text, strlen(text));
    free(text);
}

static void test_later_version(const stored_kind *kind)
{
    const test_path path = saved(kind, "later ");
    const bool is_results = kind == &stored_kinds[RESULTS];
    if (is_hdf5(kind)) {
        jf_h5_writer writer = h5_edit_file(strrchr(path.text, '/') + 1);
        const hid_t attribute = H5Aopen(writer.file, kind->version_key, H5P_DEFAULT);
        jf_h5_check(&writer, H5Awrite(attribute, H5T_NATIVE_INT, &(const int){is_results ? 3 : 2}));
        jf_h5_close(attribute);
        h5_end_file(&writer);
    } else if (strstr(kind->name, ".csv")) {
        edit_text(path.text, "format 1", "format 2");
    } else {
        edit_text(path.text, "format\": 1", "format\": 2");
    }
    if (!is_results) /* which only other programs read */
        check_refused(kind->holds(path.text, 1, &error), &error, "is version 2", kind->name);
    check_kept(kind, path.text, is_results ? "is version 3" : "is version 2");
}

static void test_edited(const stored_kind *kind, const char *from, const char *to)
{
    const test_path path = saved(kind, "edited ");
    edit_text(path.text, from, to);
    testOk(kind->holds(path.text, 1, &error), "%s still reads after an edit", kind->name);
    check_kept(kind, path.text, "has been edited");
}

/* The first number of a data set, or else a new attribute. */
static void test_edited_hdf5(const stored_kind *kind, const char *prefix, const char *dataset)
{
    const test_path path = saved(kind, prefix);
    jf_h5_writer writer = h5_edit_file(strrchr(path.text, '/') + 1);
    if (dataset) {
        const hid_t values = H5Dopen2(writer.file, dataset, H5P_DEFAULT);
        const hid_t space = H5Dget_space(values), one = H5Screate(H5S_SCALAR);
        H5Sselect_elements(space, H5S_SELECT_SET, 1, (const hsize_t[3]){0});
        jf_h5_check(&writer,
                    H5Dwrite(values, H5T_NATIVE_INT, one, space, H5P_DEFAULT, &(const int){256}));
        jf_h5_close(one), jf_h5_close(space), jf_h5_close(values);
    } else {
        jf_h5_put_text_attribute(&writer, "/", "note", "checked on Monday");
    }
    h5_end_file(&writer);
    check_kept(kind, path.text, "has been edited");
}

/* Its user has taken the checksum out too. */
static void test_edited_checksum(void)
{
    const stored_kind *kind = &stored_kinds[PIXEL_LIST];
    const test_path path = saved(kind, "bare ");
    size_t bytes;
    edit_text(path.text, "jfAnalysis_checksum", "note");
    char *contents = file_contents(path.text, &bytes);
    testOk(kind->save(path.text, 2, &error) &&
               is_same(earlier_of(kind, "bare ", "").text, contents, bytes),
           "a list whose checksum has gone is kept beside the new one");
    free(contents);
}

static void test_edits(void)
{
    static const int checked[] = {NXMX_MASK, PIXEL_LIST, PEDESTALS, MODEL, STRIPS, CHANNELS};
    for (size_t i = 0; i < JF_COUNT(checked); i++)
        test_unedited(&stored_kinds[checked[i]]);
    test_edited(&stored_kinds[PIXEL_LIST], "\"Set\": 0", "\"Set\": 1");
    test_edited(&stored_kinds[MODEL], "\"flux\": 0.0", "\"flux\": 9.0");
    test_edited(&stored_kinds[STRIPS], "\n7,3,", "\n# broken since May\n7,3,");
    test_edited(&stored_kinds[CHANNELS], "\n7,1,", "\n7, 1,");
    test_edited_hdf5(&stored_kinds[NXMX_MASK], "painted ", JF_NX_DETECTOR "/pixel_mask");
    test_edited_hdf5(&stored_kinds[NXMX_MASK], "noted ", NULL);
    test_edited_hdf5(&stored_kinds[PEDESTALS], "painted ", "pedestal_rms");
    test_edited_hdf5(&stored_kinds[PEDESTALS], "noted ", NULL);
    test_edited_checksum();
}

static void test_protected(void)
{
    const test_path path = saved(&stored_kinds[NXMX_MASK], "protected ");
    chmod(path.text, 0444);
    check_kept(&stored_kinds[NXMX_MASK], path.text, "write-protected");
    jf_raw_calibration calibration;
    const test_path gains = saved(&stored_kinds[PEDESTALS], "gains and ");
    require(jf_raw_calibration_read(gains.text, &calibration, &error), &error);
    jf_raw_calibration with_gains = calibration;
    with_gains.gain = calibration.noise;
    require(jf_raw_calibration_write(gains.text, &with_gains, &error), &error);
    jf_raw_calibration_free(&calibration);
    check_kept(&stored_kinds[PEDESTALS], gains.text, "gains that would be lost");
}

static const char *const foreign_names[] = {
    "data.h5",   "dials.expt", "typed.json",   "typed.csv", "notes",  "empty",    "link to data",
    "twin.json", "pipe",       "link to pipe", "device",    "folder", "dangling", "loop"};

/* A twin of /dev/null, where the test may make one. */
static bool make_device(void)
{
    unlink(scratch_path("device").text);
    return mknod(scratch_path("device").text, S_IFCHR | 0600, makedev(1, 3)) == 0;
}

static void make_foreign_files(void)
{
    jf_h5_writer writer = h5_begin_file("data.h5");
    H5Dclose(h5_add_array(&writer,
                          &(h5_array){"/entry/data/data", H5T_STD_U16LE, 2, .shape = {1, 2}},
                          (int32_t[]){1, 2}));
    h5_end_file(&writer);
    scratch_file("dials.expt", "{\"__id__\": \"ExperimentList\", \"experiment\": []}");
    scratch_file("typed.json", "{\"Bad pixels\": [], \"about\": {\"jfAnalysis_mask_format\": 1}}");
    scratch_file("typed.csv", "module,strip,noise,gain,good\n0,0,1,1,1\n");
    scratch_file("notes", "jfAnalysis_mask_format jfAnalysis_model_format");
    scratch_file("empty", "");
    if (symlink("data.h5", scratch_path("link to data").text) ||
        link(scratch_path("typed.json").text, scratch_path("twin.json").text) ||
        mkfifo(scratch_path("pipe").text, 0600) ||
        symlink("pipe", scratch_path("link to pipe").text) ||

        mkdir(scratch_path("folder").text, 0700) ||
        symlink("nowhere", scratch_path("dangling").text) ||
        symlink("loop", scratch_path("loop").text))
        testAbort("cannot make the foreign files");
    if (!make_device()) {
        testSkip(1, "no device can be made here");
        scratch_file("device", "");
    }
    for (size_t i = 0; i < STORED_KINDS; i++)
        saved(&stored_kinds[i], "");
}

typedef struct writing {
    int kind;
    const char *setting, *command; /* NULL for a kind that no PV saves */
} writing;

static bool write_to(analyser_fixture *own, writing how, const char *path)
{
    if (!how.setting)
        return stored_kinds[how.kind].save(path, 2, &own->error);
    return analyser_try(own, how.setting, path) &&
           (!how.command || analyser_try(own, how.command, "1"));
}

static void test_foreign(analyser_fixture *own, writing how)
{
    enum { FOREIGN = JF_COUNT(foreign_names), ALL = FOREIGN + STORED_KINDS };
    test_path paths[ALL];
    struct stat before[ALL];
    size_t refused = 0, untouched = 0;
    for (size_t i = 0; i < ALL; i++) {
        paths[i] =
            scratch_path("%s", i < FOREIGN ? foreign_names[i] : stored_kinds[i - FOREIGN].name);
        lstat(paths[i].text, &before[i]);
    }
    for (size_t i = 0; i < ALL; i++)
        refused += i != FOREIGN + (size_t)how.kind && !write_to(own, how, paths[i].text) &&
                   strstr(own->error.text, "so it is kept") &&
                   strstr(own->error.text, paths[i].text);
    for (size_t i = 0; i < ALL; i++)
        untouched += is_untouched(paths[i].text, &before[i]);
    testOk(refused == ALL - 1 && untouched == ALL && access(scratch_path("nowhere").text, F_OK),
           "%s refuses %zu of %d other files, and touches none",
           how.setting ? how.setting : stored_kinds[how.kind].name, refused, ALL - 1);
    testOk(write_to(own, how, paths[FOREIGN + how.kind].text), "but takes its own kind's path");
    if (how.setting)
        analyser_try(own, how.setting, "");
}

static void test_paths_in_pvs(void)
{
    static const writing writings[] = {{NXMX_MASK, "HotMaskFile", "HotSave"},
                                       {PIXEL_LIST, "HotBadPixelFile", "HotSave"},
                                       {MODEL, "IndexModelFile", "IndexSave"},
                                       {PEDESTALS, "PedestalSaveFile", "PedestalSave"},
                                       {RESULTS, "ResultsFile", NULL},
                                       {RESULTS, "GatherFile", NULL},
                                       {.kind = FRAMES},
                                       {.kind = STRIPS},
                                       {.kind = CHANNELS}};
    beamline *line =
        beamline_open(&(pipeline_fixture){.config.engine.backend = JF_BACKEND_CPU},
                      "Frames=12 ScanStep=0.5", "IndexMode=KnownCell CellA=41 CellB=47 CellC=53");
    beamline_play(line, 0, (jf_random){0});
    jf_analyser_drain(line->fixture.analyser);
    analyser_set(&line->fixture, "PedestalFile=%s", scratch_path("pedestals.h5").text);
    for (size_t i = 0; i < JF_COUNT(writings); i++)
        test_foreign(&line->fixture, writings[i]);
    beamline_close(line);
}

MAIN(test_ownership)
{
    testPlan(86 + !make_device());
    for (size_t i = 0; i < STORED_KINDS; i++) {
        test_released(&stored_kinds[i]);
        test_later_version(&stored_kinds[i]);
    }
    test_edits();
    test_protected();
    make_foreign_files();
    test_paths_in_pvs();
    return testDone();
}
