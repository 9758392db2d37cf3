#include "index/least_squares.h"

/* The unknowns: a strain F that takes each reciprocal point p to p + F·p, then the detector's
 * turns and shifts. A row has its right-hand side last. */
enum { STRAINS = 9, UNKNOWNS = STRAINS + JF_MOVES, PITCH = UNKNOWNS + 1 };

/* How far a header is expected to be out: in radians, and as a share of the distance. */
static const double tilt_sigma = 0.005, twist_sigma = 0.01, distance_sigma = 0.01;
/* The same for a tilt that one still shows. */
static const double evident_tilt_sigma = 0.03;
/* A thin wedge would explain a slip by any turn about the beam. So that is limited: in radians, and
 * by more for each degree that the spots cover. */
static const double most_twist = 0.015, twist_a_degree = 0.001;
/* Over fewer degrees a twist hardly moves a spot, and would only take up the centroids' bias. */
static const double twist_degrees = 5;
static const double held = 1e-7;

typedef struct equations {
    double rows[PITCH][PITCH];
} equations;

/* Three rows at once, and little of the lower triangle, since the time goes in reading and writing
 * the sums. */
JF_VECTORISED static void add_rows(equations *restrict system, const double rows[restrict 3][PITCH],
                                   const double weights[3])
{
#pragma GCC unroll 16
    for (int i = 0; i < UNKNOWNS; i++) {
        const double a = weights[0] * rows[0][i], b = weights[1] * rows[1][i],
                     c = weights[2] * rows[2][i];
        for (int j = i / 4 * 4; j < PITCH; j++)
            system->rows[i][j] += a * rows[0][j] + b * rows[1][j] + c * rows[2][j];
    }
}

/* Adds u·F·v to a row. */
static void add_strain(double row[PITCH], jf_vec3 u, jf_vec3 v, double factor)
{
    const double left[] = {u.x * factor, u.y * factor, u.z * factor};
    for (int i = 0; i < 3; i++) {
        row[3 * i] += left[i] * v.x;
        row[3 * i + 1] += left[i] * v.y;
        row[3 * i + 2] += left[i] * v.z;
    }
}

jf_panel_frame jf_panel_frame_of(const jf_geometry *geometry)
{
    const jf_vec3 normal = jf_panel_normal(geometry);
    const double distance = jf_detector_distance(geometry), slant = jf_dot(normal, geometry->beam);
    return (jf_panel_frame){{{geometry->fast, geometry->slow, normal}},
                            slant > 0.5 ? jf_scale(geometry->beam, distance / slant)
                                        : jf_scale(normal, distance),
                            distance};
}

static void store(double *to, jf_vec3 v, double factor)
{
    to[0] = v.x * factor, to[1] = v.y * factor, to[2] = v.z * factor;
}

typedef struct round_of_fit {
    const jf_fit *fit;
    const jf_model *model;
    jf_panel_frame panel;
    equations system;
    jf_round_sums sums;
} round_of_fit;

/* A longer distance with a larger cell shrinks every miss in reciprocal space, and must gain
 * nothing by that. So misses along the sphere count in pixels, and across it the lever is the
 * spot's place. */
static void add_spot(round_of_fit *work, const jf_reciprocal_spot *spot,
                     const jf_residual *residual, double weight)
{
    jf_reciprocal_spot forwards = *spot;
    forwards.sine = -spot->sine;
    const jf_geometry *geometry = &work->fit->geometry;
    const jf_vec3 arm = jf_subtract(jf_panel_point(geometry, spot->x, spot->y), work->panel.pivot);
    double rows[3][PITCH] = {{[UNKNOWNS] = -residual->along[0]},
                             {[UNKNOWNS] = -residual->along[1]},
                             {[UNKNOWNS] = -residual->across}};
    for (int i = 0; i < 2; i++) {
        const jf_vec3 side = residual->sides[i],
                      in_lab = jf_turn_back(work->model, &forwards, side);
        double *row = rows[i];
        add_strain(row, jf_add_scaled(side, residual->ray, -jf_dot(side, residual->slide)),
                   residual->point, 1);
        if (jf_turns(work->model) || work->fit->tilts)
            store(row + STRAINS + JF_TURNS, jf_project(&work->panel.axes, jf_cross(arm, in_lab)),
                  -residual->per_pixel / geometry->pixel_x);
        store(row + STRAINS + JF_SHIFTS, jf_project(&work->panel.axes, in_lab),
              -residual->per_pixel);
        row[STRAINS + JF_SHIFTS + 2] +=
            residual->along[i] * geometry->pixel_x / work->panel.distance;
    }
    add_strain(rows[2], residual->ray, jf_subtract(residual->point, residual->gap), 1);
    const double along = weight / residual->along_variance;
    add_rows(&work->system, (const double(*)[PITCH])rows,
             (const double[]){along, along, weight / residual->across_variance});
}

