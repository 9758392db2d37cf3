#include "plugin/NDPluginJFAnalysis.h"

#include <stdexcept>

enum { FRAME_ADDRESS, FIRST_LIST_ADDRESS };
enum { DEFAULT_QUEUE_SIZE = 20 };

static NDPluginJFAnalysis &pluginAt(void *context)
{
    return *static_cast<NDPluginJFAnalysis *>(context);
}

static int addressOf(const jf_list_use &list)
{
    return FIRST_LIST_ADDRESS + static_cast<int>(&list - jf_lists);
}

static jf_param countFromOne(const char *name, int most)
{
    jf_param row = {};
    row.name = name;
    row.least = 1;
    row.most = std::max(most, 1);
    return row;
}

/* Told that callbacks block, the base class makes no queue and no threads. */
NDPluginJFAnalysis::NDPluginJFAnalysis(const char *port, int queueSize, int blockingCallbacks,
                                       const char *arrayPort, int arrayAddress, int maxBuffers,
                                       size_t maxMemory, int priority, int stackSize,
                                       int maxThreads)
    : TablePort(port, queueSize > 0 ? queueSize : DEFAULT_QUEUE_SIZE, 1, arrayPort, arrayAddress,
                FIRST_LIST_ADDRESS + static_cast<int>(jf_list_count), maxBuffers, maxMemory,
                asynFloat64ArrayMask, asynFloat64ArrayMask, ASYN_CANBLOCK | ASYN_MULTIDEVICE, 1,
                priority,
                std::max(stackSize, static_cast<int>(epicsThreadGetStackSize(epicsThreadStackBig))),
                maxThreads, true),
      pool_(new ViewPool(this, maxMemory)), listeners_(*this, NDArrayData),
      queueSizeRow_(countFromOne("QueueSize", INT32_MAX)),
      threadsRow_(countFromOne("NumThreads", maxThreads)), blocking_(blockingCallbacks != 0)
{
    const jf_host host = {
        this, [](void *self, const jf_result *result) { pluginAt(self).finish(*result, true); },
        [](void *self) { pluginAt(self).display(); },
        [](void *self) { return pluginAt(self).sources_.finished(); }};
    jf_error error;
    const PortLock locked(*this);
    latency_ = jf_param_find(&jf_analyser_table, "Latency", &error);
    epicsTimeGetCurrent(&shownTime_);
    spotTable_ = jf_spot_table_offer(port, &error);
    analyser_ = spotTable_ ? jf_analyser_create(&host, &error) : nullptr;
    if (!analyser_)
        throw std::runtime_error(error.text);
    jf_analyser_listen_for_hits(
        analyser_, [](void *self, const jf_hit_list *list) { pluginAt(self).sendHits(*list); },
        this);
    getIntegerParam(NDPluginDriverQueueSize, &queueSize);
    jf_analyser_set_queue_size(analyser_, queueSize);
    pNDArrayPool = pool_;
    setStringParam(NDPluginDriverPluginType, "NDPluginJFAnalysis");
    setStringParam(NDDriverVersion, JF_VERSION);
    setIntegerParam(NDPluginDriverBlockingCallbacks, blocking_);
    serve(jf_serve_analyser(analyser_));
    connectToArrayPort();
}

void NDPluginJFAnalysis::halt()
{
    setArrayInterrupt(0);
}

void NDPluginJFAnalysis::destroyServed()
{
    jf_analyser_destroy(analyser_);
    sources_.displayed();
}

bool NDPluginJFAnalysis::queueIsFull()
{
    bool full = false;
    whileServing([&] { full = !blocking_ && jf_analyser_queue_free(analyser_) <= 0; });
    return full;
}

/* NDPluginScatter marks an array that another plugin can take instead, and reads the mark back. */
void NDPluginJFAnalysis::driverCallback(asynUser *user, void *array)
{
    if (user->auxStatus == asynOverflow && queueIsFull())
        return;
    user->auxStatus = asynSuccess;
    whileServing([&] { take(*static_cast<NDArray *>(array), false); });
}

/* Only the base class's driverCallback and threads would call it. */
void NDPluginJFAnalysis::processCallbacks(NDArray *)
{
}

bool NDPluginJFAnalysis::isTooSoon()
{
    const double now = jf_now();
    const bool tooSoon = now - lastAnalysed_ < minCallbackTime_;
    if (!tooSoon)
        lastAnalysed_ = now;
    return tooSoon;
}

