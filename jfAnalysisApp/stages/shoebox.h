/* Which pixels around a prediction are its peak and its background. docs/integration.md gives the
 * rules. A member of a team lays out its own rows. */
#ifndef JF_STAGES_SHOEBOX_H
#define JF_STAGES_SHOEBOX_H

#include "stages/integrate.h"
#include "stages/sides.h"
#include "stages/team.h"

enum {
    JF_ROWS_A_MEMBER = 2 * JF_MAX_INTEGRATE_RADIUS / JF_LEAST_TEAM + 1,
    JF_MOST_LEAKS = 40,
    JF_AMPLE_BACKGROUND = 24 /* pixels */
};

/* One frame's predictions. `counts` is what each is known to hold, or NULL. */
typedef struct jf_neighbourhood {
    const jf_site *all;
    jf_match_grid grid;
    const float *counts;
} jf_neighbourhood;

/* The squared length of (x, y) is xx·x² + 2·xy·x·y + yy·y². */
typedef struct jf_metric {
    double xx, xy, yy;
} jf_metric;

typedef enum jf_region {
    JF_LONE_PEAK, /* as it would be with no neighbours */
    JF_PEAK,
    JF_RIM,
    JF_BACKGROUND,
    JF_BETWEEN,  /* in the core of no reflection: the background of last resort */
    JF_READABLE, /* on the frame, and in neither mask */
    JF_REGIONS
} jf_region;

/* Bit i is the pixel at left + i. */
typedef struct jf_shoebox_row {
    uint64_t of[JF_REGIONS];
} jf_shoebox_row;

/* A neighbour that reaches into the shoebox, and where it lies from the prediction. */
typedef struct jf_leak {
    float x, y, counts;
} jf_leak;

/* It may pass the frame's edge. */
typedef struct jf_shoebox {
    double x, y;
    int32_t left, top, width, height;
    jf_covariance covariance;
    jf_metric of_profile, of_regions;
    double peak, inner, outer; /* radii */
    bool follows_shape;
    bool has_neighbours, feels_their_counts, is_beset;
    bool may_overflow;              /* its peak is that bright */
    float in_halo;                  /* the share of a spot that is in its halo */
    int32_t near_leaks, leak_count; /* those that reach the peak come first */
    jf_leak leaks[JF_MOST_LEAKS];
    jf_shoebox_row rows[JF_ROWS_A_MEMBER];
} jf_shoebox;

#define JF_FOR_OWN_ROWS(box, number)                                                               \
    for (int32_t number = JF_TEAM_MEMBER; (number) < (box)->height; (number) += JF_TEAM_SIZE)
#define JF_OWN_ROW(box, number) (&(box)->rows[JF_TURN_OF(number)])

JF_SHARED uint64_t jf_readable_in(const jf_shoebox *box, int32_t row, jf_region region)
{
    return JF_OWN_ROW(box, row)->of[region] & JF_OWN_ROW(box, row)->of[JF_READABLE];
}

/* These two are for a pixel that is readable. */
JF_SHARED jf_pixel jf_pixel_in_image(const jf_integrate_plan *plan, const jf_shoebox *box,
                                     int32_t column, int32_t row)
{
    const jf_pixel at = {(uint32_t)(box->left + column) - plan->window.x,
                         (uint32_t)(box->top + row) - plan->window.y};
    return at;
}

JF_SHARED int32_t jf_shoebox_value(const jf_integrate_plan *plan, const jf_shoebox *box,
                                   int32_t column, int32_t row)
{
    const jf_pixel at = jf_pixel_in_image(plan, box, column, row);
    return jf_word_value(&plan->image,
                         jf_stored_word(&plan->image, at.y * plan->image.width + at.x));
}

JF_SHARED double jf_squared_length(jf_metric metric, double x, double y)
{
    return metric.xx * x * x + 2 * metric.xy * x * y + metric.yy * y * y;
}

/* The bits of the columns below this one. */
JF_SHARED uint64_t jf_columns_below(double column)
{
    return ((uint64_t)1 << (int32_t)JF_MIN(JF_MAX(column, 0), 63)) - 1;
}

/* The pixels of a row whose centres are nearer to a point than `radius`. */
JF_SHARED uint64_t jf_pixels_near(const jf_shoebox *box, int32_t row, double x, double y,
                                  double radius)
{
    const jf_metric metric = box->of_regions;
    const double dy = box->top + row + 0.5 - y, slant = metric.xy * dy;
    const double room = slant * slant + metric.xx * (radius * radius - metric.yy * dy * dy);
    if (room <= 0)
        return 0;
    const double half = sqrt(room) / metric.xx, middle = x - box->left - 0.5 - slant / metric.xx;
    return jf_columns_below(ceil(middle + half)) & ~jf_columns_below(floor(middle - half) + 1);
}

