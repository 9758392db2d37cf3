#include "features/runs/trend.h"

#include <math.h>

static void halve(jf_trend *trend)
{
    for (size_t i = 1; i < JF_TREND_POINTS; i++) {
        jf_trend_point *into = &trend->points[i / 2];
        for (int column = 0; column <= JF_TREND_FIGURES; column++) {
            into->sums[column] += trend->points[i].sums[column];
            into->counts[column] += trend->points[i].counts[column];
        }
        trend->points[i] = (jf_trend_point){0};
    }
    trend->places_a_point *= 2;
}

void jf_trend_add(jf_trend *trend, int64_t place, const double figures[JF_TREND_FIGURES])
{
    while (place / trend->places_a_point >= JF_TREND_POINTS)
        halve(trend);
    jf_trend_point *point = &trend->points[place / trend->places_a_point];
    for (int column = 0; column <= JF_TREND_FIGURES; column++) {
        const double value = column ? figures[column - 1] : (double)place;
        point->sums[column] += isnan(value) ? 0 : value;
        point->counts[column] += !isnan(value);
    }
}

void jf_trend_amend(jf_trend *trend, int64_t place, size_t column, double change)
{
    trend->points[place / trend->places_a_point].sums[column] += change;
}

size_t jf_trend_read(const jf_trend *trend, size_t column, double *values, size_t capacity)
{
    size_t count = 0;
    for (size_t i = 0; i < JF_TREND_POINTS && count < capacity; i++) {
        const jf_trend_point *point = &trend->points[i];
        if (point->counts[0] > 0)
            values[count++] =
                point->counts[column] > 0 ? point->sums[column] / point->counts[column] : NAN;
    }
    return count;
}
