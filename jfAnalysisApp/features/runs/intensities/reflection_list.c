#include "features/runs/intensities/reflection_list.h"

static const char *const columns[] = {
    "h",          "k",     "l",      "crystal",      "place",  "x",
    "y",          "angle", "fitted", "fitted_sigma", "summed", "summed_sigma",
    "partiality", "d",     "flags"};

static size_t row_count(const jf_result *result)
{
    return result->whole ? result->whole->count : 0;
}

static void fill_row(const jf_result *result, size_t row, double *values)
{
    const jf_whole_reflection *own = &result->whole->rows[row];
    const jf_measured_crystal *crystal = &result->whole->crystal;
    const jf_scan scan = crystal->model.scan;
    const bool is_still = scan.step == 0;
    const double correction = jf_correction_of(own, is_still);
    const double to_fitted = own->flags & JF_WHOLE_FITTED ? correction : NAN;
    const double to_summed = own->flags & JF_WHOLE_SUMMED ? correction : NAN;
    *values++ = own->h, *values++ = own->k, *values++ = own->l;
    *values++ = own->crystal;
    *values++ = (double)crystal->place + (is_still ? 0 : own->predicted.z);
    *values++ = own->predicted.x, *values++ = own->predicted.y;
    *values++ = is_still ? NAN : scan.start + own->predicted.z * scan.step;
    *values++ = to_fitted * own->fitted.value, *values++ = to_fitted * own->fitted.sigma;
    *values++ = to_summed * own->summed.value, *values++ = to_summed * own->summed.sigma;
    *values++ = own->partiality, *values++ = own->d, *values = own->flags;
}

const jf_list_format jf_whole_reflection_format = {"reflections",
                                                   columns,
                                                   JF_COUNT(columns),
                                                   row_count,
                                                   fill_row,
                                                   .address = 11,
                                                   .rows_per_array = JF_MOST_LISTED_REFLECTIONS,
                                                   .family = JF_RUN_LISTS};

void jf_result_of_reflections(jf_result *result, const jf_reflection_list *list)
{
    jf_result_unanalysed(result, &(jf_frame){.id = -1}, JF_FRAME_OK);
    result->families = JF_RUN_LISTS;
    result->whole = list;
}