/* Those that are nearer to a point than to the prediction. */
JF_SHARED uint64_t jf_pixels_nearer(const jf_shoebox *box, int32_t row, double x, double y)
{
    const jf_metric metric = box->of_regions;
    const double dx = x - box->x, dy = y - box->y;
    const double along = metric.xx * dx + metric.xy * dy;
    const double bound = jf_squared_length(metric, dx, dy) / 2 -
                         (metric.xy * dx + metric.yy * dy) * (box->top + row + 0.5 - box->y);
    if (along == 0)
        return bound < 0 ? UINT64_MAX : 0;
    const double column = box->x - box->left - 0.5 + bound / along;
    return along > 0 ? ~jf_columns_below(floor(column) + 1) : jf_columns_below(ceil(column));
}

/* The background has three times the peak's area, and 300 pixels at least, if it fits. */
JF_SHARED void jf_size_by_shape(jf_shoebox *box, double reach)
{
    const double area = JF_PI * sqrt(jf_determinant(box->covariance));
    const double room =
        JF_MAX_INTEGRATE_RADIUS / sqrt(JF_MAX(box->covariance.xx, box->covariance.yy));
    box->of_regions = box->of_profile;
    box->peak = reach, box->inner = 1.5 * reach;
    box->outer =
        JF_MIN(sqrt(box->inner * box->inner + JF_MAX(3 * reach * reach, 300 / area)), room);
}

/* As much as explains the tails. */
JF_SHARED float jf_share_in_halo(const jf_spot_shape *shape, const jf_shoebox *box)
{
    const float beyond_peak = jf_halo((float)(box->peak * box->peak));
    const float in_rim = beyond_peak - jf_halo((float)(box->inner * box->inner));
    const float excess = (float)jf_tails_at(shape, box->x, box->y) - jf_core_of(beyond_peak);
    return box->follows_shape && excess > 0.002F ? JF_MIN(excess / (in_rim + 0.04F), 0.3F) : 0;
}

/* Everything but the rows. */
JF_SHARED void jf_size_shoebox(jf_shoebox *box, const jf_integrate_plan *plan, const jf_site *site)
{
    const jf_covariance own = jf_covariance_at(&plan->shape, site->x, site->y);
    const double determinant = jf_determinant(own);
    const jf_metric inverse = {own.yy / determinant, -own.xy / determinant, own.xx / determinant};
    const jf_metric in_pixels = {1, 0, 1};
    box->x = site->x, box->y = site->y, box->covariance = own, box->of_profile = inverse;
    box->follows_shape = plan->radii.radius == 0;
    box->of_regions = in_pixels, box->peak = plan->radii.radius;
    box->inner = plan->radii.inner_radius, box->outer = plan->radii.outer_radius;
    if (box->follows_shape)
        jf_size_by_shape(box, jf_reach_for(&plan->shape, own));
    const double across = box->outer * (box->follows_shape ? sqrt(own.xx) : 1);
    const double down = box->outer * (box->follows_shape ? sqrt(own.yy) : 1);
    const int32_t half_width = (int32_t)(across + 0.5), half_height = (int32_t)(down + 0.5);
    box->left = (int32_t)site->x - half_width, box->width = 2 * half_width + 1;
    box->top = (int32_t)site->y - half_height, box->height = 2 * half_height + 1;
    box->in_halo = jf_share_in_halo(&plan->shape, box);
    box->near_leaks = box->leak_count = 0;
    box->has_neighbours = box->feels_their_counts = box->is_beset = false;
}

/* The masks' bits from a column of the image on, which may lie outside it. */
JF_SHARED uint64_t jf_masked_from(const jf_integrate_plan *plan, int32_t x, uint32_t y)
{
    const int32_t pitch = (int32_t)plan->image.pitch, first = JF_MAX(x, 0) / 32;
    uint64_t bits = 0;
    for (int32_t word = first; word < pitch && 32 * word - x < 64; word++) {
        const uint32_t at = y * plan->image.pitch + (uint32_t)word;
        const uint64_t masked = plan->image.mask[at] | plan->later_mask[at];
        const int32_t column = 32 * word - x;
        bits |= column < 0 ? masked >> -column : masked << column;
    }
    return bits;
}

JF_SHARED uint64_t jf_readable_pixels(const jf_shoebox *box, const jf_integrate_plan *plan,
                                      int32_t row)
{
    const int32_t x = box->left - (int32_t)plan->window.x;
    const uint32_t y = (uint32_t)(box->top + row) - plan->window.y;
    if (y >= plan->image.height)
        return 0;
    return jf_columns_below((int32_t)plan->image.width - x) & ~jf_columns_below(-x) &
           ~jf_masked_from(plan, x, y);
}

JF_SHARED jf_shoebox_row jf_lone_row(const jf_shoebox *box, const jf_integrate_plan *plan,
                                     int32_t row)
{
    const uint64_t peak = jf_pixels_near(box, row, box->x, box->y, box->peak);
    const uint64_t inner = jf_pixels_near(box, row, box->x, box->y, box->inner);
    const uint64_t outer = jf_pixels_near(box, row, box->x, box->y, box->outer);
    const jf_shoebox_row pixels = {{peak, peak, inner & ~peak, outer & ~inner, outer & ~peak,
                                    jf_readable_pixels(box, plan, row)}};
    return pixels;
}

