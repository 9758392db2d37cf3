/* jfanalyse simulate: simulated frames and their truth, as files. */
#include <stdlib.h>
#include <string.h>

#include "cli/call.h"
#include "cli/out_folder.h"
#include "cli/progress.h"
#include "io/hdf5/h5_writer.h"
#include "io/nexus/nxmx_writer.h"
#include "sim/source.h"

static const char help[] =
    "Usage: jfanalyse simulate [Name=Value ...] --out DIR\n\n"
    "Writes simulated frames as frames.h5 (NXmx), their geometry, scan and crystal as model.expt,\n"
    "and their truth as true_reflections.csv, true_lattices.csv and true_defects.csv.\n"
    "Raw frames come with calibration.h5 and dark_g0.h5 to dark_g2.h5, single photons with\n"
    "true_photons.csv, and strips with strips.csv and any channels.csv.\n"
    "Give InputMode with --help for that mode's settings.\n\n"
    "  --out DIR             the folder for the files; it is made if need be\n";

typedef enum truth { REFLECTIONS, LATTICES, DEFECTS, PHOTONS, TRUTHS } truth;

static const struct {
    const char *name, *heading;
} truths[TRUTHS] = {
    {"true_reflections.csv",
     "frame,h,k,l,x,y,d,phi,partiality,intensity,counts,reference,scale,absorption"},
    {"true_lattices.csv", "frame,ax,ay,az,bx,by,bz,cx,cy,cz"},
    {"true_defects.csv", "x,y,verdict,excess"},
    {"true_photons.csv", "frame,x,y"}};

static const char *const darks_names[JF_GAIN_STAGES] = {"dark_g0.h5", "dark_g1.h5", "dark_g2.h5"};

typedef struct simulation {
    const jf_call *call;
    const char *name;
    bool only_frames;
    const jf_sim_source *source;
    jf_nxmx_writer *frames;
    jf_csv tables[TRUTHS];
    void *pixels;
} simulation;

/* The call's settings as words, followed by `more`. */
static jf_sim_source *create_source(const jf_call *call, const char *more, jf_error *error)
{
    char *words = jf_allocate(call->assignment_count + 1, 2 * JF_TEXT_SIZE, error), *end = words;
    if (!words)
        return NULL;
    for (size_t i = 0; i < call->assignment_count; i++)
        end += sprintf(end, "%s=\"%s\" ", call->assignments[i].param->name,
                       call->assignments[i].value.text);
    snprintf(end, JF_TEXT_SIZE, "%s", more);
    jf_sim_source *source = jf_sim_source_create(JF_INPUT_PHOTONS, words, error);
    free(words);
    return source;
}

static bool has_truth(const jf_sim_source *source, truth table)
{
    return table == PHOTONS ? source->raw.exposure == JF_SINGLE_PHOTONS
                            : source->diffraction != NULL;
}

static bool has_simulation(const char *folder)
{
    return jf_h5_is_ours(jf_path_in(folder, "frames.h5").text, JF_FRAMES_VERSION_KEY,
                         &(jf_error){""});
}

static bool claim_folder(const jf_call *call, const jf_sim_source *source, jf_error *error)
{
    static const jf_out_family simulations = {".jfanalyse-simulation", has_simulation};
    static const char *const setup[] = {"model.expt", "calibration.h5", "strips.csv",
                                        "channels.csv"};
    const bool has_darks = source->raw.dark_frames > 0;
    jf_out_folder_expect(call, "frames.h5", JF_OUT_WRITTEN);
    for (size_t i = 0; i < JF_COUNT(setup); i++)
        jf_out_folder_expect(call, setup[i], JF_OUT_SAVED);
    for (int stage = 0; stage < JF_GAIN_STAGES; stage++)
        jf_out_folder_expect(call, darks_names[stage], has_darks ? JF_OUT_WRITTEN : JF_OUT_UNUSED);
    for (truth table = 0; table < TRUTHS; table++)
        jf_out_folder_expect(call, truths[table].name,
                             has_truth(source, table) ? JF_OUT_WRITTEN : JF_OUT_UNUSED);
    return jf_out_folder_claim(call, &simulations, error);
}

static bool open_files(simulation *run, jf_error *error)
{
    run->frames = jf_nxmx_create(jf_path_in(run->call->out, run->name).text, &run->source->series,
                                 &run->source->header, error);
    if (!run->frames ||
        (!run->only_frames && !jf_sim_source_write_setup(run->source, run->call->out, error)))
        return false;
    for (truth table = 0; table < TRUTHS; table++) {
        if (!has_truth(run->source, table))
            continue;
        if (!jf_csv_open(&run->tables[table], run->call, truths[table].name, error))
            return false;
        fprintf(run->tables[table].file, "%s\n", truths[table].heading);
    }
    return true;
}

static void print_defects(const simulation *run)
{
    size_t count;
    const jf_true_defect *defects = jf_simulator_defects(run->source->diffraction, &count);
    for (const jf_true_defect *defect = defects; defect < defects + count; defect++)
        fprintf(run->tables[DEFECTS].file, "%u,%u,%s,%.6g\n", defect->x, defect->y,
                jf_verdict_name(defect->verdict), defect->excess);
}

