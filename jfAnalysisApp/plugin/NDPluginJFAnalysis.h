/* The areaDetector plugin. The analyser queues, orders and counts the frames on threads of its own,
 * so the base class's queue and threads are never used. */
#ifndef JF_PLUGIN_ND_PLUGIN_JF_ANALYSIS_H
#define JF_PLUGIN_ND_PLUGIN_JF_ANALYSIS_H

#include <cmath>

#include "analyser/lists.h"
#include "ioc/spot_table.h"
#include "plugin/Listeners.h"
#include "plugin/Sources.h"
#include "plugin/TablePort.h"
#include "plugin/arrays.h"

class NDPluginJFAnalysis final : public TablePort<NDPluginDriver>, public OwnQueue
{
public:
    NDPluginJFAnalysis(const char *port, int queueSize, int blockingCallbacks,
                       const char *arrayPort, int arrayAddress, int maxBuffers, size_t maxMemory,
                       int priority, int stackSize, int maxThreads);

    void driverCallback(asynUser *user, void *array) override;
    asynStatus writeInt32(asynUser *user, epicsInt32 value) override;
    asynStatus writeFloat64(asynUser *user, epicsFloat64 value) override;
    bool queueIsFull() override;

private:
    void processCallbacks(NDArray *array) override;
    void halt() override;
    void destroyServed() override;

    void take(NDArray &array, bool repeat);
    bool isTooSoon();
    void finish(const jf_result &result, bool taken) noexcept;
    void sendFrame(const jf_result &result, bool mayWait);
    void countFrame(const jf_result &result);
    void holdBack(const jf_result &result);
    void sendHits(const jf_hit_list &list) noexcept;
    void sendLists(const jf_result &result, const jf_hit_list *hits, bool mayWait);
    void sendList(const jf_list_use &list, const jf_result &result, const jf_hit_list *hits,
                  bool mayWait);
    void addOwnAttributes(NDArray &array, const jf_result &result);
    void display();
    void increment(int param);
    asynStatus setQueueing(asynUser *user, int value);

    ViewPool *const pool_;
    Listeners listeners_;
    Sources sources_;
    const jf_param queueSizeRow_, threadsRow_; /* to check the base class's settings with */
    jf_analyser *analyser_ = nullptr;
    jf_spot_table *spotTable_ = nullptr;
    const jf_attribute_rows attributeRows_ = jf_find_attribute_rows();
    const jf_param *latency_ = nullptr;
    /* These four are under the port's lock. */
    epicsTimeStamp shownTime_ = {}; /* of the frame on display */
    ArrayStamp latest_;             /* of the frame last passed on */
    uint32_t hitArrays_ = 0;
    bool followsVeto_ = false;
    /* Copies of parameters, for the detector's thread, which does not take the port's lock. */
    std::atomic<bool> blocking_;
    std::atomic<double> minCallbackTime_{0}, lastAnalysed_{-HUGE_VAL};
};

#endif
