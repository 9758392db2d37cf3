/* Tells the analyser of each acquisition's end, once the frames that are still on their way through
 * other plugins have come. Until then the driver counts a queued array, for WaitForPlugins. One
 * thread at a time may use it. */
#ifndef JF_PLUGIN_ENDINGS_H
#define JF_PLUGIN_ENDINGS_H

#include "features/all.h"
#include "plugin/DriverWatch.h"
#include "plugin/Sources.h"

class Endings
{
public:
    explicit Endings(Sources &sources);

    /* Before each frame is handed to the analyser. */
    void follow(jf_analyser *analyser, const DriverWatch::ArrayPlace &place);
    /* True if it should be called again soon. */
    bool look(jf_analyser *analyser);
    void abandon();

private:
    void close(jf_analyser *analyser, std::optional<DriverWatch::Ending> ending);

    Sources &sources_;
    std::shared_ptr<DriverWatch::Acquisition> open_;
    void *handle_ = nullptr; /* of that, in the sources */
    int64_t latestNumber_ = -1;
    double latestArrival_ = 0;
};

#endif
