/* What each panel shows. */
#include <string.h>

#include "op/parts.h"

enum { ROWS = 386, PICTURE = 524, SHORT_PLOT = 190, PLOT = 250, TALL_PLOT = 330, MOST_TRACES = 32 };

static void start_picture(jf_bob *bob)
{
    jf_bob_column(bob, PICTURE);
    jf_preview_box(bob);
}

static void whole_group(jf_bob *bob, const char *member)
{
    jf_group_box(bob, jf_group_of(bob, member));
}

/* Of a group too long for one box: from one row up to another, or with none to the end. */
static void part_of_group(jf_bob *bob, const char *title, const char *first, const char *next)
{
    const jf_param_group *group = jf_group_of(bob, first);
    const jf_param *begin = jf_bob_row(bob, first);
    size_t count = 0;
    while (!bob->failed && begin + count < group->rows + group->count &&
           !(next && strcmp(begin[count].name, next) == 0))
        count++;
    jf_group_box(bob, &(jf_param_group){title, begin, count});
}

static void overview(jf_bob *bob)
{
    start_picture(bob);
    jf_bob_column(bob, ROWS);
    jf_chosen_box(bob, "This frame",
                  JF_NAMES("FrameId=Frame", "FrameStatus=Status", "FrameClass=Hit or blank",
                           "NumSpots=Spots", "NumBraggSpots=Bragg spots", "Resolution", "IceScore",
                           "NumSaturated=Saturated pixels", "NumMasked=Defects masked",
                           "IndexStatus=Indexing", "NumPredicted=Predictions",
                           "GeometryCheck=Beam and distance"));
    jf_time_plot(bob, "Spots", 185, "Spots", JF_NAMES("NumSpots=All", "NumBraggSpots=Bragg"));
    jf_chosen_box(bob, "Throughput",
                  JF_NAMES("BackendInUse=Running on", "FrameRate", "Latency",
                           "NumAnalysed=Frames analysed", "NumDropped=Frames dropped",
                           "NumRefused=Frames refused"));
    jf_bob_column(bob, ROWS);
    jf_chosen_box(bob, "Settings",
                  JF_NAMES("Distance", "Wavelength", "BeamX", "BeamY", "SpotAlgorithm",
                           "SpotAdaptiveSnr=Adaptive signal/noise", "SpotMinPixels=Smallest spot",
                           "BraggMinSpots=Spots for a hit", "IndexMode=Indexing"));
    jf_chosen_box(
        bob, "Run",
        JF_NAMES("RunMode=Mode", "RunArm=Arm", "RunStop=Stop", "RunState=State", "RunMessage"));
    jf_chosen_box(bob, "Answers",
                  JF_NAMES("SerialHitRate=Hit rate", "SerialIndexRate=Indexing rate",
                           "GridStatus=Grid scan", "GridBestX=Best crystal X",
                           "GridBestY=Best crystal Y", "GridBestZ=Best crystal Z",
                           "DiffractionAlarm=Diffraction", "DecayAlarm=Decay", "DriftAlarm=Drift",
                           "CrystalAlarm=Slip or change", "OverloadAlarm=Overloads", "Completeness",
                           "DataEnough=Enough data"));
}

static void run_summary(jf_bob *bob)
{
    jf_chosen_box(bob, "Run",
                  JF_NAMES("RunMode=Mode", "RunArm=Arm", "RunStop=Stop", "RunState=State",
                           "RunAnalysed=Frames judged", "RunHits=Hits", "RunMessage"));
}

static void runs(jf_bob *bob)
{
    jf_bob_column(bob, ROWS);
    jf_settings_box(bob, "Run", "RunMode");
    whole_group(bob, "BraggMinSpots");
    jf_bob_column(bob, ROWS);
    jf_results_box(bob, "Progress", "RunMode");
    jf_bob_column(bob, PICTURE);
    jf_time_plot(bob, "Score of each frame", PLOT, "Bragg spots",
                 JF_NAMES("NumBraggSpots=Score", "BraggMinSpots=A hit"));
    jf_time_plot(bob, "Frames of the run", PLOT, "Frames",
                 JF_NAMES("RunHits=Hits", "RunBlank=Blank", "RunDropped=Dropped",
                          "RunRefused=Refused", "RunMissing=Missing"));
}

