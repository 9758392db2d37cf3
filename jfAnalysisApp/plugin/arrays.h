/* Between NDArrays and the engine's frames and results. */
#ifndef JF_PLUGIN_ARRAYS_H
#define JF_PLUGIN_ARRAYS_H

#include "analyser/lists.h"
#include "plugin/TableParams.h"
#include "plugin/ViewPool.h"

/* An array with no such attribute, or one that is not a number, has no angle. */
jf_frame frameOf(NDArray &array, const char *angleAttribute);
void addResultAttributes(AttributeRefill &attributes, const TableParams &params,
                         const jf_result &result);

/* A list always leaves in at least one array, and every array has the same shape. */
size_t listParts(const jf_list_use &list, const jf_result &result);
/* Null if the pool is exhausted. */
HeldArray makeListPart(ViewPool &pool, const jf_list_use &list, const jf_result &result,
                       size_t part);

#endif
