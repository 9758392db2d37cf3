/* The simulator's parameter table. */
#include "io/sensor.h"
#include "sim/internal.h"
#include "stages/pixels.h"

typedef jf_sim_settings own_settings;

enum { MOST_PLANTED = 1000000, MOST_CELLS_A_SIDE = 10000 };

static const jf_choice modes[] = {{.label = "Rotation"}, {.label = "Serial"}, {.label = "Still"},
                                  {.label = "Blank"},    {.label = "Grid"},   {0}};
static const jf_choice axes[] = {{.label = "X"}, {.label = "Y"}, {0}};
static const jf_choice detectors[] = {{.label = "500K"}, {.label = "1M"},  {.label = "4M"},
                                      {.label = "9M"},   {.label = "16M"}, {0}};
static const struct {
    int32_t across, down;
} modules[] = {{1, 1}, {1, 2}, {2, 4}, {3, 6}, {4, 8}};
static const jf_choice types[] = {{.label = "Int8"},
                                  {.label = "UInt8"},
                                  {.label = "Int16"},
                                  {.label = "UInt16"},
                                  {.label = "Int32"},
                                  {.label = "UInt32"},
                                  {.label = "Int64"},
                                  {.label = "UInt64"},
                                  {.label = "Float32"},
                                  {.label = "Float64"},
                                  {0}};
static const jf_choice centrings[] = {
    {.label = "P"}, {.label = "A"}, {.label = "B"}, {.label = "C"},
    {.label = "I"}, {.label = "F"}, {.label = "R"}, {0}};

static const jf_choice weak_classes[] = {{.label = "None"},
                                         {.label = "A"},
                                         {.label = "B"},
                                         {.label = "C"},
                                         {.label = "I"},
                                         {.label = "F"},
                                         {.label = "R"},
                                         {.label = "OddH"},
                                         {.label = "OddK"},
                                         {.label = "OddL"},
                                         {0}};
static const jf_choice sensors[] = {{.label = "Si"}, {.label = "CdTe"}, {.label = "GaAs"}, {0}};
static const jf_choice overflows[] = {{.label = "AboveMax"}, {.label = "AllOnes"}, {0}};

static const jf_param experiment_rows[] = {
    CHOICE("Mode", mode, "What is in the beam", "Rotation", modes),
    WHOLE("Frames", frames, "Frames in the series", "100", 1, 1e9),
    WHOLE("Seed", seed, "Seed of everything left to chance", "1", 0, INT32_MAX),
    REAL("ScanStart", scan_start, "Angle at the start of frame 0", "0", -1e5, 1e5, "deg"),
    REAL("ScanStep", scan_step, "Rotation during a frame, in Rotation mode", "0.2", -30, 30, "deg"),
    REAL("HitFraction", hit_fraction, "Share of frames with a crystal, in Serial mode", "0.5", 0, 1,
         NULL),
    REAL("Wavelength", typed.wavelength, "Wavelength", "1", 0.01, 10, "A"),
    REAL("Bandwidth", bandwidth, "Spread of the wavelength, as a standard deviation", "0", 0, 5,
         "%"),
    REAL("Divergence", divergence, "Spread of a reflection's rays, likewise", "0", 0, 1, "deg")};

static const jf_param detector_rows[] = {
    CHOICE("Detector", detector, "Size of the detector", "1M", detectors),
    WHOLE("Width", width, "Pixels along x; 0 takes the detector's", "0", 0, JF_MAX_SIDE),
    WHOLE("Height", height, "Pixels along y; 0 takes the detector's", "0", 0, JF_MAX_SIDE),
    CHOICE("Gaps", gaps, "Gaps between the modules", "Enable", jf_disable_enable),
    CHOICE("DataType", type, "Type of a pixel", "UInt16", types),
    WHOLE("TrustedMax", saturation, "Counts above this saturate; 0 is all that the type holds", "0",
          0, JF_MAX_COUNTS),
    CHOICE("Overflow", overflows_to_ones, "What a saturated pixel reads", "AboveMax", overflows),
    REAL("PixelNoise", pixel_noise, "Read noise of an integrating detector", "0", 0, 1e4, "counts"),
    REAL("PixelSize", typed.pixel_x, "Side of a pixel", "0.075", 0.001, 10, "mm"),
    REAL("SensorThickness", typed.thickness, "Thickness of the sensor; 0 is thin and perfect", "0",
         0, 10, "mm"),
    CHOICE("SensorMaterial", sensor_material, "What it is made of", "Si", sensors),
    REAL("Distance", typed.distance, "Sample to detector; 0 puts DMin at the farther edge", "0", 0,
         1e5, "mm"),
    REAL("BeamX", typed.beam_x, "Beam centre along x; 0 is the middle", "0", -1e5, 1e5, "pixels"),
    REAL("BeamY", typed.beam_y, "Beam centre along y; 0 is the middle", "0", -1e5, 1e5, "pixels"),
    REAL("TiltX", typed.tilt_x, "Turn of the detector about x", "0", -180, 180, "deg"),
    REAL("TiltY", typed.tilt_y, "Turn of the detector about y", "0", -180, 180, "deg"),
    REAL("TiltZ", typed.tilt_z, "Turn of the detector about the beam", "0", -180, 180, "deg")};

