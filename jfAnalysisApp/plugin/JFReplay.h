/* The replay driver: an areaDetector driver around the player. */
#ifndef JF_PLUGIN_JF_REPLAY_H
#define JF_PLUGIN_JF_REPLAY_H

#include <ADDriver.h>

#include "host/epics/setpoints.h"
#include "host/player.h"
#include "plugin/Listeners.h"
#include "plugin/TablePort.h"
#include "plugin/ViewPool.h"

class JFReplay final : public TablePort<ADDriver>
{
public:
    JFReplay(const char *port, int maxBuffers, size_t maxMemory, int priority, int stackSize);

    asynStatus writeInt32(asynUser *user, epicsInt32 value) override;

private:
    void halt() override;
    void destroyServed() override;

    jf_player_host playerHost();
    NDArray *allocate(const jf_frame &shape);
    void play(const jf_played &played);
    void describe(NDArray &array);
    void start(asynUser *user);

    ViewPool *const pool_;
    Listeners listeners_;
    jf_player *player_ = nullptr;
    jf_setpoints *setpoints_ = nullptr;
    int plannedImages_ = -1; /* a parameter, since NumImages may be 0 for all */
    asynUser *starter_ = nullptr;
};

#endif
