/* A read-only PV that obeys access security. pvAccess's SharedPV has no say in gets and monitors.
 */
#ifndef JF_PVA_GUARDED_PV_H
#define JF_PVA_GUARDED_PV_H

#include <memory>
#include <mutex>
#include <pv/pvAccess.h>
#include <pva/server.h>
#include <vector>

/* Add it to a StaticProvider. A value is shared with the clients, so it must never change. */
class GuardedPV final : public pvas::StaticProvider::ChannelBuilder,
                        public std::enable_shared_from_this<GuardedPV>
{
public:
    using Value = epics::pvData::PVStructure::const_shared_pointer;

    /* `suffix` is for ReadRight. */
    GuardedPV(std::string suffix, Value first);
    /* Of the first one's type. A monitor gets it if it may read at that moment. */
    void post(const Value &value);

private:
    class Channel;
    class Get;
    class Monitor;

    std::shared_ptr<epics::pvAccess::Channel>
    connect(const std::shared_ptr<epics::pvAccess::ChannelProvider> &provider,
            const std::string &name,
            const std::shared_ptr<epics::pvAccess::ChannelRequester> &requester) override;
    void disconnect(bool destroy, const epics::pvAccess::ChannelProvider *provider) override;
    Value latest();
    void subscribe(const std::shared_ptr<Monitor> &monitor);

    const std::string suffix_;
    std::mutex lock_; /* for the rest; the server is never notified under it */
    Value value_;
    std::vector<std::weak_ptr<Monitor>> monitors_;
};

#endif
