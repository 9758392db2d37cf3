/* Some figures against frame, for a run of any length: neighbouring points merge as it grows. */
#ifndef JF_FEATURES_RUNS_TREND_H
#define JF_FEATURES_RUNS_TREND_H

#include "base/base.h"

enum { JF_TREND_POINTS = 2048, JF_TREND_FIGURES = 3 };

/* Column 0 is the place, and the figures follow. */
typedef struct jf_trend_point {
    double sums[1 + JF_TREND_FIGURES], counts[1 + JF_TREND_FIGURES];
} jf_trend_point;

/* Start from zeros, with `places_a_point` at 1 or more. */
typedef struct jf_trend {
    int64_t places_a_point;
    jf_trend_point points[JF_TREND_POINTS];
} jf_trend;

/* A figure that is NaN is left out of its mean. */
void jf_trend_add(jf_trend *trend, int64_t place, const double figures[JF_TREND_FIGURES]);
/* Changes one figure of a frame that was added. */
void jf_trend_amend(jf_trend *trend, int64_t place, size_t column, double change);
/* One column's means at the points that have a frame. */
size_t jf_trend_read(const jf_trend *trend, size_t column, double *values, size_t capacity);

#endif