static void grid(jf_bob *bob)
{
    jf_bob_column(bob, PICTURE);
    jf_heat_map_box(bob, "Bragg spots (grey: no result)", "GridMap", 'Y', 320);
    jf_heat_map_box(bob, "Second scan, for 3-D", "GridMap2", 'Z', 290);
    jf_bob_column(bob, ROWS + 24);
    jf_results_box(bob, "Answer", "GridSizeX");
    jf_list_table(bob, 170,
                  JF_NAMES("CrystalScore=Score", "CrystalX=X", "CrystalY=Y", "CrystalZ=Z"));
    jf_list_table(bob, 170,
                  JF_NAMES("CrystalMinX=X from", "CrystalMaxX=X to", "CrystalMinY=Y from",
                           "CrystalMaxY=Y to", "CrystalMinZ=Z from", "CrystalMaxZ=Z to"));
    jf_bob_column(bob, ROWS);
    jf_settings_box(bob, "Grid", "GridSizeX");
    run_summary(bob);
}

static void serial(jf_bob *bob)
{
    jf_bob_column(bob, PICTURE);
    jf_list_plot(bob, (jf_plot){"Rates over the run", 240, "SerialTrendFrame", "Frame", "Rate",
                                JF_NAMES("SerialTrendHitRate=Hits", "SerialTrendIndexRate=Indexed"),
                                JF_CURVE});
    jf_list_plot(bob,
                 (jf_plot){"Cell lengths", 240, "SerialCellLength", "Length", "Lattices",
                           JF_NAMES("SerialCellA=a", "SerialCellB=b", "SerialCellC=c"), JF_STEPS});
    jf_list_plot(bob, (jf_plot){"Cell angles", 240, "SerialCellAngle", "Angle", "Lattices",
                                JF_NAMES("SerialCellAlpha=alpha", "SerialCellBeta=beta",
                                         "SerialCellGamma=gamma"),
                                JF_STEPS});
    jf_bob_column(bob, ROWS + 24);
    jf_powder_box(bob);
    jf_list_plot(bob, (jf_plot){"Powder curve", 290, "PowderQ", "q", "Number",
                                JF_NAMES("PowderSpots=Of the hits"), JF_CURVE});
    jf_bob_column(bob, ROWS);
    whole_group(bob, "SerialWindow");
    run_summary(bob);
}

static void rotation(jf_bob *bob)
{
    jf_bob_column(bob, PICTURE + ROWS);
    jf_list_plot(bob, (jf_plot){"Bragg spots", PLOT, "WatchFrame", "Frame", "Number",
                                JF_NAMES("WatchSpots=Bragg"), JF_CURVE});
    jf_list_plot(bob, (jf_plot){"Resolution", PLOT, "WatchFrame", "Frame", "d",
                                JF_NAMES("WatchResolution=Resolution"), JF_POINTS});
    jf_list_plot(bob, (jf_plot){"Overloaded spots", 180, "WatchFrame", "Frame", "Number",
                                JF_NAMES("WatchOverloads=Overloaded"), JF_STEPS});
    jf_bob_column(bob, ROWS);
    jf_results_box(bob, "Alarms", "WatchWedge");
    jf_settings_box(bob, "Limits", "WatchWedge");
    run_summary(bob);
}

static void shell_plot(jf_bob *bob, const char *title, const char *y_title, const char *column)
{
    jf_list_plot(
        bob, (jf_plot){title, SHORT_PLOT, "MergeShellD", "d", y_title, JF_NAMES(column), JF_CURVE});
}

