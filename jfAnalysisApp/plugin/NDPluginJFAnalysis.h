/* The areaDetector plugin. The analyser queues, orders and counts the frames on threads of its own,
 * so the base class's queue and threads are never used. */
#ifndef JF_PLUGIN_ND_PLUGIN_JF_ANALYSIS_H
#define JF_PLUGIN_ND_PLUGIN_JF_ANALYSIS_H

#include <cmath>

#include "features/all.h"
#include "host/epics/setpoints.h"
#include "plugin/Endings.h"
#include "plugin/Housekeeper.h"
#include "plugin/Listeners.h"
#include "plugin/Sources.h"
#include "plugin/TablePort.h"
#include "plugin/arrays.h"
#include "pva/spot_table.h"

class NDPluginJFAnalysis final : public TablePort<NDPluginDriver>, public OwnQueue
{
public:
    NDPluginJFAnalysis(const char *port, int queueSize, int blockingCallbacks,
                       const char *arrayPort, int arrayAddress, int maxBuffers, size_t maxMemory,
                       int priority, int stackSize, int maxThreads);

    void driverCallback(asynUser *user, void *array) override;
    asynStatus writeInt32(asynUser *user, epicsInt32 value) override;
    asynStatus writeFloat64(asynUser *user, epicsFloat64 value) override;
    asynStatus writeOctet(asynUser *user, const char *text, size_t count, size_t *written) override;
    asynStatus doCallbacksGenericPointer(void *array, int reason, int address) override;
    bool queueIsFull() override;

private:
    void processCallbacks(NDArray *array) override;
    asynStatus connectToArrayPort() override;
    void halt() override;
    void destroyServed() override;
    int placeInChain() const override;
    bool hasFramesUnderWay() override;

    void take(NDArray &array, bool repeat);
    bool isTooSoon();
    bool handOver(jf_frame &frame, const DriverWatch::ArrayPlace &place, bool blocking) noexcept;
    bool enqueue(const jf_frame &frame);
    void noteLoss();
    void countLost() noexcept;
    bool lookForEnd() noexcept;
    bool keepHouse() noexcept;
    void catchUp() override;

    void finish(const jf_result &result) noexcept;
    void send(const jf_result &result) noexcept;
    void sendFrame(const jf_result &result);
    bool checkArrayCallbacks();
    void countFrame(const jf_result &result);
    void sendEvents(const jf_hit_list &list) noexcept;
    void sendReflections(const jf_reflection_list &list) noexcept;
    /* `stamp` gives each array its id and times, and any further attributes. */
    template <class Stamp>
    void sendLists(const jf_result &result, Stamp stamp) noexcept;
    template <class Stamp>
    void sendList(int address, const jf_result &result, Stamp stamp);
    void numberByItself(NDArray &array, uint32_t &count);
    void awaitWriters(int address);
    void addOwnAttributes(NDArray &array, const jf_result &result);
    bool postSnapshot(const jf_snapshot *snapshot) noexcept;
    void display(const jf_snapshot *snapshot);
    void increase(int param, uint64_t by = 1);

    /* Raises Status, as a refused write to that row would. */
    void alarm(const jf_param &row, const char *start, const char *rest = "") noexcept;
    void notePoolFull(const char *consequence);
    template <class Work>
    bool attempt(const char *consequence, Work work) noexcept;

    /* standard_pvs.cpp; all with the port's lock held. */
    void limitStandardPvs(int maxThreads);
    template <class Write>
    asynStatus writeWithinLimits(asynUser *user, double number, Write write);
    asynStatus writeCheckedInt32(asynUser *user, epicsInt32 value);
    asynStatus conclude(asynUser *user, const jf_param &row, const jf_error *refusal);
    asynStatus setQueueing(int param, int value);
    asynStatus enable(bool enabled);
    asynStatus processAgain();
    asynStatus preAllocate(asynUser *user, int value);

    ViewPool *const pool_;
    Listeners listeners_;
    Sources sources_;
    /* Keeps an end behind its frames. Only a detector whose callbacks block waits under it. */
    std::mutex handingOver_;
    Endings endings_{sources_};
    std::map<int, jf_param> limits_; /* of the base class's settings, by parameter */
    int preAllocate_ = -1, buffersToAllocate_ = -1;
    const jf_param sourceRow_ = {}, outputRow_ = {}, writerRow_ = {}, stallRow_ = {},
                   lossRow_ = {}; /* for alarms */
    const double hostMemory_;
    jf_analyser *analyser_ = nullptr;
    jf_setpoints *setpoints_ = nullptr;
    jf_spot_table *spotTable_ = nullptr;
    const jf_attribute_rows attributeRows_ = jf_find_attribute_rows();
    const jf_lists lists_ = jf_lists_of(&jf_analyser_table);
    const jf_param *latency_ = nullptr;
    epicsTimeStamp startTime_ = {}; /* which stamps the results until a frame has come */
    bool displayFailed_ = false;    /* the display thread's */
    /* These are under the port's lock. */
    ArrayStamp latest_; /* of the frame last passed on */
    uint32_t eventArrays_ = 0, reflectionArrays_ = 0;
    bool followsVeto_ = false;
    bool listens_ = false; /* from the first write to EnableCallbacks on */
    /* Copies of parameters, for the detector's thread, which does not take the port's lock. */
    std::atomic<bool> blocking_, enabled_{false};
    std::atomic<double> minCallbackTime_{0}, lastAnalysed_{-HUGE_VAL};
    std::atomic<bool> isSilent_{false};
    std::atomic<uint64_t> uncountedLosses_{0};
    Housekeeper housekeeper_;
};

#endif
