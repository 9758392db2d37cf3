/* How much a grid must see before it calls a sample turning, or a spot hot. */
#include <epicsUnitTest.h>
#include <stdlib.h>
#include <testMain.h>

#include "features/runs/grid/fixed_spots.h"
#include "features/runs/grid/links.h"
#include "reference/reference.h"

enum { SIDE = 4, CELLS = SIDE * SIDE, FRAMES = 100, SPOTS = 6, TOO_FEW_SPOTS = 3 };

/* Small, abrupt spots at the same places in every cell. */
static jf_grid_cell cell_of(jf_kept_spot spots[SPOTS], int32_t kept)
{
    for (int i = 0; i < SPOTS; i++)
        spots[i] = (jf_kept_spot){.x = 20 * (float)(i + 1),
                                  .y = 50,
                                  .counts = 1000,
                                  .peak = 400,
                                  .lattice = -1,
                                  .edge = JF_EDGE_ABRUPT,
                                  .nearness = JF_CLEAR_OF_ICE,
                                  .is_small = true};
    return (jf_grid_cell){.outcome = JF_OUTCOME_HIT, .spots = spots, .kept = kept, .readable = 1};
}

/* Only the first cells of one row have spots enough, and no two that touch have them in the same
 * proportions, as where two crystals add up. */
static bool turns_with(int unsteady_links)
{
    jf_kept_spot spots[CELLS][SPOTS];
    jf_grid_cell cells[CELLS];
    int32_t members[CELLS];
    for (int32_t i = 0; i < CELLS; i++) {
        cells[i] = cell_of(spots[i], i <= unsteady_links ? SPOTS : TOO_FEW_SPOTS);
        spots[i][i % 2].counts *= 10;
        members[i] = i;
    }
    jf_sites *sites = plain_allocate(1, sizeof *sites);
    const jf_heat_map map = {.columns = SIDE, .rows = SIDE, .cells = cells};
    const bool turns = jf_is_turning(sites, &map, (jf_hill){.cells = members, .count = CELLS});
    free(sites);
    return turns;
}

/* The mask changes as the spots go, and again as they come back. */
static int32_t hot_after_absence(int32_t frames_away)
{
    enum { GONE = 20 };
    jf_kept_spot spots[FRAMES][SPOTS];
    jf_grid_cell cells[FRAMES], *order[FRAMES];
    const int32_t back = GONE + frames_away, gone_for_good = back + 10;
    for (int32_t i = 0; i < FRAMES; i++) {
        const bool is_there = i < GONE || (i >= back && i < gone_for_good);
        cells[i] = cell_of(spots[i], is_there ? SPOTS : 0);
        cells[i].mask_version = (i >= GONE) + (i >= back);
        order[i] = &cells[i];
    }
    jf_fixed_spots *fixed = plain_allocate(1, sizeof *fixed);
    jf_find_fixed_spots(fixed, (jf_frame_order){order, FRAMES});
    const int32_t hot = fixed->hot;
    free(fixed);
    return hot;
}

MAIN(test_grid_evidence)
{
    testPlan(4);
    testOk(!turns_with(1), "one unsteady link in a large hill is no sign of turning");
    testOk(turns_with(3), "three are");
    testOk(hot_after_absence(40) == SPOTS,
           "clusters that one mask hides and the next shows again are hot");
    testOk(hot_after_absence(2) == 0, "spots that only flicker as the mask changes are not");
    return testDone();
}
