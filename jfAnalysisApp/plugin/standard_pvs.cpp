/* The plugin's handling of writes to areaDetector's standard PVs. The base class takes any value,
 * and some would lose frames, spin a thread or fill the IOC's memory. */
#include "plugin/NDPluginJFAnalysis.h"

/* By name, since R3-13 lacks them. */
static const char PRE_ALLOCATE[] = "POOL_PRE_ALLOC_BUFFERS",
                  BUFFERS_TO_ALLOCATE[] = "POOL_NUM_PRE_ALLOC_BUFFERS";

static jf_param limited(const char *name, double least, double most)
{
    jf_param row = {};
    row.name = name;
    row.kind = JF_REAL;
    row.least = least;
    row.most = most;
    return row;
}

void NDPluginJFAnalysis::limitStandardPvs(int maxThreads)
{
    limits_ = {{NDPluginDriverQueueSize, limited("QueueSize", 1, INT32_MAX)},
               {NDPluginDriverNumThreads, limited("NumThreads", 1, std::max(maxThreads, 1))},
               {NDPluginDriverArrayAddr, limited("NDArrayAddress", -1, 65535)},
               {NDPluginDriverMinCallbackTime, limited("MinCallbackTime", 0, 1e12)},
               {NDPluginDriverMaxByteRate, limited("MaxByteRate", 0, 1e18)},
               {NDPluginDriverSortTime, limited("SortTime", 0.001, 60)},
               {NDPluginDriverSortSize, limited("SortSize", 1, 100000)}};
    if (findParam(PRE_ALLOCATE, &preAllocate_) == asynSuccess &&
        findParam(BUFFERS_TO_ALLOCATE, &buffersToAllocate_) == asynSuccess)
        limits_[buffersToAllocate_] = limited("NumPreAllocBuffers", 0, 1000);
}

/* Gives the write the effect on Status that one of our own settings has. */
asynStatus NDPluginJFAnalysis::conclude(asynUser *user, const jf_param &row,
                                        const jf_error *refusal)
{
    params_->noteWrite();
    const Unlocked unlocked(*this);
    whileServing([&] {
        jf_analyser_note_write(analyser_, &row, refusal);
        jf_analyser_await_display(analyser_);
    });
    return refusal ? refuse(user, refusal->text) : asynSuccess;
}

template <class Write>
asynStatus NDPluginJFAnalysis::writeWithinLimits(asynUser *user, double number, Write write)
{
    const auto limit = limits_.find(user->reason);
    if (limit == limits_.end())
        return write();
    const jf_value value = {number, ""};
    jf_error error;
    if (!jf_param_check(&limit->second, &value, &error))
        return conclude(user, limit->second, &error);
    const asynStatus status = write();
    conclude(user, limit->second, nullptr);
    return status;
}

/* Neither change touches the frames that are waiting. */
asynStatus NDPluginJFAnalysis::setQueueing(int param, int value)
{
    setIntegerParam(param, value);
    const Unlocked unlocked(*this);
    whileServing([&] {
        (param == NDPluginDriverQueueSize ? jf_analyser_set_queue_size
                                          : jf_analyser_set_least_threads)(analyser_, value);
    });
    return asynSuccess;
}

/* The frame that is kept for ProcessPlugin goes back to its driver, as with any plugin. */
asynStatus NDPluginJFAnalysis::enable(bool enabled)
{
    enabled_ = enabled;
    setIntegerParam(NDPluginDriverEnableCallbacks, enabled);
    if (!enabled && pPrevInputArray_)
        std::exchange(pPrevInputArray_, nullptr)->release();
    callParamCallbacks();
    listens_ = true;
    const Unlocked unlocked(*this);
    return setArrayInterrupt(1);
}

asynStatus NDPluginJFAnalysis::processAgain()
{
    if (pPrevInputArray_ && enabled_) {
        const HeldArray array = holdArray(pPrevInputArray_);
        const Unlocked unlocked(*this);
        whileServing([&] { take(*array, true); });
    }
    return asynSuccess;
}

asynStatus NDPluginJFAnalysis::preAllocate(asynUser *user, int value)
{
    static const jf_param row = limited("PreAllocBuffers", 0, 1);
    int count = 0;
    getIntegerParam(buffersToAllocate_, &count);
    const double bytes = pArrays[0] ? count * static_cast<double>(pArrays[0]->dataSize) : 0;
    if (bytes <= hostMemory_ / 4) {
        TablePort::writeInt32(user, value);
        return conclude(user, row, nullptr);
    }
    jf_error error;
    jf_error_set(&error, "PreAllocBuffers would take %.0f MB, over a quarter of the host's memory",
                 bytes / 1e6);
    setIntegerParam(preAllocate_, 1); /* its busy record ends when it falls */
    setIntegerParam(preAllocate_, 0);
    return conclude(user, row, &error);
}

asynStatus NDPluginJFAnalysis::writeCheckedInt32(asynUser *user, epicsInt32 value)
{
    const int param = user->reason;
    if (param == NDPluginDriverQueueSize || param == NDPluginDriverNumThreads)
        return setQueueing(param, value);
    if (param == NDPluginDriverEnableCallbacks)
        return enable(value != 0);
    if (param == NDArrayCallbacks) {
        setIntegerParam(param, value);
        checkArrayCallbacks();
        return callParamCallbacks();
    }
    if (param == NDPluginDriverProcessPlugin)
        return processAgain();
    if (param == preAllocate_)
        return preAllocate(user, value);
    if (param == NDPluginDriverBlockingCallbacks) {
        blocking_ = value != 0;
        setIntegerParam(param, blocking_);
        return callParamCallbacks();
    }
    return TablePort::writeInt32(user, value);
}

asynStatus NDPluginJFAnalysis::writeInt32(asynUser *user, epicsInt32 value)
{
    return writeWithinLimits(user, value, [&] { return writeCheckedInt32(user, value); });
}

asynStatus NDPluginJFAnalysis::writeFloat64(asynUser *user, epicsFloat64 value)
{
    return writeWithinLimits(user, value, [&] {
        if (user->reason == NDPluginDriverMinCallbackTime)
            minCallbackTime_ = value;
        return TablePort::writeFloat64(user, value);
    });
}

static bool sendsArrays(const char *port)
{
    asynUser *user = pasynManager->createAsynUser(nullptr, nullptr);
    const bool sends = pasynManager->connectDevice(user, port, 0) == asynSuccess &&
                       pasynManager->findInterface(user, asynGenericPointerType, true);
    pasynManager->freeAsynUser(user);
    return sends;
}

/* The base class would leave the present source for a mistyped one, and say so only in the log. */
asynStatus NDPluginJFAnalysis::writeOctet(asynUser *user, const char *text, size_t count,
                                          size_t *written)
{
    if (user->reason != NDPluginDriverArrayPort)
        return TablePort::writeOctet(user, text, count, written);
    const jf_value port = jf_value_from_chars(text, count);
    jf_error error = {""};
    *written = count;
    if (strcmp(port.text, portName) == 0)
        jf_error_set(&error, "NDArrayPort cannot be %s, which is this plugin itself", port.text);
    else if (!sendsArrays(port.text))
        jf_error_set(&error, "NDArrayPort cannot be \"%s\": no such port sends arrays", port.text);
    else
        TablePort::writeOctet(user, text, count, written);
    return conclude(user, sourceRow_, error.text[0] ? &error : nullptr);
}
