/* Simulated event lists. The same settings give the same lists, in any order and on any thread. */
#ifndef JF_SIM_EVENTS_H
#define JF_SIM_EVENTS_H

#include "base/params.h"
#include "stages/events/events.h"

/* jf_sim_events_table gives each field's default, range and meaning. */
typedef struct jf_sim_events {
    int32_t frames, seed, rows;
    int32_t width, height;
    double period, disorder;
    double burst_fraction, wild_fraction;
} jf_sim_events;

extern const jf_param_table jf_sim_events_table;

/* Fills `rows` events: those of one list. */
void jf_sim_events_list(const jf_sim_events *events, uint32_t index, jf_hit *list);
/* The same as an array, in `values`, which has room for rows · JF_EVENT_COLUMNS. */
void jf_sim_events_draw(const jf_sim_events *events, uint32_t index, double *values);

#endif
