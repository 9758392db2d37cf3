/* Masks in files: both formats, as users edit them, and saves that must not do harm. */
#include <epicsUnitTest.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <testMain.h>
#include <unistd.h>

#include "io/json.h"
#include "io/mask_file.h"
#include "io/nexus/nxmx_writer.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/h5_files.h"

enum { WIDTH = 9, HEIGHT = 70 };

typedef bool mask_writer(const char *path, const jf_mask *mask, jf_error *error);

static jf_error error;
static uint32_t words[WIDTH * HEIGHT] = {
    [3] = JF_MASK_DEAD, [20] = JF_MASK_GAP | JF_MASK_NOISY, [WIDTH * HEIGHT - 2] = 1U << 31};
static const jf_mask sample = {WIDTH, HEIGHT, words, false};

static bool reads_as(const char *path, const jf_mask *expected)
{
    jf_mask mask;
    const bool same =
        jf_mask_read(path, &mask, &error) && mask.width == expected->width &&
        mask.height == expected->height && mask.open_ended == expected->open_ended &&
        !memcmp(mask.words, expected->words, sizeof *words * mask.width * mask.height);
    jf_mask_free(&mask);
    return same;
}

/* A limit on the size of files stands for a full disk. */
static bool save_on_full_disk(mask_writer *save, const char *path)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){50, usual.rlim_max});
    const bool saved = save(path, &(jf_mask){3, 3, words, false}, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    return saved;
}

static void test_saves(mask_writer *save, const char *name)
{
    const test_path path = scratch_path("%s", name), link = scratch_path("link to %s", name);
    const jf_mask open_ended = {3, 7, words, true};
    struct stat status;
    glob_t drafts;
    testOk(save(path.text, &open_ended, &error) && reads_as(path.text, &open_ended),
           "%s keeps a mask open-ended", name);
    testOk(symlink(path.text, link.text) == 0 && save(link.text, &sample, &error) &&
               reads_as(path.text, &sample) && lstat(link.text, &status) == 0 &&
               S_ISLNK(status.st_mode),
           "a second save, through a link, replaces it");
    check_refused(save_on_full_disk(save, path.text), &error, "cannot be written",
                  "a save on a full disk");
    testOk(reads_as(path.text, &sample) &&
               glob(scratch_path("*.part").text, 0, NULL, &drafts) == GLOB_NOMATCH,
           "it leaves the earlier file, and no draft");
    check_refused(save(scratch_path("no/%s", name).text, &sample, &error), &error, "No such file",
                  "a missing folder");
    static const char *const others[] = {"users.json", "frames.h5", "pipe", "."};
    for (size_t i = 0; i < JF_COUNT(others); i++)
        check_refused(save(scratch_path("%s", others[i]).text, &sample, &error), &error, "kept",
                      "saving over something else");
}

static void make_other_files(void)
{
    scratch_file("users.json", "{\"Bad pixels\": []}");
    mkfifo(scratch_path("pipe").text, 0600);
    jf_nxmx_writer *writer = jf_nxmx_create(scratch_path("frames.h5").text,
                                            &(jf_frame_series){1, WIDTH, HEIGHT, JF_UINT32},
                                            &(jf_header){.mask = sample}, &error);
    testOk(writer && jf_nxmx_append(writer, words, &error) && jf_nxmx_close(writer, &error) &&
               reads_as(scratch_path("frames.h5").text, &sample),
           "a file of frames gives its mask");
    check_refused(reads_as(scratch_path("pipe").text, &sample), &error, "not a regular file",
                  "reading a pipe");
}

/* NDPluginBadPixel matches its keys exactly, and needs one action for each pixel. */
static void test_saved_list(void)
{
    const test_path path = scratch_path("list.json");
    jf_mask_write_bad_pixels(
        path.text, &(jf_mask){2, 2, (uint32_t[]){JF_MASK_GAP, 0, JF_MASK_DEAD, 0}, false}, &error);
    char *text = file_contents(path.text, NULL);
    testOk(
        strstr(text, "\"Bad pixels\": [\n    {\"Pixel\": [0, 1], \"Set\": 0, \"Mask\": 2}\n  ]") !=
            NULL,
        "a saved list has the plugin's form, and no gaps among its bad pixels");
    text = replace_text(text, "format\": 1", "format\": 2");
    write_contents(path.text, text, strlen(text));
    free(text);
    check_refused(reads_as(path.text, &sample), &error, "version", "a later format");
}

