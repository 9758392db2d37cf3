/* Finds the beam in the background of a stream of frames, which is round about it, or else in
 * their spots. */
#ifndef JF_FEATURES_RUNS_BEAM_FINDER_H
#define JF_FEATURES_RUNS_BEAM_FINDER_H

#include "pipeline/result.h"

typedef struct jf_area_sums {
    int64_t counts[JF_AREAS], pixels[JF_AREAS], spots[JF_AREAS];
} jf_area_sums;

/* Start from zeros. */
typedef struct jf_beam_finder {
    jf_beam_plane plane; /* the rest starts again when this changes, or the next two do */
    jf_window window;
    int32_t collection;
    uint64_t frames;
    jf_area_sums sums;
    jf_plane_point beam;
} jf_beam_finder;

/* Takes in the next frame's JF_AREAS areas. Returns the beam's place on the plane: the origin if
 * the frames do not show it, or do not contradict a geometry. */
jf_plane_point jf_find_beam(jf_beam_finder *finder, const jf_beam_plane *plane,
                            const jf_result *result);

#endif
