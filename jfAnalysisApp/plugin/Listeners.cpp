#include "plugin/Listeners.h"

#include <NDPluginFile.h>
#include <dbAccess.h>
#include <dbStaticLib.h>
#include <set>

#include "plugin/TablePort.h"

static const double PATIENCE_SECONDS = 5, POLL_SECONDS = 1e-4;

Listeners::Listeners(asynPortDriver &port, int arrayParam) : port_(port), arrayParam_(arrayParam)
{
}

template <class Visit>
void Listeners::forEachClient(int address, Visit visit)
{
    void *source = port_.getAsynStdInterfaces()->genericPointerInterruptPvt;
    ELLLIST *clients;
    pasynManager->interruptStart(source, &clients);
    for (ELLNODE *node = ellFirst(clients); node; node = ellNext(node)) {
        const auto *client = static_cast<asynGenericPointerInterrupt *>(
            reinterpret_cast<interruptNode *>(node)->drvPvt);
        if (client->pasynUser->reason == arrayParam_ && std::max(client->addr, 0) == address)
            visit(client->userPvt);
    }
    pasynManager->interruptEnd(source);
}

bool Listeners::any(int address)
{
    bool found = false;
    forEachClient(address, [&](const void *) { found = true; });
    return found;
}

/* areaDetector's templates give each of its ports an asyn record with the info item ADType. */
static std::set<std::string> pluginPortNames()
{
    std::set<std::string> names;
    DBENTRY entry;
    dbInitEntry(pdbbase, &entry);
    if (dbFindRecordType(&entry, "asyn") == 0)
        for (long end = dbFirstRecord(&entry); !end; end = dbNextRecord(&entry))
            if (dbFindInfo(&entry, "ADType") == 0 && dbFindField(&entry, "PORT") == 0)
                names.insert(dbGetString(&entry));
    dbFinishEntry(&entry);
    return names;
}

/* A client is only an untyped pointer, so it counts as a plugin if it equals a known one. */
void Listeners::findPlugins()
{
    for (const std::string &name : pluginPortNames()) {
        auto *port = static_cast<asynPortDriver *>(findAsynPortDriver(name.c_str()));
        auto *driver = dynamic_cast<NDPluginDriver *>(port);
        int queueFree;
        if (driver && driver->findParam(NDPluginDriverQueueFreeString, &queueFree) == asynSuccess)
            plugins_[driver] = {driver, dynamic_cast<OwnQueue *>(driver), queueFree,
                                dynamic_cast<NDPluginFile *>(driver) != nullptr, false};
    }
    searched_ = true;
}

bool Listeners::isFull(const Plugin &plugin)
{
    if (plugin.ownQueue)
        return plugin.ownQueue->queueIsFull();
    int room = 1;
    const PortLock locked(*plugin.driver);
    plugin.driver->getIntegerParam(plugin.queueFreeParam, &room);
    return room <= 0;
}

const char *Listeners::awaitRoom(int address, Whom whom, Patience patience)
{
    if (!searched_ && interruptAccept)
        findPlugins();
    const double start = jf_now();
    for (;;) {
        bool waiting = false;
        const char *fullWriter = nullptr;
        forEachClient(address, [&](const void *client) {
            const auto known = plugins_.find(client);
            if (known == plugins_.end() || (whom == Whom::Writers && !known->second.writesFiles))
                return;
            Plugin &plugin = known->second;
            const bool full = isFull(plugin);
            const bool isSure = plugin.ownQueue && patience == Patience::EndlessForOwnQueues;
            plugin.stuck = full && !isSure && (plugin.stuck || jf_now() > start + PATIENCE_SECONDS);
            waiting = waiting || (full && !plugin.stuck);
            if (full && plugin.writesFiles)
                fullWriter = plugin.driver->portName;
        });
        if (!waiting || patience == Patience::None)
            return fullWriter;
        const Unlocked unlocked(port_);
        epicsThreadSleep(POLL_SECONDS);
    }
}
