/* A request that goes to the end of a port's queue, to tell when the writes before it are done. */
#ifndef JF_PLUGIN_QUEUE_MARKER_H
#define JF_PLUGIN_QUEUE_MARKER_H

#include <asynDriver.h>
#include <epicsEvent.h>

#include "host/epics/start_up.h"

/* It may stay queued, so it must last as long as the port. */
class QueueMarker
{
public:
    void holdStartUp(const char *port)
    {
        port_ = port;
        jf_start_up_await(&writes_);
    }

private:
    static void await(void *context, double seconds)
    {
        auto *self = static_cast<QueueMarker *>(context);
        self->user_ = pasynManager->createAsynUser(
            [](asynUser *user) { static_cast<epicsEvent *>(user->userPvt)->trigger(); }, nullptr);
        self->user_->userPvt = &self->reached_;
        if (pasynManager->connectDevice(self->user_, self->port_, 0) == asynSuccess &&
            pasynManager->queueRequest(self->user_, asynQueuePriorityLow, 0) == asynSuccess)
            self->reached_.wait(seconds);
    }

    const char *port_ = nullptr;
    asynUser *user_ = nullptr;
    epicsEvent reached_;
    jf_first_writes writes_ = {await, this, nullptr};
};

#endif
