#include "plugin/NDPluginJFAnalysis.h"

#include <stdexcept>

#include "host/memory.h"
#include "pva/pva.h"

enum { FRAME_ADDRESS };
enum { DEFAULT_QUEUE_SIZE = 20 };
static const double STALL_SECONDS = 5;
/* Of the host's memory and of the driver's pool, for all the frames that are held. */
static const double MEMORY_SHARE = 0.75;
static const char OUT_OF_MEMORY[] = "The IOC ran out of memory, so ";

static NDPluginJFAnalysis &pluginAt(void *context)
{
    return *static_cast<NDPluginJFAnalysis *>(context);
}

/* Told that callbacks block, the base class makes no queue and no threads. */
NDPluginJFAnalysis::NDPluginJFAnalysis(const char *port, int queueSize, int blockingCallbacks,
                                       const char *arrayPort, int arrayAddress, int maxBuffers,
                                       size_t maxMemory, int priority, int stackSize,
                                       int maxThreads)
    : TablePort(port, queueSize > 0 ? queueSize : DEFAULT_QUEUE_SIZE, 1, arrayPort, arrayAddress,
                1 + static_cast<int>(jf_lists_of(&jf_analyser_table).count), maxBuffers, maxMemory,
                asynFloat64ArrayMask, asynFloat64ArrayMask, ASYN_CANBLOCK | ASYN_MULTIDEVICE, 1,
                priority,
                std::max(stackSize, static_cast<int>(epicsThreadGetStackSize(epicsThreadStackBig))),
                maxThreads, true),
      pool_(new ViewPool(this, maxMemory)), listeners_(*this), hostMemory_(jf_host_memory()),
      blocking_(blockingCallbacks != 0), housekeeper_(priority, [this] { return keepHouse(); })
{
    const jf_host host = {
        this, [](void *self, const jf_result *result) { pluginAt(self).finish(*result); }, nullptr,
        [](void *self) { return pluginAt(self).sources_.finished(); },
        [](void *self, const jf_result *result) { pluginAt(self).send(*result); }};
    jf_error error;
    const PortLock locked(*this);
    latency_ = jf_param_find(&jf_analyser_table, "Latency", &error);
    epicsTimeGetCurrent(&startTime_);
    spotTable_ = jf_spot_table_offer(port, &error);
    analyser_ = spotTable_ ? jf_analyser_create(&host, &error) : nullptr;
    jf_served served = jf_serve_analyser(analyser_);
    setpoints_ = analyser_ ? jf_setpoints_create(port, &served, &error) : nullptr;
    const jf_reflection_listener reflections = {
        this,
        [](void *self, const jf_reflection_list *list) { pluginAt(self).sendReflections(*list); },
        nullptr, nullptr};
    if (!setpoints_ || !jf_listen_for_reflections(analyser_, reflections, &error))
        throw std::runtime_error(error.text);
    jf_analyser_use_network(analyser_, &jf_pva_network);
    jf_analyser_listen_for_hits(
        analyser_, [](void *self, const jf_hit_list *list) { pluginAt(self).sendEvents(*list); },
        this);
    getIntegerParam(NDPluginDriverQueueSize, &queueSize);
    jf_analyser_set_queue_size(analyser_, queueSize);
    limitStandardPvs(maxThreads);
    pNDArrayPool = pool_;
    setStringParam(NDPluginDriverPluginType, "NDPluginJFAnalysis");
    setStringParam(NDDriverVersion, JF_VERSION);
    setIntegerParam(NDPluginDriverBlockingCallbacks, blocking_);
    serve(served);
    {
        const Unlocked unlocked(*this);
        const auto post = [](void *self, const jf_snapshot *snapshot) {
            pluginAt(self).display(snapshot);
        };
        if (!jf_analyser_post_with(analyser_, post, &error))
            throw std::runtime_error(error.text);
    }
    DriverWatch::watchAll([this] { housekeeper_.wake(); });
    connectToArrayPort();
}

