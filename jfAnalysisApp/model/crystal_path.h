/* A crystal whose orientation and cell vary smoothly through a sweep. */
#ifndef JF_MODEL_CRYSTAL_PATH_H
#define JF_MODEL_CRYSTAL_PATH_H

#include "model/cell.h"

enum { JF_MAX_KNOTS = 256 };

typedef struct jf_crystal_path {
    int32_t centring;      /* jf_centring */
    uint32_t knots;        /* at least 1 */
    double first, spacing; /* degrees; knot i is at first + i·spacing, which may be negative */
    jf_basis axes[JF_MAX_KNOTS]; /* as in jf_lattice */
} jf_crystal_path;

/* Beyond the last knot at either end, it stays as it is there. */
jf_lattice jf_lattice_at(const jf_crystal_path *path, double angle);

/* How it turns there on its mount, as an axis whose length is in degrees for each of the scan. */
jf_vec3 jf_slip_rate_at(const jf_crystal_path *path, double angle);

#endif
