/* The displayed frame's spots as one pvAccess NTTable. A host offers its analyser under its port's
 * name, and the start-up command jfSpotTableConfigure gives the table a PV name. */
#ifndef JF_PVA_SPOT_TABLE_H
#define JF_PVA_SPOT_TABLE_H

#include <epicsTime.h>

#include "features/all.h"

typedef struct jf_spot_table jf_spot_table;

JF_BEGIN_C

/* The table lasts as long as the process, since clients may hold it. */
jf_spot_table *jf_spot_table_offer(const char *port, jf_error *error);
/* It does nothing until the table has a name. False if it runs out of memory. */
bool jf_spot_table_post(jf_spot_table *table, const jf_snapshot *snapshot, epicsTimeStamp time);

JF_END_C

#endif
