#include "pipeline/intensities/crossings.h"

#include "base/algebra.h"

/* A lattice point on the plan's axes m1, m2 and m3: u as it lies, and w as it diffracts. */
typedef struct turning_point {
    jf_vec3 p0;
    double p2, u1, u2, u3, w1, w3; /* w1 has either sign */
    double slowness;               /* 1/ζ */
} turning_point;

/* What is the same for all points. */
typedef struct sphere {
    double ewald2, s2, s3; /* |s0|², and its parts along m2 and m3 */
    double wedge2, tail2;  /* the squares of half the block and of the widest curve's reach */
} sphere;

static sphere sphere_of(const jf_crossings *all)
{
    const jf_predict_plan *plan = all->solver.plan;
    return (sphere){jf_dot(plan->s0, plan->s0), jf_dot(plan->s0, plan->m2),
                    jf_dot(plan->s0, plan->m3), jf_square(plan->half_wedge),
                    jf_square(JF_MAX(all->before, all->after) * plan->mosaicity)};
}

/* False if it never diffracts, or does so too near the axis. Most points that are far off are ruled
 * out before any root is taken: they move by at least u3 - w3, and (a + b)² ≤ 2a² + 2b². */
static bool find_crossings(const jf_predict_plan *plan, const sphere *ewald, turning_point *own)
{
    own->u1 = jf_dot(own->p0, plan->m1), own->u2 = jf_dot(own->p0, plan->m2);
    own->u3 = jf_dot(own->p0, plan->m3);
    own->w3 = (own->p2 / 2 + own->u2 * ewald->s2) * (-1 / ewald->s3);
    const double radius2 = own->u1 * own->u1 + own->u3 * own->u3,
                 w1_squared = radius2 - own->w3 * own->w3;
    const double triple2 = w1_squared * jf_square(ewald->s3),
                 normal2 = own->p2 * (ewald->ewald2 - own->p2 / 4);
    if (jf_square(own->u3 - own->w3) * triple2 >
            2 * radius2 * (ewald->wedge2 * triple2 + ewald->tail2 * normal2) ||
        w1_squared <= 0 || triple2 < jf_square(plan->settings.min_zeta) * normal2)
        return false;
    own->w1 = sqrt(w1_squared), own->slowness = sqrt(normal2 / triple2);
    return true;
}

static double reach_on_side(const jf_crossings *all, double delta)
{
    return delta * all->block->step < 0 ? all->before : all->after;
}

/* By the widest curve, and before the angle is worked out: it is at least its sine. */
static bool may_be_near(const jf_crossings *all, const turning_point *point, double sine,
                        double cosine)
{
    const jf_predict_plan *plan = all->solver.plan;
    const double most =
        plan->half_wedge + reach_on_side(all, sine) * plan->mosaicity * point->slowness;
    return cosine > 0 ? fabs(sine) <= most * (point->u1 * point->u1 + point->u3 * point->u3)
                      : most >= JF_PI / 2;
}

static bool is_near(const jf_crossings *all, const jf_reflection *row)
{
    const jf_block_of_frames *block = all->block;
    const double beyond = fabsf(row->delta) - all->solver.plan->half_wedge / JF_DEGREE;
    if (beyond <= 0)
        return true;
    const jf_rocking_basis basis = jf_rocking_basis_of(all->shape, row, block->wavelength);
    return beyond * row->zeta <=
           reach_on_side(all, row->delta) * jf_rocking_width(block->rocking, &basis);
}

static void move_with_module(const jf_module_offsets *offsets, jf_window window, jf_reflection *row)
{
    const jf_vec3 offset = jf_offset_at(offsets, row->x, row->y);
    const float x = row->x + (float)offset.x, y = row->y + (float)offset.y;
    if (jf_window_holds(window, x, y))
        row->x = x, row->y = y;
}

/* The row comes with its indices. `side` is the sign of w1. */
static bool cross(const jf_crossings *all, const turning_point *point, double side,
                  jf_reflection *row)
{
    const jf_predict_plan *plan = all->solver.plan;
    const double w1 = side * point->w1, w3 = point->w3, lambda = plan->geometry.wavelength;
    const double sine = w1 * point->u3 - w3 * point->u1, cosine = w1 * point->u1 + w3 * point->u3;
    if (!may_be_near(all, point, sine, cosine))
        return false;
    const jf_vec3 s1 = jf_add_scaled(
        jf_add_scaled(jf_add_scaled(plan->s0, plan->m1, w1), plan->m2, point->u2), plan->m3, w3);
    if (!jf_place(plan, jf_scale(s1, lambda), row))
        return false;
    row->d = (float)(1 / sqrt(point->p2));
    row->excitation = (float)fabs(jf_length(jf_add(plan->s0, point->p0)) - 1 / lambda);
    row->delta = (float)(atan2(sine, cosine) / JF_DEGREE);
    row->zeta = (float)(1 / point->slowness);
    row->lorentz = (float)(fabs(w1 * jf_dot(plan->s0, plan->m3)) * lambda * lambda * all->speed);
    row->partiality = 0;
    if (all->offsets)
        move_with_module(all->offsets, plan->window, row);
    return is_near(all, row);
}

__attribute__((flatten)) size_t jf_solve_crossings(const jf_line_solver *solver,
                                                   const jf_line *line, jf_reflection *rows)
{
    const jf_crossings *all = (const jf_crossings *)solver;
    const jf_predict_plan *plan = solver->plan;
    const jf_vec3 base = jf_add_scaled(jf_scale(plan->a_star, line->h), plan->b_star, line->k);
    const sphere ewald = sphere_of(all);
    jf_reflection *next = rows;
    for (int32_t i = 0; i < line->count; i++) {
        const int32_t l = jf_line_l(line, i);
        turning_point point;
        point.p0 = jf_add_scaled(base, plan->c_star, l);
        point.p2 = jf_dot(point.p0, point.p0);
        if (point.p2 > plan->most_p2 || !jf_centring_allows(plan->centring, line->h, line->k, l) ||
            !find_crossings(plan, &ewald, &point))
            continue;
        jf_reflection *const first = next;
        for (int side = -1; side <= 1; side += 2) {
            next->h = line->h, next->k = line->k, next->l = l;
            next += cross(all, &point, side, next);
        }
        if (next == first + 2 && first[1].delta < first[0].delta) {
            const jf_reflection later = first[0];
            first[0] = first[1], first[1] = later;
        }
    }
    return (size_t)(next - rows);
}
