/* Stands in for this folder's C++ where the build has no pvAccess. */
#include "pva/pva.h"

#ifndef JF_WITH_PVA

static void *refuse(jf_error *error)
{
    jf_error_set(error, "this build has no pvAccess");
    return NULL;
}

static jf_connection *open_link(const char *name, jf_error *error)
{
    (void)name;
    return refuse(error);
}

static jf_stream *open_stream(const char *name, const char *request,
                              const jf_stream_listener *listener, jf_error *error)
{
    (void)name, (void)request, (void)listener;
    return refuse(error);
}

const jf_network jf_pva_network = {.open = open_link};
const jf_stream_calls jf_pva_streams = {.open = open_stream};

jf_share_pv *jf_share_pv_create(const char *name, jf_analyser *analyser, jf_error *error)
{
    (void)name, (void)analyser;
    return refuse(error);
}

void jf_share_pv_close(jf_share_pv *pv)
{
    (void)pv;
}

#endif