static void weigh_spot(round_of_fit *work, const jf_reciprocal_spot *spot, jf_residual *residual,
                       double ratio, jf_vec3 offset)
{
    const jf_fit *fit = work->fit;
    jf_round_sums *sums = &work->sums;
    const double own = fit->share * ratio, member = own / (own + 1 - fit->share);
    const double weight =
        member * (JF_TAILS + 3) / (JF_TAILS + residual->chi_along + residual->chi_across);
    sums->spots++;
    sums->likelihood += log(own + 1 - fit->share);
    if (member < 0.01)
        return;
    sums->members += member;
    sums->first_angle = JF_MIN(sums->first_angle, spot->peak->angle);
    sums->last_angle = JF_MAX(sums->last_angle, spot->peak->angle);
    sums->along += weight * residual->chi_along;
    sums->across += weight * residual->chi_across;
    sums->across_from_frames += member *
                                jf_square(residual->speed * work->model->scan.step * JF_DEGREE) /
                                12 / residual->across_variance;
    if (jf_largest_part(offset) > 0)
        jf_measure(fit, work->model, spot, residual);
    add_spot(work, spot, residual, weight);
}

/* Each step is taken for several spots in turn, so that their roots and divisions overlap. */
static void gather(round_of_fit *work, const jf_chosen *chosen, jf_vec3 offset)
{
    enum { BATCH = 16 };
    jf_residual residuals[BATCH];
    double ratios[BATCH];
    for (size_t first = 0; first < chosen->count; first += BATCH) {
        const size_t count = JF_MIN(chosen->count - first, BATCH);
        for (size_t i = 0; i < count; i++)
            jf_compare(work->fit, work->model, chosen->spots[first + i], offset, &residuals[i]);
        for (size_t i = 0; i < count; i++)
            ratios[i] = jf_likelihood_ratio(work->fit, &residuals[i]);
        for (size_t i = 0; i < count; i++)
            weigh_spot(work, chosen->spots[first + i], &residuals[i], ratios[i], offset);
    }
}

/* Asks that axis i · axis j - factor · axis 0 · axis 0 be `wanted`, to within a share of their
 * lengths' product. */
static void add_product(equations *system, const jf_basis *axes, jf_constraint rule, double wanted,
                        double sigma)
{
    const jf_vec3 u = axes->v[rule.i], v = axes->v[rule.j], first = axes->v[0];
    double rows[3][PITCH] = {
        {[UNKNOWNS] = jf_dot(u, v) - rule.factor * jf_dot(first, first) - wanted}};
    add_strain(rows[0], u, v, 1);
    add_strain(rows[0], v, u, 1);
    add_strain(rows[0], first, first, -2 * rule.factor);
    add_rows(system, (const double(*)[PITCH])rows,
             (const double[3]){1 / (sigma * sigma * jf_dot(u, u) * jf_dot(v, v))});
}

static void add_symmetry(equations *system, const jf_fit *fit)
{
    int count;
    const jf_constraint *rules = jf_bravais_constraints(fit->symmetry.bravais, &count);
    const jf_basis axes = jf_changed(&fit->basis, &fit->symmetry.change);
    for (int i = 0; i < count; i++)
        add_product(system, &axes, rules[i], 0, held);
    for (int i = 0; i < STRAINS; i++)
        system->rows[i][i] += 100; /* against a step that the spots leave open */
}

static void add_known_cell(equations *system, const jf_fit *fit, const jf_fit_rules *rules)
{
    const double sigma = rules->request->settings->cell_tolerance / 400;
    for (int i = 0; i < 3; i++)
        for (int j = i; j < 3; j++)
            add_product(system, &fit->basis, (jf_constraint){i, j, 0},
                        jf_dot(rules->cell->v[i], rules->cell->v[j]), i == j ? 2 * sigma : sigma);
}