static const jf_param header_rows[] = {
    REAL("DistanceError", header_errors.distance, "Error of the header's distance", "0", -50, 50,
         "%"),
    REAL("WavelengthError", header_errors.wavelength, "Error of its wavelength", "0", -50, 50, "%"),
    REAL("BeamXError", header_errors.beam_x, "Error of its beam centre along x", "0", -1e4, 1e4,
         "pixels"),
    REAL("BeamYError", header_errors.beam_y, "Error of its beam centre along y", "0", -1e4, 1e4,
         "pixels"),
    REAL("TiltError", header_errors.tilt, "Error of its turn about the beam", "0", -45, 45, "deg")};

static const jf_param crystal_rows[] = {
    REAL("CellA", a, "Length of a", "68", 1, 3000, "A"),
    REAL("CellB", b, "Length of b", "79", 1, 3000, "A"),
    REAL("CellC", c, "Length of c", "91", 1, 3000, "A"),
    REAL("CellAlpha", alpha, "Angle between b and c", "90", 1, 179, "deg"),
    REAL("CellBeta", beta, "Angle between a and c", "90", 1, 179, "deg"),
    REAL("CellGamma", gamma, "Angle between a and b", "90", 1, 179, "deg"),
    CHOICE("Centring", centring, "Centring of the lattice", "P", centrings),
    SETTING("SpaceGroup", JF_TEXT, space_group, "Its symmetry; empty leaves only Friedel's law", "",
            .flags = 0),
    SETTING("IntensityFile", JF_TEXT, intensity_file,
            "A merged MTZ that gives the cell, space group and intensities", "",
            .flags = JF_IS_PATH),
    REAL("Anomalous", anomalous, "R.m.s. difference of Friedel mates, over their mean", "0", 0, 1,
         NULL),
    REAL("DMin", d_min, "Resolution limit", "1.8", 0.1, 1000, "A"),
    REAL("Mosaicity", mosaicity, "Mosaic spread, as a standard deviation", "0.1", 1e-4, 5, "deg"),
    REAL("MosaicityRatio", mosaicity_ratio, "The spread about c over that about other axes", "1",
         0.1, 10, NULL),
    REAL("Absorption", absorption, "Attenuation lengths in the crystal's longest radius", "0", 0,
         10, NULL),
    REAL("Intensity", intensity, "Mean full intensity at low resolution", "3000", 0, 1e9, "counts"),
    REAL("BFactor", b_factor, "Wilson B factor", "15", 0, 1000, "A^2"),
    REAL("SpotWidth", spot_width, "Width of a reflection, as a standard deviation", "0.9", 0.05,
         JF_SIM_WIDEST_SPOT, "pixels"),
    REAL("SpotSmear", smear, "Spread of a reflection around the beam, likewise", "0", 0, 10, "deg"),
    REAL("SpotTail", spot_tail, "Share of a reflection in a halo 2.5 times as wide", "0", 0, 1,
         NULL),
    REAL("Anisotropy", anisotropy, "B factor that is added along c", "0", 0, 1000, "A^2"),
    CHOICE("WeakClass", weak_class, "Reflections that a pseudo-translation weakens", "None",
           weak_classes),
    REAL("WeakShare", weak_share, "Their intensity over the others'", "0.05", 0, 1, NULL),
    WHOLE("Crystals", crystals, "Crystals in the beam at once, save in Grid mode", "1", 1,
          JF_SIM_MOST_CRYSTALS),
    REAL("CrystalRatio", crystal_ratio, "Each one's intensity over the one before", "0.7", 0, 1,
         NULL)};

