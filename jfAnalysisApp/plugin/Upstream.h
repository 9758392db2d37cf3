/* The plugins between a detector's driver and one of ours. An array does not show what they have
 * done to it, so their settings are followed instead. */
#ifndef JF_PLUGIN_UPSTREAM_H
#define JF_PLUGIN_UPSTREAM_H

#include <asynNDArrayDriver.h>

#include "jfAnalysis.h"
#include "model/acquisition.h"

/* What an array's dimensions should say. ADCore's conversion of the data type resets them. */
struct Region {
    size_t offsetX, offsetY;
    bool binned, reversed;

    Region within(const Region &outer) const;
    bool hasOffset() const;
};

struct UpstreamChanges {
    bool blendsFrames; /* NDPluginProcess's filter */
    bool movesPixels;  /* NDPluginTransform */
    bool movesRegion;  /* and that after an ROI */
    Region region;     /* NDPluginROI */
    int conversions;

    void markWhatIsLost(const Region &sent, jf_frame &frame) const;
    /* Takes out of what the driver said of a frame all that no longer holds. The origin may then
     * point to `spare`. */
    void applyTo(jf_origin &origin, jf_statement &spare) const;
};

/* Once, when every port's records are loaded and none has been written. */
void followUpstreamPlugins();
/* Null if the chain starts at none. */
asynNDArrayDriver *driverUpstreamOf(const asynPortDriver &port);
/* The rest take no lock. */
UpstreamChanges changesUpstreamOf(const asynPortDriver &port);
/* The plugins on the longest way from a driver to this one, itself included. */
int chainLengthTo(const asynPortDriver &port);
bool liesOnTheWayTo(const asynPortDriver &plugin, const asynPortDriver &port);

#endif
