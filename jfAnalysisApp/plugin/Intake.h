/* Stands between a detector's thread and everything that could make it wait. That thread only adds
 * its frame to a list, which a thread of the intake's own hands on in order. */
#ifndef JF_PLUGIN_INTAKE_H
#define JF_PLUGIN_INTAKE_H

#include <cmath>
#include <condition_variable>
#include <epicsThread.h>
#include <functional>
#include <mutex>
#include <vector>

#include "plugin/DriverWatch.h"
#include "plugin/Upstream.h"

class Intake
{
public:
    struct Arrival {
        jf_frame frame;
        DriverWatch::Sighting sighting;
        UpstreamChanges changes;
        bool mayBeLast;
        bool isUnwanted; /* it came while the plugin was disabled */
        bool isLost;     /* there was no room for its array, so only its description is kept */
    };
    /* Called on the intake's thread, with no lock held. They must not throw. */
    struct Calls {
        std::function<void(Arrival &)> take;
        std::function<void(uint64_t frames)> lose;
        /* Whenever no frame is left, and after a nudge. True asks for another call soon. */
        std::function<bool()> look;
    };

    Intake(int priority, Calls calls);
    ~Intake();

    /* False if its array would take the intake past `mostBytes`, or there is no memory. */
    bool push(Arrival arrival, double mostBytes) noexcept;
    void noteLoss();
    void nudge();
    /* Waits until the frames pushed so far have been handed on. */
    void flush();
    /* Hands on the rest, and ends the thread. */
    void stop();

    int backlog();
    bool isNearlyFull();

private:
    void run();
    void rest(std::unique_lock<std::mutex> &guard);
    void handOn(std::unique_lock<std::mutex> &guard, Arrival &arrival);

    const Calls calls_;
    std::mutex lock_;
    std::condition_variable work_, progress_;
    std::vector<Arrival> incoming_;
    uint64_t pushed_ = 0, done_ = 0, lost_ = 0;
    double bytes_ = 0, mostBytes_ = HUGE_VAL;
    bool stopping_ = false, nudged_ = false;
    epicsThreadId thread_;
};

#endif
