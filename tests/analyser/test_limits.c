/* Input past the limits of docs/limits.md. Each case runs in a child that has little memory and
 * processor time to spare, and must be refused by a sentence that gives the limit. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <testMain.h>
#include <time.h>
#include <unistd.h>

#include "io/mask_file.h"
#include "io/spot_list.h"
#include "sim/source.h"
#include "stages/strips/channels.h"
#include "support/files.h"
#include "support/fixtures/analyser_fixture.h"
#include "support/h5_files.h"

/* Sanitizers are slow, and keep memory that was freed. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { SLACK = 8 };
#else
enum { SLACK = 1 };
#endif
enum { SPARE_KILOBYTES = SLACK << 20, SPARE_SECONDS = 10 * SLACK, HUNG_SECONDS = 600 };

static jf_error *said; /* shared with the children */

/* Counted from what the process has, so that it holds under ASan too. */
static void cap_resources(void)
{
    char line[256];
    rlim_t kilobytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmData:", 7) == 0)
            kilobytes = strtoul(line + 7, NULL, 10);
    const rlim_t bytes = (kilobytes + SPARE_KILOBYTES) * 1024;
    const rlim_t seconds = (rlim_t)(clock() / CLOCKS_PER_SEC) + 1 + SPARE_SECONDS;
    if (!status || fclose(status) != 0 || setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, bytes}) ||
        setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds}))
        _exit(1);
    alarm(HUNG_SECONDS);
}

/* It calls cap_resources once it is set up, and leaves its refusal in `said`. */
typedef void attempt(const void *subject);

