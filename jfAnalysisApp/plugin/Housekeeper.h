/* A thread for the work that a detector's thread must not wait for. */
#ifndef JF_PLUGIN_HOUSEKEEPER_H
#define JF_PLUGIN_HOUSEKEEPER_H

#include <atomic>
#include <epicsEvent.h>
#include <epicsThread.h>
#include <functional>
#include <stdexcept>
#include <utility>

class Housekeeper
{
public:
    /* `work` runs after a wake, and again soon if it returns true. It must not throw. */
    Housekeeper(int priority, std::function<bool()> work) : work_(std::move(work))
    {
        epicsThreadOpts options = EPICS_THREAD_OPTS_INIT;
        options.priority =
            priority > 0 ? static_cast<unsigned>(priority) : epicsThreadPriorityMedium;
        options.stackSize = epicsThreadStackBig;
        options.joinable = true;
        thread_ = epicsThreadCreateOpt(
            "jfHousekeeper", [](void *self) { static_cast<Housekeeper *>(self)->run(); }, this,
            &options);
        if (!thread_)
            throw std::runtime_error("cannot start a thread");
    }

    ~Housekeeper()
    {
        stop();
    }

    void wake()
    {
        woken_.trigger();
    }

    void stop()
    {
        stopping_ = true;
        wake();
        if (thread_)
            epicsThreadMustJoin(std::exchange(thread_, nullptr));
    }

private:
    void run()
    {
        static const double secondsUntilAgain = 0.005;
        for (woken_.wait(); !stopping_;)
            if (work_())
                woken_.wait(secondsUntilAgain);
            else
                woken_.wait();
    }

    const std::function<bool()> work_;
    epicsEvent woken_;
    std::atomic<bool> stopping_{false};
    epicsThreadId thread_;
};

#endif
