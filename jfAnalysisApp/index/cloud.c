#include "index/cloud.h"

enum { LANES = 8, POLISHING_ROUNDS = 3 };

static const float usual_near = 0.17F;

static jf_basis spread_of(const jf_chosen *chosen, jf_vec3 mean, double variances[3])
{
    double sums[3][3] = {{0}};
    for (size_t i = 0; i < chosen->count; i++) {
        const jf_vec3 q = jf_subtract(chosen->spots[i]->q, mean);
        const double parts[] = {q.x, q.y, q.z};
        for (int j = 0; j < 9; j++)
            sums[j / 3][j % 3] += parts[j / 3] * parts[j % 3] / (double)chosen->count;
    }
    return jf_principal_axes((const double(*)[3])sums, variances);
}

void jf_cloud_make(jf_cloud *cloud, const jf_chosen *chosen, double cycles_a_step,
                   double longest_step)
{
    *cloud = (jf_cloud){.count = chosen->count, .near = usual_near};
    cloud->padded = (cloud->count + LANES - 1) / LANES * LANES;
    for (size_t i = 0; i < chosen->count; i++) {
        cloud->mean = jf_add_scaled(cloud->mean, chosen->spots[i]->q, 1.0 / (double)chosen->count);
        cloud->present[i] = 1;
    }
    double variances[3];
    const jf_basis axes = spread_of(chosen, cloud->mean, variances);
    for (int axis = 0; axis < 3; axis++) {
        const jf_vec3 step = cloud->steps.v[axis] =
            jf_scale(axes.v[axis], fmin(cycles_a_step / sqrt(variances[axis]), longest_step));
        for (size_t i = 0; i < chosen->count; i++)
            cloud->turns[axis][i] =
                (float)jf_dot(jf_subtract(chosen->spots[i]->q, cloud->mean), step);
    }
}

jf_vec3 jf_in_steps(const jf_cloud *cloud, jf_vec3 v)
{
    const jf_vec3 *step = cloud->steps.v, along = jf_project(&cloud->steps, v);
    return jf_vec(along.x / jf_dot(step[0], step[0]), along.y / jf_dot(step[1], step[1]),
                  along.z / jf_dot(step[2], step[2]));
}

static inline float off_whole(float cycles)
{
    const float shift = 12582912.0F;
    return cycles - (cycles + shift - shift);
}

static inline float cycles_of(const jf_cloud *cloud, const float at[3], size_t spot)
{
    return cloud->turns[0][spot] * at[0] + cloud->turns[1][spot] * at[1] +
           cloud->turns[2][spot] * at[2];
}

static int16_t as_phase(float cycles)
{
    return (int16_t)(int32_t)(off_whole(cycles) * 65536);
}

void jf_search_around(jf_search *search, const jf_cloud *cloud, jf_vec3 middle, double extent,
                      const uint64_t *fits)
{
    const jf_vec3 steps = jf_in_steps(cloud, middle);
    const float at[] = {(float)steps.x, (float)steps.y, (float)steps.z};
    const uint32_t brick[] = {JF_BRICK_WIDTH, JF_BRICK_HEIGHT, 1};
    search->shell_count = 0;
    search->spots = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double step = jf_length(cloud->steps.v[axis]);
        const uint32_t points = 2 * (uint32_t)fmin(extent / step + 0.5, 1000) + 1;
        search->step[axis] = (float)step;
        search->bricks[axis] = (points + brick[axis] - 1) / brick[axis];
        search->first[axis] = -(int32_t)(search->bricks[axis] * brick[axis] / 2);
    }
    for (size_t i = 0; i < cloud->count; i++) {
        if (fits && !(fits[i / 64] >> i % 64 & 1))
            continue;
        for (int axis = 0; axis < 3; axis++)
            search->turn[axis][search->spots] = as_phase(cloud->turns[axis][i]);
        search->start[search->spots++] = as_phase(cycles_of(cloud, at, i));
    }
}

static float total(const float lanes[LANES])
{
    float sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

JF_VECTORISED static float common_phase(const jf_cloud *cloud, const float at[3])
{
    float real[LANES] = {0}, imaginary[LANES] = {0};
    for (size_t first = 0; first < cloud->padded; first += LANES)
        for (size_t lane = 0; lane < LANES; lane++) {
            const float cycles = cycles_of(cloud, at, first + lane);
            const float weight = cloud->present[first + lane];
            real[lane] += weight * (0.25F - fabsf(off_whole(cycles)));
            imaginary[lane] += weight * (0.25F - fabsf(off_whole(cycles - 0.25F)));
        }
    return atan2f(total(imaginary), total(real)) / (float)(2 * JF_PI);
}

JF_VECTORISED static float weighted_sum(const float *weights, const float *values, size_t padded)
{
    float sums[LANES] = {0};
    for (size_t first = 0; first < padded; first += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += weights[first + lane] * values[first + lane];
    return total(sums);
}

/* One step of least squares with Tukey's weights. `at` holds the vector, and then its phase. */
JF_VECTORISED static void climb(const jf_cloud *cloud, float at[4])
{
    float residuals[JF_SEARCH_SPOTS] = {0}, weighted[4][JF_SEARCH_SPOTS] = {{0}};
    const float steepness = 0.25F / (cloud->near * cloud->near);
    double system[4][5] = {{0}}, change[4];
    for (size_t i = 0; i < cloud->padded; i++) {
        residuals[i] = off_whole(at[3] - cycles_of(cloud, at, i));
        const float room = 1 - residuals[i] * residuals[i] * steepness, kept = room + fabsf(room);
        weighted[3][i] = cloud->present[i] * kept * kept / 4;
        for (int axis = 0; axis < 3; axis++)
            weighted[axis][i] = weighted[3][i] * cloud->turns[axis][i];
    }
    for (int row = 0; row < 4; row++) {
        for (int axis = 0; axis < JF_MIN(row + 1, 3); axis++)
            system[axis][row] = weighted_sum(weighted[row], cloud->turns[axis], cloud->padded);
        system[row][4] = weighted_sum(weighted[row], residuals, cloud->padded);
        system[row][row] += 0.02; /* holds what the spots leave free */
    }
    for (size_t i = 0; i < cloud->count; i++)
        system[3][3] += weighted[3][i];
    if (jf_solve(system[0], 4, 5, change))
        for (int i = 0; i < 4; i++)
            at[i] += (float)(i < 3 ? change[i] : -change[i]);
}

jf_vector jf_polish(const jf_cloud *cloud, jf_vec3 v)
{
    const jf_vec3 steps = jf_in_steps(cloud, v);
    float at[4] = {(float)steps.x, (float)steps.y, (float)steps.z};
    at[3] = common_phase(cloud, at);
    for (int round = 0; round < POLISHING_ROUNDS; round++)
        climb(cloud, at);
    jf_vector polished = {.v = jf_combine(&cloud->steps, jf_vec(at[0], at[1], at[2]))};
    polished.phase = at[3] + jf_dot(cloud->mean, polished.v);
    for (size_t i = 0; i < cloud->count; i++) {
        const bool fits = fabsf(off_whole(cycles_of(cloud, at, i) - at[3])) < cloud->near;
        polished.fits[i / 64] |= (uint64_t)fits << i % 64;
        polished.count += fits;
    }
    return polished;
}
