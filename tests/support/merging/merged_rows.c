#include "support/merging/merged_rows.h"

#include <stdio.h>

#include "support/fixtures/pipeline_fixture.h"

jf_merged merge_sweep_rows(const sweep_rows *made, jf_pool *pool, jf_averager *averager)
{
    const jf_sweeps *sweeps = &made->sweeps;
    jf_merge_settings settings = {.d_min = made->plan.d_min};
    jf_merged merged;
    jf_error error;
    jf_merger *merger = jf_merger_create(&(jf_merger_plan){pool, averager, 1e9}, &error);
    require(merger, &error);
    for (size_t sweep = 0, first = 0, end = 0; sweep < sweeps->count; sweep++, first = end) {
        while (end < sweeps->row_count && sweeps->rows[end].sweep == sweep)
            end++;
        require(jf_merger_begin_crystal(merger, &sweeps->crystals[sweep], &error) &&
                    jf_merger_add(merger, sweeps->rows + first, end - first, &error),
                &error);
    }
    snprintf(settings.space_group, sizeof settings.space_group, "%s", made->plan.space_group);
    require(jf_merge(merger, &settings, &merged, &error), &error);
    jf_merger_destroy(merger);
    return merged;
}
