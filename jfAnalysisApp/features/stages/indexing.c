/* Indexing, and the geometry that its solutions suggest. */
#include <stdlib.h>

#include "analyser/feature.h"
#include "analyser/wedges.h"
#include "features/stages/stages.h"
#include "features/stages/suggestion.h"

typedef struct own_settings {
    char model_file[JF_TEXT_SIZE];
} own_settings;

typedef struct own_state {
    char message[JF_TEXT_SIZE];
    jf_suggestion suggestion;
} own_state;

typedef struct indexing {
    jf_services services;
    jf_model found; /* the latest lattice that indexed a frame */
    jf_wedges wedges;
    jf_geometry_sums sums;
} indexing;

static const char *const lattice_columns[] = {
    "lattice", "a",  "b",  "c",  "alpha", "beta",  "gamma",    "ax",        "ay",     "az",    "bx",
    "by",      "bz", "cx", "cy", "cz",    "spots", "residual", "mosaicity", "beam_x", "beam_y"};

static size_t lattice_count(const jf_result *result)
{
    return (size_t)result->scalars.index.lattices;
}

static void fill_lattice(const jf_result *result, size_t row, double *values)
{
    const jf_crystal *own = &result->crystals[row];
    *values++ = (double)row;
    *values++ = own->cell.a, *values++ = own->cell.b, *values++ = own->cell.c;
    *values++ = own->cell.alpha, *values++ = own->cell.beta, *values++ = own->cell.gamma;
    for (int i = 0; i < 9; i++)
        *values++ = own->axes[i / 3][i % 3];
    *values++ = own->spots, *values++ = own->residual, *values++ = own->mosaicity;
    *values++ = own->beam_x, *values = own->beam_y;
}

const jf_list_format jf_lattice_format = {"lattices",
                                          lattice_columns,
                                          JF_COUNT(lattice_columns),
                                          lattice_count,
                                          fill_lattice,
                                          .address = 4,
                                          .rows_per_array = JF_MAX_LATTICES,
                                          .family = JF_IMAGE_LISTS,
                                          .is_recorded = true,
                                          .is_precise = true};

static bool save(void *self, const jf_value *value, jf_error *error)
{
    const indexing *own = self;
    const char *path = ((const own_settings *)own->services.settings)->model_file;
    (void)value;
    if (!path[0])
        return jf_fail(error, "set IndexModelFile first");
    pthread_mutex_lock(own->services.lock);
    const jf_model model = own->found;
    const jf_wedges wedges = jf_wedges_copy(&own->wedges);
    pthread_mutex_unlock(own->services.lock);
    const bool saved = model.has_lattice
                           ? jf_save_found_model(own->services.analyser, path, &model, &wedges,
                                                 own->services.shared->header_file, error)
                           : jf_fail(error, "no lattice has been found yet");
    free(wedges.all.data);
    return saved;
}

static void destroy(void *self)
{
    free(((indexing *)self)->wedges.all.data);
}

static bool reset(void *self, const jf_value *value, jf_error *error)
{
    indexing *own = self;
    (void)value, (void)error;
    jf_pipeline_forget_lattices(own->services.pipeline);
    pthread_mutex_lock(own->services.lock);
    own->found = (jf_model){0};
    own->wedges.collection = 0;
    own->sums = (jf_geometry_sums){0};
    pthread_mutex_unlock(own->services.lock);
    return true;
}

static void consume(void *self, void *per_frame, const jf_result *result)
{
    indexing *own = self;
    (void)per_frame;
    if (result->scalars.index.indexed) {
        own->found = result->found;
        jf_wedges_note(&own->wedges, result);
    }
    /* The settings have the first position of a detector that moves. */
    if (!result->has_evidence || result->experiment->has_moved)
        return;
    jf_geometry shared = result->geometry;
    if (result->experiment->mean_wavelength > 0)
        shared.wavelength = result->experiment->mean_wavelength;
    jf_geometry_sums_add(&own->sums, &shared, &result->evidence);
}

static void describe_lattice(char *text, const jf_result *result, const jf_scalars *scalars)
{
    const jf_crystal *own = &result->crystals[0];
    const jf_unit_cell *cell = &own->cell;
    if (scalars->index.indexed)
        snprintf(text, JF_TEXT_SIZE,
                 "%c %.2f %.2f %.2f A, %.1f %.1f %.1f deg (%s) fits %d of %d spots", own->centring,
                 cell->a, cell->b, cell->c, cell->alpha, cell->beta, cell->gamma, own->bravais,
                 own->spots, scalars->spots);
    else if (result->index_reason.text[0])
        snprintf(text, JF_TEXT_SIZE, "Not indexed: %s", result->index_reason.text);
    else
        snprintf(text, JF_TEXT_SIZE, "Indexing was not tried");
}