static const jf_param background_rows[] = {
    REAL("Background", background, "Mean background of a pixel", "2", 0, JF_MAX_COUNTS, "counts"),
    REAL("SolventRing", solvent_ring, "Height of the solvent ring over the rest; 0 is flat", "1", 0,
         100, NULL),
    CHOICE("IceRings", ice_rings, "Powder rings of hexagonal ice", "Disable", jf_disable_enable),
    REAL("IceStrength", ice_strength, "Height of the strongest ice ring, in Backgrounds", "5", 0,
         1000, NULL),
    REAL("IceTexture", ice_texture, "How far ice breaks into arcs and uneven spots", "0", 0, 1,
         NULL),
    WHOLE("IceGrains", ice_grains, "Spots that ice scatters on every frame", "0", 0, MOST_PLANTED),
    REAL("BeamStop", stop_radius, "Radius of a beam stop's shadow; 0 is none", "0", 0, JF_MAX_SIDE,
         "pixels"),
    REAL("BeamStopArm", arm_width, "Width of its arm", "16", 0, JF_MAX_SIDE, "pixels"),
    REAL("BeamStopAngle", arm_angle, "Direction of the arm, from +x towards +y", "30", -360, 360,
         "deg"),
    REAL("BeamStopLeak", stop_leak, "Share of the background that is left in the shadow", "0.02", 0,
         1, NULL)};

static const jf_param planted_rows[] = {
    WHOLE("HotPixels", hot, "Pixels that always count too much", "10", 0, MOST_PLANTED),
    WHOLE("DeadPixels", dead, "Pixels that count nothing", "5", 0, MOST_PLANTED),
    WHOLE("ErrorPixels", errors, "Pixels that hold the error marker", "5", 0, MOST_PLANTED),
    WHOLE("IntermittentPixels", intermittent, "Pixels that are hot on a quarter of the frames", "3",
          0, MOST_PLANTED),
    REAL("HotCounts", hot_counts, "Least excess of a hot pixel; the most is 30 times that", "50", 0,
         1e9, "counts"),
    WHOLE("HotClusters", hot_clusters, "Squares of 2 x 2 hot pixels", "0", 0, MOST_PLANTED),
    WHOLE("ExtraSpots", extra_spots, "Well separated spots, besides the crystal's", "0", 0,
          MOST_PLANTED),
    REAL("ExtraCounts", extra_counts, "Intensity of an extra spot", "2000", 0, 1e9, "counts")};

static const jf_param grid_rows[] = {
    WHOLE("GridSizeX", grid.columns, "Columns, in Grid mode", "20", 1, MOST_CELLS_A_SIDE),
    WHOLE("GridSizeY", grid.rows[0], "Rows", "12", 1, MOST_CELLS_A_SIDE),
    WHOLE("GridSizeZ", grid.rows[1], "Rows of a second scan; 0 is none", "0", 0, MOST_CELLS_A_SIDE),
    CHOICE("GridFastAxis", grid.by_columns, "The axis along which a line is scanned", "X", axes),
    CHOICE("GridSnake", grid.snake, "Every other line runs backwards", "No", jf_no_yes),
    REAL("GridAngle", grid.angle, "Turn from the first scan to the second", "90", -360, 360, "deg"),
    REAL("Crystal1X", grid.crystals[0].x, "Middle of the better crystal along X", "5.3", -1e5, 1e5,
         "cells"),
    REAL("Crystal1Y", grid.crystals[0].y, "Middle of the better crystal along Y", "4.2", -1e5, 1e5,
         "cells"),
    REAL("Crystal1Z", grid.crystals[0].z, "Middle of the better crystal along Z", "7.6", -1e5, 1e5,
         "cells"),
    REAL("Crystal1Radius", grid.crystals[0].radius, "Its radius; 0 is none", "2.5", 0, 1e5,
         "cells"),
    REAL("Crystal2X", grid.crystals[1].x, "Middle of the poorer crystal along X", "14.6", -1e5, 1e5,
         "cells"),
    REAL("Crystal2Y", grid.crystals[1].y, "Middle of the poorer crystal along Y", "7.4", -1e5, 1e5,
         "cells"),
    REAL("Crystal2Z", grid.crystals[1].z, "Middle of the poorer crystal along Z", "3.3", -1e5, 1e5,
         "cells"),
    REAL("Crystal2Radius", grid.crystals[1].radius, "Its radius; 0 is none", "2.5", 0, 1e5,
         "cells"),
    REAL("IceX", grid.ice.x, "Middle of the ice patch along X", "10", -1e5, 1e5, "cells"),
    REAL("IceY", grid.ice.y, "Middle of the ice patch along Y", "9.5", -1e5, 1e5, "cells"),
    REAL("IceZ", grid.ice.z, "Middle of the ice patch along Z", "10", -1e5, 1e5, "cells"),
    REAL("IceRadius", grid.ice.radius, "Its radius; 0 is none", "2.5", 0, 1e5, "cells"),
    REAL("Crystal2Strength", grid.second_strength,
         "The poorer crystal's intensity over the better's", "0.15", 0, 1, NULL),
    REAL("Crystal2BFactor", grid.second_b_factor, "Its B factor less the better's", "10", -1000,
         1000, "A^2"),
    REAL("Crystal2Smear", grid.second_smear, "Its SpotSmear", "0", 0, 10, "deg"),
    WHOLE("IceSpots", grid.ice_spots, "Spots that the middle of the ice patch scatters", "1500", 0,
          MOST_PLANTED)};

