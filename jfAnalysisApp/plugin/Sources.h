/* The detector drivers whose frames the plugin holds. While any frame or acquisition of a driver is
 * not yet on display, the driver counts one queued array, which its WaitForPlugins waits for. */
#ifndef JF_PLUGIN_SOURCES_H
#define JF_PLUGIN_SOURCES_H

#include <asynNDArrayDriver.h>
#include <condition_variable>
#include <map>
#include <mutex>

class Sources
{
public:
    /* Only this call may throw. The others are for drivers that it has met. */
    void arrive(asynNDArrayDriver *driver);
    /* `awaitsDisplay` is false if no display call need follow. */
    void leave(asynNDArrayDriver *driver, bool awaitsDisplay);
    /* Of all that happened before that time. */
    void displayed(double horizon);
    /* Every frame is out, and those not yet on display are of a driver that has stopped. */
    bool finished();
    void awaitEmpty();
    /* For any driver. */
    bool othersHoldFrames(asynNDArrayDriver *driver);

    /* Gives the handle that the next two take. */
    void *openAcquisition(asynNDArrayDriver *driver);
    static void abandonAcquisition(void *handle);
    /* A display call must follow. */
    static void closeAcquisition(void *handle);

private:
    struct Source {
        Source(Sources *all, asynNDArrayDriver *from);
        bool hasStopped() const;
        void settle();

        Sources *owner;
        asynNDArrayDriver *driver;
        int acquire = -1; /* the parameter */
        int inFlight = 0, acquisitions = 0;
        double undisplayed = 0; /* the time of the latest news, if that is not yet on display */
        bool counted = false;
    };

    std::mutex lock_;
    std::condition_variable emptied_;
    std::map<asynNDArrayDriver *, Source> sources_;
    int inFlight_ = 0;
};

#endif
