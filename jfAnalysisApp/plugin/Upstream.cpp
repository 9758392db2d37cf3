#include "plugin/Upstream.h"

#include <NDPluginProcess.h>
#include <NDPluginTransform.h>
#include <atomic>
#include <map>

#include "plugin/TablePort.h"
#include "plugin/ports.h"

namespace
{
/* Plugins can form a ring. */
enum { LONGEST_CHAIN = 8 };

struct Plugin;
using Source = std::atomic<const Plugin *>; /* null for a driver */

struct Plugin {
    explicit Plugin(asynPortDriver &own) : port(own), sources(static_cast<size_t>(own.maxAddr))
    {
        port.findParam(NDPluginProcessEnableFilterString, &filter);
        port.findParam(NDPluginTransformTypeString, &transform);
    }

    bool isOn(int param) const
    {
        int value;
        return param >= 0 && port.getIntegerParam(param, &value) == asynSuccess && value != 0;
    }

    asynPortDriver &port;
    std::vector<Source> sources; /* NDPluginGather has one at each address */
    int filter = -1, transform = -1;
};

/* It is filled during start-up, and lasts as long as the plugins do. */
std::map<const void *, Plugin> &plugins()
{
    static auto *all = new std::map<const void *, Plugin>;
    return *all;
}

const Plugin *pluginAt(const void *port)
{
    const auto known = plugins().find(port);
    return known == plugins().end() ? nullptr : &known->second;
}

void followSources(Plugin &plugin)
{
    const auto onName = [](void *source, asynUser *, char *name, size_t, int) {
        *static_cast<Source *>(source) = pluginAt(findAsynPortDriver(name));
    };
    const PortLock locked(plugin.port);
    int param;
    plugin.port.findParam(NDPluginDriverArrayPortString, &param);
    for (int address = 0; address < plugin.port.maxAddr; address++) {
        Source &source = plugin.sources[static_cast<size_t>(address)];
        std::string name;
        plugin.port.getStringParam(address, param, name);
        onName(&source, nullptr, name.data(), name.size(), 0);
        subscribe<asynOctet>(plugin.port, address, asynOctetType, param, onName, &source);
    }
}

void addChanges(const Plugin *plugin, int depth, UpstreamChanges &changes)
{
    if (!plugin || depth > LONGEST_CHAIN)
        return;
    changes.blendsFrames |= plugin->isOn(plugin->filter);
    changes.movesPixels |= plugin->isOn(plugin->transform);
    for (const Source &source : plugin->sources)
        addChanges(source, depth + 1, changes);
}
} // namespace

void followUpstreamPlugins()
{
    for (asynPortDriver *port : areaDetectorPorts())
        if (dynamic_cast<NDPluginDriver *>(port))
            plugins().try_emplace(port, *port);
    for (auto &[port, plugin] : plugins())
        followSources(plugin);
}

UpstreamChanges changesUpstreamOf(const asynPortDriver &port)
{
    UpstreamChanges changes = {};
    addChanges(pluginAt(&port), 0, changes);
    return changes;
}

void UpstreamChanges::applyTo(jf_origin &origin, jf_statement &spare) const
{
    if (blendsFrames)
        origin.doubt = "NDPluginProcess upstream has EnableFilter on, and blends several images";
    if (!movesPixels || !origin.acquisition.statement)
        return;
    spare = *origin.acquisition.statement;
    spare.value[JF_BEAM_X] = spare.value[JF_BEAM_Y] = NAN;
    origin.acquisition.statement = &spare;
}
