/* Finds the resolution at which a crystal stops diffracting, from the reflections measured so far.
 */
#ifndef JF_INTEGRATE_LIMIT_H
#define JF_INTEGRATE_LIMIT_H

#include "model/dataset.h"

enum { JF_LIMIT_SHELLS = 100 };

/* Start from zeros, with the greatest 1/d² of the detector. Shells divide that equally. */
typedef struct jf_signal_by_shell {
    double most;
    double reflections[JF_LIMIT_SHELLS], i_over_sigma[JF_LIMIT_SHELLS];
} jf_signal_by_shell;

void jf_gather_signal(jf_signal_by_shell *signal, const jf_whole_reflection *whole);
/* Lets older reflections fade, once there are plenty. */
void jf_fade_signal(jf_signal_by_shell *signal);
/* As 1/d², with a margin. It lies beyond all that was measured if that still has signal, or is too
 * little to tell. */
double jf_limit_of(const jf_signal_by_shell *signal);

#endif
