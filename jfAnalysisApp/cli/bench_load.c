#include "cli/bench_load.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "codec/codec.h"
#include "io/disk.h"
#include "io/mask_file.h"
#include "sim/source.h"

static const char own_simulation[] =
    "Detector=4M CellA=100 CellB=100 CellC=100 DMin=1.5 Intensity=300 BFactor=25 Background=1";
static const double beyond_cache_bytes = 200e6;
static const struct {
    const char *setting, *name;
} setup_files[] = {
    {"ModelFile", "model.expt"}, {"MaskFile", "mask.h5"}, {"PedestalFile", "calibration.h5"}};

typedef struct maker {
    jf_bench_load *load;
    const jf_bench_source *source;
    jf_frame_series series;
    jf_sim_source *simulator;
    jf_frame_file *file;
    atomic_flag failed;
    jf_error *error;
} maker;

static bool read_pixels(const maker *work, uint32_t index, void *pixels, jf_error *error)
{
    jf_frame read = {0};
    return work->file ? jf_frame_file_read(work->file, index % work->series.frames, false, pixels,
                                           &read, error)
                      : jf_sim_source_draw(work->simulator, index, pixels, error);
}

static bool store(const maker *work, const void *pixels, jf_frame *frame, jf_error *error)
{
    const jf_frame_series series = work->series;
    const size_t count = (size_t)series.width * series.height, size = jf_pixel_size(series.type);
    const size_t room = work->source->compressed ? jf_bslz4_bound(count, size) : count * size;
    void *data = work->source->pageable ? malloc(room) : jf_pinned_malloc(room);
    if (!data)
        return jf_fail(error, "out of memory for the frames");
    *frame = (jf_frame){.data = data,
                        .bytes = room,
                        .type = series.type,
                        .width = series.width,
                        .height = series.height};
    if (work->source->compressed) {
        frame->bytes = jf_bslz4_encode(pixels, count, size, data);
        snprintf(frame->codec, sizeof frame->codec, "%s", jf_codec_name(JF_CODEC_BSLZ4));
    } else {
        memcpy(data, pixels, room);
    }
    return true;
}

static void make_frame(void *context, size_t index, int worker)
{
    (void)worker;
    maker *work = context;
    jf_error error;
    void *pixels = jf_allocate(
        work->file ? jf_frame_file_buffer_size(work->file) : work->load->frame_bytes, 1, &error);
    if (!(pixels && read_pixels(work, (uint32_t)index, pixels, &error) &&
          store(work, pixels, &work->load->frames[index], &error)) &&
        !atomic_flag_test_and_set(&work->failed))
        *work->error = error;
    free(pixels);
}

static bool make_frames(maker *work, jf_error *error)
{
    jf_bench_load *load = work->load;
    load->frame_bytes =
        (size_t)work->series.width * work->series.height * jf_pixel_size(work->series.type);
    load->count =
        (uint32_t)fmin(beyond_cache_bytes / (double)load->frame_bytes + 2, JF_MOST_BENCH_FRAMES);
    jf_pool *pool = jf_pool_create(work->file ? 1 : jf_processor_count(), error);
    if (!pool)
        return false;
    jf_pool_run(pool, load->count, make_frame, work);
    jf_pool_destroy(pool);
    if (atomic_flag_test_and_set(&work->failed))
        return false;
    double stored = 0;
    for (uint32_t i = 0; i < load->count; i++)
        stored += (double)load->frames[i].bytes;
    load->ratio = (double)load->frame_bytes * load->count / stored;
    return true;
}

/* The analyser takes a model, a mask and a calibration from files, as it does at a beamline. */
static bool hand_over_setup(const maker *work, jf_analyser *analyser, jf_error *error)
{
    const jf_sim_parts *parts = jf_sim_source_parts(work->simulator);
    const jf_mask *mask = &jf_sim_source_header(work->simulator)->mask;
    char *folder = work->load->folder;
    snprintf(folder, sizeof work->load->folder, "%s/jfbench.XXXXXX", P_tmpdir);
    if (!mkdtemp(folder))
        return jf_fail(error, "%s: %s", folder, strerror(errno));
    const bool has[] = {parts->diffraction != NULL, mask->words != NULL, parts->raw != NULL};
    bool ok = jf_sim_source_write_setup(work->simulator, folder, error) &&
              (!mask->words || jf_mask_write_nxmx(jf_path_in(folder, "mask.h5").text, mask, error));
    for (size_t i = 0; ok && i < JF_COUNT(setup_files); i++)
        ok = !has[i] || jf_analyser_set(analyser, setup_files[i].setting,
                                        jf_path_in(folder, setup_files[i].name).text, error);
    return ok;
}

static bool open_source(maker *work, jf_analyser *analyser, jf_error *error)
{
    if (work->source->file) {
        work->file = jf_frame_file_open(work->source->file, NULL, error);
        if (work->file)
            work->series = jf_frame_file_series(work->file);
        return work->file && jf_analyser_set(analyser, "HeaderFile", work->source->file, error);
    }
    char settings[4 * JF_TEXT_SIZE];
    snprintf(settings, sizeof settings, "%s %s", own_simulation, work->source->simulation);
    work->simulator = jf_sim_source_create(work->source->mode, settings, error);
    if (!work->simulator)
        return false;
    work->series = jf_sim_source_series(work->simulator);
    return jf_sim_source_parts(work->simulator)->mode == work->source->mode
               ? hand_over_setup(work, analyser, error)
               : jf_fail(error, "give InputMode as a setting, outside --simulate");
}

bool jf_bench_load_make(jf_bench_load *load, const jf_bench_source *source, jf_analyser *analyser,
                        jf_error *error)
{
    maker work = {.load = load, .source = source, .failed = ATOMIC_FLAG_INIT, .error = error};
    const bool ok = open_source(&work, analyser, error) && make_frames(&work, error);
    if (work.file)
        jf_frame_file_close(work.file);
    jf_sim_source_destroy(work.simulator);
    return ok;
}

void jf_bench_load_free(jf_bench_load *load)
{
    for (uint32_t i = 0; i < load->count; i++)
        jf_pinned_free((void *)load->frames[i].data);
    for (size_t i = 0; load->folder[0] && i < JF_COUNT(setup_files); i++)
        unlink(jf_path_in(load->folder, setup_files[i].name).text);
    if (load->folder[0])
        rmdir(load->folder);
}
