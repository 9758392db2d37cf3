#include "plugin/Endings.h"

/* The driver's count of queued arrays also holds those of plugins that do not feed this one. */
static const double LONGEST_WAIT_SECONDS = 3;

Endings::Endings(Sources &sources) : sources_(sources)
{
}

void Endings::close(jf_analyser *analyser, std::optional<DriverWatch::Ending> ending)
{
    if (!ending)
        return abandon();
    ending->end.done = Sources::closeAcquisition;
    ending->end.context = handle_;
    open_.reset();
    jf_analyser_end_acquisition(analyser, &ending->end);
}

void Endings::abandon()
{
    if (open_)
        Sources::abandonAcquisition(handle_);
    open_.reset();
}

void Endings::follow(jf_analyser *analyser, const DriverWatch::ArrayPlace &place)
{
    const auto &acquisition = place.acquisition;
    if (open_ && acquisition && open_->watch == acquisition->watch &&
        acquisition->serial < open_->serial)
        return;
    if (open_ && open_ != acquisition)
        close(analyser, open_->watch->endingOf(*open_));
    if (!acquisition || !place.origin)
        return;
    if (!open_)
        handle_ = sources_.openAcquisition(&acquisition->watch->driver);
    open_ = acquisition;
    latestNumber_ = place.origin->image_number;
    latestArrival_ = jf_now();
}

bool Endings::look(jf_analyser *analyser)
{
    const auto ending = open_ ? open_->watch->endingOf(*open_) : std::nullopt;
    if (!ending)
        return false;
    const bool mayCome = sources_.othersHoldFrames(&open_->watch->driver) &&
                         jf_now() < latestArrival_ + LONGEST_WAIT_SECONDS;
    if (latestNumber_ != ending->lastNumber && mayCome)
        return true;
    close(analyser, ending);
    return false;
}
