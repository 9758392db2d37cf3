/* jfanalyse index: a spot list through the indexer. */
#include <stdlib.h>
#include <string.h>

#include "analyser/shots.h"
#include "cli/index_rotation.h"
#include "cli/session.h"
#include "features/stages/suggestion.h"
#include "io/expt.h"
#include "io/hdf5/h5.h"
#include "pipeline/engine.h"
#include "pipeline/lattices/indexing.h"

enum { TASKS_AT_ONCE = 256, MILLER_COLUMNS = 4, ADDED_COLUMNS = MILLER_COLUMNS + 3 };

static const char help[] =
    "Usage: jfanalyse index LIST.csv [Name=Value ...] --out DIR [options]\n\n"
    "Indexes a spot list, and writes frames.csv, lattices.csv, spots.csv and indexed.expt.\n"
    "The list's columns are x and y in pixels, with frame or z, and perhaps intensity; strong\n"
    "pixels, as frame, x, y and counts; or a still's reciprocal vectors qx, qy and qz in 1/A,\n"
    "with frame. Positions need a geometry, from ModelFile, HeaderFile or settings. Stills are\n"
    "indexed one by one. A rotation's spots are joined, indexed as a whole, and refined with a\n"
    "crystal that varies. With CellA to CellGamma it looks for that cell, and else for any.\n\n"
    "  --out DIR             the folder for the results; it is made if need be\n"
    "  --frames FIRST:COUNT  only these frames, counted from 0; also N or FIRST:\n";

/* A still's spots, or all of a rotation's. */
typedef struct task {
    size_t first, count;
    jf_solution solution;
} task;

typedef struct indexing {
    jf_session session;
    jf_config config;
    jf_spot_list list;
    jf_listed_rotation rotation;
    jf_peak *peaks; /* these three have one for each listed spot; a rotation uses only the first */
    jf_vec3 *vectors;
    jf_miller *millers;
    jf_engine engine; /* for its choice of back end, and its threads */
    jf_indexer *indexers[JF_MAX_THREADS];
    int indexer_count;
    task *tasks;
    const char *spot_columns[JF_SPOT_LIST_COLUMNS + ADDED_COLUMNS];
    jf_list_format spot_format;
    uint32_t frames_done, unplaced; /* frames whose vectors are no still's */
    uint64_t spots_indexed;
    jf_geometry_sums sums;
    bool is_contradicted;  /* the reason names the cell that the spots have */
    jf_error first_reason; /* why a frame did not index */
} indexing;

static bool rotates(const indexing *job)
{
    return job->config.model.scan.step != 0;
}

static bool has_vectors(const indexing *job)
{
    return job->list.form == JF_LIST_OF_VECTORS;
}

/* Where the task that starts with this spot ends. */
static size_t end_of_task(const indexing *job, size_t first)
{
    const jf_listed_spot *spots = job->list.spots;
    size_t end = first;
    while (end < job->list.count && (rotates(job) || spots[end].frame == spots[first].frame))
        end++;
    return end;
}

static uint32_t count_tasks(const indexing *job)
{
    uint32_t count = 0;
    for (size_t first = 0; first < job->list.count; first = end_of_task(job, first))
        count++;
    return count;
}

/* A saved model needs a detector and a scan that hold the spots. */
static void cover_spots(indexing *job, uint32_t filed_frames)
{
    jf_geometry *panel = &job->config.model.geometry;
    const jf_input_settings *input = &job->config.input;
    const bool has_size = panel->width && panel->height;
    if (!has_size)
        panel->width = (uint32_t)input->detector_width,
        panel->height = (uint32_t)input->detector_height;
    for (size_t i = 0; i < job->list.count; i++) {
        if (!has_size) {
            panel->width = (uint32_t)fmax(panel->width, ceil(job->peaks[i].x));
            panel->height = (uint32_t)fmax(panel->height, ceil(job->peaks[i].y));
        }
        filed_frames = JF_MAX(filed_frames, (uint32_t)job->list.spots[i].frame + 1);
    }
    job->config.model.scan.frames = filed_frames;
}

/* The spots are in the order of their frames. */
static bool check_sweep(const indexing *job, jf_error *error)
{
    const jf_spot_list *list = &job->list;
    const jf_listed_spot *last = list->count ? &list->spots[list->count - 1] : NULL;
    return !last || job->config.model.scan.step == 0 || last->frame < JF_MAX_WRITTEN_SWEEP ||
           jf_fail(error, "%.200s: line %u: its z or frame, %d, is past a sweep's %d frames",
                   job->session.call->input, list->table.lines[last->row], last->frame,
                   JF_MAX_WRITTEN_SWEEP);
}

