#include "merge/sweeps/restrained_step.h"

#include <stdlib.h>
#include <string.h>

/* The usual variance counts for as much as this many restraints that the data determine. */
static const double prior_weight = 0.2;

typedef struct solving {
    const jf_layout *layout;
    const float *parameters;
    size_t size, pitch;
    double *system, *changes, *scratch;
} solving;

static double value_of(const solving *own, const jf_restraint *restraint)
{
    double sum = 0;
    for (uint32_t i = 0, at = restraint->span.first; i < restraint->span.count; i++, at++)
        sum += restraint->factors[i] * (own->parameters[at] + own->changes[at]);
    return sum;
}

static bool solve(const solving *own, const double *of_data, const double *variances)
{
    const jf_restraint *restraints = own->layout->restraints;
    memcpy(own->system, of_data, own->size * own->pitch * sizeof *of_data);
    memset(own->changes, 0, own->size * sizeof *own->changes);
    for (const jf_restraint *each = restraints; each < restraints + own->layout->restraint_count;
         each++)
        for (uint32_t i = 0; i < each->span.count; i++) {
            double *row = own->system + (each->span.first + i) * own->pitch;
            const double factor = each->factors[i] / variances[each->kind];
            for (uint32_t j = i; j < each->span.count; j++)
                row[each->span.first + j] += factor * each->factors[j];
            row[own->size] -= factor * value_of(own, each);
        }
    return jf_solve(own->system, (int)own->size, (int)own->pitch, own->changes);
}

/* What is left of its variance after the fit, from the triangle that the solving left. */
JF_VECTORISED static double doubt_of(const solving *own, const jf_restraint *restraint)
{
    double *restrict rest = own->scratch, sum = 0;
    memset(rest, 0, own->size * sizeof *rest);
    memcpy(rest + restraint->span.first, restraint->factors, restraint->span.count * sizeof *rest);
    for (size_t i = restraint->span.first; i < own->size; i++) {
        const double *restrict row = own->system + i * own->pitch, factor = rest[i] / row[i];
        sum += factor * rest[i];
        for (size_t j = i + 1; j < own->size; j++)
            rest[j] -= factor * row[j];
    }
    return sum;
}

static void improve_variances(const solving *own, double *variances)
{
    const jf_restraint *restraints = own->layout->restraints;
    double squares[JF_RESTRAINT_KINDS] = {0}, determined[JF_RESTRAINT_KINDS] = {0};
    for (const jf_restraint *each = restraints; each < restraints + own->layout->restraint_count;
         each++) {
        if (each->kind == JF_FIXED_RESTRAINT)
            continue;
        squares[each->kind] += jf_square(value_of(own, each));
        determined[each->kind] += fmax(1 - doubt_of(own, each) / variances[each->kind], 0);
    }
    for (int kind = 0; kind < JF_RESTRAINT_KINDS; kind++)
        variances[kind] = (squares[kind] + prior_weight) / (determined[kind] + prior_weight);
}

bool jf_take_restrained_step(const jf_layout *layout, const double *system, int improvements,
                             double variances[JF_RESTRAINT_KINDS], float *parameters,
                             jf_error *error)
{
    const size_t size = layout->parameter_count, pitch = size + 1;
    double *room = jf_allocate(size + 2, pitch * sizeof *room, error);
    if (!room)
        return false;
    const solving own = {
        layout, parameters, size, pitch, room, room + size * pitch, room + pitch * pitch};
    bool is_solved = solve(&own, system, variances);
    for (int i = 0; is_solved && i < improvements; i++) {
        improve_variances(&own, variances);
        is_solved = solve(&own, system, variances);
    }
    for (size_t i = 0; is_solved && i < size; i++)
        parameters[i] += (float)own.changes[i];
    free(room);
    return true;
}
