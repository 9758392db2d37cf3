/* A pool that also lends views: arrays with attributes of their own over another array's pixels.
 * Plugins downstream allocate from it too, so it must never be deleted. */
#ifndef JF_PLUGIN_VIEW_POOL_H
#define JF_PLUGIN_VIEW_POOL_H

#include <NDArray.h>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "plugin/AttributeRefill.h"

struct ReleaseArray {
    void operator()(NDArray *array) const
    {
        array->release();
    }
};
/* One reference to an array. */
using HeldArray = std::unique_ptr<NDArray, ReleaseArray>;

inline HeldArray holdArray(NDArray *array)
{
    array->reserve();
    return HeldArray(array);
}

class ViewPool : public NDArrayPool
{
public:
    ViewPool(asynNDArrayDriver *owner, size_t maxMemory);

    /* A view with a copy of the parent's attributes, and those that `addMore` gives. It holds the
     * parent until it is released. */
    HeldArray view(NDArray *parent, const std::function<void(AttributeRefill &)> &addMore);
    /* As alloc, but it may throw without harm. Null if the pool is exhausted. */
    HeldArray allocate(int dimensions, size_t *sizes, NDDataType_t type, size_t bytes = 0,
                       void *pixels = nullptr);
    /* Says where the owner's arrays now come from. */
    void follow(const NDArray &input);
    /* Whether the array was made from one of this pool's, by way of any number of plugins. */
    bool isBehind(const NDArray &array) const;

protected:
    NDArray *createArray() override;
    void onAllocateArray(NDArray *array) override;
    void onReleaseArray(NDArray *released) override;

private:
    struct Array;
    Array *takeIdleView();

    std::mutex idleLock_;
    Array *idle_ = nullptr;
    std::atomic<asynNDArrayDriver *> source_; /* of the latest parent */
    std::atomic<NDArrayPool *> upstream_{nullptr};
    std::atomic<Array *> spare_{nullptr};
};

#endif