/* One still cannot tell the detector's twist from the lattice's own, nor a slight tilt from a
 * strain. A distance that is out may be far out. */
static void prior_sigmas(const round_of_fit *work, const jf_fit_rules *rules,
                         double sigmas[JF_MOVES])
{
    const bool all = rules->moves_detector && jf_turns(work->model);
    const double usual = distance_sigma * work->panel.distance / work->fit->geometry.pixel_x;
    sigmas[JF_TURNS] = sigmas[JF_TURNS + 1] = all ? tilt_sigma
                                              : rules->moves_detector && work->fit->tilts
                                                  ? evident_tilt_sigma
                                                  : held;
    const double covered = work->sums.last_angle - work->sums.first_angle;
    sigmas[JF_TURNS + 2] = all ? fmax(twist_sigma * fmin(covered / twist_degrees, 1), held) : held;
    sigmas[JF_SHIFTS] = sigmas[JF_SHIFTS + 1] =
        rules->moves_detector ? rules->request->settings->beam_tolerance / 2 : held;
    sigmas[JF_SHIFTS + 2] = rules->moves_detector && !rules->holds_distance
                                ? hypot(usual, work->fit->moves[JF_SHIFTS + 2] / 3)
                                : held;
}

/* Returns what the moves so far cost in log likelihood. */
static double add_priors(round_of_fit *work, const jf_fit_rules *rules, int moves)
{
    double sigmas[JF_MOVES], cost = 0;
    prior_sigmas(work, rules, sigmas);
    for (int i = 0; i < moves; i++) {
        const double moved = work->fit->moves[i];
        work->system.rows[STRAINS + i][STRAINS + i] += 1 / jf_square(sigmas[i]);
        work->system.rows[STRAINS + i][UNKNOWNS] -= moved / jf_square(sigmas[i]);
        cost += sigmas[i] > held ? jf_square(moved / sigmas[i]) / 2 : 0;
    }
    return cost;
}

void jf_set_basis(jf_fit *fit, const jf_basis *basis)
{
    fit->basis = *basis;
    fit->reciprocal = jf_reciprocal(basis);
    fit->volume = fabs(jf_volume(basis));
}

jf_geometry jf_moved(const jf_geometry *geometry, const double moves[JF_MOVES])
{
    const jf_panel_frame panel = jf_panel_frame_of(geometry);
    const double *turns = moves + JF_TURNS, *shifts = moves + JF_SHIFTS;
    const jf_vec3 turn = jf_combine(&panel.axes, jf_vec(turns[0], turns[1], turns[2]));
    const double angle = jf_length(turn);
    jf_geometry moved = *geometry;
    if (angle > held) {
        const jf_vec3 axis = jf_unit(turn), arm = jf_subtract(moved.origin, panel.pivot);
        moved.fast = jf_rotate(moved.fast, axis, angle);
        moved.slow = jf_rotate(moved.slow, axis, angle);
        moved.origin = jf_add(panel.pivot, jf_rotate(arm, axis, angle));
    }
    const jf_vec3 shift = jf_combine(&panel.axes, jf_vec(shifts[0], shifts[1], shifts[2]));
    moved.origin = jf_add_scaled(moved.origin, shift, moved.pixel_x);
    return moved;
}

static void move_detector(jf_fit *fit, const double moves[JF_MOVES])
{
    fit->geometry = jf_moved(&fit->geometry, moves);
    for (int i = 0; i < JF_MOVES; i++)
        fit->moves[i] += moves[i];
}

static bool solve(round_of_fit *work, double step[UNKNOWNS])
{
    enum { TWIST = STRAINS + JF_TURNS + 2 };
    const double most =
        most_twist + twist_a_degree * (work->sums.last_angle - work->sums.first_angle);
    const double twisted = work->fit->moves[JF_TURNS + 2];
    equations unbounded = work->system;
    if (!jf_solve(unbounded.rows[0], UNKNOWNS, PITCH, step))
        return false;
    if (!jf_turns(work->model) || fabs(twisted + step[TWIST]) <= most)
        return true;
    work->system.rows[TWIST][TWIST] += 1 / jf_square(held);
    work->system.rows[TWIST][UNKNOWNS] +=
        (copysign(most, twisted + step[TWIST]) - twisted) / jf_square(held);
    return jf_solve(work->system.rows[0], UNKNOWNS, PITCH, step);
}