static void check_limit(attempt *try, const void *subject, const char *words)
{
    *said = (jf_error){"nothing was said"};
    const pid_t child = fork();
    if (child == 0) {
        try(subject);
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    testOk(status == 0 && strstr(said->text, words), "%s (status %d)", said->text, status);
}

static analyser_fixture *open_fixture(const char *settings)
{
    analyser_fixture *own =
        analyser_open(&(pipeline_fixture){.config.engine.backend = JF_BACKEND_CPU}, "CpuThreads=2");
    analyser_set(own, "%s", settings);
    cap_resources();
    return own;
}

static void try_setting(const void *subject)
{
    const char *const *pair = subject;
    analyser_fixture *own = open_fixture("");
    if (!analyser_try(own, pair[0], pair[1]))
        *said = own->error;
}

static void check_setting(const char *name, const char *value, const char *words)
{
    check_limit(try_setting, (const char *[]){name, value}, words);
}

static void test_settings(void)
{
    static const char *const cases[][3] = {
        {"MaxSpots", "1000001", "to 1000000"},   {"MaxPredicted", "2000001", "to 2000000"},
        {"MaxPhotons", "4000001", "to 4000000"}, {"MaxClusters", "1e12", "to 134217728"},
        {"IndexMaxCell", "3001", "to 3000"},     {"GridSizeX", "65536", "to 65535"},
        {"HitMaxOpen", "1e9", "to 67108864"},    {"HitQueueSize", "1e9", "to 67108864"}};
    char text[2 * JF_TEXT_SIZE] = "";
    for (size_t i = 0; i < JF_COUNT(cases); i++)
        check_setting(cases[i][0], cases[i][1], cases[i][2]);
    for (size_t i = 0; i < 500; i++)
        text[i] = "{a,b}"[i % 5];
    check_setting("GainFile", text, "limit of 4096 names");
    memset(text, '0', sizeof text - 1);
    check_setting("MaskFile", text, "longer than 510");
    check_setting("TrustedMax", text, "longer than 510");
}

typedef struct frame_case {
    const char *settings, *words;
    jf_frame frame;
} frame_case;

static void try_frame(const void *subject)
{
    const frame_case *given = subject;
    analyser_fixture *own = open_fixture(given->settings);
    analyser_send(own, given->frame);
    *said = analyser_finish(own)->message;
    if (!said->text[0])
        jf_analyser_get(own->analyser, "StatusMessage", said->text, &own->error);
}

static void try_run(const void *settings)
{
    analyser_fixture *own = open_fixture(settings);
    if (!analyser_try(own, "RunArm", "1"))
        *said = own->error;
}

#define GEOMETRY "Wavelength=0.5 Distance=1 PixelSize=1 BeamX=16 BeamY=16 "

static void test_frames(void)
{
    static const uint8_t bytes[32 * 32] = {0};
    static const struct {
        jf_strip_preamble preamble;
        jf_strip_channel channels[1];
    } table = {{JF_STRIP_MAGIC, 1, UINT32_MAX}, {{0, 0, 0, 0}}};
    const frame_case cases[] = {
        {"", "limit of 32768", {bytes, 16, "bslz4", JF_UINT16, .width = 32769, 1}},
        {"", "134217728", {bytes, 16, "bslz4", JF_UINT16, .width = 32768, 32768}},
        {"", "134217728", {bytes, 16, "lz4", JF_UINT64, .width = UINT32_MAX, UINT32_MAX}},
        {"InputMode=JungfrauRaw",
         "134217728",
         {bytes, 16, "lz4", JF_UINT16, .width = 32768, 32768}},
        {"InputMode=Strips", "134217728", {bytes, 16, "lz4", JF_UINT8, .width = 1 << 20, 1 << 20}},
        {"InputMode=PackedStrips",
         "cannot hold its table",
         {&table, sizeof table, "", JF_UINT8, .width = sizeof table, 1}},
        {"InputMode=Events", "16777216", {bytes, 16, "lz4", JF_FLOAT64, .width = 4, 1 << 25}},
        {GEOMETRY "LatticeAX=3000 LatticeBY=3000 LatticeCZ=3000 PredictDMin=0.1",
         "limits are 2000",
         {bytes, sizeof bytes, "", JF_UINT8, .width = 32, 32}}};
    for (size_t i = 0; i < JF_COUNT(cases); i++)
        check_limit(try_frame, &cases[i], cases[i].words);
    check_limit(try_run, "RunMode=Grid GridSizeX=65535 GridSizeY=65535", "limit of 65535");
}

static void try_simulation(const void *settings)
{
    cap_resources();
    jf_sim_source *source = jf_sim_source_create(JF_INPUT_PHOTONS, settings, said);
    if (!source)
        return;
    const jf_frame_series series = source->series;
    void *array =
        jf_allocate((size_t)series.width * series.height, jf_pixel_size(series.type), said);
    if (array)
        jf_sim_source_draw(source, 0, array, said);
    free(array);
}

static void test_simulator(void)
{
    static const char *const cases[][2] = {
        {"Width=32768 Height=32768", "limit of 134217728"},
        {"CellA=3000 DMin=0.1", "limit of 1000"},
        {"CellA=300 CellB=300 CellC=300 DMin=1 ScanStep=30", "over 4000000"},
        {"CellA=1000 CellB=1000 CellC=1000 DMin=1 ScanStep=30 Width=64 Height=64 Distance=10000",
         "limit of 200000000"},
        {"Mode=Still CellA=1000 CellB=1000 CellC=1000 DMin=1 Mosaicity=5", "limit of 200000000"},
        {"Mode=Grid GridSizeX=10001", "to 10000"},
        {"Width=64 Height=64 HotPixels=1000000", "have room for"},
        {"InputMode=JungfrauRaw Width=32768 Height=32768", "limit of"},
        {"InputMode=Strips Modules=32768 Strips=32768", "past the limit of"},
        {"InputMode=Events Events=1e9", "to 16777216"}};
    for (size_t i = 0; i < JF_COUNT(cases); i++)
        check_limit(try_simulation, cases[i][0], cases[i][1]);
}

static test_path repeated(const char *start, const char *part, size_t times)
{
    const test_path path = scratch_file("text", start);
    FILE *file = fopen(path.text, "a");
    for (size_t i = 0; file && i < times; i++)
        fputs(part, file);
    if (!file || fclose(file) != 0)
        testAbort("cannot write %s", path.text);
    return path;
}

static test_path hollow(off_t bytes)
{
    const test_path path = scratch_file("hollow", "");
    if (truncate(path.text, bytes) != 0)
        testAbort("cannot lengthen %s", path.text);
    return path;
}

static void try_spot_list(const void *path)
{
    cap_resources();
    jf_spot_list_read(path, 0, 0, &(jf_spot_list){0}, said);
}

static void test_texts(void)
{
    static const char experiment[] =
        "{\"experiment\": [{\"beam\": 0, \"detector\": 0}], \"beam\": [{\"direction\": [0, 0, 1], "
        "\"wavelength\": 1}], \"detector\": [{\"panels\": []}]}";
    check_setting("MaskFile", hollow((1L << 28) + 1).text, "limit of 256 MiB");
    check_setting("StripFile", hollow(1L << 33).text, "limit of 1024 MiB");
    check_setting("ModelFile", repeated("", "{\"a\":[", 1000000).text, "limit of 64");
    check_setting("MaskFile", repeated("[", "0,", (1 << 23) + 1).text, "limit of 8388608 values");
    check_setting("MaskFile",
                  scratch_file("text", "{\"Bad pixels\":[{\"Pixel\":[32767,32767]}]}").text,
                  "limit of 134217728");
    check_setting("ModelFile", scratch_file("text", experiment).text, "1 to 4096 panels");
    check_setting("StripFile", repeated("module,strip\n", "0123456789", 3000000).text,
                  "line 2: its length is past the limit of 65536");
    check_setting("StripFile", repeated("", "\",\",\"\n", 2000000).text, "first 1000 lines");
    check_setting("StripTableFile",
                  repeated("module,pair,offset,length\n", "1,2,3,4\n", (1 << 20) + 1).text,
                  "limit of 1048576 rows");
    check_limit(try_spot_list, repeated("x,y", ",a", 300).text, "more than 256 columns");
    check_limit(try_spot_list, repeated("x,y\n", "1,2\n", JF_MAX_LISTED_SPOTS + 1).text,
                "limit of 10000000 rows");
}

/* A file of a few kilobytes, whose data set was never written. */
static test_path claiming(h5_array array)
{
    jf_h5_writer writer = h5_begin_file("claim.h5");
    array.type = H5T_STD_U8LE;
    H5Dclose(h5_add_array(&writer, &array, NULL));
    h5_end_file(&writer);
    return scratch_path("claim.h5");
}

static void try_frame_file(const void *path)
{
    cap_resources();
    jf_frame_file *file = jf_frame_file_open(JF_INPUT_PHOTONS, path, NULL, said);
    if (file)
        free(jf_frame_file_attribute(file, "omega", said));
}

#define MASK JF_NX_DETECTOR "/pixel_mask"
#define OMEGA "/entry/sample/goniometer/omega"

static void test_claims(void)
{
    static const struct {
        const char *setting, *words; /* no setting reads it as frames */
        h5_array array;
    } cases[] = {
        {NULL, "32768 pixels a side", {"/data", .rank = 3, {9, 1 << 30, 1 << 30}, {1, 8, 8}}},
        {NULL, "limit of 2147483647", {"/data", .rank = 4, {1 << 30, 1 << 30, 8, 8}, {1, 1, 8, 8}}},
        {NULL, "limit of 134217728", {"/data", .rank = 3, {1 << 20, 64, 64}, {1 << 19, 64, 64}}},
        {NULL, "limit of 1048576", {"/data", .rank = 3, {9, 8192, 8192}, {1, 1, 1}}},
        {NULL, "limit of 16777216", {"/data", .rank = 3, {INT32_MAX, 8, 8}, {1, 8, 8}}},
        {"MaskFile", "134217728 in all", {MASK, .rank = 2, {32768, 32768}, {64, 64}}},
        {"MaskFile", "limit of 1048576", {MASK, .rank = 2, {4096, 4096}, {1, 1}}},
        {"HeaderFile", "limit of 16777216", {OMEGA, .rank = 1, {1ULL << 40}, {1024}}},
        {"HeaderFile", "limit of 1048576", {OMEGA, .rank = 1, {1 << 24}, {1}}},
        {"StripFile", "limit of 134217728", {"/noise", .rank = 2, {1 << 20, 1 << 20}, {64, 64}}},
        {"StripFile", "limit of 1048576", {"/noise", .rank = 2, {4096, 4096}, {1, 1}}},
        {"PedestalFile",
         "134217728",
         {"/pedestal", .rank = 4, {3, 4096, 512, 1024}, {1, 1, 512, 1024}}},
        {"GainFile", "limit of 1048576", {"/gain", .rank = 3, {3, 2048, 1024}, {1, 1, 1}}}};
    for (size_t i = 0; i < JF_COUNT(cases); i++) {
        const test_path path = claiming(cases[i].array);
        if (cases[i].setting)
            check_setting(cases[i].setting, path.text, cases[i].words);
        else
            check_limit(try_frame_file, path.text, cases[i].words);
    }
}

static void try_header(const void *path)
{
    jf_header header;
    cap_resources();
    if (jf_header_read(path, &header, said))
        jf_error_set(said, "read %u x %u pixels and %u angles", header.mask.width,
                     header.mask.height, header.model.scan.frames);
}

/* Read at once, these chunks would not fit. */
static void test_within(void)
{
    check_limit(try_header, claiming((h5_array){MASK, .rank = 2, {256, 2048}, {1, 1}}).text,
                "read 2048 x 256");
    check_limit(try_header, claiming((h5_array){OMEGA, .rank = 1, {1 << 19}, {1}}).text,
                "524288 angles");
}

static void try_too_much(const void *unused)
{
    (void)unused;
    cap_resources();
    if (mmap(NULL, 2048UL * SPARE_KILOBYTES, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
        jf_error_set(said, "the cap on memory holds");
}

/* However the reads are cut up, every value comes to its place. */
static void test_small_chunks(void)
{
    enum { ROWS = 5, COLUMNS = 2100, COUNT = ROWS * COLUMNS, SOME = 3 * COLUMNS + 7 };
    static int32_t values[COUNT];
    static double numbers[COUNT];
    static const hsize_t chunks[][2] = {{2, 2}, {1, 5}};
    for (int32_t i = 0; i < COUNT; i++)
        values[i] = i + 1;
    for (size_t n = 0; n < JF_COUNT(chunks); n++) {
        jf_h5_writer writer = h5_begin_file("small.h5");
        const h5_array array = {
            MASK, H5T_STD_I32LE, 2, {ROWS, COLUMNS}, {chunks[n][0], chunks[n][1]}, 0};
        H5Dclose(h5_add_array(&writer, &array, values));
        memset(numbers, 0, sizeof numbers);
        bool right = jf_h5_read_numbers(writer.file, MASK, numbers, SOME) == COUNT;
        h5_end_file(&writer);
        for (int i = 0; i < COUNT; i++)
            right = right && numbers[i] == (i < SOME ? values[i] : 0);
        jf_mask mask;
        testOk(jf_mask_read(scratch_path("small.h5").text, &mask, said) && right &&
                   memcmp(mask.words, values, sizeof values) == 0,
               "over a thousand chunks read rightly");
        jf_mask_free(&mask);
    }
}

MAIN(test_limits)
{
    testPlan(59);
    said = mmap(NULL, sizeof *said, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (said == MAP_FAILED)
        testAbort("cannot share memory");
    check_limit(try_too_much, NULL, "holds");
    test_settings();
    test_frames();
    test_simulator();
    test_texts();
    test_claims();
    test_within();
    test_small_chunks();
    return testDone();
}
