/* A worker's side of gathering: it keeps its latest results, and answers whoever asks for them or
 * for its defect sums. A question changes nothing, so it can be asked again, and by several. */
#ifndef JF_FEATURES_CLUSTER_OUTBOX_H
#define JF_FEATURES_CLUSTER_OUTBOX_H

#include "features/cluster/wire.h"

typedef struct jf_outbox jf_outbox;

jf_outbox *jf_outbox_create(jf_error *error);

/* With the features' lock. It takes the remote over; NULL stands for one that was not made. */
void jf_outbox_add(jf_outbox *outbox, jf_remote_result *remote);
/* Takes NULL. */
void jf_outbox_destroy(jf_outbox *outbox);

#endif
