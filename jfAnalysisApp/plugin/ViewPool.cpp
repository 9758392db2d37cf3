#include "plugin/ViewPool.h"

#include <algorithm>
#include <utility>

/* The pool keeps one reference to each view for ever. On the base's free list, views and ordinary
 * arrays would replace each other, at the cost of a buffer's allocation for every frame. */
struct ViewPool::Array : NDArray {
    NDArray *parent = nullptr;
    Array *nextIdle = nullptr;
};

ViewPool::ViewPool(asynNDArrayDriver *owner, size_t maxMemory)
    : NDArrayPool(owner, maxMemory), source_(owner)
{
}

NDArray *ViewPool::createArray()
{
    Array *spare = spare_.exchange(nullptr);
    return spare ? spare : new Array;
}

/* The base calls createArray under its lock, and keeps the lock if that throws. */
HeldArray ViewPool::allocate(int dimensions, size_t *sizes, NDDataType_t type, size_t bytes,
                             void *pixels)
{
    if (!spare_)
        delete spare_.exchange(new Array);
    return HeldArray(alloc(dimensions, sizes, type, bytes, pixels));
}

void ViewPool::follow(const NDArray &input)
{
    upstream_ = input.pNDArrayPool;
}

/* The pools upstream may form a ring of their own. */
bool ViewPool::isBehind(const NDArray &array) const
{
    enum { MOST_PLUGINS_IN_A_CHAIN = 32 };
    const auto *pool = dynamic_cast<const ViewPool *>(array.pNDArrayPool);
    for (int i = 0; pool && pool != this && i < MOST_PLUGINS_IN_A_CHAIN; i++)
        pool = dynamic_cast<const ViewPool *>(pool->upstream_.load());
    return pool == this;
}

/* What is made from a frame counts towards the WaitForPlugins of the frame's driver. The base
 * would leave a recycled array its old attributes. */
void ViewPool::onAllocateArray(NDArray *array)
{
    if (!array)
        return;
    array->pDriver = source_;
    array->pAttributeList->clear();
}

void ViewPool::onReleaseArray(NDArray *released)
{
    auto *array = static_cast<Array *>(released);
    if (!array->parent || array->getReferenceCount() > 1)
        return;
    array->pData = nullptr;
    std::exchange(array->parent, nullptr)->release();
    const std::lock_guard guard(idleLock_);
    array->nextIdle = std::exchange(idle_, array);
}

ViewPool::Array *ViewPool::takeIdleView()
{
    {
        const std::lock_guard guard(idleLock_);
        if (idle_)
            return std::exchange(idle_, idle_->nextIdle);
    }
    /* Given any address, the base allocates no pixels. */
    size_t one = 1;
    return static_cast<Array *>(allocate(1, &one, NDUInt8, one, this).release());
}

HeldArray ViewPool::view(NDArray *parent, const std::function<void(AttributeRefill &)> &addMore)
{
    Array *array = takeIdleView();
    HeldArray held = holdArray(array);
    array->parent = holdArray(parent).release();
    if (parent->pDriver)
        source_ = parent->pDriver;
    array->pDriver = source_;
    array->uniqueId = parent->uniqueId;
    array->timeStamp = parent->timeStamp;
    array->epicsTS = parent->epicsTS;
    array->ndims = parent->ndims;
    std::copy_n(parent->dims, ND_ARRAY_MAX_DIMS, array->dims);
    array->dataType = parent->dataType;
    array->dataSize = parent->dataSize;
    array->pData = parent->pData;
    array->codec = parent->codec;
    array->compressedSize = parent->compressedSize;
    AttributeRefill attributes(*array->pAttributeList);
    attributes.copy(*parent->pAttributeList);
    addMore(attributes);
    return held;
}