void NDPluginJFAnalysis::halt()
{
    setArrayInterrupt(0);
}

/* A disabled plugin stays connected, so that a writer behind it still gets every frame. */
asynStatus NDPluginJFAnalysis::connectToArrayPort()
{
    const asynStatus status = TablePort::connectToArrayPort();
    return status == asynSuccess && listens_ ? setArrayInterrupt(1) : status;
}

void NDPluginJFAnalysis::destroyServed()
{
    housekeeper_.stop();
    keepHouse();
    endings_.abandon();
    jf_setpoints_stop(setpoints_);
    jf_analyser_destroy(analyser_);
    sources_.displayed(HUGE_VAL);
    const PortLock locked(*this);
    isSilent_ = true;
}

int NDPluginJFAnalysis::placeInChain() const
{
    return chainLengthTo(*this);
}

bool NDPluginJFAnalysis::hasFramesUnderWay()
{
    asynNDArrayDriver *driver = driverUpstreamOf(*this);
    return driver && sources_.othersHoldFrames(driver);
}

/* The base class's sorting thread never ends, and the plugins downstream are destroyed at exit. */
asynStatus NDPluginJFAnalysis::doCallbacksGenericPointer(void *array, int reason, int address)
{
    const auto alone = listeners_.holdList();
    return isSilent_ || isOutOfTime()
               ? asynSuccess
               : TablePort::doCallbacksGenericPointer(array, reason, address);
}

bool NDPluginJFAnalysis::queueIsFull()
{
    bool full = false;
    whileServing([&] { full = !blocking_ && jf_analyser_queue_free(analyser_) == 0; });
    return full;
}

/* NDPluginScatter marks an array that another plugin can take instead, and reads the mark back. */
void NDPluginJFAnalysis::driverCallback(asynUser *user, void *array)
{
    if (user->auxStatus == asynOverflow && (!enabled_ || queueIsFull()))
        return;
    user->auxStatus = asynSuccess;
    NDArray &given = *static_cast<NDArray *>(array);
    whileServing([&] {
        if (!pool_->isBehind(given))
            take(given, false);
        else if (enabled_)
            alarm(sourceRow_,
                  "NDArrayPort leads back to this plugin, whose own arrays are ignored");
    });
}

void NDPluginJFAnalysis::alarm(const jf_param &row, const char *start, const char *rest) noexcept
{
    jf_error error;
    jf_error_set(&error, "%s%s", start, rest);
    jf_analyser_note_write(analyser_, &row, &error);
}

