#include "integrate/limit.h"

enum { LEAST_IN_A_BAND = 400, AMPLE_REFLECTIONS = 30000 };
/* Ten observations of this mean I/σ merge to a CC½ of about 0.2. */
static const double least_i_over_sigma = 0.15, margin = 1.15;

void jf_gather_signal(jf_signal_by_shell *signal, const jf_whole_reflection *whole)
{
    const double place = JF_LIMIT_SHELLS / (signal->most * whole->d * whole->d);
    const int shell = (int)JF_MIN(place, JF_LIMIT_SHELLS - 1);
    if (whole->partiality < 0.5F || !(whole->flags & JF_WHOLE_FITTED))
        return;
    signal->reflections[shell]++;
    /* A stray spot counts for no more than a fair reflection. */
    signal->i_over_sigma[shell] += fmin(whole->fitted.value / whole->fitted.sigma, 5);
}

void jf_fade_signal(jf_signal_by_shell *signal)
{
    double all = 0;
    for (int shell = 0; shell < JF_LIMIT_SHELLS; shell++)
        all += signal->reflections[shell];
    const double share = fmin(AMPLE_REFLECTIONS / all, 1);
    for (int shell = 0; shell < JF_LIMIT_SHELLS; shell++)
        signal->reflections[shell] *= share, signal->i_over_sigma[shell] *= share;
}

/* Shells are joined into a band until it clearly has a signal, or has enough reflections to show
 * that it has none. Two such in a row end the search, since a ring may spoil one. */
double jf_limit_of(const jf_signal_by_shell *signal)
{
    double reflections = 0, excess = 0;
    int end = 0, quiet_bands = 0, measured = 0;
    for (int shell = 0; shell < JF_LIMIT_SHELLS && quiet_bands < 2; shell++) {
        reflections += signal->reflections[shell];
        excess += signal->i_over_sigma[shell] - least_i_over_sigma * signal->reflections[shell];
        measured = signal->reflections[shell] > 0 ? shell + 1 : measured;
        if (reflections < LEAST_IN_A_BAND && excess <= 3 * sqrt(reflections))
            continue;
        quiet_bands = excess > 0 ? 0 : quiet_bands + 1;
        end = excess > 0 ? shell + 1 : end;
        reflections = excess = 0;
    }
    const bool has_faded = quiet_bands > 0 || (reflections > LEAST_IN_A_BAND / 8.0 && excess < 0);
    return end == 0
               ? signal->most
               : signal->most * fmin(margin * (has_faded ? end : measured) / JF_LIMIT_SHELLS, 1);
}