static void print_lattices(const simulation *run, uint32_t index)
{
    jf_lattice lattices[JF_SIM_MOST_CRYSTALS];
    const int count = jf_simulator_lattices(run->source->diffraction, index, lattices);
    for (const jf_lattice *lattice = lattices; lattice < lattices + count; lattice++) {
        const jf_vec3 axes[] = {lattice->a, lattice->b, lattice->c};
        fprintf(run->tables[LATTICES].file, "%u", index);
        for (size_t i = 0; i < JF_COUNT(axes); i++)
            fprintf(run->tables[LATTICES].file, ",%.10g,%.10g,%.10g", axes[i].x, axes[i].y,
                    axes[i].z);
        fputc('\n', run->tables[LATTICES].file);
    }
}

static bool print_reflections(const simulation *run, uint32_t index, jf_error *error)
{
    size_t count;
    jf_true_spot *spots = jf_simulator_spots(run->source->diffraction, index, &count, error);
    if (!spots)
        return false;
    for (const jf_true_spot *spot = spots; spot < spots + count; spot++)
        fprintf(run->tables[REFLECTIONS].file,
                "%u,%d,%d,%d,%.4f,%.4f,%.5g,%.5f,%.6g,%.6g,%.6g,%.6g,%.6g,%.6g\n", index, spot->h,
                spot->k, spot->l, spot->x, spot->y, spot->d, spot->phi, spot->partiality,
                spot->intensity, spot->counts, spot->reference, spot->scale, spot->absorption);
    free(spots);
    return jf_csv_check(&run->tables[REFLECTIONS], error);
}

static bool draw_single_photons(const simulation *run, uint32_t index, jf_error *error)
{
    const size_t count = (size_t)run->source->raw.photons;
    jf_true_photon *photons = jf_allocate(count, sizeof *photons, error);
    const jf_sim_flood flood = {count, run->source->raw.cloud, photons};
    const bool drawn =
        photons && jf_sim_jungfrau_flood(&run->source->jungfrau, index, &flood, run->pixels, error);
    for (size_t i = 0; drawn && i < count; i++)
        fprintf(run->tables[PHOTONS].file, "%u,%.4f,%.4f\n", index, photons[i].x, photons[i].y);
    free(photons);
    return drawn;
}

static bool draw_with_truth(const simulation *run, uint32_t index, jf_error *error)
{
    if (has_truth(run->source, PHOTONS))
        return draw_single_photons(run, index, error);
    if (run->source->diffraction)
        print_lattices(run, index);
    return (!run->source->diffraction || print_reflections(run, index, error)) &&
           jf_sim_source_draw(run->source, index, run->pixels, error);
}

static bool write_series(simulation *run, jf_error *error)
{
    const jf_frame_series series = run->source->series;
    jf_progress progress = jf_progress_start(series.frames);
    run->pixels =
        jf_allocate((size_t)series.width * series.height, jf_pixel_size(series.type), error);
    bool written = run->pixels != NULL;
    if (run->source->diffraction)
        print_defects(run);
    for (uint32_t index = 0; written && index < series.frames; index++) {
        written =
            draw_with_truth(run, index, error) && jf_nxmx_append(run->frames, run->pixels, error);
        jf_progress_show(&progress, index + 1);
    }
    jf_progress_clear(&progress);
    return written;
}

/* The first failure is the one reported. */
static bool write_files(simulation run, jf_error *error)
{
    jf_error later;
    bool written = open_files(&run, error) && write_series(&run, error);
    for (truth table = 0; table < TRUTHS; table++)
        written = jf_csv_close(&run.tables[table], written, error);
    free(run.pixels);
    return run.frames && jf_nxmx_close(run.frames, written ? error : &later) && written;
}

static bool write_darks(const jf_call *call, int32_t frames, jf_error *error)
{
    bool written = true;
    for (int stage = 0; written && frames > 0 && stage < JF_GAIN_STAGES; stage++) {
        char more[64];
        snprintf(more, sizeof more, "Exposure=DarkG%d Frames=%d", stage, frames);
        jf_sim_source *darks = create_source(call, more, error);
        written = darks &&
                  write_files((simulation){call, darks_names[stage], true, .source = darks}, error);
        jf_sim_source_destroy(darks);
    }
    return written;
}

static bool perform(const jf_call *call, jf_error *error)
{
    jf_sim_source *source = create_source(call, "", error);
    if (!source)
        return false;
    const jf_frame_series series = source->series;
    const bool done = claim_folder(call, source, error) &&
                      write_files((simulation){call, "frames.h5", .source = source}, error) &&
                      write_darks(call, source->raw.dark_frames, error);
    if (done)
        printf("Frames:      %u of %u x %u %s pixels\nFiles in:    %s\n", series.frames,
               series.width, series.height, jf_pixel_type_name(series.type), call->out);
    jf_sim_source_destroy(source);
    return done;
}

int jf_simulate_command(int argc, char **argv)
{
    jf_input_mode mode = JF_INPUT_PHOTONS;
    jf_error error;
    for (int i = 1; i < argc; i++)
        if (!jf_sim_note_mode(argv[i], &mode, &error))
            return jf_complain(JF_EXIT_BAD_INPUT, "%s", error.text);
    const jf_param_group *groups[JF_SIM_MOST_GROUPS];
    const jf_param_table settings = jf_sim_source_table(mode, groups);
    const jf_command command = {.help = help, .perform = perform, .own_settings = &settings};
    return jf_command_main(&command, argc, argv);
}
