/* The plugins that a port feeds. Call with that port's lock held. */
#ifndef JF_PLUGIN_LISTENERS_H
#define JF_PLUGIN_LISTENERS_H

#include <NDPluginDriver.h>
#include <map>

/* A plugin whose QueueFree parameter is only a display. */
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
    /* Only a port that no plugin feeds may wait without end, since plugins can form a ring. */
    enum class Patience { None, Limited, EndlessForOwnQueues };

    Listeners(asynPortDriver &port, int arrayParam);

    bool any(int address);
    /* Waits, without the lock, until their queues have room. A plugin that makes none in time is
     * not waited for again until it does. Returns the port of a file writer that is still full, or
     * null. */
    const char *awaitRoom(int address, Whom whom, Patience patience);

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