/* A plugin upstream may have turned or enlarged the frame, and the driver's size is then no use. */
static void placeOnDetector(jf_frame &frame, const Sources::Progress &progress)
{
    if (progress.width < int64_t{frame.offset_x} + frame.width ||
        progress.height < int64_t{frame.offset_y} + frame.height)
        return;
    frame.detector_width = static_cast<uint32_t>(progress.width);
    frame.detector_height = static_cast<uint32_t>(progress.height);
}

void NDPluginJFAnalysis::take(NDArray &array, bool repeat)
{
    jf_frame frame = frameOf(array);
    jf_frame_read_attributes(&frame, analyser_, &attributeRows_, attributeOf, &array);
    const Sources::Progress progress = sources_.arrive(array);
    placeOnDetector(frame, progress);
    frame.repeat = repeat;
    frame.first = progress.first;
    frame.last = progress.last && !repeat;
    frame.skip = !repeat && isTooSoon();

    const bool blocking = blocking_ || repeat;
    array.reserve();
    if (!(blocking ? jf_analyser_submit : jf_analyser_offer)(analyser_, &frame)) {
        jf_result dropped;
        jf_result_unanalysed(&dropped, &frame, JF_FRAME_DROPPED);
        jf_config config;
        jf_analyser_read_config(analyser_, &config);
        dropped.families = jf_list_families(&config) & ~unsigned{JF_HIT_LISTS};
        finish(dropped, false);
    } else if (blocking && (repeat || progress.mayBeLast)) {
        jf_analyser_drain(analyser_);
    } else if (blocking) {
        sources_.awaitEmpty();
    }
}

/* A frame that was not taken is finished on the detector's thread, which must not wait. */
void NDPluginJFAnalysis::finish(const jf_result &result, bool taken) noexcept
{
    const HeldArray array(static_cast<NDArray *>(result.frame.owner));
    guarded(portName, [&] {
        if (jf_result_vetoed(&result))
            return holdBack(result);
        sendFrame(result, taken);
        sendLists(result, nullptr, taken);
    });
    sources_.leave(array->pDriver, taken);
}

void NDPluginJFAnalysis::increment(int param)
{
    int count = 0;
    getIntegerParam(param, &count);
    setIntegerParam(param, count < INT32_MAX ? count + 1 : count);
}

/* NDAttributesFile may name our results. They are this frame's only while it is read, so that the
 * PVs go on showing the frame that the waveforms show. */
void NDPluginJFAnalysis::addOwnAttributes(NDArray &array, const jf_result &result)
{
    if (pAttributeList->count() == 0)
        return;
    for (const TableParams::Row &row : params_->rows())
        if (row.param->role == JF_RESULT)
            params_->set(row, {jf_param_number(row.param, &result.scalars), ""});
    getAttributes(array.pAttributeList);
    for (const TableParams::Row &row : params_->rows())
        if (row.param->role == JF_RESULT)
            params_->set(row, row.shown);
}

/* Call with the port's lock held. The base class keeps the array for ProcessPlugin. */
void NDPluginJFAnalysis::countFrame(const jf_result &result)
{
    auto *input = static_cast<NDArray *>(result.frame.owner);
    beginProcessCallbacks(input);
    if (result.scalars.status == JF_FRAME_DROPPED)
        increment(NDPluginDriverDroppedArrays);
    latest_ = ArrayStamp(*input);
    if (jf_goes_on_display(&result))
        shownTime_ = input->epicsTS;
}

void NDPluginJFAnalysis::holdBack(const jf_result &result)
{
    const PortLock locked(*this);
    countFrame(result);
    followsVeto_ = true;
}

void NDPluginJFAnalysis::sendFrame(const jf_result &result, bool mayWait)
{
    auto *input = static_cast<NDArray *>(result.frame.owner);
    const HeldArray converted = result.converted ? makeConverted(*pool_, result) : nullptr;
    HeldArray view =
        pool_->view(converted ? converted.get() : input, [&](AttributeRefill &attributes) {
            addResultAttributes(attributes, *params_, result);
        });
    const PortLock locked(*this);
    if (mayWait)
        listeners_.awaitRoom(FRAME_ADDRESS, Listeners::Whom::Writers);
    countFrame(result);
    if (result.converted && !converted)
        increment(NDPluginDriverDroppedOutputArrays);
    addOwnAttributes(*view, result);
    int disordered = 0;
    getIntegerParam(NDPluginDriverDisorderedArrays, &disordered);
    endProcessCallbacks(view.release(), false, false);
    if (std::exchange(followsVeto_, false)) /* the base class takes a gap in the ids for disorder */
        setIntegerParam(NDPluginDriverDisorderedArrays, disordered);
}

