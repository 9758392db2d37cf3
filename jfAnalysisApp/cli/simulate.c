/* jfanalyse simulate: simulated frames and their truth, as files. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/call.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/tables.h"
#include "io/expt.h"
#include "io/nxmx_writer.h"
#include "sim/simulator.h"

static const char help[] =
    "Usage: jfanalyse simulate [Name=Value ...] --out DIR\n\n"
    "Writes simulated frames as frames.h5 (NXmx), their geometry, scan and crystal as model.expt,\n"
    "and their truth as true_reflections.csv, true_lattices.csv and true_defects.csv.\n\n"
    "  --out DIR             the folder for the files; it is made if need be\n";

typedef enum truth { REFLECTIONS, LATTICES, DEFECTS, TRUTHS } truth;

static const struct {
    const char *name, *heading;
} truths[TRUTHS] = {{"true_reflections.csv", "frame,h,k,l,x,y,d,phi,partiality,intensity,counts"},
                    {"true_lattices.csv", "frame,ax,ay,az,bx,by,bz,cx,cy,cz"},
                    {"true_defects.csv", "x,y,verdict,excess"}};

typedef struct simulation {
    const char *folder;
    jf_simulator *simulator;
    jf_frame_series series;
    jf_nxmx_writer *frames;
    FILE *tables[TRUTHS];
    void *pixels;
} simulation;

typedef struct file_path {
    char text[PATH_MAX + 32];
} file_path;

static file_path path_of(const simulation *run, const char *name)
{
    file_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", run->folder, name);
    return path;
}

static bool cannot_write(const simulation *run, truth table, jf_error *error)
{
    return jf_fail(error, "%.200s/%s cannot be written: %s", run->folder, truths[table].name,
                   strerror(errno));
}

static jf_simulator *create_simulator(const jf_call *call, jf_error *error)
{
    char *settings = jf_allocate(call->assignment_count, 2 * JF_TEXT_SIZE, error), *end = settings;
    if (!settings)
        return NULL;
    for (size_t i = 0; i < call->assignment_count; i++)
        end += sprintf(end, "%s=%s ", call->assignments[i].param->name,
                       call->assignments[i].value.text);
    jf_simulator *simulator = jf_simulator_create(settings, error);
    free(settings);
    return simulator;
}

/* The frames come first: their writer refuses to replace a recorded file. */
static bool open_files(simulation *run, jf_error *error)
{
    const jf_header *header = jf_simulator_header(run->simulator);
    if (!jf_make_folders(run->folder, error))
        return false;
    run->frames = jf_nxmx_create(path_of(run, "frames.h5").text, &run->series, header, error);
    if (!run->frames || !jf_expt_write(path_of(run, "model.expt").text, &header->model, error))
        return false;
    for (truth table = 0; table < TRUTHS; table++) {
        run->tables[table] = fopen(path_of(run, truths[table].name).text, "w");
        if (!run->tables[table])
            return cannot_write(run, table, error);
        fprintf(run->tables[table], "%s\n", truths[table].heading);
    }
    return true;
}

static void print_defects(const simulation *run)
{
    size_t count;
    const jf_true_defect *defects = jf_simulator_defects(run->simulator, &count);
    for (const jf_true_defect *defect = defects; defect < defects + count; defect++)
        fprintf(run->tables[DEFECTS], "%u,%u,%s,%.6g\n", defect->x, defect->y,
                jf_verdict_name(defect->verdict), defect->excess);
}

static void print_lattice(const simulation *run, uint32_t index)
{
    jf_lattice lattice;
    if (!jf_simulator_lattice(run->simulator, index, &lattice))
        return;
    const jf_vec3 axes[] = {lattice.a, lattice.b, lattice.c};
    fprintf(run->tables[LATTICES], "%u", index);
    for (size_t i = 0; i < JF_COUNT(axes); i++)
        fprintf(run->tables[LATTICES], ",%.10g,%.10g,%.10g", axes[i].x, axes[i].y, axes[i].z);
    fputc('\n', run->tables[LATTICES]);
}

static bool print_reflections(const simulation *run, uint32_t index, jf_error *error)
{
    size_t count;
    jf_true_spot *spots = jf_simulator_spots(run->simulator, index, &count, error);
    if (!spots)
        return false;
    for (const jf_true_spot *spot = spots; spot < spots + count; spot++)
        fprintf(run->tables[REFLECTIONS], "%u,%d,%d,%d,%.4f,%.4f,%.5g,%.5f,%.6g,%.6g,%.6g\n", index,
                spot->h, spot->k, spot->l, spot->x, spot->y, spot->d, spot->phi, spot->partiality,
                spot->intensity, spot->counts);
    free(spots);
    return !ferror(run->tables[REFLECTIONS]) || cannot_write(run, REFLECTIONS, error);
}

static bool write_series(simulation *run, jf_error *error)
{
    const jf_frame_series series = run->series;
    jf_progress progress = jf_progress_start(series.frames);
    run->pixels =
        jf_allocate((size_t)series.width * series.height, jf_pixel_size(series.type), error);
    bool written = run->pixels != NULL;
    print_defects(run);
    for (uint32_t index = 0; written && index < series.frames; index++) {
        print_lattice(run, index);
        written = print_reflections(run, index, error) &&
                  jf_simulator_draw(run->simulator, index, run->pixels, error) &&
                  jf_nxmx_append(run->frames, run->pixels, error);
        jf_progress_show(&progress, index + 1);
    }
    jf_progress_clear(&progress);
    return written;
}

/* The first failure is the one reported. */
static bool close_files(simulation *run, bool written, jf_error *error)
{
    jf_error later;
    for (truth table = 0; table < TRUTHS && run->tables[table]; table++) {
        const bool failed = ferror(run->tables[table]);
        if ((fclose(run->tables[table]) != 0 || failed) && written)
            written = cannot_write(run, table, error);
    }
    return run->frames && jf_nxmx_close(run->frames, written ? error : &later) && written;
}

static bool perform(const jf_call *call, jf_error *error)
{
    simulation run = {.folder = call->out, .simulator = create_simulator(call, error)};
    if (!run.simulator)
        return false;
    run.series = jf_simulator_series(run.simulator);
    const bool done =
        close_files(&run, open_files(&run, error) && write_series(&run, error), error);
    if (done)
        printf("Frames:      %u of %u x %u %s pixels\nFiles in:    %s\n", run.series.frames,
               run.series.width, run.series.height, jf_pixel_type_name(run.series.type),
               run.folder);
    free(run.pixels);
    jf_simulator_destroy(run.simulator);
    return done;
}

int jf_simulate_command(int argc, char **argv)
{
    const jf_command command = {
        .help = help, .perform = perform, .own_settings = &jf_simulator_table};
    return jf_command_main(&command, argc, argv);
}
