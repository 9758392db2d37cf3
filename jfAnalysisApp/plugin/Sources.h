/* The detector drivers whose frames the plugin holds. While any frame of a driver is not yet on
 * display, the driver counts one queued array, which its WaitForPlugins waits for. */
#ifndef JF_PLUGIN_SOURCES_H
#define JF_PLUGIN_SOURCES_H

#include <asynNDArrayDriver.h>
#include <condition_variable>
#include <map>
#include <mutex>

class Sources
{
public:
    /* What a driver's parameters say as one of its frames arrives. */
    struct Progress {
        int width, height; /* of the detector; 0 if not known */
        bool first, last;  /* the frame opens an acquisition, or ends a series */
        bool mayBeLast;
    };

    Progress arrive(const NDArray &array);
    /* `awaitsDisplay` is false if no display call need follow. */
    void leave(asynNDArrayDriver *driver, bool awaitsDisplay);
    void displayed();
    /* Every frame is out, and those not yet on display are of a driver that has stopped. */
    bool finished();
    void awaitEmpty();

private:
    struct Source {
        explicit Source(asynNDArrayDriver *from);
        int read(int index, int otherwise) const;
        void settle();

        asynNDArrayDriver *driver;
        int acquire, imageMode, images, imagesDone, arrayCounter, sizeX, sizeY; /* parameters */
        int inFlight = 0, doneAtLastFrame = -1;
        bool undisplayed = false, counted = false;
    };

    std::mutex lock_;
    std::condition_variable emptied_;
    std::map<asynNDArrayDriver *, Source> sources_;
    int inFlight_ = 0;
};

#endif