static const jf_param change_rows[] = {
    REAL("DecayRate", decay_rate, "Rise of the B factor with rotation", "0", 0, 1000, "A^2/deg"),
    WHOLE("DriftStart", drift.start, "Frame at which the crystal begins to leave the beam", "0", 0,
          1e9),
    WHOLE("DriftFrames", drift.frames, "Frames that it takes to leave; 0 is no drift", "0", 0, 1e9),
    REAL("DriftShare", drift_share, "Share of it that stays in the beam", "0", 0, 1, NULL),
    WHOLE("ThinStart", thin.start, "Frame at which a thinner stretch of the crystal begins", "0", 0,
          1e9),
    WHOLE("ThinFrames", thin.frames, "Frames that it lasts; 0 is none", "0", 0, 1e9),
    REAL("ThinShare", thin_share, "Share of the volume that is left at its middle", "0.3", 0, 1,
         NULL),
    WHOLE("SlipStart", slip.start, "Frame at which the crystal begins to slip", "0", 0, 1e9),
    WHOLE("SlipFrames", slip.frames, "Frames that it takes; 0 is at once", "0", 0, 1e9),
    REAL("SlipAngle", slip_angle, "How far it turns, about an axis left to chance", "0", 0, 180,
         "deg"),
    WHOLE("JumpFrame", jump_frame, "Frame from which another crystal is in the beam; 0 is never",
          "0", 0, 1e9),
    WHOLE("OutageStart", outage.start, "Frame from which some rows cannot be read", "0", 0, 1e9),
    WHOLE("OutageFrames", outage.frames, "Frames for which they cannot; 0 is no outage", "0", 0,
          1e9),
    WHOLE("OutageTop", outage_top, "The first of those rows", "0", 0, JF_MAX_SIDE),
    WHOLE("OutageRows", outage_rows, "Their number; 0 is all below it", "0", 0, JF_MAX_SIDE),
    REAL("PlateRatio", plate_ratio, "Volume in the beam edge on, over that face on", "1", 1, 1000,
         NULL),
    REAL("PlateAngle", plate_angle, "Angle at which the plate is edge on", "0", -360, 360, "deg"),
    WHOLE("LaserPeriod", laser_period,
          "Serial: frames with the laser on, then as many off; 0 is no laser", "0", 0, 1e9),
    REAL("LaserHitFraction", laser_hit_fraction, "HitFraction while the laser is on", "0.25", 0, 1,
         NULL)};

