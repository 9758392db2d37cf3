#include "plugin/AttributeRefill.h"

#include <cstring>
#include <utility>

void setAttribute(NDAttributeList &list, const char *name, const char *meaning,
                  NDAttrDataType_t type, void *value)
{
    if (NDAttribute *present = list.find(name))
        present->setValue(value);
    else
        list.add(new NDAttribute(name, meaning, NDAttrSourceDriver, "Driver", type, value));
}

static void copyAttribute(NDAttribute &given, NDAttribute *kept, NDAttributeList &list)
{
    NDAttribute *copied = given.copy(kept);
    if (!kept)
        list.add(copied);
}

void copyAttributes(NDAttributeList &source, NDAttributeList &list)
{
    for (NDAttribute *given = source.next(nullptr); given; given = source.next(given))
        copyAttribute(*given, list.find(given->getName()), list);
}

AttributeRefill::AttributeRefill(NDAttributeList &list) : list_(list), next_(list.next(nullptr))
{
}

AttributeRefill::~AttributeRefill()
{
    removeRest();
}

void AttributeRefill::removeRest()
{
    while (next_)
        list_.remove(std::exchange(next_, list_.next(next_))->getName());
}

/* The next attribute if it differs only in its value. Otherwise null, from then on. */
NDAttribute *AttributeRefill::reuse(const char *name, const char *meaning, const char *source,
                                    NDAttrDataType_t type)
{
    if (next_ && next_->getDataType() == type && strcmp(next_->getName(), name) == 0 &&
        strcmp(next_->getDescription(), meaning) == 0 && strcmp(next_->getSource(), source) == 0)
        return std::exchange(next_, list_.next(next_));
    removeRest();
    return nullptr;
}

void AttributeRefill::copy(NDAttributeList &source)
{
    for (NDAttribute *given = source.next(nullptr); given; given = source.next(given)) {
        NDAttribute *kept = reuse(given->getName(), given->getDescription(), given->getSource(),
                                  given->getDataType());
        copyAttribute(*given, kept, list_);
    }
}

void AttributeRefill::add(const char *name, const char *meaning, NDAttrDataType_t type, void *value)
{
    if (NDAttribute *kept = reuse(name, meaning, "Driver", type))
        kept->setValue(value);
    else
        setAttribute(list_, name, meaning, type, value);
}

void AttributeRefill::add(const char *name, const char *meaning, epicsInt32 value)
{
    add(name, meaning, NDAttrInt32, &value);
}

void AttributeRefill::add(const char *name, const char *meaning, double value)
{
    add(name, meaning, NDAttrFloat64, &value);
}
