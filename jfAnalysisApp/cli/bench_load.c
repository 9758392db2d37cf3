/* The images that a benchmark plays, and an analyser set up for them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/bench.h"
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

static bool store(const jf_bench_options *options, jf_frame_series series, const void *pixels,
                  jf_frame *frame, jf_error *error)
{
    const size_t count = (size_t)series.width * series.height, size = jf_pixel_size(series.type);
    const size_t room = options->compressed ? jf_bslz4_bound(count, size) : count * size;
    void *data = options->pageable ? malloc(room) : jf_pinned_malloc(room);
    if (!data)
        return jf_fail(error, "out of memory for the frames");
    *frame = (jf_frame){.data = data,
                        .bytes = room,
                        .type = series.type,
                        .width = series.width,
                        .height = series.height};
    if (options->compressed) {
        frame->bytes = jf_bslz4_encode(pixels, count, size, data);
        snprintf(frame->codec, sizeof frame->codec, "%s", jf_codec_name(JF_CODEC_BSLZ4));
    } else {
        memcpy(data, pixels, room);
    }
    return true;
}

/* From the file, or else from the simulator. */
static bool make_frames(jf_bench_load *load, const jf_bench_options *options, jf_frame_file *file,
                        const jf_sim_source *source, jf_error *error)
{
    const jf_frame_series series = file ? jf_frame_file_series(file) : source->series;
    load->frame_bytes = (size_t)series.width * series.height * jf_pixel_size(series.type);
    load->count =
        (uint32_t)fmin(beyond_cache_bytes / (double)load->frame_bytes + 2, JF_MOST_BENCH_FRAMES);
    void *pixels =
        jf_allocate(file ? jf_frame_file_buffer_size(file) : load->frame_bytes, 1, error);
    bool made = pixels != NULL;
    double stored = 0;
    for (uint32_t i = 0; made && i < load->count; i++) {
        made = (file ? jf_frame_file_read(file, i % series.frames, false, pixels, &(jf_frame){0},
                                          error)
                     : jf_sim_source_draw(source, i, pixels, error)) &&
               store(options, series, pixels, &load->frames[i], error);
        stored += (double)load->frames[i].bytes;
    }
    free(pixels);
    load->ratio = (double)load->frame_bytes * load->count / stored;
    return made;
}

/* The analyser takes a model, a mask and a calibration from files, as it does at a beamline. */
static bool hand_over_setup(jf_bench_load *load, const jf_sim_source *source, jf_analyser *analyser,
                            jf_error *error)
{
    const jf_mask *mask = &source->header.mask;
    char *folder = load->folder;
    snprintf(folder, sizeof load->folder, "%s/jfbench.XXXXXX", P_tmpdir);
    if (!mkdtemp(folder))
        return jf_fail(error, "%s: %s", folder, strerror(errno));
    const bool has[] = {source->diffraction != NULL, mask->words != NULL,
                        source->mode == JF_INPUT_JUNGFRAU_RAW};
    bool ok = jf_sim_source_write_setup(source, folder, error) &&
              (!mask->words || jf_mask_write_nxmx(jf_path_in(folder, "mask.h5").text, mask, error));
    for (size_t i = 0; ok && i < JF_COUNT(setup_files); i++)
        ok = !has[i] || jf_analyser_set(analyser, setup_files[i].setting,
                                        jf_path_in(folder, setup_files[i].name).text, error);
    return ok;
}

static bool simulate(jf_bench_load *load, const jf_bench_options *options, jf_analyser *analyser,
                     jf_error *error)
{
    char settings[4 * JF_TEXT_SIZE];
    snprintf(settings, sizeof settings, "%s %s", own_simulation, options->simulation);
    jf_sim_source *source = jf_sim_source_create(options->mode, settings, error);
    const bool made = source &&
                      (source->mode == options->mode ||
                       jf_fail(error, "give InputMode as a setting, outside --simulate")) &&
                      hand_over_setup(load, source, analyser, error) &&
                      make_frames(load, options, NULL, source, error);
    jf_sim_source_destroy(source);
    return made;
}

bool jf_bench_load_make(jf_bench_load *load, const jf_bench_options *options, jf_analyser *analyser,
                        jf_error *error)
{
    if (!options->file)
        return simulate(load, options, analyser, error);
    jf_frame_file *file = jf_frame_file_open(JF_INPUT_PHOTONS, options->file, NULL, error);
    const bool made = file && jf_analyser_set(analyser, "HeaderFile", options->file, error) &&
                      make_frames(load, options, file, NULL, error);
    jf_frame_file_close(file);
    return made;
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