static void merged_data(jf_bob *bob)
{
    jf_bob_column(bob, ROWS);
    jf_chosen_box(bob, "Answer",
                  JF_NAMES("FoundSpaceGroup=Space group", "SpaceGroupCertainty=Certainty",
                           "DataEnough=Enough data", "Completeness", "MergedResolution=Resolution",
                           "Multiplicity", "MergedIOverSigma=I/sigma", "CCHalf=CC1/2", "Rmeas",
                           "Twinned", "MergeState=State", "MergeStatus=Status", "MergeMessage"));
    jf_chosen_box(bob, "Goals",
                  JF_NAMES("MergeEnable=Merging", "GoalCompleteness=Completeness",
                           "GoalMultiplicity=Multiplicity", "GoalCCHalf=CC1/2",
                           "GoalResolution=Resolution", "GoalMessage"));
    jf_bob_column(bob, PICTURE);
    shell_plot(bob, "CC1/2 by shell", "CC1/2", "MergeShellCCHalf=CC1/2");
    shell_plot(bob, "Signal by shell", "Mean I/sigma", "MergeShellIOverSigma=I/sigma");
    shell_plot(bob, "Completeness by shell", "Completeness", "MergeShellCompleteness=Completeness");
    shell_plot(bob, "Rmeas by shell", "Rmeas", "MergeShellRmeas=Rmeas");
    jf_bob_column(bob, ROWS);
    whole_group(bob, "StrategyStart");
    jf_list_plot(bob, (jf_plot){"Completeness against angle", SHORT_PLOT, "MergeTrendRotation",
                                "Rotation", "Completeness",
                                JF_NAMES("MergeTrendCompleteness=Completeness"), JF_CURVE});
    run_summary(bob);
}

static void symmetry(jf_bob *bob)
{
    jf_bob_column(bob, ROWS);
    part_of_group(bob, "Merging", "MergeEnable", "FoundSpaceGroup");
    jf_bob_column(bob, ROWS);
    part_of_group(bob, "Symmetry", "FoundSpaceGroup", "MergedResolution");
    jf_bob_column(bob, PICTURE);
    jf_list_plot(bob, (jf_plot){"Scale", PLOT, "MergeTrendRotation", "Rotation", "Scale",
                                JF_NAMES("MergeTrendScale=Scale"), JF_CURVE});
    jf_list_plot(bob, (jf_plot){"Decay", PLOT, "MergeTrendRotation", "Rotation", "Relative B",
                                JF_NAMES("MergeTrendB=B"), JF_CURVE});
    jf_list_plot(bob, (jf_plot){"Agreement", PLOT, "MergeTrendRotation", "Rotation", "Rmerge",
                                JF_NAMES("MergeTrendRmerge=Rmerge"), JF_POINTS});
}

static void merging_statistics(jf_bob *bob)
{
    jf_bob_column(bob, ROWS);
    part_of_group(bob, "Overall", "MergedResolution", "MergedResolutionOn");
    jf_bob_column(bob, PICTURE);
    jf_list_table(bob, PICTURE,
                  JF_NAMES("MergeShellD=d", "MergeShellCompleteness=Compl.",
                           "MergeShellMultiplicity=Mult.", "MergeShellIOverSigma=I/sigma",
                           "MergeShellRpim=Rpim", "MergeShellCCHalf=CC1/2"));
    shell_plot(bob, "Anomalous signal by shell", "CCanom", "MergeShellCCAnom=CCanom");
    jf_bob_column(bob, ROWS);
    part_of_group(bob, "Split stills", "MergedResolutionOn", "GoalMessage");
    part_of_group(bob, "Progress", "GoalMessage", NULL);
}

static void input(jf_bob *bob)
{
    start_picture(bob);
    jf_bob_column(bob, ROWS);
    whole_group(bob, "MaskFile");
    whole_group(bob, "ShadowFind");
    jf_bob_column(bob, ROWS);
    whole_group(bob, "PreviewEnable");
}

static void geometry(jf_bob *bob)
{
    jf_bob_column(bob, ROWS);
    part_of_group(bob, "Sources", "ModelFile", "BeamX");
    part_of_group(bob, "Detector and beam", "BeamX", "AxisX");
    jf_bob_column(bob, ROWS);
    part_of_group(bob, "Scan", "AxisX", "LatticeAX");
    part_of_group(bob, "Lattice", "LatticeAX", "Angle");
    jf_bob_column(bob, ROWS);
    part_of_group(bob, "In use", "Angle", NULL);
    whole_group(bob, "CollectionAttribute");
    part_of_group(bob, "What indexing suggests", "SuggestedBeamX", NULL);
}

static void defects(jf_bob *bob)
{
    start_picture(bob);
    jf_bob_column(bob, ROWS);
    jf_settings_box(bob, "Learning", "HotEnable");
    jf_bob_column(bob, ROWS);
    jf_results_box(bob, "Verdicts", "HotEnable");
    jf_list_plot(bob, (jf_plot){"Where they are", ROWS, "DefectX", "Column", "Row",
                                JF_NAMES("DefectY"), JF_POINTS});
}

