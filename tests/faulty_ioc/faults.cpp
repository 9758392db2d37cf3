/* What the tests add to the example IOC: a driver that sends any array, however ill formed, and an
 * operator new that fails on request. */
#include <asynNDArrayDriver.h>
#include <atomic>
#include <cstring>
#include <dlfcn.h>
#include <execinfo.h>
#include <fstream>
#include <iocsh.h>
#include <pthread.h>

#include "made_array.h"

static std::atomic<int> allocationsLeft{0}; /* the one that takes this to 0 fails */

static bool isOnThePluginsThread()
{
    char thread[16] = "";
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    return strcmp(thread, "jfOutput") == 0 || strcmp(thread, "jfHousekeeper") == 0;
}

/* ADCore's pools and plugins keep their locks if an allocation throws, which we cannot help. */
static bool isADCoresOwn()
{
    void *callers[32];
    for (int i = backtrace(callers, 32); i-- > 0;) {
        Dl_info caller;
        if (dladdr(callers[i], &caller) && caller.dli_sname &&
            (strstr(caller.dli_sname, "NDArrayPool7release") ||
             strstr(caller.dli_sname, "NDPluginDriver14driverCallback")))
            return true;
    }
    return false;
}

void *operator new(size_t bytes)
{
    const bool counts =
        allocationsLeft > 0 && isOnThePluginsThread() && (allocationsLeft > 1 || !isADCoresOwn());
    void *memory = counts && --allocationsLeft == 0 ? nullptr : malloc(bytes ? bytes : 1);
    return memory ? memory : throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void *memory) noexcept
{
    free(memory);
}

[[gnu::noinline]] void operator delete(void *memory, size_t) noexcept
{
    free(memory);
}

class ArrayMaker final : public asynNDArrayDriver
{
public:
    ArrayMaker() : asynNDArrayDriver("MAKER", 1, 0, 0, 0, 0, ASYN_CANBLOCK, 1, 0, 0)
    {
        createParam("SEND", asynParamOctet, &send_);
        createParam("FAIL", asynParamInt32, &fail_);
        setIntegerParam(ADAcquire, 0);
    }

    asynStatus writeInt32(asynUser *, epicsInt32 value) override
    {
        allocationsLeft = value;
        return asynSuccess;
    }

    asynStatus readInt32(asynUser *, epicsInt32 *value) override
    {
        *value = allocationsLeft.exchange(0);
        return asynSuccess;
    }

    /* Sends the array in that file, and returns when every plugin has done with it. */
    asynStatus writeOctet(asynUser *, const char *path, size_t count, size_t *written) override
    {
        NDArray *array = readArray(std::string(path, strnlen(path, count)));
        *written = count;
        if (!array)
            return asynError;
        doCallbacksGenericPointer(array, NDArrayData, 0);
        array->release();
        unlock();
        while (getQueuedArrayCount() > 0)
            epicsThreadSleep(0.001);
        return lock();
    }

private:
    NDArray *readArray(const std::string &path)
    {
        std::ifstream file(path, std::ios::binary);
        made_array made = {};
        size_t one = 1;
        pNDArrayPool->emptyFreeList(); /* so that a sanitizer sees the buffer's true end */
        if (!file.read(reinterpret_cast<char *>(&made), sizeof made))
            return nullptr;
        NDArray *array = pNDArrayPool->alloc(1, &one, NDUInt8, made.bytes, nullptr);
        file.read(static_cast<char *>(array->pData), static_cast<std::streamsize>(made.bytes));
        array->uniqueId = made.id;
        updateTimeStamp(&array->epicsTS);
        array->timeStamp = array->epicsTS.secPastEpoch + 1e-9 * array->epicsTS.nsec;
        array->dataType = static_cast<NDDataType_t>(made.type);
        array->ndims = made.dimensions;
        for (int i = 0; i < made.dimensions; i++)
            array->initDimension(&array->dims[i], made.sizes[i]);
        array->codec.name = made.codec;
        array->compressedSize = made.compressed_bytes;
        if (made.attribute[0])
            array->pAttributeList->add(made.attribute, "", NDAttrInt32, &made.id);
        return array;
    }

    int send_ = 0, fail_ = 0;
};

static void configure(const iocshArgBuf *)
{
    new ArrayMaker;
} // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): asyn keeps the port

static bool addCommand() noexcept
{
    static iocshFuncDef command;
    command.name = "makerConfigure";
    iocshRegister(&command, configure);
    return true;
}

[[maybe_unused]] static const bool added = addCommand();
