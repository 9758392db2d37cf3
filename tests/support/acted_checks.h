/* A small grid for an acted driver to scan, and checks of what its frames led to. */
#ifndef JF_TESTS_ACTED_CHECKS_H
#define JF_TESTS_ACTED_CHECKS_H

#include "support/acted_driver.h"

#define GRID "RunMode=Grid GridSizeX=6 GridSizeY=4 RunTimeout=0 RunLateTimeout=0"
#define BIT(n) (UINT64_C(1) << (n))
enum { COLUMNS = 6, CELLS = 24, CRYSTAL_X = 4, CRYSTAL_Y = 2, CRYSTAL = 16 };

extern const char *const acted_kinds[JF_SLS_DETECTOR + 1];

/* Whether the latest acquisition's arrays are just these images, at their angles. */
bool has_images(const acted_driver *own, const char *numbers, double start, double step);
/* Arms a run, and acquires with the crystal in its cell. */
void scan_grid(acted_driver *own, acted_series series);
/* These stop the run. */
bool finds_crystal(acted_driver *own);
bool is_unknown(beamline *line, const char *cause);

#endif
