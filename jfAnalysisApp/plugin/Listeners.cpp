#include "plugin/Listeners.h"

#include <NDPluginFile.h>
#include <dbAccess.h>

#include "plugin/TablePort.h"
#include "plugin/Upstream.h"
#include "plugin/ports.h"

static const double PATIENCE_SECONDS = 5, POLL_SECONDS = 1e-4;
enum { LONGEST_CHAIN = 6 };

/* Gives access to the indices of another plugin's standard parameters. */
struct StandardParams : NDPluginDriver {
    using NDPluginDriver::NDArrayData;
    using NDPluginDriver::NDAutoSave;
    using NDPluginDriver::NDFileCapture;
    using NDPluginDriver::NDFileWriteMode;
    using NDPluginDriver::NDPluginDriverBlockingCallbacks;
    using NDPluginDriver::NDPluginDriverNumThreads;
    using NDPluginDriver::NDPluginDriverQueueFree;
    using NDPluginDriver::NDPluginDriverQueueSize;
};

static int read(NDPluginDriver &driver, int NDPluginDriver::*param)
{
    int value = 0;
    driver.getIntegerParam(driver.*param, &value);
    return value;
}

static bool isCapturing(NDPluginDriver &writer)
{
    return read(writer, &StandardParams::NDFileCapture) ||
           (read(writer, &StandardParams::NDAutoSave) &&
            read(writer, &StandardParams::NDFileWriteMode) == NDFileModeSingle);
}

/* No other thread may walk that port's list meanwhile. */
template <class Visit>
static void forEachClient(asynPortDriver &port, int address, Visit visit)
{
    const int arrayParam = static_cast<asynNDArrayDriver &>(port).*&StandardParams::NDArrayData;
    void *source = port.getAsynStdInterfaces()->genericPointerInterruptPvt;
    ELLLIST *clients;
    pasynManager->interruptStart(source, &clients);
    for (ELLNODE *node = ellFirst(clients); node; node = ellNext(node)) {
        const auto *client = static_cast<asynGenericPointerInterrupt *>(
            reinterpret_cast<interruptNode *>(node)->drvPvt);
        if (client->pasynUser->reason == arrayParam && std::max(client->addr, 0) == address)
            visit(client->userPvt);
    }
    pasynManager->interruptEnd(source);
}

Listeners::Listeners(asynPortDriver &port) : port_(port)
{
}

bool Listeners::any(int address)
{
    const auto alone = holdList();
    bool found = false;
    forEachClient(port_, address, [&](const void *) { found = true; });
    return found;
}

bool Listeners::mayBeAny(int address)
{
    const std::unique_lock alone(walking_, std::try_to_lock);
    return !alone || any(address);
}

std::unique_lock<std::recursive_mutex> Listeners::holdList()
{
    return std::unique_lock(walking_);
}

void Listeners::findPlugins()
{
    for (asynPortDriver *port : areaDetectorPorts())
        if (auto *driver = dynamic_cast<NDPluginDriver *>(port))
            plugins_[driver] = {driver, dynamic_cast<OwnQueue *>(driver),
                                dynamic_cast<NDPluginFile *>(driver) != nullptr, false};
    searched_ = true;
}

/* A client is only an untyped pointer, so it counts as a plugin if it equals a known one. */
Listeners::Fed Listeners::fedBy(asynPortDriver &port, int address)
{
    if (!searched_ && interruptAccept)
        findPlugins();
    Fed fed;
    fed.count = 0;
    const PortLock locked(port);
    const auto alone = holdList();
    forEachClient(port, address, [&](const void *client) {
        const auto known = plugins_.find(client);
        if (known != plugins_.end() && fed.count < fed.plugins.size())
            fed.plugins[fed.count++] = &known->second;
    });
    return fed;
}

/* The arrays that a plugin has queued, and the room left; a blocking one has no limit. */
static std::pair<int, int> queueOf(NDPluginDriver &driver)
{
    const PortLock locked(driver);
    if (read(driver, &StandardParams::NDPluginDriverBlockingCallbacks))
        return {0, INT32_MAX};
    const int room = read(driver, &StandardParams::NDPluginDriverQueueFree);
    return {read(driver, &StandardParams::NDPluginDriverQueueSize) - room, room};
}

/* Without that analyser's lock, which it may hold while it waits for ours. */
const char *Listeners::capturingWriterBehind(const Plugin &analyser)
{
    for (const auto &[client, plugin] : plugins_)
        if (plugin.writesFiles && isCapturing(*plugin.driver) &&
            liesOnTheWayTo(*analyser.driver, *plugin.driver))
            return plugin.driver->portName;
    return nullptr;
}

/* `ahead` arrays are on their way to the plugin already. A second analyser holds its own. */
Listeners::Writers Listeners::writersAt(const Plugin &plugin, int ahead, int depth)
{
    if (depth > LONGEST_CHAIN)
        return {};
    if (plugin.ownQueue)
        return {capturingWriterBehind(plugin), nullptr};
    NDPluginDriver &driver = *plugin.driver;
    const auto [queued, room] = queueOf(driver);
    const int inHand = queued > 0 ? read(driver, &StandardParams::NDPluginDriverNumThreads) : 0;
    Writers found = writersBehind(driver, 0, ahead + queued + inHand, depth + 1);
    if (plugin.writesFiles && isCapturing(driver))
        found.capturing = driver.portName;
    /* Behind another plugin, one more may be in that one's hands. */
    if (found.capturing && room <= ahead + (depth > 0 && queued > 0))
        found.blocked = found.capturing;
    return found;
}

Listeners::Writers Listeners::writersBehind(asynPortDriver &port, int address, int ahead, int depth)
{
    const Fed fed = fedBy(port, address);
    Writers all = {};
    for (size_t i = 0; i < fed.count; i++) {
        const Writers found = writersAt(*fed.plugins[i], ahead, depth);
        all.capturing = all.capturing ? all.capturing : found.capturing;
        all.blocked = all.blocked ? all.blocked : found.blocked;
    }
    return all;
}

const char *Listeners::capturingWriter(int address)
{
    return writersBehind(port_, address, 0, 0).capturing;
}

const char *Listeners::awaitWriters(int address, const GoOn &goOn)
{
    for (const double start = jf_now();;) {
        const char *blocked = writersBehind(port_, address, 0, 0).blocked;
        if (!blocked || !goOn(blocked, jf_now() - start))
            return blocked;
        const Unlocked unlocked(port_);
        epicsThreadSleep(POLL_SECONDS);
    }
}

void Listeners::awaitRoom(int address, Patience patience)
{
    for (const double start = jf_now();;) {
        const Fed fed = fedBy(port_, address);
        bool waiting = false;
        for (size_t i = 0; i < fed.count; i++) {
            Plugin &plugin = *fed.plugins[i];
            const bool full = plugin.ownQueue ? plugin.ownQueue->queueIsFull()
                                              : queueOf(*plugin.driver).second <= 0;
            const bool isSure = plugin.ownQueue && patience == Patience::EndlessForOwnQueues;
            plugin.stuck = full && !isSure && (plugin.stuck || jf_now() > start + PATIENCE_SECONDS);
            waiting = waiting || (full && !plugin.stuck);
        }
        if (!waiting)
            return;
        const Unlocked unlocked(port_);
        epicsThreadSleep(POLL_SECONDS);
    }
}
