/* The plugins that a port feeds. Call with that port's lock held. */
#ifndef JF_PLUGIN_LISTENERS_H
#define JF_PLUGIN_LISTENERS_H

#include <NDPluginDriver.h>
#include <array>
#include <functional>
#include <map>
#include <mutex>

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
    /* Only a port that no plugin feeds may wait without end, since plugins can form a ring. */
    enum class Patience { Limited, EndlessForOwnQueues };
    using GoOn = std::function<bool(const char *writer, double seconds)>;

    explicit Listeners(asynPortDriver &port);

    bool any(int address);
    /* Needs no lock, and never waits. While another thread walks the list, the answer is yes. */
    bool mayBeAny(int address);
    /* asyn lets one thread at a time walk a port's list of clients. Hold this to send an array. */
    std::unique_lock<std::recursive_mutex> holdList();
    /* The port of a file writer that stores what leaves on that address, or null. */
    const char *capturingWriter(int address);
    /* Waits, without the lock, until all their queues have room. A plugin that makes none in time
     * is not waited for again until it does. */
    void awaitRoom(int address, Patience patience);
    /* Waits likewise, while `goOn` says so, until one more array can reach every file writer, also
     * through other plugins. Returns the port of one that it may not reach, or null. */
    const char *awaitWriters(int address, const GoOn &goOn);

private:
    struct Plugin {
        NDPluginDriver *driver;
        OwnQueue *ownQueue;
        bool writesFiles, stuck;
    };
    /* What lies behind a plugin, itself included. */
    struct Writers {
        const char *capturing, *blocked;
    };
    enum { MOST_LISTENERS = 64 };
    struct Fed {
        std::array<Plugin *, MOST_LISTENERS> plugins;
        size_t count;
    };

    void findPlugins();
    Fed fedBy(asynPortDriver &port, int address);
    Writers writersBehind(asynPortDriver &port, int address, int ahead, int depth);
    const char *capturingWriterBehind(const Plugin &analyser);
    Writers writersAt(const Plugin &plugin, int ahead, int depth);

    asynPortDriver &port_;
    std::recursive_mutex walking_;
    bool searched_ = false;
    std::map<const void *, Plugin> plugins_;
};

#endif