static void spots(jf_bob *bob)
{
    start_picture(bob);
    jf_bob_column(bob, ROWS);
    jf_settings_box(bob, "Spot finding", "SpotEnable");
    jf_bob_column(bob, ROWS);
    jf_results_box(bob, "This frame", "SpotEnable");
    jf_list_plot(bob, (jf_plot){"Counts against size", PLOT, "SpotPixels", "Size", "Intensity",
                                JF_NAMES("SpotIntensity"), JF_LOG_POINTS});
    jf_list_plot(bob, (jf_plot){"Counts against resolution", PLOT, "SpotD", "d", "Intensity",
                                JF_NAMES("SpotIntensity"), JF_LOG_POINTS});
}

static void indexing(jf_bob *bob)
{
    jf_bob_column(bob, ROWS);
    jf_settings_box(bob, "Indexing", "IndexMode");
    part_of_group(bob, "This frame", "IndexStatus", "FoundA");
    jf_bob_column(bob, PICTURE);
    jf_time_plot(bob, "Spots on a lattice", TALL_PLOT, "Spots",
                 JF_NAMES("NumSpots=Found", "NumIndexed=Indexed"));
    jf_time_plot(bob, "Cell", TALL_PLOT, "Length", JF_NAMES("FoundA=a", "FoundB=b", "FoundC=c"));
    jf_bob_column(bob, ROWS);
    part_of_group(bob, "First lattice", "FoundA", "SuggestedBeamX");
}

static void prediction(jf_bob *bob)
{
    start_picture(bob);
    jf_bob_column(bob, ROWS);
    jf_settings_box(bob, "Prediction", "PredictEnable");
    jf_results_box(bob, "This frame", "PredictEnable");
    jf_bob_column(bob, ROWS);
    jf_time_plot(bob, "Spots on a prediction", PLOT, "Spots",
                 JF_NAMES("NumSpots=Found", "NumMatched=Matched"));
    jf_list_plot(bob, (jf_plot){"Partiality", PLOT, "PredictedPhi", "Angle", "Part on the frame",
                                JF_NAMES("PredictedPartiality"), JF_POINTS});
}

static void integration(jf_bob *bob)
{
    jf_bob_column(bob, PICTURE);
    jf_list_plot(bob, (jf_plot){"Signal by shell", TALL_PLOT, "ShellD", "d", "Mean I/sigma",
                                JF_NAMES("ShellIOverSigma"), JF_CURVE});
    jf_list_table(bob, 290,
                  JF_NAMES("ShellD=d", "ShellReflections=Reflections", "ShellIOverSigma=I/sigma"));
    jf_bob_column(bob, ROWS);
    jf_settings_box(bob, "Integration", "IntegrateEnable");
    jf_results_box(bob, "This frame", "IntegrateEnable");
    jf_time_plot(bob, "Signal", PLOT, "Mean I/sigma",
                 JF_NAMES("MeanIOverSigma=All", "InnerIOverSigma=Inner shell",
                          "OuterIOverSigma=Outer shell"));
    jf_bob_column(bob, ROWS);
    whole_group(bob, "ReflectionFolder");
}

static void metrics(jf_bob *bob)
{
    jf_bob_column(bob, PICTURE + ROWS);
    jf_list_plot(bob, (jf_plot){"Azimuthal profile", TALL_PLOT, "ProfileQ", "q", "Mean of a pixel",
                                JF_NAMES("ProfileIntensity"), JF_CURVE});
    jf_time_plot(bob, "Resolution", PLOT, "d", JF_NAMES("Resolution"));
    jf_bob_column(bob, ROWS);
    jf_settings_box(bob, "Profile", "ProfileEnable");
    jf_results_box(bob, "This frame", "ProfileEnable");
}

static void jungfrau(jf_bob *bob)
{
    jf_bob_column(bob, ROWS);
    jf_chosen_box(bob, "Input", JF_NAMES("InputMode"));
    jf_settings_box(bob, "Conversion and pedestals", "GainFile");
    jf_bob_column(bob, ROWS);
    jf_results_box(bob, "Calibration in use", "GainFile");
    whole_group(bob, "PhotonEnable");
    jf_bob_column(bob, PICTURE);
    jf_list_plot(bob, (jf_plot){"Single photons", PICTURE, "PhotonX", "Column", "Row",
                                JF_NAMES("PhotonY"), JF_POINTS});
}

