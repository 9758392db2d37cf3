#include "integrate/regression.h"

#include <string.h>

#include "base/algebra.h"

void jf_regression_fade(jf_regression *fit, double share)
{
    for (int row = 0; row < JF_MOST_TERMS; row++)
        for (int column = row; column <= JF_MOST_TERMS; column++)
            fit->system[row][column] *= share;
}

void jf_regression_shift(jf_regression *fit, int terms, const double *changes)
{
    for (int row = 0; row < terms; row++)
        for (int column = 0; column < terms; column++)
            fit->system[row][JF_MOST_TERMS] +=
                fit->system[JF_MIN(row, column)][JF_MAX(row, column)] * changes[column];
}

void jf_regression_solve(const jf_regression *fit, int terms, const double *spreads, double *values)
{
    jf_regression all = *fit;
    double solution[JF_MOST_TERMS];
    for (int row = 0; row < terms; row++) {
        const double weight = 1 / jf_square(spreads[row]);
        all.system[row][row] += weight;
        all.system[row][JF_MOST_TERMS] += weight * values[row];
    }
    if (jf_solve((double *)all.system, terms, JF_MOST_TERMS + 1, solution))
        memcpy(values, solution, (size_t)terms * sizeof *values);
}
