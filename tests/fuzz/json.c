/* Bad-pixel lists, .expt files and Hall symbols. An input is one byte for the reader, then text. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "io/expt.h"
#include "io/mask_file.h"

enum { BAD_PIXELS, EXPERIMENT, HALL_SYMBOL, READERS, MOST_COMPARED = 1 << 14 };

static bool reads_as_mask(const char *path, const jf_mask *mask)
{
    jf_mask again;
    jf_error error;
    bool same = jf_mask_read_bad_pixels(path, &again, &error);
    for (uint32_t y = 0; same && y < mask->height; y++)
        for (uint32_t x = 0; same && x < mask->width; x++) {
            const uint32_t word = mask->words[y * mask->width + x];
            const bool inside = x < again.width && y < again.height;
            same = (inside ? again.words[y * again.width + x] : 0) == word;
        }
    jf_mask_free(&again);
    return same;
}

static const char *flaw_of_mask(fuzz_input input, const jf_mask *mask)
{
    const test_path saved = scratch_path("saved.json");
    jf_error error;
    if ((size_t)mask->width * mask->height > MOST_COMPARED)
        return NULL;
    if (fuzz_is_unix_text(input) && !reads_as_mask(fuzz_windows_file(input).text, mask))
        return "a mask reads differently with a byte-order mark and CRLF";
    const bool same =
        jf_mask_write_bad_pixels(saved.text, mask, &error) && reads_as_mask(saved.text, mask);
    return same ? NULL : "a mask reads differently once saved";
}

static fuzz_verdict examine_mask(fuzz_input input)
{
    jf_mask mask;
    jf_error error = {""};
    if (!jf_mask_read_bad_pixels(fuzz_file(input).text, &mask, &error))
        return fuzz_refused(&error);
    const char *flaw = flaw_of_mask(input, &mask);
    jf_mask_free(&mask);
    return (fuzz_verdict){true, flaw};
}

static bool is_sound(const jf_model *model)
{
    jf_error error;
    return (!model->has_geometry || jf_geometry_check(&model->geometry, &error)) &&
           (!model->has_lattice || jf_lattice_check(&model->lattice, &error)) &&
           (!model->has_axis || fabs(jf_length(model->axis) - 1) < 1e-6) &&
           isfinite(model->scan.start + model->scan.step * model->scan.frames);
}

static bool survives_saving(const jf_model *model)
{
    const test_path saved = scratch_path("saved.expt");
    jf_model again;
    jf_error error;
    return model->scan.frames > 100 ||
           (jf_expt_write(saved.text, model, "", &error) &&
            jf_expt_read(saved.text, &again, &error) && again.has_geometry == model->has_geometry &&
            again.has_lattice == model->has_lattice &&
            again.lattice.centring == model->lattice.centring &&
            again.geometry.width == model->geometry.width &&
            again.geometry.wavelength == model->geometry.wavelength &&
            again.geometry.origin.z == model->geometry.origin.z);
}

static fuzz_verdict examine_experiment(fuzz_input input)
{
    jf_model model;
    jf_error error = {""};
    if (!jf_expt_read(fuzz_file(input).text, &model, &error))
        return fuzz_refused(&error);
    if (!is_sound(&model))
        return (fuzz_verdict){true, "a model that cannot be is taken"};
    return fuzz_accepted_if(survives_saving(&model), "a model reads differently once saved");
}

static fuzz_verdict examine_symbol(fuzz_input input)
{
    char *symbol = fuzz_text(input);
    int32_t centring;
    jf_error error = {""};
    const bool known = jf_hall_centring(symbol, &centring, &error);
    free(symbol);
    return known ? fuzz_accepted_if(centring >= JF_CENTRING_P && centring <= JF_CENTRING_R,
                                    "there is no such centring")
                 : fuzz_refused(&error);
}

static fuzz_verdict examine(fuzz_input input)
{
    const int reader = fuzz_take(&input) % READERS;
    return reader == BAD_PIXELS   ? examine_mask(input)
           : reader == EXPERIMENT ? examine_experiment(input)
                                  : examine_symbol(input);
}

/* The seeds have ' for ". */
#define AXES "'fast_axis':[1,0,0],'slow_axis':[0,-1,0],"
#define PANEL AXES "'pixel_size':[0.1,0.1],'image_size':[20,10],'thickness':0.4,'mu':3,"
#define EXPERIMENT_START                                                                           \
    "{'experiment':[{'beam':0,'detector':0,'goniometer':0,'scan':0,'crystal':0}],\n"               \
    "'beam':[{'direction':[0,0,1],'wavelength':0.98}],\n"                                          \
    "'crystal':[{'real_space_a':[50,0,0],'real_space_b':[0,60,0],'real_space_c':[1,0,70],"         \
    "'space_group_hall_symbol':' C 2y (x,y,-x+z)'}],\n"

static bool write_seed(size_t index, FILE *stream)
{
    static const struct {
        int reader;
        const char *text;
    } seeds[] = {
        {BAD_PIXELS, "{'Bad pixels':[\n{'Pixel':[3,4],'Median':[1,1]},{'Pixel':[0,9],'Set':0}]}"},
        {BAD_PIXELS, "{'jfAnalysis_mask_format':1,'Detector size':[8,6],\n"
                     "'Gaps':[{'Pixel':[2,0],'Size':[2,6]}],\n"
                     "'Bad pixels':[{'Pixel':[7,5],'Mask':8},{'pixel':[1,1],'Mask':1}]}"},
        {EXPERIMENT, EXPERIMENT_START
         "'detector':[{'panels':[{" PANEL "'origin':[-1,1,-90],"
         "'px_mm_strategy':{'type':'ParallaxCorrectedPxMmStrategy','t0':0.3}}]}],\n"
         "'goniometer':[{'rotation_axis':[1,0,0],'fixed_rotation':[1,0,0,0,1,0,0,0,1]}],\n"
         "'scan':[{'image_range':[1,9],'oscillation':[10,0.5]}]}"},
        {EXPERIMENT, EXPERIMENT_START
         "'detector':[{'panels':[{" PANEL "'origin':[0,0,0],'raw_image_offset':[0,0]},\n"
         "{" PANEL "'origin':[0,-1.2,0],'raw_image_offset':[0,12]}],\n"
         "'hierarchy':{" AXES "'origin':[1,2,-80],'children':[{'panel':0},{'panel':1}]}}],\n"
         "'goniometer':[{'axes':[[1,0,0],[0,1,1]],'angles':[30,0],'scan_axis':1}],\n"
         "'scan':[{'image_range':[1,2],'properties':{'oscillation':[0,0.1]}}]}"},
        {HALL_SYMBOL, "-I 4bd 2c 3"},
        {HALL_SYMBOL, " P 2 (x/2+1/2*y,-x/2+y/2,z+1/4)"}};
    if (index >= JF_COUNT(seeds))
        return false;
    fputc(seeds[index].reader, stream);
    for (const char *letter = seeds[index].text; *letter; letter++)
        fputc(*letter == '\'' ? '"' : *letter, stream);
    return true;
}

const fuzz_target fuzz_json = {"json", examine, write_seed};
