#include "plugin/Sources.h"

#include <ADDriver.h>
#include <algorithm>
#include <utility>

static int indexOf(asynNDArrayDriver *driver, const char *name)
{
    int index;
    return driver && driver->findParam(name, &index) == asynSuccess ? index : -1;
}

Sources::Source::Source(asynNDArrayDriver *from)
    : driver(from), acquire(indexOf(from, ADAcquireString)),
      imageMode(indexOf(from, ADImageModeString)), images(indexOf(from, ADNumImagesString)),
      imagesDone(indexOf(from, ADNumImagesCounterString)),
      arrayCounter(indexOf(from, NDArrayCounterString)), sizeX(indexOf(from, ADMaxSizeXString)),
      sizeY(indexOf(from, ADMaxSizeYString))
{
}

/* Without the driver's lock: in blocking mode the driver may hold it while it waits for us. */
int Sources::Source::read(int index, int otherwise) const
{
    int value;
    return index >= 0 && driver->getIntegerParam(index, &value) == asynSuccess ? value : otherwise;
}

void Sources::Source::settle()
{
    const bool wanted = driver && (inFlight > 0 || undisplayed);
    if (wanted && !counted)
        driver->incrementQueuedArrayCount();
    else if (counted && !wanted)
        driver->decrementQueuedArrayCount();
    counted = wanted;
}

Sources::Progress Sources::arrive(const NDArray &array)
{
    const std::lock_guard guard(lock_);
    Source &source = sources_.try_emplace(array.pDriver, array.pDriver).first->second;
    source.inFlight++;
    inFlight_++;
    source.settle();

    const int mode = source.read(source.imageMode, ADImageContinuous);
    const int done = source.read(source.imagesDone, 0), images = source.read(source.images, 0);
    /* Behind another plugin's queue, the driver's counters may be those of a later frame. */
    const int64_t behind = int64_t{source.read(source.arrayCounter, 0)} - array.uniqueId;
    const bool series = mode == ADImageMultiple && images > 0;
    Progress progress = {};
    progress.width = source.read(source.sizeX, 0);
    progress.height = source.read(source.sizeY, 0);
    /* Some drivers count a frame only after its callbacks, and so show 0 with the first. */
    const int doneBefore = std::exchange(source.doneAtLastFrame, done);
    progress.first = done > 0 ? doneBefore != 0 && done - behind == 1 : doneBefore > 0;
    progress.last = behind == 0 && series && images > 1 && done == images;
    progress.mayBeLast = mode == ADImageSingle || (series && done >= images - 1);
    return progress;
}

void Sources::leave(asynNDArrayDriver *driver, bool awaitsDisplay)
{
    const std::lock_guard guard(lock_);
    Source &source = sources_.find(driver)->second;
    source.inFlight--;
    source.undisplayed = source.undisplayed || awaitsDisplay;
    source.settle();
    if (--inFlight_ == 0)
        emptied_.notify_all();
}

void Sources::displayed()
{
    const std::lock_guard guard(lock_);
    for (auto &[driver, source] : sources_) {
        source.undisplayed = false;
        source.settle();
    }
}

bool Sources::finished()
{
    const std::lock_guard guard(lock_);
    const auto stopped = [](const auto &entry) {
        return entry.second.undisplayed && !entry.second.read(entry.second.acquire, 1);
    };
    return inFlight_ == 0 && std::any_of(sources_.begin(), sources_.end(), stopped);
}

void Sources::awaitEmpty()
{
    std::unique_lock guard(lock_);
    emptied_.wait(guard, [this] { return inFlight_ == 0; });
}
