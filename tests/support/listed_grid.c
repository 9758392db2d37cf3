#include "support/listed_grid.h"

#include <stdlib.h>

#include "features/all.h"
#include "support/fixtures/pipeline_fixture.h"

enum { SPOTS_OF_A_HIT = 10 };

/* The defaults of the feature that has this setting. */
static const void *defaults_beside(const char *name)
{
    static jf_settings settings;
    jf_error error;
    const jf_param *row = jf_param_find(&jf_analyser_table, name, &error);
    jf_default_settings(&jf_analyser_table, &settings);
    return (char *)&settings + jf_row_offset(&jf_analyser_table, row) - row->offset;
}

jf_grid_settings listed_grid_settings(int32_t columns, int32_t rows, int32_t second_rows)
{
    jf_grid_settings settings = *(const jf_grid_settings *)defaults_beside("GridSizeX");
    settings.size[JF_X] = columns, settings.size[JF_Y] = rows, settings.size[JF_Z] = second_rows;
    for (int axis = 0; axis < JF_AXES; axis++)
        settings.start[axis] = 0.5;
    return settings;
}

jf_grid *listed_grid_open(const jf_grid_settings *settings)
{
    jf_error error;
    jf_grid *grid = jf_grid_create(settings, defaults_beside("BraggMinSpots"), &error);
    require(grid, &error);
    jf_grid_clear(grid, 0);
    return grid;
}

void listed_grid_add(jf_grid *grid, int32_t place, double angle, const jf_spot *spots,
                     int32_t count)
{
    const jf_result result = {
        .place = {.angle = angle},
        .spots = spots,
        .scalars = {.spots = count,
                    .bragg_spots = count,
                    .frame_class = count >= SPOTS_OF_A_HIT ? JF_CLASS_HIT : JF_CLASS_BLANK}};
    jf_grid_add(grid, place, jf_outcome_of(&result), &result);
}

jf_grid_state listed_grid_close(jf_grid *grid)
{
    jf_grid_state state;
    jf_grid_answer(grid, true, "");
    jf_grid_read_state(grid, &state);
    free(grid);
    return state;
}
