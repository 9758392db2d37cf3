/* Finds the prediction nearest to a spot, through a grid of linked lists. */
#ifndef JF_STAGES_MATCH_H
#define JF_STAGES_MATCH_H

#include "model/geometry.h"

enum {
    JF_MATCH_SQUARE = 32,    /* pixels; also the greatest radius */
    JF_MATCH_SCALE = 1 << 24 /* squared distances add up as integers, so in any order */
};

/* A link is a prediction's position plus one, and 0 ends a list. */
typedef struct jf_match_grid {
    jf_window window;
    uint32_t *first; /* for each square */
    uint32_t *next;  /* for each prediction */
} jf_match_grid;

JF_SHARED uint32_t jf_match_columns(jf_window window)
{
    return window.width / JF_MATCH_SQUARE + 1;
}

JF_SHARED uint32_t jf_match_squares(jf_window window)
{
    return jf_match_columns(window) * (window.height / JF_MATCH_SQUARE + 1);
}

JF_SHARED uint32_t jf_match_step(double position, uint32_t origin, uint32_t size)
{
    return (uint32_t)JF_MIN(JF_MAX(position - origin, 0.0), (double)size) / JF_MATCH_SQUARE;
}

JF_SHARED uint32_t jf_match_square_at(jf_window window, double x, double y)
{
    return jf_match_step(y, window.y, window.height) * jf_match_columns(window) +
           jf_match_step(x, window.x, window.width);
}

/* A walk over the predictions in the squares within a distance of a point. */
typedef struct jf_grid_walk {
    uint32_t link, left, right, bottom, column, row;
} jf_grid_walk;

JF_SHARED jf_grid_walk jf_walk_around(const jf_match_grid *grid, double x, double y, double reach)
{
    const jf_window window = grid->window;
    jf_grid_walk walk;
    walk.link = 0;
    walk.column = walk.left = jf_match_step(x - reach, window.x, window.width);
    walk.right = jf_match_step(x + reach, window.x, window.width);
    walk.row = jf_match_step(y - reach, window.y, window.height);
    walk.bottom = jf_match_step(y + reach, window.y, window.height);
    return walk;
}

/* False after the last. */
JF_SHARED bool jf_walk_on(const jf_match_grid *grid, jf_grid_walk *walk, uint32_t *place)
{
    while (!walk->link && walk->row <= walk->bottom) {
        walk->link = grid->first[walk->row * jf_match_columns(grid->window) + walk->column];
        if (walk->column++ == walk->right)
            walk->column = walk->left, walk->row++;
    }
    if (!walk->link)
        return false;
    *place = walk->link - 1;
    walk->link = grid->next[*place];
    return true;
}

/* Flags the spot if a prediction lies within the radius, and gives the scaled squared distance. */
JF_SHARED bool jf_match_spot(const jf_match_grid *grid, const jf_reflection *rows, double radius,
                             jf_spot *spot, uint64_t *scaled_square)
{
    double nearest = INFINITY;
    uint32_t place;
    for (jf_grid_walk walk = jf_walk_around(grid, spot->x, spot->y, radius);
         jf_walk_on(grid, &walk, &place);) {
        const double dx = rows[place].x - spot->x, dy = rows[place].y - spot->y;
        nearest = fmin(nearest, dx * dx + dy * dy);
    }
    spot->flags &= ~(uint32_t)JF_SPOT_MATCHED;
    if (nearest > radius * radius)
        return false;
    spot->flags |= JF_SPOT_MATCHED;
    *scaled_square = (uint64_t)(nearest * JF_MATCH_SCALE + 0.5);
    return true;
}

#endif