static bool take_step(jf_fit *fit, round_of_fit *work, const jf_fit_rules *rules)
{
    double step[UNKNOWNS];
    add_symmetry(&work->system, fit);
    if (rules->cell)
        add_known_cell(&work->system, fit, rules);
    fit->likelihood = work->sums.likelihood - add_priors(work, rules, JF_MOVES);
    if (work->sums.members < 4 || !solve(work, step))
        return false;
    const jf_basis strain = {
        {{step[0], step[1], step[2]}, {step[3], step[4], step[5]}, {step[6], step[7], step[8]}}};
    jf_basis reciprocal = fit->reciprocal;
    for (int i = 0; i < 3; i++)
        reciprocal.v[i] = jf_add(reciprocal.v[i], jf_project(&strain, reciprocal.v[i]));
    const jf_basis basis = jf_reciprocal(&reciprocal);
    const double growth = fabs(jf_volume(&basis)) / fit->volume;
    jf_set_basis(fit, &basis);
    if (rules->moves_detector)
        move_detector(fit, step + STRAINS);
    return growth > 0.5 && growth < 2;
}

static void begin_round(round_of_fit *work, const jf_fit *fit, const jf_index_request *request)
{
    *work = (round_of_fit){.fit = fit,
                           .model = request->model,
                           .panel = jf_panel_frame_of(&fit->geometry),
                           .sums = {.first_angle = INFINITY, .last_angle = -INFINITY}};
}

bool jf_make_round(jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen, jf_vec3 offset,
                   jf_round_sums *sums)
{
    round_of_fit work;
    begin_round(&work, fit, rules->request);
    gather(&work, chosen, offset);
    *sums = work.sums;
    return take_step(fit, &work, rules);
}

/* Of the product of two unit vectors, as they move with the lattice. */
static double variance_of(const equations *system, jf_vec3 u, jf_vec3 v)
{
    equations copy = *system;
    double row[PITCH] = {0}, solution[UNKNOWNS], variance = 0;
    add_strain(row, u, v, 0.5);
    add_strain(row, v, u, 0.5);
    for (int i = 0; i < UNKNOWNS; i++)
        copy.rows[i][UNKNOWNS] = row[i];
    if (!jf_solve(copy.rows[0], UNKNOWNS, PITCH, solution))
        return INFINITY;
    for (int i = 0; i < STRAINS; i++)
        variance += row[i] * solution[i];
    return variance;
}

double jf_axis_doubt(const jf_fit *fit, const jf_fit_rules *rules, const jf_chosen *chosen)
{
    jf_fit_rules at_distance = *rules;
    round_of_fit work;
    double worst = 0;
    at_distance.holds_distance = true;
    begin_round(&work, fit, rules->request);
    gather(&work, chosen, jf_vec(0, 0, 0));
    add_symmetry(&work.system, fit);
    add_priors(&work, &at_distance, JF_MOVES);
    for (int i = 0; i < 3; i++)
        for (int j = i; j < 3; j++)
            worst = fmax(worst, variance_of(&work.system, jf_unit(fit->basis.v[i]),
                                            jf_unit(fit->basis.v[j])));
    return sqrt(worst);
}

jf_geometry_evidence jf_weigh_geometry(const jf_fit *fit, const jf_index_request *request,
                                       const jf_chosen *chosen)
{
    const jf_fit_rules rules = {.request = request, .moves_detector = true};
    const int first = STRAINS + JF_SHIFTS;
    jf_geometry_evidence evidence = {0};
    round_of_fit work;
    begin_round(&work, fit, request);
    gather(&work, chosen, jf_vec(0, 0, 0));
    add_symmetry(&work.system, fit);
    add_priors(&work, &rules, JF_SHIFTS);
    if (!jf_eliminate(work.system.rows[0], UNKNOWNS, PITCH, first))
        return evidence;
    for (int i = 0; i < 3; i++) {
        evidence.pulls[i] = work.system.rows[first + i][UNKNOWNS];
        for (int j = 0; j < 3; j++) {
            evidence.weights[i][j] = work.system.rows[first + JF_MIN(i, j)][first + JF_MAX(i, j)];
            evidence.pulls[i] += evidence.weights[i][j] * fit->moves[JF_SHIFTS + j];
        }
    }
    return evidence;
}
