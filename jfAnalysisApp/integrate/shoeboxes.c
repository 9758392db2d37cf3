#include "integrate/shoeboxes.h"

/* An even number of floats, so that what follows them is aligned. */
static size_t bytes_of_backgrounds(size_t count)
{
    return (count + count % 2) * sizeof(float);
}

bool jf_reserve_shoeboxes(jf_shoeboxes *own, jf_measurer *measurer, jf_window window, size_t most,
                          jf_error *error)
{
    const size_t of_layout = most * (sizeof(jf_partial *) + sizeof(jf_site)) +
                             jf_link_count(window, (uint32_t)most) * sizeof(uint32_t);
    const size_t of_witnesses = own->wants_witnesses ? most * sizeof(jf_site_witness) : 0;
    if (!jf_mirror_reserve(&own->layout, measurer, of_layout, error) ||
        !jf_mirror_reserve(&own->findings, measurer, bytes_of_backgrounds(most) + of_witnesses,
                           error) ||
        !jf_reserve_own(&own->counts, measurer, most * sizeof(float), error) ||
        !jf_reserve_own(&own->partials, measurer, most * sizeof(jf_partial), error))
        return false;
    own->places = own->layout.host;
    own->sites = (jf_site *)(own->places + most);
    own->grid = jf_link_sites(window, NULL, 0, (uint32_t *)(own->sites + most));
    own->count = 0;
    return true;
}

void jf_link_shoeboxes(jf_shoeboxes *own, uint32_t count)
{
    jf_link_more_sites(&own->grid, own->sites, own->count, count);
    own->count = count, own->is_sent = false;
    own->backgrounds = own->findings.host;
    own->witnesses = (void *)((char *)own->findings.host + bytes_of_backgrounds(count));
}

jf_measurer_task jf_task_on(const jf_shoeboxes *own, jf_task_kind kind,
                            const jf_integrate_plan *plan, uint32_t count)
{
    const jf_mirror *layout = &own->layout;
    const jf_match_grid grid = {own->grid.window, jf_mirrored(layout, own->grid.first),
                                jf_mirrored(layout, own->grid.next)};
    return (jf_measurer_task){.kind = kind,
                              .count = count,
                              .plan = *plan,
                              .sites = {jf_mirrored(layout, own->sites), grid, NULL},
                              .partials = own->partials.data,
                              .counts = own->counts.data,
                              .backgrounds = own->findings.own,
                              .places = layout->own};
}

/* Returns the second, which is for the caller to start. */
static jf_measurer_task start_first_round(jf_shoeboxes *own, jf_measurer *measurer,
                                          const jf_integrate_plan *plan)
{
    jf_measurer_task task = jf_task_on(own, JF_FIRST_ROUND, plan, own->count);
    if (!own->is_sent)
        jf_mirror_send(&own->layout, measurer,
                       (size_t)((char *)(own->grid.next + own->count) - (char *)own->layout.host));
    own->is_sent = true;
    measurer->calls->start(measurer, &task);
    task.kind = JF_SECOND_ROUND, task.sites.counts = task.counts;
    return task;
}

void jf_start_measuring(jf_shoeboxes *own, jf_measurer *measurer, const jf_integrate_plan *plan)
{
    jf_measurer_task task = start_first_round(own, measurer, plan);
    task.deliveries[0] = jf_delivery_to(&own->findings, own->backgrounds, sizeof(float));
    if (own->wants_witnesses) {
        task.witnesses = jf_mirrored(&own->findings, own->witnesses);
        task.deliveries[1] =
            jf_delivery_to(&own->findings, own->witnesses, sizeof(jf_site_witness));
    }
    measurer->calls->start(measurer, &task);
}

const jf_partial *jf_measure_partials(jf_shoeboxes *own, jf_measurer *measurer,
                                      const jf_integrate_plan *plan, const jf_site *sites,
                                      uint32_t count, jf_error *error)
{
    const size_t bytes = count * sizeof(jf_partial);
    if (!jf_mirror_reserve(&own->findings, measurer, bytes, error) ||
        !jf_reserve_shoeboxes(own, measurer, plan->window, count, error))
        return NULL;
    memcpy(own->sites, sites, count * sizeof *sites);
    jf_link_shoeboxes(own, count);
    jf_measurer_task task = start_first_round(own, measurer, plan);
    task.deliveries[0] = (jf_delivery){own->partials.data, own->findings.host,
                                       sizeof(jf_partial) / sizeof(uint32_t)};
    measurer->calls->start(measurer, &task);
    return measurer->calls->wait(measurer, error) ? own->findings.host : NULL;
}

void jf_shoeboxes_free(jf_shoeboxes *own, jf_measurer *measurer)
{
    jf_mirror_release(&own->layout, measurer);
    jf_mirror_release(&own->findings, measurer);
    jf_release_own(&own->counts, measurer);
    jf_release_own(&own->partials, measurer);
}
