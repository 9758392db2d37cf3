#include "plugin/Sources.h"

#include <ADDriver.h>
#include <algorithm>

#include "base/base.h"

Sources::Source::Source(Sources *all, asynNDArrayDriver *from) : owner(all), driver(from)
{
    if (driver && driver->findParam(ADAcquireString, &acquire) != asynSuccess)
        acquire = -1;
}

/* Without the driver's lock: in blocking mode the driver may hold it while it waits for us. */
bool Sources::Source::hasStopped() const
{
    int value;
    return acquire >= 0 && driver->getIntegerParam(acquire, &value) == asynSuccess && !value;
}

void Sources::Source::settle()
{
    const bool wanted = driver && (inFlight > 0 || acquisitions > 0 || undisplayed > 0);
    if (wanted && !counted)
        driver->incrementQueuedArrayCount();
    else if (counted && !wanted)
        driver->decrementQueuedArrayCount();
    counted = wanted;
}

void Sources::arrive(asynNDArrayDriver *driver)
{
    const std::lock_guard guard(lock_);
    Source &source = sources_.try_emplace(driver, this, driver).first->second;
    source.inFlight++;
    inFlight_++;
    source.settle();
}

void Sources::leave(asynNDArrayDriver *driver, bool awaitsDisplay)
{
    const std::lock_guard guard(lock_);
    Source &source = sources_.find(driver)->second;
    source.inFlight--;
    if (awaitsDisplay)
        source.undisplayed = jf_now();
    source.settle();
    if (--inFlight_ == 0)
        emptied_.notify_all();
}

void Sources::displayed(double horizon)
{
    const std::lock_guard guard(lock_);
    for (auto &[driver, source] : sources_) {
        if (source.undisplayed < horizon)
            source.undisplayed = 0;
        source.settle();
    }
}

bool Sources::finished()
{
    const std::lock_guard guard(lock_);
    const auto stopped = [](const auto &entry) {
        return entry.second.undisplayed > 0 && entry.second.hasStopped();
    };
    return inFlight_ == 0 && std::any_of(sources_.begin(), sources_.end(), stopped);
}

void Sources::awaitEmpty()
{
    std::unique_lock guard(lock_);
    emptied_.wait(guard, [this] { return inFlight_ == 0; });
}

bool Sources::othersHoldFrames(asynNDArrayDriver *driver)
{
    const std::lock_guard guard(lock_);
    const auto known = sources_.find(driver);
    return driver->getQueuedArrayCount() > (known != sources_.end() && known->second.counted);
}

void *Sources::openAcquisition(asynNDArrayDriver *driver)
{
    const std::lock_guard guard(lock_);
    Source &source = sources_.find(driver)->second;
    source.acquisitions++;
    source.settle();
    return &source;
}

void Sources::abandonAcquisition(void *handle)
{
    Source &source = *static_cast<Source *>(handle);
    const std::lock_guard guard(source.owner->lock_);
    source.acquisitions--;
    source.settle();
}

void Sources::closeAcquisition(void *handle)
{
    Source &source = *static_cast<Source *>(handle);
    const std::lock_guard guard(source.owner->lock_);
    source.acquisitions--;
    source.undisplayed = jf_now();
}
