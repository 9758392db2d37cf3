/* Photons, strip clusters and merged hits as tables. New columns go at the end. */
#include "analyser/analyser.h"

static const char *const photon_columns[] = {"x",  "y",  "sum", "v0", "v1", "v2",
                                             "v3", "v4", "v5",  "v6", "v7", "v8"};

/* A gathered result has the counts without the lists. */
static size_t photon_count(const jf_result *result)
{
    return result->photons ? (size_t)result->scalars.photons : 0;
}

static void fill_photon(const jf_result *result, size_t row, double *values)
{
    const jf_photon *own = &result->photons[row];
    *values++ = own->x, *values++ = own->y, *values++ = own->sum;
    for (int i = 0; i < JF_PHOTON_PIXELS; i++)
        values[i] = own->values[i];
}

static const char *const cluster_columns[] = {"module", "first", "width", "charge", "barycentre"};

static size_t cluster_count(const jf_result *result)
{
    return result->clusters ? (size_t)result->scalars.strips.kept : 0;
}

static void fill_cluster(const jf_result *result, size_t row, double *values)
{
    const jf_strip_cluster *own = &result->clusters[row];
    *values++ = own->module, *values++ = own->first, *values++ = own->width;
    *values++ = (double)own->charge, *values = own->barycentre;
}

static const char *const amplitude_columns[] = {"cluster", "module", "strip", "amplitude"};

static size_t amplitude_count(const jf_result *result)
{
    return result->amplitude_count;
}

static size_t cluster_with(const jf_result *result, size_t amplitude)
{
    size_t first = 0, end = cluster_count(result);
    while (end - first > 1) {
        const size_t middle = (first + end) / 2;
        *(result->clusters[middle].amplitudes <= amplitude ? &first : &end) = middle;
    }
    return first;
}

static void fill_amplitude(const jf_result *result, size_t row, double *values)
{
    const size_t place = cluster_with(result, row);
    const jf_strip_cluster *own = &result->clusters[place];
    *values++ = (double)place, *values++ = own->module;
    *values++ = (double)(own->first + row - own->amplitudes), *values = result->amplitudes[row];
}

static size_t hit_count(const jf_result *result)
{
    return result->merged.count;
}

static void fill_hit(const jf_result *result, size_t row, double *values)
{
    jf_event_fill_row(&result->merged.hits[row], values);
}

const jf_list_format jf_photon_format = {"photons", photon_columns, JF_COUNT(photon_columns),
                                         photon_count, fill_photon};
const jf_list_format jf_cluster_format = {"clusters", cluster_columns, JF_COUNT(cluster_columns),
                                          cluster_count, fill_cluster};
const jf_list_format jf_amplitude_format = {
    "amplitudes", amplitude_columns, JF_COUNT(amplitude_columns), amplitude_count, fill_amplitude};
const jf_list_format jf_event_format = {"hits", jf_event_columns, JF_EVENT_COLUMNS, hit_count,
                                        fill_hit};
