/* Our ports stop together when the IOC exits, upstream first. So a source has sent its last frame,
 * and a plugin has passed its own on, before those behind them stop. */
#ifndef JF_PLUGIN_STOPS_AT_EXIT_H
#define JF_PLUGIN_STOPS_AT_EXIT_H

#include <algorithm>
#include <atomic>
#include <cmath>
#include <epicsExit.h>
#include <epicsThread.h>
#include <errlog.h>
#include <utility>
#include <vector>

#include "base/base.h"

class StopsAtExit
{
public:
    virtual ~StopsAtExit() = default;

protected:
    void enrol()
    {
        ports().push_back(this);
        stopBeforeNeighbours();
    }

    /* Exit handlers run last first, so this goes before those of every port that exists by now. */
    static void stopBeforeNeighbours()
    {
        epicsAtExit(stopAll, nullptr);
    }

    /* Whether the exit has waited long enough for slow writers to take the frames that are held. */
    static bool isOutOfTime()
    {
        return jf_now() > deadline_;
    }

    virtual void stop() = 0;

    /* 0 for a source, and 1 for a plugin that a driver feeds. */
    virtual int placeInChain() const
    {
        return 0;
    }

    /* Whether other plugins, before or behind it, have frames of its detector in their queues. */
    virtual bool hasFramesUnderWay()
    {
        return false;
    }

private:
    static std::vector<StopsAtExit *> &ports()
    {
        static auto *all = new std::vector<StopsAtExit *>;
        return *all;
    }

    void awaitQueues(double until)
    {
        static const double secondsBetweenLooks = 0.001;
        while (hasFramesUnderWay() && jf_now() < until)
            epicsThreadSleep(secondsBetweenLooks);
    }

    /* A detector that runs on may keep the queues before a plugin full, so they get only half of
     * the time. */
    static void stopAll(void *)
    {
        static const double seconds = 10;
        std::vector<StopsAtExit *> all = std::exchange(ports(), {});
        if (all.empty())
            return;
        deadline_ = jf_now() + seconds;
        std::stable_sort(all.begin(), all.end(), [](const StopsAtExit *a, const StopsAtExit *b) {
            return a->placeInChain() < b->placeInChain();
        });
        for (StopsAtExit *port : all) {
            if (port->placeInChain() > 1)
                port->awaitQueues(deadline_ - seconds / 2);
            port->stop();
        }
        for (StopsAtExit *port : all)
            port->awaitQueues(deadline_);
        if (isOutOfTime())
            errlogPrintf("jfAnalysis: the plugins are still busy after %g s, so the IOC exits "
                         "without the frames that they have queued\n",
                         seconds);
    }

    static inline std::atomic<double> deadline_{HUGE_VAL};
};

#endif
