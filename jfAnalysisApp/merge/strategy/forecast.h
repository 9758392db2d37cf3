/* What any sweep of whole degrees would make of the data, in one group. */
#ifndef JF_MERGE_STRATEGY_FORECAST_H
#define JF_MERGE_STRATEGY_FORECAST_H

#include "merge/strategy/draw.h"
#include "merge/strategy/goniometer.h"

/* What has been merged already. If that is in another group than the forecast's, it is the angles
 * that tell which reflections have been measured. */
typedef struct jf_measured {
    const jf_uniques *uniques;
    bool is_same_group;
    double degrees;          /* of all the frames that gave them */
    double covered[JF_TURN]; /* how often each degree was passed, with the crystal as it now lies */
} jf_measured;

typedef struct jf_forecast {
    double completeness, observations; /* at present; both for each possible reflection */
    double drawn, missing;             /* the sample, and those of it that are still to measure */
    uint32_t recorded[JF_TURN + 1];    /* its observations before each angle */
    uint16_t missed[JF_TURN + 1][JF_TURN]; /* those that a range from a start would leave missing */
} jf_forecast;

typedef struct jf_promise {
    double completeness, multiplicity;
} jf_promise;

/* The forecast starts from zeros. `measured` may be NULL. The time goes with `points`, which is
 * about how many of the lattice's are followed. */
bool jf_make_forecast(const jf_placed_group *placed, const jf_goniometer *goniometer,
                      const jf_measured *measured, size_t points, jf_forecast *forecast,
                      jf_error *error);
/* The start is from 0 to 359, and the range may be several turns. */
jf_promise jf_promise_of(const jf_forecast *forecast, int start, int range);

#endif