/* With its frame's own angle, width and wavelength, where a header gives them. */
static jf_peak peak_of(const indexing *job, size_t spot, const jf_shot *shot)
{
    const jf_oscillation own = shot->oscillation;
    const jf_scan through = {own.angle - job->list.spots[spot].frame * own.width, own.width, 0};
    jf_peak peak = jf_listed_peak(&job->list, spot, through);
    peak.wavelength = shot->wavelength;
    return peak;
}

static bool take_spots(indexing *job, jf_error *error)
{
    const size_t count = job->list.count;
    if (!(job->peaks = jf_allocate(count, sizeof *job->peaks, error)) ||
        !(job->millers = jf_allocate(count, sizeof *job->millers, error)) ||
        !(job->vectors = jf_allocate(has_vectors(job) ? count : 0, sizeof(jf_vec3), error)))
        return false;
    jf_shot shot;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || job->list.spots[i].frame != job->list.spots[i - 1].frame)
            shot = jf_analyser_read_shot(job->session.analyser, job->list.spots[i].frame);
        if (shot.has_moved && !has_vectors(job))
            return jf_fail(error,
                           "the detector has moved by frame %d, and a spot list has one geometry: "
                           "use run, or pick a part with --frames and give its geometry",
                           job->list.spots[i].frame);
        job->peaks[i] = peak_of(job, i, &shot);
        if (has_vectors(job))
            job->vectors[i] = jf_listed_vector(&job->list, i);
    }
    return true;
}

static bool follows(void *context, int32_t frame)
{
    const indexing *job = context;
    const jf_oscillation before =
                             jf_analyser_read_shot(job->session.analyser, frame - 1).oscillation,
                         own = jf_analyser_read_shot(job->session.analyser, frame).oscillation;
    return fabs(own.angle - before.angle - before.width) < fabs(before.width) / 2;
}

static bool configure(indexing *job, jf_error *error)
{
    jf_session *session = &job->session;
    jf_config *config = &job->config;
    if (!jf_session_choose_sources(session, error))
        return false;
    const uint32_t filed_frames = jf_session_config(session).model.scan.frames;
    if (!jf_session_apply_settings(session, error))
        return false;
    jf_analyser_read_config(session->analyser, config);
    const jf_unit_cell *cell = &config->index.cell;
    if (!jf_call_sets(session->call, "IndexMode"))
        config->index.mode =
            cell->a + cell->b + cell->c > 0 ? JF_INDEX_KNOWN_CELL : JF_INDEX_ANY_CELL;
    if ((has_vectors(job) && !jf_peaks_from_vectors(NULL, 0, &config->model, NULL, error)) ||
        jf_index_check(&config->index, &config->model, error) != JF_INDEXED ||
        !check_sweep(job, error))
        return false;
    const jf_frame_order order = {follows, job};
    if ((job->list.form == JF_LIST_OF_PIXELS && !jf_join_pixels(&job->list, order, error)) ||
        !take_spots(job, error))
        return false;
    cover_spots(job, filed_frames);
    return !rotates(job) || jf_join_rotation(&job->rotation, &job->list, job->peaks, order,
                                             config->model.scan.step, error);
}

/* Each thread has an indexer, unless one request has all the threads. */
static bool start_indexers(indexing *job, uint32_t tasks, jf_error *error)
{
    const jf_engine_settings *settings = &job->config.engine;
    const jf_engine *engine = &job->engine;
    if (!jf_engine_start(&job->engine, settings, NULL, error) ||
        !(job->tasks = jf_allocate(TASKS_AT_ONCE, sizeof *job->tasks, error)))
        return false;
    const int wanted = tasks > 1 ? jf_pool_threads(engine->pool) : 1;
    for (int i = 0; i < wanted; job->indexer_count = ++i) {
        const int device =
            engine->on_gpu ? settings->devices[i % JF_MAX(settings->device_count, 1)] : JF_ON_CPU;
        if (!(job->indexers[i] =
                  jf_indexer_create(device, wanted > 1 ? NULL : engine->pool, error)))
            return false;
    }
    return true;
}

