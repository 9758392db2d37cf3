#include "features/runs/serial/rates.h"

#include <string.h>

enum { TREND_POINTS_A_WINDOW = 10 };

void jf_rates_begin(void *work, double width)
{
    jf_rates *rates = work;
    const int32_t window = rates->window;
    (void)width;
    memset(rates, 0, sizeof *rates);
    rates->window = window;
    rates->trend.places_a_point = JF_MAX(window / TREND_POINTS_A_WINDOW, 1);
}

static void count(jf_rate_counts counts[JF_SORTS], jf_rated_frame frame, double sign)
{
    for (int sort = 0; sort < JF_SORTS; sort++)
        if (sort == frame.sort || sort == JF_SORT_ALL) {
            counts[sort].frames += sign;
            counts[sort].hits += sign * frame.hit;
            counts[sort].indexed += sign * frame.indexed;
        }
}

static uint8_t sort_of(bool has_split, double split)
{
    if (!has_split || isnan(split))
        return JF_SORT_ALL;
    return split == 0 ? JF_SORT_OFF : JF_SORT_ON;
}

void jf_rates_add(void *work, int64_t place, jf_frame_outcome outcome, const jf_result *result)
{
    if (!jf_is_judged(outcome))
        return;
    jf_rates *rates = work;
    const bool hit = outcome == JF_OUTCOME_HIT;
    jf_rated_frame *frame = &rates->latest[rates->added % rates->window];
    if (rates->added++ >= rates->window)
        count(rates->rolling, *frame, -1);
    *frame = (jf_rated_frame){sort_of(result->frame.has_split, result->frame.split), hit,
                              hit && result->scalars.index.indexed};
    count(rates->rolling, *frame, 1);
    count(rates->totals, *frame, 1);
    jf_trend_add(&rates->trend, place, (double[JF_TREND_FIGURES]){100 * hit, 100 * frame->indexed});
}

static void make_blank(jf_rate_counts counts[JF_SORTS], uint8_t sort)
{
    count(counts, (jf_rated_frame){sort, .hit = true}, -1);
    count(counts, (jf_rated_frame){sort, .hit = false}, 1);
}

void jf_rates_take_back(void *work, const jf_sparse_hit *hit)
{
    jf_rates *rates = work;
    const uint8_t sort = sort_of(hit->has_split, hit->split);
    make_blank(rates->totals, sort);
    jf_trend_amend(&rates->trend, hit->place, 1, -100);
    if (rates->added - hit->turn > rates->window)
        return;
    rates->latest[hit->turn % rates->window].hit = false;
    make_blank(rates->rolling, sort);
}

void jf_rates_read_state(const jf_rates *rates, jf_rate_state *state)
{
    memcpy(state->totals, rates->totals, sizeof state->totals);
    for (int sort = 0; sort < JF_SORTS; sort++) {
        const jf_rate_counts *counts = &rates->rolling[sort];
        state->hit_rate[sort] = 100 * counts->hits / fmax(counts->frames, 1);
        state->index_rate[sort] = 100 * counts->indexed / fmax(counts->frames, 1);
    }
}
