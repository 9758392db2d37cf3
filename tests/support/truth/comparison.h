/* A DIALS reflection table in HDF5, ours or DIALS's own, beside the simulator's truth. Failures
 * abort the test. */
#ifndef JF_TESTS_TRUTH_COMPARISON_H
#define JF_TESTS_TRUTH_COMPARISON_H

#include "base/base.h"

/* As hard as the public insulin sweep and thaumatin stills; see docs/simulator.md. */
#define REAL_CRYSTAL                                                                               \
    "CellA=58 CellB=58 CellC=75 DMin=1.9 BFactor=25 MosaicityRatio=1.6 SensorThickness=0.45 "      \
    "Absorption=0.5 BeamY=440 BeamXError=1.5 BeamYError=-1 "
#define REAL_SWEEP                                                                                 \
    REAL_CRYSTAL "Frames=60 ScanStep=0.25 Mosaicity=0.08 SpotWidth=0.6 Divergence=0.04 "           \
                 "Bandwidth=0.05 SpotSmear=0.06 SpotTail=0.05 Intensity=1500 Background=1 "        \
                 "DecayRate=0.1 SlipAngle=0.15 SlipFrames=60 DistanceError=0.5 TiltError=0.1 "
#define REAL_STILLS                                                                                \
    REAL_CRYSTAL "Mode=Serial HitFraction=1 Frames=30 Mosaicity=0.06 SpotWidth=0.9 "               \
                 "Divergence=0.02 Bandwidth=0.2 SpotSmear=0.27 SpotTail=0.15 Intensity=6000 "      \
                 "Background=1.5 "

/* One passage of a reflection through the sphere, or its row on a still. */
typedef struct true_reflection {
    int32_t hkl[3];
    int32_t first_frame, last_frame;
    double x, y, z, d;
    double intensity; /* corrected; a still's is what it recorded */
    double recorded;  /* the share of it that the frames hold */
} true_reflection;

typedef struct truth {
    true_reflection *rows; /* by index, then frame */
    size_t count;
    int32_t frames;
    bool is_still;
} truth;

typedef struct estimate {
    double value, sigma; /* counts, of the whole; NaN if there is none */
} estimate;

/* What a table says of a true reflection. */
typedef struct measurement {
    estimate summed, fitted;
    double correction; /* from counts to a corrected intensity; 0 if the table lacks it */
    double partiality; /* 1 on a still */
    bool is_overloaded;
} measurement;

/* Writes frames.h5 into that scratch folder with `jfanalyse simulate`. Free the rows. */
truth simulate_truth(const char *folder, const char *settings);
/* One for each row of the truth, for the caller to free. The table may be indexed on any axes. */
measurement *measurements_of(const truth *known, const char *path);
/* The same for `jfanalyse process` on that folder's frames, with no setting. */
measurement *process_frames(const truth *known, const char *folder);

/* The fit, or else the sum. */
estimate best_of(const measurement *row);
/* Whether the table has it, and takes it for whole. */
bool is_whole(const measurement *row);
/* Which of so many shells of equal reciprocal volume, from the lowest resolution to `d_min`. */
int shell_of(double d, double d_min, int shells);
double d_min_of(const truth *known);

#endif