static bool place_vectors(indexing *job, task *own, jf_model *model)
{
    jf_peak *peaks = job->peaks + own->first;
    own->solution = (jf_solution){.status = JF_INDEX_NO_GEOMETRY};
    if (!jf_peaks_from_vectors(job->vectors + own->first, own->count, model, peaks,
                               &own->solution.reason))
        return false;
    for (size_t i = 0; i < own->count; i++)
        peaks[i].intensity = jf_listed_peak(&job->list, own->first + i, model->scan).intensity;
    return true;
}

static void index_still(void *context, size_t which, int worker)
{
    indexing *job = context;
    task *own = &job->tasks[which];
    jf_model model = job->config.model;
    if (!has_vectors(job))
        model.geometry.wavelength = job->peaks[own->first].wavelength;
    const jf_index_request request = {.settings = &job->config.index,
                                      .widths = &job->config.predict,
                                      .model = &model,
                                      .ice_width = job->config.spots.ice_width,
                                      .peaks = job->peaks + own->first,
                                      .count = own->count};
    if (!has_vectors(job) || place_vectors(job, own, &model))
        jf_index(job->indexers[worker], &request, &own->solution);
    for (size_t i = 0; i < own->count; i++)
        job->millers[own->first + i] =
            own->solution.lattices ? own->solution.millers[i] : (jf_miller){.lattice = -1};
}

static void index_rotation(void *context, size_t which, int worker)
{
    indexing *job = context;
    jf_index_rotation(&job->rotation, job->indexers[worker], &job->config,
                      &job->tasks[which].solution);
}

static bool open_tables(indexing *job, jf_error *error)
{
    static const char *const added[ADDED_COLUMNS] = {"h",     "k",     "l",    "lattice",
                                                     "x_cal", "y_cal", "z_cal"};
    const jf_call *call = job->session.call;
    const size_t listed = jf_listed_columns(&job->list, job->spot_columns);
    memcpy(job->spot_columns + listed, added, sizeof added);
    job->spot_format =
        (jf_list_format){"spots", job->spot_columns, .family = JF_IMAGE_LISTS,
                         .column_count = listed + (rotates(job) ? ADDED_COLUMNS : MILLER_COLUMNS)};
    jf_tables *tables = &job->session.tables;
    *tables = jf_tables_for_list(&job->spot_format);
    job->session.indexes = true;
    return jf_claim_results(&job->session, error) && jf_tables_open(tables, call, error);
}

static void write_spots(indexing *job, const task *own)
{
    for (size_t i = own->first; i < own->first + own->count; i++) {
        const jf_placed_spot spot = rotates(job) ? jf_place_of_listed(&job->rotation, i)
                                                 : (jf_placed_spot){.miller = job->millers[i]};
        const jf_miller miller = spot.miller;
        double values[JF_SPOT_LIST_COLUMNS + ADDED_COLUMNS];
        double *rest = values + jf_listed_values(&job->list, i, values);
        *rest++ = miller.h, *rest++ = miller.k, *rest++ = miller.l, *rest++ = miller.lattice;
        *rest++ = spot.x, *rest++ = spot.y, *rest = spot.z;
        jf_tables_add_spot(&job->session.tables, job->list.spots[i].frame, values);
    }
}

/* The detector that was made up for vectors has the beam at pixel (0, 0), and no size. */
static void note_crystal(indexing *job, const jf_result *result, jf_model model)
{
    enum { MADE_UP_SIDE = 4000 };
    jf_geometry *panel = &model.geometry;
    if (has_vectors(job)) {
        panel->origin = jf_position(panel, -0.5 * MADE_UP_SIDE, -0.5 * MADE_UP_SIDE);
        panel->width = panel->height = MADE_UP_SIDE;
    }
    jf_crystals_note(&job->session.crystals, result, &model);
}

static bool write_task(indexing *job, const task *own, jf_error *error)
{
    const jf_solution *solution = &own->solution;
    jf_result result = {
        .frame.id = job->list.spots[own->first].frame,
        .scalars = {.spots = (int32_t)own->count, .index = jf_index_scalars_of(solution)}};
    jf_error reason = solution->reason;
    if (!rotates(job))
        jf_error_prefix(&reason, "frame %d", result.frame.id);
    if (solution->status == JF_INDEX_FAILED)
        return jf_fail(error, "%s", reason.text);
    memcpy(result.crystals, solution->crystals, sizeof result.crystals);
    if (solution->lattices)
        note_crystal(job, &result, solution->models[0]);
    else if (!job->first_reason.text[0] || solution->contradicts > job->is_contradicted)
        job->first_reason = reason, job->is_contradicted = solution->contradicts;
    if (solution->lattices && !has_vectors(job))
        jf_geometry_sums_add(&job->sums, &job->config.model.geometry, &solution->evidence);
    job->frames_done++;
    job->unplaced += solution->status == JF_INDEX_NO_GEOMETRY;
    job->spots_indexed += (uint64_t)solution->indexed;
    write_spots(job, own);
    return jf_tables_add_frame(&job->session.tables, &result, error);
}

