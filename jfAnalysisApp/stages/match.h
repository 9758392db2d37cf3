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
    return (uint32_t)fmin(fmax(position - origin, 0.0), (double)size) / JF_MATCH_SQUARE;
}

JF_SHARED uint32_t jf_match_square_of(jf_window window, const jf_reflection *row)
{
    return jf_match_step(row->y, window.y, window.height) * jf_match_columns(window) +
           jf_match_step(row->x, window.x, window.width);
}

/* Flags the spot if a prediction lies within the radius, and gives the scaled squared distance. */
JF_SHARED bool jf_match_spot(const jf_match_grid *grid, const jf_reflection *rows, double radius,
                             jf_spot *spot, uint64_t *scaled_square)
{
    const jf_window window = grid->window;
    const uint32_t left = jf_match_step(spot->x - radius, window.x, window.width);
    const uint32_t right = jf_match_step(spot->x + radius, window.x, window.width);
    const uint32_t bottom = jf_match_step(spot->y + radius, window.y, window.height);
    double nearest = INFINITY;
    for (uint32_t y = jf_match_step(spot->y - radius, window.y, window.height); y <= bottom; y++)
        for (uint32_t x = left; x <= right; x++)
            for (uint32_t link = grid->first[y * jf_match_columns(window) + x]; link;
                 link = grid->next[link - 1]) {
                const double dx = rows[link - 1].x - spot->x, dy = rows[link - 1].y - spot->y;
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
