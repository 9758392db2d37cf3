#include "plugin/Upstream.h"

#include <NDPluginProcess.h>
#include <NDPluginROI.h>
#include <NDPluginTransform.h>
#include <algorithm>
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
    }

    int find(const char *name) const
    {
        int param;
        return port.findParam(name, &param) == asynSuccess ? param : -1;
    }

    int read(int param) const
    {
        int value;
        return param >= 0 && port.getIntegerParam(param, &value) == asynSuccess ? value : 0;
    }

    Region region() const
    {
        Region cut = {};
        for (int dim = 0; dim < 2; dim++) {
            const bool isEnabled = read(enable[dim]);
            (dim ? cut.offsetY : cut.offsetX) =
                static_cast<size_t>(isEnabled ? std::max(read(offset[dim]), 0) : 0);
            cut.binned |= isEnabled && read(binning[dim]) > 1;
            cut.reversed |= read(reverse[dim]) != 0;
        }
        return cut;
    }

    /* An ROI that scales converts twice. */
    int conversions() const
    {
        return (filter >= 0 || scale >= 0) + (read(scale) != 0);
    }

    asynPortDriver &port;
    std::vector<Source> sources; /* NDPluginGather has one at each address */
    const int filter = find(NDPluginProcessEnableFilterString);
    const int transform = find(NDPluginTransformTypeString);
    const int scale = find(NDPluginROIEnableScaleString);
    const int enable[2] = {find(NDPluginROIDim0EnableString), find(NDPluginROIDim1EnableString)};
    const int offset[2] = {find(NDPluginROIDim0MinString), find(NDPluginROIDim1MinString)};
    const int binning[2] = {find(NDPluginROIDim0BinString), find(NDPluginROIDim1BinString)};
    const int reverse[2] = {find(NDPluginROIDim0ReverseString), find(NDPluginROIDim1ReverseString)};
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

/* An array does not say by which of a gathering plugin's sources it came. So it may have been
 * blended or turned on any, but is sure to have been cut only as on all. */
UpstreamChanges either(const UpstreamChanges &one, const UpstreamChanges &other)
{
    const Region &a = one.region, &b = other.region;
    return {one.blendsFrames || other.blendsFrames,
            one.movesPixels || other.movesPixels,
            one.movesRegion || other.movesRegion,
            {std::min(a.offsetX, b.offsetX), std::min(a.offsetY, b.offsetY), a.binned && b.binned,
             a.reversed && b.reversed},
            std::max(one.conversions, other.conversions)};
}

UpstreamChanges changesThrough(const Plugin *plugin, int depth)
{
    if (!plugin || depth > LONGEST_CHAIN)
        return {};
    UpstreamChanges changes = changesThrough(plugin->sources[0], depth + 1);
    for (size_t address = 1; address < plugin->sources.size(); address++)
        if (const Plugin *source = plugin->sources[address])
            changes = either(changes, changesThrough(source, depth + 1));
    changes.blendsFrames |= plugin->read(plugin->filter) != 0;
    const bool moves = plugin->read(plugin->transform) != 0;
    changes.movesPixels |= moves;
    changes.movesRegion |= moves && changes.region.hasOffset();
    changes.conversions += plugin->conversions();
    changes.region = plugin->region().within(changes.region);
    return changes;
}

int lengthThrough(const Plugin *plugin, int depth)
{
    if (!plugin || depth > LONGEST_CHAIN)
        return depth;
    int longest = 0;
    for (const Source &source : plugin->sources)
        longest = std::max(longest, lengthThrough(source, depth + 1));
    return longest;
}

bool leadsBackTo(const Plugin *plugin, const asynPortDriver &wanted, int depth)
{
    if (!plugin || depth > LONGEST_CHAIN)
        return false;
    return &plugin->port == &wanted ||
           std::any_of(plugin->sources.begin(), plugin->sources.end(), [&](const Source &source) {
               return leadsBackTo(source, wanted, depth + 1);
           });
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
    return changesThrough(pluginAt(&port), 0);
}

int chainLengthTo(const asynPortDriver &port)
{
    return lengthThrough(pluginAt(&port), 0);
}

asynNDArrayDriver *driverUpstreamOf(const asynPortDriver &port)
{
    const Plugin *first = pluginAt(&port);
    for (int depth = 0; first && depth < LONGEST_CHAIN; depth++)
        if (const Plugin *source = first->sources[0])
            first = source;
    if (!first)
        return nullptr;
    std::string name;
    const PortLock locked(first->port);
    first->port.getStringParam(first->find(NDPluginDriverArrayPortString), name);
    return dynamic_cast<asynNDArrayDriver *>(
        static_cast<asynPortDriver *>(findAsynPortDriver(name.c_str())));
}

bool liesOnTheWayTo(const asynPortDriver &plugin, const asynPortDriver &port)
{
    return leadsBackTo(pluginAt(&port), plugin, 0);
}

Region Region::within(const Region &outer) const
{
    return {offsetX + outer.offsetX, offsetY + outer.offsetY, binned || outer.binned,
            reversed || outer.reversed};
}

bool Region::hasOffset() const
{
    return offsetX + offsetY > 0;
}

/* The settings may have changed since the array was cut, so its offsets are not put back, and those
 * of an ROI that nothing converts again are believed. */
void UpstreamChanges::markWhatIsLost(const Region &sent, jf_frame &frame) const
{
    const Region due = conversions > 1 ? region.within(sent) : sent;
    frame.binned |= due.binned;
    frame.reversed |= due.reversed;
    frame.lost_offset = frame.offset_x < due.offsetX || frame.offset_y < due.offsetY ||
                        movesRegion || (movesPixels && sent.hasOffset());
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
