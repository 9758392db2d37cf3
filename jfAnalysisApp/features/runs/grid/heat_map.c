#include "features/runs/grid/heat_map.h"

jf_cell_score jf_score_at(const jf_heat_map *map, int32_t cell)
{
    if (!jf_cell_is_hole(map, cell))
        return map->scores[cell];
    jf_cell_score best = {0}, sum = {0};
    float count = 0;
    for (int side = 0; side < JF_CELL_SIDES; side++) {
        const int32_t other = jf_neighbour_of(map, cell, side);
        if (other < 0 || jf_cell_is_hole(map, other))
            continue;
        const jf_cell_score *own = &map->scores[other];
        sum.spots += own->spots, sum.signal += own->signal, sum.intensity += own->intensity;
        best = own->signal > best.signal ? *own : best;
        count++;
    }
    const float share = count >= 2 ? 1 / count : 0;
    best.spots = floorf(share * sum.spots), best.indexed = -1;
    best.signal = share * sum.signal, best.intensity = share * sum.intensity;
    return best;
}

double jf_holes_in(const jf_heat_map *map, jf_cell_box box)
{
    int32_t cells = 0, holes = 0;
    for (int32_t y = JF_MAX(box.top, 0); y < box.bottom && y < map->rows; y++)
        for (int32_t x = JF_MAX(box.left, 0); x < box.right && x < map->columns; x++)
            cells++, holes += jf_cell_is_hole(map, y * map->columns + x);
    return (double)holes / JF_MAX(cells, 1);
}

bool jf_has_gap(const jf_heat_map *map, int32_t columns, int32_t rows)
{
    for (int32_t y = 0; y + rows <= map->rows; y++)
        for (int32_t x = 0; x + columns <= map->columns; x++)
            if (jf_cell_is_hole(map, y * map->columns + x) &&
                jf_holes_in(map, (jf_cell_box){x, y, x + columns, y + rows}) == 1)
                return true;
    return false;
}
