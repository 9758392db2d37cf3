/* NXmx files whose frames each have their own angle, width and wavelength. */
#ifndef JF_TESTS_SHOT_FILE_H
#define JF_TESTS_SHOT_FILE_H

#include "support/h5_files.h"

#define SHOT_OMEGA "/entry/sample/transformations/omega"
#define SHOT_WAVELENGTH "/entry/instrument/beam/incident_wavelength"
#define SHOT_CELL "CellA=31 CellB=38 CellC=47"

enum { SHOT_WIDTH = 300, SHOT_HEIGHT = 260, MOST_SHOTS = 40 };

typedef struct shot {
    double angle, width, wavelength;
} shot;

/* Of one crystal, in the scratch folder. `settings` are further ones of the simulator's. */
void write_shots(const char *name, const shot *shots, size_t count, const char *settings);
/* The same, with the detector at a distance of its own for each, in mm. */
void write_moved_shots(const char *name, const shot *shots, const double *distances, size_t count);

#endif
