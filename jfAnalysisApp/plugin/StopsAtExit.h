/* Our ports stop together when the IOC exits, upstream first. So a source has sent its last frame,
 * and a plugin has passed its own on, before those behind them stop. */
#ifndef JF_PLUGIN_STOPS_AT_EXIT_H
#define JF_PLUGIN_STOPS_AT_EXIT_H

#include <algorithm>
#include <atomic>
#include <cmath>
#include <epicsExit.h>
#include <epicsThread.h>
#include <utility>
#include <vector>

#include "core/base.h"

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

    virtual int placeInChain() const
    {
        return 0;
    }

    /* Whether frames that it passed on may still wait in other plugins' queues. */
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

    static void stopAll(void *)
    {
        static const double secondsForSlowWriters = 10, secondsBetweenLooks = 0.001;
        deadline_ = jf_now() + secondsForSlowWriters;
        std::vector<StopsAtExit *> all = std::exchange(ports(), {});
        std::stable_sort(all.begin(), all.end(), [](const StopsAtExit *a, const StopsAtExit *b) {
            return a->placeInChain() < b->placeInChain();
        });
        for (StopsAtExit *port : all)
            port->stop();
        for (StopsAtExit *port : all)
            while (port->hasFramesUnderWay() && !isOutOfTime())
                epicsThreadSleep(secondsBetweenLooks);
    }

    static inline std::atomic<double> deadline_{HUGE_VAL};
};

#endif