static void report(void *self, jf_report *report)
{
    own_state *state = jf_own_state(self);
    describe_lattice(state->message, report->frame, report->results);
    jf_suggest(&((const indexing *)self)->sums, &report->config, &state->suggestion);
    if (state->suggestion.differs && report->config.index.mode != JF_INDEX_OFF)
        jf_note_problem(&report->problem, JF_ADVICE, state->suggestion.message);
}

static const jf_choice modes[] = {
    {.label = "Off"}, {.label = "KnownCell"}, {.label = "AnyCell"}, {0}};
static const jf_choice mosaicity_sources[] = {{.label = "Auto"}, {.label = "PVs"}, {0}};
static const jf_choice statuses[] = {{"Off", JF_NO_ALARM},       {"Indexed", JF_NO_ALARM},
                                     {"Gathering", JF_NO_ALARM}, {"TooFewSpots", JF_NO_ALARM},
                                     {"NoLattice", JF_NO_ALARM}, {"BadCell", JF_MINOR},
                                     {"NoGeometry", JF_MINOR},   {"Failed", JF_MAJOR},
                                     {"Open", JF_NO_ALARM},      {0}};
static const jf_choice checks[] = {{"OK", JF_NO_ALARM}, {"Differs", JF_MINOR}, {0}};
static const jf_choice classes[] = {
    {.label = "None"}, {.label = "aP"}, {.label = "mP"}, {.label = "mC"},
    {.label = "oP"},   {.label = "oC"}, {.label = "oI"}, {.label = "oF"},
    {.label = "hR"},   {.label = "tP"}, {.label = "tI"}, {.label = "hP"},
    {.label = "cP"},   {.label = "cI"}, {.label = "cF"}, {0}};

#define KNOWN_LENGTH(name, part)                                                                   \
    JF_SETTING_ROW(name, JF_REAL, config.index.cell.part, "Known cell: the length of " #part,      \
                   JF_RANGE(0, 1e4), .unit = "A", .precision = 3)
#define KNOWN_ANGLE(name, part)                                                                    \
    JF_SETTING_ROW(name, JF_REAL, config.index.cell.part, "Known cell: the angle " #part,          \
                   .initial = "90", JF_RANGE(0, 180), .unit = "deg", .precision = 3)
#define CELL_ROW(name, which, part, what, measure)                                                 \
    JF_RESULT_ROW(name, JF_REAL, index.which.part, what ": " #part, .unit = (measure),             \
                  .precision = 3)
