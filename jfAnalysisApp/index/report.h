/* From refined lattices to what users see. */
#ifndef JF_INDEX_REPORT_H
#define JF_INDEX_REPORT_H

#include "index/fit.h"

/* Fills in all that follows from the solution's fits. `millers` has room for every peak. */
void jf_report(const jf_index_request *request, const jf_reciprocal_spots *spots,
               jf_solution *solution, jf_miller *millers);

#endif