static void strips(jf_bob *bob)
{
    jf_bob_column(bob, PICTURE);
    jf_list_plot(bob, (jf_plot){"Charge spectrum", TALL_PLOT, NULL, "Bin", "Clusters",
                                JF_NAMES("StripSpectrum"), JF_STEPS});
    jf_list_plot(bob, (jf_plot){"Occupancy", PLOT, NULL, "Module", "Share of strips",
                                JF_NAMES("ModuleOccupancy"), JF_STEPS});
    jf_bob_column(bob, ROWS);
    jf_chosen_box(bob, "Input", JF_NAMES("InputMode"));
    jf_settings_box(bob, "Clustering", "StripFile");
    jf_bob_column(bob, ROWS);
    jf_results_box(bob, "This event", "StripFile");
    jf_list_plot(bob, (jf_plot){"Clusters", TALL_PLOT, "ClusterBarycentre", "Barycentre", "Charge",
                                JF_NAMES("ClusterCharge"), JF_POINTS});
}

static void hit_merging(jf_bob *bob)
{
    jf_bob_column(bob, ROWS);
    jf_chosen_box(bob, "Input", JF_NAMES("InputMode"));
    jf_settings_box(bob, "Selection and merging", "HitEnable");
    jf_bob_column(bob, ROWS);
    jf_results_box(bob, "Counts", "HitEnable");
    jf_bob_column(bob, PICTURE);
    jf_time_plot(
        bob, "Hits in a frame", TALL_PLOT, "Hits",
        JF_NAMES("NumHits=All", "NumHitsMerged=Merged", "NumHitsLate=Late", "NumHitsLost=Lost"));
}

static void stage_times(jf_bob *bob)
{
    const jf_param_group *group = jf_group_of(bob, "FrameRate");
    const char *names[MOST_TRACES + 1] = {"UploadTime"};
    for (size_t i = 0, count = 0; i < group->count && count < MOST_TRACES; i++)
        if (strstr(group->rows[i].name, "Time"))
            names[count++] = group->rows[i].name;
    jf_time_plot(bob, "Stages", TALL_PLOT, "Time", names);
}

static void speed(jf_bob *bob)
{
    jf_bob_column(bob, PICTURE + ROWS);
    jf_time_plot(bob, "Frames analysed", 170, "Rate", JF_NAMES("FrameRate"));
    jf_time_plot(bob, "From array in to result out", 200, "Latency",
                 JF_NAMES("Latency=Median", "LatencyTail=99th percentile"));
    stage_times(bob);
    jf_bob_column(bob, ROWS);
    whole_group(bob, "FrameRate");
    jf_chosen_box(bob, "Frames",
                  JF_NAMES("NumOffered=Received", "NumAnalysed=Analysed", "NumDropped=Dropped",
                           "NumRefused=Refused", "NumSkipped=Skipped", "ResetCounters",
                           "BackendMessage"));
}

/* NDPluginDriver's own PVs, as far as they bear on this plugin. */
static const jf_param plugin_rows[] = {
    {"PortName", JF_STATE, JF_CHOICE, .description = "The plugin's asyn port"},
    {"NDArrayPort", JF_SETTING, JF_TEXT, .description = "The port that the frames come from"},
    {"NDArrayAddress", JF_SETTING, JF_INTEGER, .description = "The address on that port"},
    {"EnableCallbacks", JF_SETTING, JF_CHOICE, .description = "Take frames"},
    {"BlockingCallbacks", JF_SETTING, JF_CHOICE,
     .description = "Hold the detector's thread until each frame is out"},
    {"ArrayCallbacks", JF_SETTING, JF_CHOICE, .description = "Pass frames and lists on"},
    {"MinCallbackTime", JF_SETTING, JF_REAL,
     .description = "Frames that come sooner are passed on without analysis", .unit = "s"},
    {"QueueSize", JF_SETTING, JF_INTEGER, .description = "Frames that may wait for analysis"},
    {"ArrayCounter", JF_STATE, JF_INTEGER, .description = "Frames received"},
    {"DroppedArrays", JF_SETTING, JF_INTEGER, .description = "Frames lost to a full queue"}};