#define CELL_ROWS(name, which, what)                                                               \
    CELL_ROW(name##A, which, a, what, "A"), CELL_ROW(name##B, which, b, what, "A"),                \
        CELL_ROW(name##C, which, c, what, "A"), CELL_ROW(name##Alpha, which, alpha, what, "deg"),  \
        CELL_ROW(name##Beta, which, beta, what, "deg"),                                            \
        CELL_ROW(name##Gamma, which, gamma, what, "deg")

static const jf_param rows[] = {
    JF_SETTING_ROW(IndexMode, JF_CHOICE, config.index.mode, "Find lattices, with or without a cell",
                   .choices = modes),
    KNOWN_LENGTH(CellA, a),
    KNOWN_LENGTH(CellB, b),
    KNOWN_LENGTH(CellC, c),
    KNOWN_ANGLE(CellAlpha, alpha),
    KNOWN_ANGLE(CellBeta, beta),
    KNOWN_ANGLE(CellGamma, gamma),
    JF_SETTING_ROW(CellTolerance, JF_REAL, config.index.cell_tolerance,
                   "How far the cell may differ from the known one, in per cent and in degrees",
                   .initial = "4", JF_RANGE(0.5, 10), .unit = "%", .precision = 1),
    JF_SETTING_ROW(IndexMaxCell, JF_REAL, config.index.max_cell,
                   "AnyCell: longest axis of the reduced cell", .initial = "300", JF_RANGE(5, 3000),
                   .unit = "A"),
    JF_SETTING_ROW(IndexBeamTolerance, JF_REAL, config.index.beam_tolerance,
                   "How far the beam centre may be out. 0 holds the geometry as given",
                   .initial = "12", JF_RANGE(0, 100), .unit = "px", .precision = 1),
    JF_SETTING_ROW(IndexTolerance, JF_REAL, config.index.tolerance,
                   "A spot is indexed if h, k and l are this near to whole numbers",
                   .initial = "0.2", JF_RANGE(0.01, 0.5), .precision = 2),
    JF_SETTING_ROW(IndexMinSpots, JF_INTEGER, config.index.min_spots, "Least spots on a lattice",
                   .initial = "10", JF_RANGE(6, 1000000)),
    JF_SETTING_ROW(IndexMinFraction, JF_REAL, config.index.min_fraction,
                   "Least share of the spots on lattices", .initial = "0.2", JF_RANGE(0, 1),
                   .precision = 2),
    JF_SETTING_ROW(MaxLattices, JF_INTEGER, config.index.max_lattices,
                   "Most lattices looked for in one frame", .initial = "4",
                   JF_RANGE(1, JF_MAX_LATTICES)),
    JF_SETTING_ROW(IndexWedge, JF_REAL, config.index.wedge,
                   "Rotation over which spots are gathered", .initial = "5", JF_RANGE(0.01, 180),
                   .unit = "deg", .precision = 2),
    JF_SETTING_ROW(
        MosaicitySource, JF_CHOICE, config.index.keeps_mosaicity,
        "Auto predicts a found lattice with its own widths; PVs, with Mosaicity and DomainWidth",
        .choices = mosaicity_sources),
    JF_SETTING_ROW(BeamWarning, JF_REAL, config.index.beam_limit,
                   "Warn if the suggested centre is further off", .initial = "2", JF_RANGE(0, 1e6),
                   .unit = "px", .precision = 1),
    JF_SETTING_ROW(DistanceWarning, JF_REAL, config.index.distance_limit,
                   "Likewise for the suggested distance", .initial = "1", JF_RANGE(0, 100),
                   .unit = "%", .precision = 1),
    JF_OWN_SETTING_ROW(IndexModelFile, JF_TEXT, model_file, "DIALS .expt that IndexSave writes",
                       .flags = JF_NAMES_FILE),
    JF_COMMAND_ROW(IndexSave, save, "Save the latest lattice and its geometry",
                   .flags = JF_AFTER_FRAMES | JF_GUARDED),
    JF_COMMAND_ROW(IndexReset, reset, "Forget lattices and suggestions",
                   .flags = JF_AFTER_FRAMES | JF_BETWEEN_FRAMES),
    JF_RESULT_ROW(IndexStatus, JF_CHOICE, index.status, "How indexing went", .choices = statuses),
    JF_RESULT_ROW(Indexed, JF_INTEGER, index.indexed, "1 if the frame has a lattice"),
    JF_RESULT_ROW(NumIndexed, JF_INTEGER, index.spots, "Spots indexed, by any lattice"),
    JF_RESULT_ROW(NumLattices, JF_INTEGER, index.lattices, "Lattices found"),
    JF_RESULT_ROW(LatticeVersion, JF_INTEGER, index.version,
                  "Goes up as a rotation's lattice is renewed"),
    CELL_ROWS(Found, cell, "First lattice's cell"),
    JF_RESULT_ROW(FoundCentring, JF_CHOICE, index.centring, "That cell's centring",
                  .choices = jf_centrings),
    JF_RESULT_ROW(Bravais, JF_CHOICE, index.bravais, "Its Bravais class", .choices = classes),
    CELL_ROWS(Conventional, conventional, "That class's cell"),
    CELL_ROWS(Reduced, reduced, "Niggli's reduced cell"),
    JF_RESULT_ROW(IndexResidual, JF_REAL, index.residual,
                  "R.m.s. distance of spots from predictions", .unit = "px", .precision = 3),
    JF_RESULT_ROW(FoundMosaicity, JF_REAL, index.mosaicity,
                  "Its mosaic spread, a standard deviation", .unit = "deg", .precision = 3),
    JF_OWN_STATE_ROW(IndexMessage, JF_TEXT, message, "The frame's lattice, or why it has none"),
    JF_OWN_STATE_ROW(SuggestedBeamX, JF_REAL, suggestion.beam_x,
                     "BeamX as the indexed spots have it", .unit = "px", .precision = 2),
    JF_OWN_STATE_ROW(SuggestedBeamY, JF_REAL, suggestion.beam_y, "BeamY likewise", .unit = "px",
                     .precision = 2),
    JF_OWN_STATE_ROW(SuggestedDistance, JF_REAL, suggestion.distance, "Distance likewise",
                     .unit = "mm", .precision = 3),
    JF_OWN_STATE_ROW(SuggestedFrames, JF_REAL, suggestion.solutions,
                     "Stills or wedges behind them. With none they read 0"),
    JF_OWN_STATE_ROW(GeometryCheck, JF_CHOICE, suggestion.differs,
                     "Whether they differ from the settings", .choices = checks),
    JF_OWN_STATE_ROW(GeometryMessage, JF_TEXT, suggestion.message, "Both in a sentence"),
};

const jf_feature jf_indexing_feature = {JF_ROWS("Indexing", rows),
                                        .lists = {&jf_lattice_format},
                                        .settings_size = sizeof(own_settings),
                                        .state_size = sizeof(own_state),
                                        .self_size = sizeof(indexing),
                                        .destroy = destroy,
                                        .consume = consume,
                                        .report = report};