static bool index_all(indexing *job, jf_error *error)
{
    for (size_t first = 0; first < job->list.count;) {
        size_t count = 0;
        for (; count < TASKS_AT_ONCE && first < job->list.count; count++) {
            job->tasks[count].first = first;
            first = end_of_task(job, first);
            job->tasks[count].count = first - job->tasks[count].first;
        }
        jf_pool_run(job->indexer_count > 1 ? job->engine.pool : NULL, count,
                    rotates(job) ? index_rotation : index_still, job);
        for (size_t i = 0; i < count; i++)
            if (!write_task(job, &job->tasks[i], error))
                return false;
        jf_progress_show(&job->session.progress, job->frames_done);
    }
    return true;
}

static void print_geometry(const indexing *job)
{
    jf_suggestion suggestion;
    jf_suggest(&job->sums, &job->config, &suggestion);
    if (suggestion.solutions > 0)
        printf("Geometry:    %s\n", suggestion.message);
}

static void print_summary(const indexing *job, double seconds)
{
    const jf_session *session = &job->session;
    printf("Back end:    %s\n", job->engine.description);
    printf("Indexed:     %u of %u %s in %.2f s\n", session->crystals.indexed, job->frames_done,
           rotates(job) ? "rotations" : "frames", seconds);
    printf("Spots:       %llu of %zu indexed\n", (unsigned long long)job->spots_indexed,
           job->list.count);
    jf_crystals_print_cell(&session->crystals);
    jf_print_refinement(&job->rotation);
    print_geometry(job);
    if (job->first_reason.text[0])
        printf("Not indexed: %s\n", job->first_reason.text);
    printf("Results in:  %s\n", session->call->out);
}

static bool save_model(const indexing *job, const char *frames_path, jf_error *error)
{
    const jf_session *session = &job->session;
    return job->rotation.refined.segment_count > 0
               ? jf_save_rotation(&job->rotation,
                                  jf_path_in(session->call->out, "indexed.expt").text, frames_path,
                                  error)
               : jf_crystals_save(session, frames_path, error);
}

static bool index_list(indexing *job, const jf_call *call, jf_error *error)
{
    jf_session *session = &job->session;
    if (jf_h5_has_signature(call->input))
        return jf_fail(
            error,
            "%s is an HDF5 file, not a list of spots; give frames to jfanalyse process or run",
            call->input);
    if (!jf_session_open(session, call, error) ||
        !jf_spot_list_read(call->input, call->first, call->count, &job->list, error) ||
        !configure(job, error))
        return false;
    const uint32_t tasks = count_tasks(job);
    if (!start_indexers(job, tasks, error) || !open_tables(job, error))
        return false;
    session->progress = jf_progress_start(tasks);
    const bool done = index_all(job, error);
    jf_progress_clear(&session->progress);
    char header_file[JF_TEXT_SIZE];
    if (!done || !jf_tables_close(&session->tables, error) ||
        !jf_analyser_get(session->analyser, "HeaderFile", header_file, error) ||
        !save_model(job, header_file, error))
        return false;
    print_summary(job, jf_now() - session->progress.started);
    return !tasks || job->unplaced < tasks ||
           jf_fail(error, "%s: %s", call->input, job->first_reason.text);
}

static bool perform(const jf_call *call, jf_error *error)
{
    indexing job = {0};
    const bool done = index_list(&job, call, error);
    for (int i = 0; i < job.indexer_count; i++)
        jf_indexer_destroy(job.indexers[i]);
    jf_engine_stop(&job.engine);
    jf_session_close(&job.session);
    jf_spot_list_free(&job.list);
    jf_listed_rotation_free(&job.rotation);
    free(job.peaks), free(job.vectors), free(job.millers), free(job.tasks);
    return done;
}

int jf_index_command(int argc, char **argv)
{
    return jf_command_main(&(jf_command){.help = help, .perform = perform}, argc, argv);
}