static void plugin(jf_bob *bob)
{
    jf_bob_column(bob, ROWS + 80);
    jf_group_box(bob, &(jf_param_group){"areaDetector plugin", plugin_rows, JF_COUNT(plugin_rows)});
    jf_bob_column(bob, ROWS);
    jf_chosen_box(bob, "Veto",
                  JF_NAMES("VetoEnable=Hold back blanks", "VetoKeepEvery=But keep one in",
                           "NumVetoed=Held back"));
}

static void gathering(jf_bob *bob)
{
    jf_bob_column(bob, ROWS + 160);
    whole_group(bob, "GatherWorkers");
}

static void remaining_groups(jf_bob *bob)
{
    enum { FULL_COLUMN = 450 };
    jf_bob_column(bob, ROWS);
    for (size_t g = 0; g < bob->table->count; g++) {
        if (!jf_group_is_missing(bob, bob->table->groups[g]))
            continue;
        if (bob->column.y > FULL_COLUMN)
            jf_bob_column(bob, ROWS);
        jf_group_box(bob, bob->table->groups[g]);
    }
}

const jf_page jf_analysis_pages[] = {
    {"NDJFAnalysis", "Overview", "The latest frame, and the main answers", .fill = overview},
    {"NDJFAnalysisRun", "Runs and hits", "Runs, the hit rule and the veto", .fill = runs},
    {"NDJFAnalysisGrid", "Grid scan", "The heat map and the ranked crystals", .fill = grid},
    {"NDJFAnalysisSerial", "Serial", "Rates, cells and the powder pattern", .fill = serial},
    {"NDJFAnalysisRotation", "Rotation", "Decay, drift, slip and overloads", .fill = rotation},
    {"NDJFAnalysisMerged", "Merged data", "Space group, completeness, shells and the strategy",
     .fill = merged_data},
    {"NDJFAnalysisSymmetry", "Symmetry, scales",
     "Merging's settings, the groups, twinning and the scales", .fill = symmetry},
    {"NDJFAnalysisStatistics", "Statistics", "All figures of the merge, overall and by shell",
     .fill = merging_statistics},
    {"NDJFAnalysisInput", "Input and mask", "Input mode, mask, shadow and preview", .fill = input,
     .starts_section = true},
    {"NDJFAnalysisGeometry", "Geometry", "Detector, beam, scan and lattice", .fill = geometry},
    {"NDJFAnalysisDefects", "Defects", "Hot and dead pixels", .fill = defects},
    {"NDJFAnalysisSpots", "Spots", "Spot finding and its thresholds", .fill = spots},
    {"NDJFAnalysisIndex", "Indexing", "Lattices and cells", .fill = indexing},
    {"NDJFAnalysisPredict", "Prediction", "Predicted reflections", .fill = prediction},
    {"NDJFAnalysisIntegrate", "Integration", "I/sigma by shell, and whole reflections",
     .fill = integration},
    {"NDJFAnalysisMetrics", "Metrics", "Profile, resolution and ice", .fill = metrics},
    {"NDJFAnalysisJungfrau", "JUNGFRAU", "Gains, pedestals and single photons", .fill = jungfrau,
     .starts_section = true},
    {"NDJFAnalysisStrips", "Strips", "Clusters in strip detectors", .fill = strips},
    {"NDJFAnalysisMerge", "Hit merging", "Selection and merging of detector hits",
     .fill = hit_merging},
    {"NDJFAnalysisSpeed", "Speed", "Rates, latency and the time of each stage", .fill = speed,
     .starts_section = true},
    {"NDJFAnalysisGather", "Gathering", "Results and defect sums from other IOCs",
     .fill = gathering},
    {"NDJFAnalysisEngine", "Engine and file", "The back end, errors and the results file",
     .fill = remaining_groups},
    {"NDJFAnalysisPlugin", "Plugin", "The source port and the queue", .fill = plugin,
     .plugin_only = true},
    {0}};

const jf_page jf_source_page = {"jfReplay", "Frame source", "Plays a file or the simulator",
                                .fill = remaining_groups};
const jf_page jf_subscriber_page = {"jfPvaSource", "pvAccess source",
                                    "Takes frames from another IOC", .fill = remaining_groups};
