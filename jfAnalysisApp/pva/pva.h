/* pvAccess for the C of the IOCs. These files move messages and arrays, and decide nothing. In a
 * build without pvAccess each call fails with a sentence that says so. */
#ifndef JF_PVA_PVA_H
#define JF_PVA_PVA_H

#include "features/cluster/network.h"
#include "host/subscriber.h"

typedef struct jf_share_pv jf_share_pv;

JF_BEGIN_C

/* Remote procedure calls, for a gatherer. */
extern const jf_network jf_pva_network;
/* Monitors of NTNDArray PVs, for a subscriber. */
extern const jf_stream_calls jf_pva_streams;

/* Serves the PV that answers gatherers. Call it before iocInit. */
jf_share_pv *jf_share_pv_create(const char *name, jf_analyser *analyser, jf_error *error);
/* Waits for the answers in progress; the analyser is not touched afterwards. Takes NULL. */
void jf_share_pv_close(jf_share_pv *pv);

JF_END_C

#endif