/* For what the analyser calls. A failure may come with every frame, so it is not logged. */
template <class Work>
bool NDPluginJFAnalysis::attempt(const char *consequence, Work work) noexcept
{
    try {
        work();
        return true;
    } catch (const std::exception &) {
        alarm(outputRow_, OUT_OF_MEMORY, consequence);
        return false;
    }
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
static void placeOnDetector(jf_frame &frame, const DriverWatch::ArrayPlace &place)
{
    if (place.width < int64_t{frame.offset_x} + frame.width ||
        place.height < int64_t{frame.offset_y} + frame.height)
        return;
    frame.detector_width = place.width;
    frame.detector_height = place.height;
    frame.uncut_width = place.uncutWidth;
    frame.uncut_height = place.uncutHeight;
}

static bool isLast(const DriverWatch::ArrayPlace &place)
{
    return place.origin && place.origin->image_number + 1 == place.origin->acquisition.images;
}

/* A driver whose pool is used up loses frames uncounted, or crashes. A view's own pool holds none
 * of its pixels, so it is the driver's that counts. */
static double poolLimitOf(const NDArray &array)
{
    const size_t bytes =
        (array.pDriver ? array.pDriver->pNDArrayPool : array.pNDArrayPool)->getMaxMemory();
    return bytes > 0 ? static_cast<double>(bytes) : HUGE_VAL;
}

/* On the detector's thread. Unless callbacks block, it takes no lock that others hold for long. */
void NDPluginJFAnalysis::take(NDArray &array, bool repeat)
{
    const bool enabled = enabled_, blocking = blocking_ || repeat;
    if (!enabled && !listeners_.mayBeAny(FRAME_ADDRESS))
        return;
    try {
        sources_.arrive(array.pDriver);
    } catch (const std::bad_alloc &) {
        jf_analyser_count_dropped(analyser_, 1);
        return noteLoss();
    }
    DriverWatch::ArrayPlace place = DriverWatch::lookUp(array);
    const UpstreamChanges changes = changesUpstreamOf(*this);
    const bool mayBeLast = repeat || isLast(place);
    jf_frame frame = frameOf(array);
    jf_statement stillValid;
    placeOnDetector(frame, place);
    changes.markWhatIsLost(place.region, frame);
    if (place.origin) {
        changes.applyTo(*place.origin, stillValid);
        frame.origin = &*place.origin;
    }
    frame.readout = place.readout;
    frame.repeat = repeat;
    frame.skip = !enabled || (!repeat && isTooSoon());
    array.reserve();
    if (!handOver(frame, place, blocking)) {
        sources_.leave(array.pDriver, false);
        array.release();
    }
    if (blocking && mayBeLast)
        jf_analyser_drain(analyser_);
    else if (blocking)
        sources_.awaitEmpty();
}

/* False if the analyser does not hold the frame. */
bool NDPluginJFAnalysis::handOver(jf_frame &frame, const DriverWatch::ArrayPlace &place,
                                  bool blocking) noexcept
{
    attempt("a frame's attributes were not read", [&] {
        jf_frame_read_attributes(&frame, analyser_, &attributeRows_, attributeOf, frame.owner);
    });
    if (frame.repeat)
        return jf_analyser_submit(analyser_, &frame);
    const std::lock_guard alone(handingOver_);
    endings_.follow(analyser_, place);
    const bool isHeld = blocking ? jf_analyser_submit(analyser_, &frame) : enqueue(frame);
    if (endings_.look(analyser_)) /* behind a queue, the acquisition may have ended already */
        housekeeper_.wake();
    return isHeld;
}

bool NDPluginJFAnalysis::enqueue(const jf_frame &frame)
{
    const double memory = std::min(hostMemory_, poolLimitOf(*static_cast<NDArray *>(frame.owner)));
    const jf_queueing outcome = jf_analyser_enqueue(analyser_, &frame, MEMORY_SHARE * memory);
    if (outcome == JF_QUEUED_OVERDUE)
        housekeeper_.wake();
    if (outcome == JF_NOT_QUEUED)
        noteLoss();
    return outcome != JF_NOT_QUEUED;
}

/* The counters need the port's lock, which a stalled plugin downstream may be keeping. */
void NDPluginJFAnalysis::noteLoss()
{
    uncountedLosses_++;
    housekeeper_.wake();
}

void NDPluginJFAnalysis::countLost() noexcept
{
    if (uncountedLosses_ == 0)
        return;
    const PortLock locked(*this);
    const uint64_t frames = uncountedLosses_.exchange(0);
    increase(NDPluginDriverDroppedArrays, frames);
    increase(NDPluginDriverDroppedOutputArrays, frames);
    alarm(lossRow_, "Frames were lost: the plugins downstream took none until no more could be "
                    "held. DroppedOutputArrays counts them");
}

bool NDPluginJFAnalysis::lookForEnd() noexcept
{
    const std::lock_guard alone(handingOver_);
    return endings_.look(analyser_);
}

/* True if it should be called again soon. */
bool NDPluginJFAnalysis::keepHouse() noexcept
{
    while (jf_analyser_pass_on_overdue(analyser_))
        countLost();
    countLost();
    return lookForEnd();
}

void NDPluginJFAnalysis::catchUp()
{
    lookForEnd();
}

void NDPluginJFAnalysis::finish(const jf_result &result) noexcept
{
    const HeldArray array(static_cast<NDArray *>(result.frame.owner));
    sources_.leave(array->pDriver, true);
}

void NDPluginJFAnalysis::send(const jf_result &result) noexcept
{
    if (jf_result_vetoed(&result)) {
        attempt("the PVs are behind", [&] {
            const PortLock locked(*this);
            countFrame(result);
            followsVeto_ = true;
        });
        return;
    }
    attempt("a frame may not have been passed on", [&] { sendFrame(result); });
    const ArrayStamp stamp(*static_cast<NDArray *>(result.frame.owner));
    sendLists(result, [&](NDArray &array) { stamp.putOn(array); });
}

void NDPluginJFAnalysis::increase(int param, uint64_t by)
{
    int count = 0;
    getIntegerParam(param, &count);
    setIntegerParam(
        param, static_cast<int>(std::min<int64_t>(count + static_cast<int64_t>(by), INT32_MAX)));
}

/* NDAttributesFile may name our results. They are this frame's only while it is read, so that the
 * PVs go on showing the frame that the waveforms show. */
void NDPluginJFAnalysis::addOwnAttributes(NDArray &array, const jf_result &result)
{
    if (pAttributeList->count() == 0)
        return;
    for (const TableParams::Row &row : params_->rows())
        if (row.param->role == JF_RESULT)
            params_->set(row, {jf_row_number(&jf_analyser_table, row.param, &result.scalars), ""});
    attempt("a frame lacks NDAttributesFile's attributes", [&] {
        pAttributeList->updateValues();
        copyAttributes(*pAttributeList, *array.pAttributeList);
    });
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
        increase(NDPluginDriverDroppedArrays);
    latest_ = ArrayStamp(*input);
}

/* Call with the port's lock held. Once memory is short it is better that the one writer loses
 * arrays than that all do. */
void NDPluginJFAnalysis::awaitWriters(int address)
{
    bool isStalled = false;
    const char *blocked = listeners_.awaitWriters(address, [&](const char *writer, double seconds) {
        if (seconds > STALL_SECONDS && !std::exchange(isStalled, true))
            alarm(stallRow_, "Frames are being held, since this file writer takes none: ", writer);
        return !jf_analyser_is_nearly_full(analyser_) && !isOutOfTime();
    });
    if (isStalled)
        jf_analyser_note_write(analyser_, &stallRow_, nullptr);
    if (blocked)
        alarm(writerRow_, "A file writer cannot keep up, and loses arrays: see DroppedArrays of ",
              blocked);
}

/* Call with the port's lock held. False if a writer waits for frames that are not passed on. */
bool NDPluginJFAnalysis::checkArrayCallbacks()
{
    int passesOn = 0;
    const char *writer = nullptr;
    getIntegerParam(NDArrayCallbacks, &passesOn);
    if (!passesOn)
        attempt("the writers were not checked",
                [&] { writer = listeners_.capturingWriter(FRAME_ADDRESS); });
    if (writer)
        alarm(lossRow_, "With ArrayCallbacks off, no frames reach the capturing writer ", writer);
    return !writer;
}

void NDPluginJFAnalysis::notePoolFull(const char *consequence)
{
    increase(NDPluginDriverDroppedOutputArrays);
    alarm(outputRow_, "The plugin's pool is at maxMemory, or the IOC is out of memory, so ",
          consequence);
}

/* With no memory for a view, the array goes on as it came. */
void NDPluginJFAnalysis::sendFrame(const jf_result &result)
{
    auto *input = static_cast<NDArray *>(result.frame.owner);
    HeldArray converted, view;
    pool_->follow(*input);
    attempt("a frame was passed on without its results", [&] {
        converted = result.converted ? makeConverted(*pool_, result) : nullptr;
        view = pool_->view(converted ? converted.get() : input, [&](AttributeRefill &attributes) {
            addResultAttributes(attributes, *params_, result);
        });
    });
    const PortLock locked(*this);
    attempt("a writer was not waited for", [&] { awaitWriters(FRAME_ADDRESS); });
    countFrame(result);
    if (!checkArrayCallbacks())
        increase(NDPluginDriverDroppedOutputArrays);
    if (result.converted && !converted)
        notePoolFull("a frame was passed on unconverted");
    if (view)
        addOwnAttributes(*view, result);
    int disordered = 0;
    getIntegerParam(NDPluginDriverDisorderedArrays, &disordered);
    endProcessCallbacks((view ? std::move(view) : holdArray(input)).release(), false, false);
    if (std::exchange(followsVeto_, false)) /* the base class takes a gap in the ids for disorder */
        setIntegerParam(NDPluginDriverDisorderedArrays, disordered);
}

/* For a list that belongs to no one frame. */
void NDPluginJFAnalysis::numberByItself(NDArray &array, uint32_t &count)
{
    latest_.putOn(array);
    array.uniqueId = static_cast<int>(++count);
}

void NDPluginJFAnalysis::sendEvents(const jf_hit_list &list) noexcept
{
    jf_result result;
    jf_result_of_events(&result, &list);
    sendLists(result, [&](NDArray &array) {
        numberByItself(array, eventArrays_);
        describeEvents(array, list);
    });
}

void NDPluginJFAnalysis::sendReflections(const jf_reflection_list &list) noexcept
{
    jf_result result;
    jf_result_of_reflections(&result, &list);
    sendLists(result, [&](NDArray &array) {
        numberByItself(array, reflectionArrays_);
        describeReflections(array, list);
    });
}

template <class Stamp>
void NDPluginJFAnalysis::sendLists(const jf_result &result, Stamp stamp) noexcept
{
    const PortLock locked(*this);
    int wanted = 0;
    getIntegerParam(NDArrayCallbacks, &wanted);
    for (int address = 1; wanted && address <= static_cast<int>(lists_.count); address++)
        if (lists_.at[address - 1]->family & result.families && listeners_.any(address) &&
            !attempt("a list is lost", [&] { sendList(address, result, stamp); }))
            increase(NDPluginDriverDroppedOutputArrays);
}

template <class Stamp>
void NDPluginJFAnalysis::sendList(int address, const jf_result &result, Stamp stamp)
{
    const jf_list_format &list = *lists_.at[address - 1];
    for (size_t part = 0; part < listParts(list, result); part++) {
        awaitWriters(address);
        listeners_.awaitRoom(address, Listeners::Patience::Limited);
        const HeldArray array = makeListPart(*pool_, list, result, part);
        if (!array) {
            notePoolFull("a list is lost");
            continue;
        }
        stamp(*array);
        doCallbacksGenericPointer(array.get(), NDArrayData, address);
    }
}

bool NDPluginJFAnalysis::postSnapshot(const jf_snapshot *snapshot) noexcept
try {
    const jf_frame *frame = jf_snapshot_frame(snapshot);
    const epicsTimeStamp time =
        frame ? epicsTimeStamp{frame->epics_seconds, frame->epics_nanoseconds} : startTime_;
    jf_value latency;
    jf_snapshot_read(snapshot, latency_, &latency);
    {
        const PortLock locked(*this);
        setDoubleParam(NDPluginDriverExecutionTime, latency.number);
        setIntegerParam(NDPluginDriverQueueFree, jf_analyser_queue_free(analyser_));
    }
    const bool hasTable = jf_spot_table_post(spotTable_, snapshot, time);
    params_->post(snapshot, time);
    return hasTable;
} catch (const std::exception &) {
    return false;
}

/* An alarm asks for another display, so only the first failure in a row raises one. */
void NDPluginJFAnalysis::display(const jf_snapshot *snapshot)
{
    const bool failed = !postSnapshot(snapshot);
    if (!std::exchange(displayFailed_, failed) && failed)
        alarm(outputRow_, OUT_OF_MEMORY, "the PVs were behind");
    jf_setpoints_follow(setpoints_);
    sources_.displayed(jf_snapshot_horizon(snapshot));
}
