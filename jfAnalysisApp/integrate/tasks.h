/* What a measurer can do, as steps that each take one site or reflection. All the pointers are into
 * its own memory, where the partials stay: the host gets only what is made of them. */
#ifndef JF_INTEGRATE_TASKS_H
#define JF_INTEGRATE_TASKS_H

#include "integrate/bend.h"
#include "integrate/cuts.h"
#include "integrate/passages.h"
#include "stages/partial.h"

/* A team takes each step of the first two, and one thread those of the rest. */
typedef enum jf_task_kind {
    JF_FIRST_ROUND,
    JF_SECOND_ROUND,
    JF_SUM_FRAME,
    JF_FILE_PARTIALS,
    JF_JOIN_PASSAGES
} jf_task_kind;

typedef struct jf_site_witness {
    jf_shape_witness of_shape;
    bool tells_of_shape;
} jf_site_witness;

/* It has no flags if nothing of it was measured. */
typedef struct jf_joined_passage {
    jf_whole_reflection whole;
    jf_witness witness;
} jf_joined_passage;

enum { JF_DELIVERIES = 2 };

struct jf_measurer_task {
    jf_task_kind kind;
    uint32_t count;
    jf_integrate_plan plan;
    jf_delivery deliveries[JF_DELIVERIES];

    /* All but joining. */
    jf_neighbourhood sites;
    jf_partial *partials;
    /* The rounds. The last may be NULL. */
    float *counts, *backgrounds;
    jf_site_witness *witnesses;
    /* Summing and filing. */
    jf_light light;
    jf_intensity *sums;        /* σ is NaN where there is none */
    const jf_reflection *rows; /* of a still that is to be fitted too, or NULL */
    jf_whole_reflection *wholes;
    jf_partial *const *places;
    /* Joining. */
    const jf_open_passage *passages;
    double scatter;
    jf_joined_passage *joined;
};

JF_SHARED void jf_take_first_round(const jf_measurer_task *task, uint32_t number)
{
    jf_partial made;
    made.pixels = 0, made.flags = 0;
    jf_measure_site(&made, &task->plan, &task->sites, number);
    if (JF_TEAM_MEMBER == 0)
        task->partials[number] = made, task->counts[number] = jf_counts_for_neighbours(&made);
}

JF_SHARED void jf_take_second_round(const jf_measurer_task *task, uint32_t number)
{
    jf_partial made = task->partials[number];
    jf_measure_site(&made, &task->plan, &task->sites, number);
    JF_AWAIT_TEAM();
    if (JF_TEAM_MEMBER != 0)
        return;
    jf_restore_moments(&made, &task->plan, &task->sites, number);
    task->partials[number] = made;
    task->backgrounds[number] = jf_background_for_light(&made);
    if (task->witnesses)
        task->witnesses[number].tells_of_shape = jf_witness_shape(
            &task->witnesses[number].of_shape, &task->plan, task->sites.all[number], &made);
}

JF_SHARED void jf_sum_site(const jf_measurer_task *task, uint32_t number)
{
    const jf_partial *own = &task->partials[number];
    const jf_site site = task->sites.all[number];
    const bool is_lit = !jf_is_shaded(&task->light, &task->plan, site, own);
    jf_intensity row = {0, NAN, 0, number};
    jf_uncertain sum;
    if (is_lit && jf_sum_on_frame(own, &task->plan, site, &sum)) {
        row.intensity = sum.value, row.sigma = sqrt(sum.variance);
        row.background = (float)jf_background_of(own);
    }
    task->sums[number] = row;
    if (!task->rows)
        return;
    const jf_partial unbent = jf_unbent(own, &task->light, &task->plan, site);
    if (!(is_lit &&
          jf_join_still(&task->rows[number], &unbent, &task->plan, &task->wholes[number])))
        task->wholes[number].flags = 0;
}

JF_SHARED void jf_file_partial(const jf_measurer_task *task, uint32_t number)
{
    const jf_partial *own = &task->partials[number];
    const jf_site site = task->sites.all[number];
    if (jf_is_shaded(&task->light, &task->plan, site, own))
        task->places[number]->flags = JF_PARTIAL_SHADED;
    else
        *task->places[number] = jf_unbent(own, &task->light, &task->plan, site);
}

/* It leaves the passage's partials as zeros, for the next that has their place. */
JF_SHARED void jf_join_closed(const jf_measurer_task *task, uint32_t number)
{
    const jf_open_passage own = task->passages[number];
    jf_joined_passage made;
    memset(&made, 0, sizeof made);
    made.witness.of_rocking.basis = own.basis, made.witness.of_rocking.width = own.width;
    jf_join_passage(&own.passage, jf_slices_of(&own.passage), &task->plan, task->scatter,
                    &made.whole, &made.witness);
    task->joined[number] = made;
    jf_partial blank; /* a GPU would clear any other size a byte at a time */
    memset(&blank, 0, sizeof blank);
    for (int32_t i = 0; i < own.passage.count; i++)
        own.passage.partials[i] = blank;
}

JF_SHARED void jf_take_step(jf_task_kind kind, const jf_measurer_task *task, uint32_t number)
{
    switch (kind) {
    case JF_FIRST_ROUND:
        jf_take_first_round(task, number);
        break;
    case JF_SECOND_ROUND:
        jf_take_second_round(task, number);
        break;
    case JF_SUM_FRAME:
        jf_sum_site(task, number);
        break;
    case JF_FILE_PARTIALS:
        jf_file_partial(task, number);
        break;
    case JF_JOIN_PASSAGES:
        jf_join_closed(task, number);
        break;
    }
}

#endif
