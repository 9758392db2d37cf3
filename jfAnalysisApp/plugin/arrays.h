/* Between NDArrays and the engine's frames and results. */
#ifndef JF_PLUGIN_ARRAYS_H
#define JF_PLUGIN_ARRAYS_H

#include "features/all.h"
#include "features/runs/intensities/reflection_list.h"
#include "host/attributes.h"
#include "plugin/TableParams.h"
#include "plugin/ViewPool.h"

/* What ties an array to the frame that it was made from. */
struct ArrayStamp {
    ArrayStamp() = default;
    explicit ArrayStamp(const NDArray &of)
        : id(of.uniqueId), seconds(of.timeStamp), time(of.epicsTS)
    {
    }
    void putOn(NDArray &array) const
    {
        array.uniqueId = id;
        array.timeStamp = seconds;
        array.epicsTS = time;
    }

    int id = 0;
    double seconds = 0;
    epicsTimeStamp time = {};
};

jf_frame frameOf(NDArray &array);
/* A jf_attribute_reader for an NDArray. */
double attributeOf(const void *array, const char *name, jf_text_reader *fromText);
void addResultAttributes(AttributeRefill &attributes, const TableParams &params,
                         const jf_result &result);

/* A list always leaves in at least one array, and every array has the same shape. */
size_t listParts(const jf_list_format &list, const jf_result &result);
/* These two give null if the pool is exhausted. A part has no id or time stamp yet. */
HeldArray makeListPart(ViewPool &pool, const jf_list_format &list, const jf_result &result,
                       size_t part);
/* With the id, time stamps and attributes of the raw array. */
HeldArray makeConverted(ViewPool &pool, const jf_result &result);
void describeEvents(NDArray &part, const jf_hit_list &list);
void describeReflections(NDArray &part, const jf_reflection_list &list);

#endif
