/* The plugins that a port feeds. Call with that port's lock held. */
#ifndef JF_PLUGIN_LISTENERS_H
#define JF_PLUGIN_LISTENERS_H

#include <NDPluginDriver.h>
#include <map>

/* A plugin whose QueueFree parameter is only a display. It is sure to make room in the end. */
class OwnQueue
{
public:
    virtual bool queueIsFull() = 0;

protected:
    ~OwnQueue() = default;
};

class Listeners
{
public:
    enum class Whom { Writers, Everyone };

    Listeners(asynPortDriver &port, int arrayParam);

    bool any(int address);
    /* Waits, without the lock, until their queues have room. A stock plugin that makes none in
     * time is not waited for again until it does. */
    void awaitRoom(int address, Whom whom);

private:
    struct Plugin {
        NDPluginDriver *driver;
        OwnQueue *ownQueue;
        int queueFreeParam;
        bool writesFiles, stuck;
    };

    template <class Visit>
    void forEachClient(int address, Visit visit);
    void findPlugins();
    static bool isFull(const Plugin &plugin);

    asynPortDriver &port_;
    const int arrayParam_;
    bool searched_ = false;
    std::map<const void *, Plugin> plugins_;
};

#endif