static void test_edited_lists(void)
{
    static const char *const same[] = {
        "{\"Bad pixels\": [{\"Pixel\": [2, 0], \"Median\": [1, 1]}, {\"Pixel\": [0, 1], "
        "\"Replace\": [1, 0]}]}",
        "\xef\xbb\xbf\r\n{\r\n\r\n\"BAD PIXELS\": [\r\n{\"pixel\": [2.0, 0]},\r\n{\"PIXEL\": [0, "
        "1]}, {\"Pixel\": [0, 1]}]}\r\n\r\n"};
    static const char *const wrong[][2] = {
        {"", "line 1: not valid JSON"},
        {"{\"Bad pixels\": [\n{\"Pixel\": [2; 0]}]}", "line 2: not valid JSON"},
        {"{\"Bad pixels\": [\n\n{\"Pixel\": [2, 0]}", "line 3: not valid JSON"},
        {"{\"Bad pixels\": [\n{\"Pixel\": [-2, 0]}]}", "line 2: \"Pixel\" must hold whole"},
        {"{\"Bad pixels\": [\n{\"Pixel\": [2.5, 0]}]}", "line 2: \"Pixel\" must hold whole"},
        {"{\"Bad pixels\": [\n{\"Pixel\": [\"2\", 0]}]}", "line 2: \"Pixel\" must hold 2 numbers"},
        {"{\"Bad pixels\": [\n[2, 0]]}", "line 2: \"Pixel\" is missing"},
        {"{\"Bad pixels\": [{\"Pixel\": [1, 1],\n\"Pixel\": [2, 0]}]}", "key of line 2 twice"},
        {"{\"Bad pixels\": [{\"Pixel\": [32000, 32000]}]}", "past the limit"},
        {"{\"Detector size\": [2, 2], \"Bad pixels\": [\n{\"Pixel\": [2, 0]}]}",
         "line 2: the pixel is outside"},
        {"{\"Pixels\": []}", "\"Bad pixels\" is missing"}};
    const jf_mask expected = {3, 2, (uint32_t[]){0, 0, JF_MASK_USER, JF_MASK_USER, 0, 0}, true};
    for (size_t i = 0; i < JF_COUNT(same); i++)
        testOk(reads_as(scratch_file("edited", same[i]).text, &expected),
               "a typed list reads rightly");
    testOk(reads_as(scratch_path("users.json").text, &(jf_mask){0, 0, words, true}),
           "an empty list masks nothing");
    for (size_t i = 0; i < JF_COUNT(wrong); i++)
        check_refused(reads_as(scratch_file("edited", wrong[i][0]).text, &expected), &error,
                      wrong[i][1], "a wrong list");
}

static void test_limits(void)
{
    char deep[1000] = "";
    memset(deep, '[', sizeof deep - 1);
    const test_path path = scratch_file("limits", deep);
    check_refused(reads_as(path.text, &sample), &error, "deeper", "deep nesting");
    check_refused(truncate(path.text, JF_MAX_JSON_BYTES + 1L) != 0 || reads_as(path.text, &sample),
                  &error, "past the limit", "a huge file");
}

static void test_plain_arrays(void)
{
    const int32_t values[] = {0, -1, 1, 0};
    jf_h5_writer writer = h5_begin_file("plain.h5");
    H5Dclose(
        h5_add_array(&writer, &(h5_array){"/any/name", H5T_STD_I8BE, 2, .shape = {2, 2}}, values));
    H5Dclose(
        h5_add_array(&writer, &(h5_array){"/flat", H5T_IEEE_F32LE, 2, .shape = {2, 2}}, values));
    h5_end_file(&writer);
    testOk(reads_as(scratch_path("plain.h5").text,
                    &(jf_mask){2, 2, (uint32_t[]){0, 255, 1, 0}, false}),
           "the only 2-D integers are the mask, and negative ones mask too");
    writer = h5_edit_file("plain.h5");
    H5Dclose(h5_add_array(&writer, &(h5_array){"/other", H5T_STD_U8LE, 2, .shape = {2, 2}}, NULL));
    h5_end_file(&writer);
    check_refused(reads_as(scratch_path("plain.h5").text, &sample), &error, "several data sets",
                  "a choice of two");
    writer = h5_edit_file("plain.h5");
    H5Dclose(h5_add_array(&writer,
                          &(h5_array){JF_NX_DETECTOR "/detectorSpecific/pixel_mask", H5T_STD_U64BE,
                                      2, .shape = {1, 2}},
                          (int32_t[]){16, 0}));
    h5_end_file(&writer);
    testOk(reads_as(scratch_path("plain.h5").text, &(jf_mask){2, 1, (uint32_t[]){16, 0}, false}),
           "DECTRIS's place for the mask comes first");
}

static void test_saved_gaps(void)
{
    static const char overlapping[] =
        "{\"Bad pixels\": [], \"Gaps\": [{\"Pixel\": [0, 0], \"Size\": [9, 9]},\n"
        "{\"Pixel\": [1, 1], \"Size\": [8, 8]}]}";
    const test_path path = scratch_path("gaps.json");
    uint32_t gaps[WIDTH * HEIGHT];
    for (size_t i = 0; i < JF_COUNT(gaps); i++)
        gaps[i] = i % WIDTH < 2 || i / WIDTH == 2 || i % 7 == 0 ? JF_MASK_GAP : 0;
    const jf_mask mask = {WIDTH, HEIGHT, gaps, false};
    testOk(jf_mask_write_bad_pixels(path.text, &mask, &error) && reads_as(path.text, &mask),
           "a saved list keeps gaps of any shape");
    write_contents(path.text, overlapping, strlen(overlapping));
    check_refused(jf_mask_read(path.text, &(jf_mask){0}, &error), &error, "line 2: the gaps",
                  "gaps of more pixels than there are");
}

MAIN(test_mask_file)
{
    testPlan(43);
    make_other_files();
    test_saves(jf_mask_write_nxmx, "mask.h5");
    test_saves(jf_mask_write_bad_pixels, "mask.json");
    test_saved_list();
    test_edited_lists();
    test_limits();
    test_plain_arrays();
    test_saved_gaps();
    return testDone();
}
