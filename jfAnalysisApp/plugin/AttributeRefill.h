/* Gives a recycled array its attributes anew. NDAttributeList searches all of its names for each
 * one that is added, and allocates it; while they come in the order that they had, this does
 * neither. */
#ifndef JF_PLUGIN_ATTRIBUTE_REFILL_H
#define JF_PLUGIN_ATTRIBUTE_REFILL_H

#include <NDAttributeList.h>

/* NDAttributeList's own add and copy allocate under its lock, and keep the lock if that throws. */
void setAttribute(NDAttributeList &list, const char *name, const char *meaning,
                  NDAttrDataType_t type, void *value);
void copyAttributes(NDAttributeList &source, NDAttributeList &list);

class AttributeRefill
{
public:
    explicit AttributeRefill(NDAttributeList &list);
    /* Removes those that were not given again. */
    ~AttributeRefill();

    void copy(NDAttributeList &source);
    void add(const char *name, const char *meaning, epicsInt32 value);
    void add(const char *name, const char *meaning, double value);

private:
    void add(const char *name, const char *meaning, NDAttrDataType_t type, void *value);
    NDAttribute *reuse(const char *name, const char *meaning, const char *source,
                       NDAttrDataType_t type);
    void removeRest();

    NDAttributeList &list_;
    NDAttribute *next_;
};

#endif
