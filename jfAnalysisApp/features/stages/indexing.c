#include "analyser/table.h"

static const jf_choice modes[] = {
    {.label = "Off"}, {.label = "KnownCell"}, {.label = "AnyCell"}, {0}};
static const jf_choice mosaicity_sources[] = {{.label = "Auto"}, {.label = "PVs"}, {0}};
static const jf_choice statuses[] = {
    {"Off", JF_NO_ALARM},         {"Indexed", JF_NO_ALARM},   {"Gathering", JF_NO_ALARM},
    {"TooFewSpots", JF_NO_ALARM}, {"NoLattice", JF_NO_ALARM}, {"BadCell", JF_MINOR},
    {"NoGeometry", JF_MINOR},     {"Failed", JF_MAJOR},       {0}};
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
                   "Their least share of the spots left", .initial = "0.2", JF_RANGE(0, 1),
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
    JF_SETTING_ROW(IndexModelFile, JF_TEXT, found_model_file, "DIALS .expt that IndexSave writes"),
    JF_COMMAND_ROW(IndexSave, JF_SAVE_MODEL, "Save the latest lattice and its geometry"),
    JF_COMMAND_ROW(IndexReset, JF_RESET_INDEXING, "Forget lattices and suggestions"),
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
    JF_STATE_ROW(IndexMessage, JF_TEXT, index_message, "The frame's lattice, or why it has none"),
    JF_STATE_ROW(SuggestedBeamX, JF_REAL, suggestion.beam_x, "BeamX as the indexed spots have it",
                 .unit = "px", .precision = 2),
    JF_STATE_ROW(SuggestedBeamY, JF_REAL, suggestion.beam_y, "BeamY likewise", .unit = "px",
                 .precision = 2),
    JF_STATE_ROW(SuggestedDistance, JF_REAL, suggestion.distance, "Distance likewise", .unit = "mm",
                 .precision = 3),
    JF_STATE_ROW(SuggestedFrames, JF_REAL, suggestion.solutions,
                 "Stills or wedges behind them. With none they read 0"),
    JF_STATE_ROW(GeometryCheck, JF_CHOICE, suggestion.differs,
                 "Whether they differ from the settings", .choices = checks),
    JF_STATE_ROW(GeometryMessage, JF_TEXT, suggestion.message, "Both in a sentence"),
};

const jf_param_group jf_index_rows = {"Indexing", rows, JF_COUNT(rows)};
