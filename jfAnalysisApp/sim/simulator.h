/* Simulated diffraction with its truth. It shares no code with prediction, so each checks the
 * other. The same settings give the same frames, in any order and on any thread.
 * docs/simulator.md describes the model. */
#ifndef JF_SIM_SIMULATOR_H
#define JF_SIM_SIMULATOR_H

#include "base/params.h"
#include "io/frames.h"
#include "io/header.h"
#include "stages/defects.h"

typedef struct jf_simulator jf_simulator;

enum { JF_SIM_MOST_CRYSTALS = 8 }; /* in the beam at once */

/* What one reflection leaves on one frame. A grain of ice or an extra spot has h = k = l = 0. */
typedef struct jf_true_spot {
    int32_t h, k, l;
    double x, y;       /* pixels */
    double d;          /* Å */
    double phi;        /* degrees at which it is centred; ScanStart for a still */
    double partiality; /* the share of it that this frame records */
    double reference;  /* the fresh crystal's own intensity, the same on every frame */
    double scale;      /* what the volume in the beam and decay leave of it on this frame */
    double absorption; /* the share that the crystal lets out */
    double intensity;  /* full and corrected, but not scaled: the product of those three */
    double counts;     /* expected on this frame, above the background */
    double width;      /* pixels, as a standard deviation */
    double smear;      /* degrees around the beam, likewise */
    struct {
        double xx, xy, yy;
    } spread;    /* pixels²: a covariance that adds to the width's */
    double tail; /* the share of its counts in a wider halo */
} jf_true_spot;

typedef struct jf_true_defect {
    uint32_t x, y;
    jf_verdict verdict; /* the one that it deserves */
    double excess;      /* mean counts that a hot or intermittent pixel adds */
} jf_true_defect;

extern const jf_param_table jf_simulator_table;

/* `settings` is "Name=Value" words separated by white space, save between double quotes. Empty
 * gives the defaults. */
jf_simulator *jf_simulator_create(const char *settings, jf_error *error);
void jf_simulator_destroy(jf_simulator *simulator);

jf_frame_series jf_simulator_series(const jf_simulator *simulator);
/* The true geometry and scan, and the lattice of frame 0. */
const jf_model *jf_simulator_model(const jf_simulator *simulator);
/* That model with the header's errors in it, the gaps and the trusted range. */
const jf_header *jf_simulator_header(const jf_simulator *simulator);
/* Draws one frame's pixels. Several threads may draw at once. An index past the series goes on
 * with the experiment. */
bool jf_simulator_draw(const jf_simulator *simulator, uint32_t index, void *pixels,
                       jf_error *error);

/* The spots centred on a frame's panel, gaps included, in an array that the caller frees:
 * reflections by h, k, l and phi, then ice, then extra spots. */
jf_true_spot *jf_simulator_spots(const jf_simulator *simulator, uint32_t index, size_t *count,
                                 jf_error *error);
/* The crystals that a frame shows, at a scan angle of 0, the best first. Returns their number. */
int jf_simulator_lattices(const jf_simulator *simulator, uint32_t index,
                          jf_lattice lattices[JF_SIM_MOST_CRYSTALS]);
/* The best of them. False if it shows none. */
bool jf_simulator_lattice(const jf_simulator *simulator, uint32_t index, jf_lattice *lattice);
/* Whether the laser of a serial experiment is on during a frame. */
bool jf_simulator_laser(const jf_simulator *simulator, uint32_t index);
/* The planted defects, in row order. */
const jf_true_defect *jf_simulator_defects(const jf_simulator *simulator, size_t *count);
/* Whether the beam stop or its arm covers the centre of a pixel. */
bool jf_simulator_in_shadow(const jf_simulator *simulator, uint32_t x, uint32_t y);
/* Whether a row of pixels cannot be read on a frame. */
bool jf_simulator_in_outage(const jf_simulator *simulator, uint32_t index, uint32_t y);
/* A pixel's mean background, in counts. */
double jf_simulator_background(const jf_simulator *simulator, uint32_t x, uint32_t y);

#endif