/* Standard deviations within which a neighbour's model is not good enough for a background. */
#define JF_CORE 2.6

/* A bright neighbour's tails spoil more of the background. */
JF_SHARED double jf_clearance(const jf_shoebox *box, double counts)
{
    if (!box->follows_shape || counts < 200)
        return box->peak;
    return counts < 10000 ? (box->peak + box->inner) / 2 : box->inner;
}

JF_SHARED void jf_yield_to(jf_shoebox *box, const jf_site *other, double clearance)
{
    JF_FOR_OWN_ROWS (box, number) {
        jf_shoebox_row *row = JF_OWN_ROW(box, number);
        const uint64_t taken = jf_pixels_near(box, number, other->x, other->y, clearance);
        if (!taken)
            continue;
        row->of[JF_RIM] &= ~taken, row->of[JF_BACKGROUND] &= ~taken;
        row->of[JF_BETWEEN] &= ~jf_pixels_near(box, number, other->x, other->y, JF_CORE);
        row->of[JF_PEAK] &= ~jf_pixels_nearer(box, number, other->x, other->y);
    }
}

/* A far one gives way to a near one. */
JF_SHARED void jf_note_leak(jf_shoebox *box, jf_leak leak, bool is_near)
{
    const int32_t place = is_near ? box->near_leaks : box->leak_count;
    if (place == JF_MOST_LEAKS)
        return;
    if (box->leak_count < JF_MOST_LEAKS && place < box->leak_count++)
        box->leaks[box->leak_count - 1] = box->leaks[place];
    box->leaks[place] = leak;
    box->near_leaks += is_near;
}

/* Standard deviations. */
#define JF_REACH_OF_LEAKS 6.0
/* Whether a neighbour has half a count or so beyond this distance from itself. */
JF_SHARED bool jf_reaches(const jf_shoebox *box, float counts, double distance)
{
    const float halo = jf_halo((float)(distance * distance));
    return distance < JF_REACH_OF_LEAKS &&
           fabsf(counts) * (jf_core_of(halo) + box->in_halo * halo) > 0.5F;
}

/* Two that are this near, in standard deviations, cannot be told apart. */
#define JF_RESOLVED 2.0
/* Unless one has this many times the other's partiality, and so all but a little of the counts. */
#define JF_OUTSHINES 8.0F

/* False if the reflection must be given up. */
JF_SHARED bool jf_meet_neighbour(jf_shoebox *box, const jf_integrate_plan *plan, const jf_site *own,
                                 const jf_site *other, float counts)
{
    const double dx = other->x - box->x, dy = other->y - box->y;
    const double distance = sqrt(jf_squared_length(box->of_regions, dx, dy));
    const double least = plan->radii.min_separation;
    if (dx * dx + dy * dy < least * least)
        return false;
    if (box->follows_shape && distance < JF_RESOLVED)
        return own->partiality > JF_OUTSHINES * other->partiality;
    const double clearance = jf_clearance(box, counts);
    box->has_neighbours |=
        box->follows_shape && distance < box->outer + JF_MAX(box->inner, JF_REACH_OF_LEAKS);
    if (distance < box->outer + clearance) {
        jf_yield_to(box, other, clearance);
        box->feels_their_counts |= clearance > box->peak;
    }
    const bool reaches_peak = jf_reaches(box, counts, JF_MAX(distance - box->peak, distance / 2));
    if (box->follows_shape &&
        jf_reaches(box, counts, JF_MAX(distance - box->outer, JF_MIN(JF_CORE, distance / 2)))) {
        box->feels_their_counts |= reaches_peak || box->in_halo > 0;
        box->is_beset |= reaches_peak && isinf(other->partiality);
        const jf_leak leak = {(float)dx, (float)dy, counts};
        jf_note_leak(box, leak, reaches_peak);
    }
    return true;
}

/* False if the reflection must be given up. */
JF_SHARED bool jf_lay_out(jf_shoebox *box, const jf_integrate_plan *plan,
                          const jf_neighbourhood *sites, uint32_t number)
{
    const jf_site *own = &sites->all[number];
    jf_size_shoebox(box, plan, own);
    JF_FOR_OWN_ROWS (box, row)
        *JF_OWN_ROW(box, row) = jf_lone_row(box, plan, row);
    const double half = (JF_MAX(box->width, box->height) + 1) / 2.0;
    const double reach = JF_MAX(half * (1 + JF_MAX(box->inner, JF_REACH_OF_LEAKS) / box->outer),
                                plan->radii.min_separation);
    uint32_t other;
    for (jf_grid_walk walk = jf_walk_around(&sites->grid, box->x, box->y, reach);
         jf_walk_on(&sites->grid, &walk, &other);)
        if (other != number && !jf_meet_neighbour(box, plan, own, &sites->all[other],
                                                  sites->counts ? sites->counts[other] : 0))
            return false;
    return true;
}

#endif