void NDPluginJFAnalysis::sendHits(const jf_hit_list &list) noexcept
{
    jf_result result;
    jf_result_of_hits(&result, &list);
    guarded(portName, [&] { sendLists(result, &list, true); });
}

void NDPluginJFAnalysis::sendLists(const jf_result &result, const jf_hit_list *hits, bool mayWait)
{
    const PortLock locked(*this);
    int wanted = 0;
    getIntegerParam(NDArrayCallbacks, &wanted);
    for (size_t i = 0; wanted && i < jf_list_count; i++)
        if (jf_lists[i].family & result.families && listeners_.any(addressOf(jf_lists[i])))
            sendList(jf_lists[i], result, hits, mayWait);
}

/* Merged hits belong to no one frame, so their arrays are numbered by themselves. */
void NDPluginJFAnalysis::sendList(const jf_list_use &list, const jf_result &result,
                                  const jf_hit_list *hits, bool mayWait)
{
    const ArrayStamp stamp =
        hits ? latest_ : ArrayStamp(*static_cast<NDArray *>(result.frame.owner));
    for (size_t part = 0; part < listParts(list, result); part++) {
        if (mayWait)
            listeners_.awaitRoom(addressOf(list), Listeners::Whom::Everyone);
        const HeldArray array = makeListPart(*pool_, list, result, part);
        if (!array) {
            increment(NDPluginDriverDroppedOutputArrays);
            continue;
        }
        stamp.putOn(*array);
        if (hits) {
            array->uniqueId = static_cast<int>(++hitArrays_);
            describeHits(*array, *hits);
        }
        doCallbacksGenericPointer(array.get(), NDArrayData, addressOf(list));
    }
}

void NDPluginJFAnalysis::display()
{
    guarded(portName, [&] {
        const PortLock locked(*this);
        jf_value latency;
        jf_analyser_read(analyser_, latency_, &latency);
        setDoubleParam(NDPluginDriverExecutionTime, latency.number);
        setIntegerParam(NDPluginDriverQueueFree, jf_analyser_queue_free(analyser_));
        jf_spot_table_post(spotTable_, analyser_, shownTime_);
        setTimeStamp(&shownTime_);
        params_->post(served_, TableParams::Occasion::Display);
    });
    sources_.displayed();
}

/* Neither change touches the frames that are waiting. */
asynStatus NDPluginJFAnalysis::setQueueing(asynUser *user, int value)
{
    const bool isSize = user->reason == NDPluginDriverQueueSize;
    const jf_param *row = isSize ? &queueSizeRow_ : &threadsRow_;
    const jf_value asked = {static_cast<double>(value), ""};
    jf_error error;
    const bool accepted = jf_param_check(row, &asked, &error);
    const Unlocked unlocked(*this);
    whileServing([&] {
        if (accepted)
            (isSize ? jf_analyser_set_queue_size : jf_analyser_set_least_threads)(analyser_, value);
        jf_analyser_note_write(analyser_, row, accepted ? nullptr : &error);
        const PortLock locked(*this);
        if (accepted)
            setIntegerParam(user->reason, value);
        setIntegerParam(NDPluginDriverQueueFree, jf_analyser_queue_free(analyser_));
        params_->post(served_, TableParams::Occasion::Write);
    });
    return accepted ? asynSuccess : refuse(user, error.text);
}

asynStatus NDPluginJFAnalysis::writeInt32(asynUser *user, epicsInt32 value)
{
    const int param = user->reason;
    if (param == NDPluginDriverQueueSize || param == NDPluginDriverNumThreads)
        return setQueueing(user, value);
    if (param == NDPluginDriverBlockingCallbacks) {
        blocking_ = value != 0;
        setIntegerParam(param, blocking_);
        return callParamCallbacks();
    }
    if (param != NDPluginDriverProcessPlugin)
        return TablePort::writeInt32(user, value);
    if (pPrevInputArray_) {
        const HeldArray array = holdArray(pPrevInputArray_);
        const Unlocked unlocked(*this);
        whileServing([&] { take(*array, true); });
    }
    return asynSuccess;
}

asynStatus NDPluginJFAnalysis::writeFloat64(asynUser *user, epicsFloat64 value)
{
    if (user->reason == NDPluginDriverMinCallbackTime)
        minCallbackTime_ = value;
    return TablePort::writeFloat64(user, value);
}