static const jf_param_group experiment = {"Experiment", experiment_rows, JF_COUNT(experiment_rows)};
static const jf_param_group detector = {"Detector", detector_rows, JF_COUNT(detector_rows)};
static const jf_param_group header = {"Header", header_rows, JF_COUNT(header_rows)};
static const jf_param_group crystal = {"Crystal", crystal_rows, JF_COUNT(crystal_rows)};
static const jf_param_group background = {"Background", background_rows, JF_COUNT(background_rows)};
static const jf_param_group planted = {"Planted", planted_rows, JF_COUNT(planted_rows)};
static const jf_param_group grid = {"Grid scan", grid_rows, JF_COUNT(grid_rows)};
static const jf_param_group changes = {"Changes", change_rows, JF_COUNT(change_rows)};
static const jf_param_group *const groups[] = {&experiment, &detector, &header, &crystal,
                                               &background, &planted,  &grid,   &changes};
const jf_param_table jf_simulator_table = {groups, JF_COUNT(groups)};

static void choose_geometry(jf_sim_settings *settings)
{
    jf_typed_geometry *typed = &settings->typed;
    if (typed->beam_x == 0)
        typed->beam_x = settings->width / 2.0;
    if (typed->beam_y == 0)
        typed->beam_y = settings->height / 2.0;
    if (typed->distance == 0) {
        /* No flat detector reaches a right angle, so stop at 2θ = 60°. */
        const double two_theta = 2 * asin(fmin(typed->wavelength / (2 * settings->d_min), 0.5));
        const double edge = JF_MAX(settings->width, settings->height) * typed->pixel_x / 2;
        typed->distance = edge / tan(two_theta);
    }
}

static bool choose_sensor(jf_sim_settings *settings, jf_error *error)
{
    jf_typed_geometry *typed = &settings->typed;
    const char *material = sensors[settings->sensor_material].label;
    if (typed->thickness == 0)
        return true;
    typed->parallax = true;
    typed->mu = jf_sensor_attenuation(material, typed->wavelength);
    return typed->mu > 0 || jf_fail(error,
                                    "the attenuation of %s is not known at %g A: set "
                                    "SensorThickness=0, or a Wavelength of 0.083 to 6.1",
                                    material, typed->wavelength);
}

static int32_t span(int32_t count, int32_t module, int32_t gap)
{
    return count * (module + gap) - gap;
}

/* The highest count that a type holds, leaving room for saturated pixels and markers. */
static int32_t highest_count(jf_pixel_type type)
{
    static const int32_t narrow[] = {INT8_MAX - 1, UINT8_MAX - 3, INT16_MAX - 1, UINT16_MAX - 3};
    return type <= JF_UINT16 ? narrow[type] : JF_MAX_COUNTS;
}

static bool check_noise(const jf_sim_settings *settings, jf_error *error)
{
    if (settings->pixel_noise > 0 && jf_is_unsigned((jf_pixel_type)settings->type))
        return jf_fail(
            error, "PixelNoise gives negative counts, which %s pixels cannot hold: set DataType",
            types[settings->type].label);
    return !(settings->pixel_noise > 0 && settings->overflows_to_ones) ||
           jf_fail(error,
                   "with PixelNoise all ones is a count of -1, so Overflow cannot be AllOnes");
}

bool jf_sim_read_settings(const char *text, jf_sim_settings *settings, jf_error *error)
{
    *settings = (jf_sim_settings){0};
    jf_param_defaults(&jf_simulator_table, settings);
    if (!jf_param_read_words(&jf_simulator_table, text, settings, error) ||
        !check_noise(settings, error))
        return false;
    const int32_t highest = highest_count((jf_pixel_type)settings->type);
    if (settings->saturation > highest)
        return jf_fail(error, "TrustedMax cannot be %d: %s pixels count up to %d",
                       settings->saturation, types[settings->type].label, highest);
    if (settings->saturation == 0)
        settings->saturation = highest;
    if (settings->width == 0)
        settings->width =
            span(modules[settings->detector].across, JF_SIM_MODULE_WIDTH, JF_SIM_GAP_WIDTH);
    if (settings->height == 0)
        settings->height =
            span(modules[settings->detector].down, JF_SIM_MODULE_HEIGHT, JF_SIM_GAP_HEIGHT);
    if (settings->mode != JF_SIM_ROTATION)
        settings->scan_step = 0;
    if (settings->mode == JF_SIM_GRID)
        settings->frames =
            settings->grid.columns * (settings->grid.rows[0] + settings->grid.rows[1]);
    choose_geometry(settings);
    return choose_sensor(settings, error);
}
