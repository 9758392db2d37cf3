#include "pva/guarded_pv.h"

#include <algorithm>
#include <pv/createRequest.h>

#include "pva/access.h"

namespace pva = epics::pvAccess;
namespace pvd = epics::pvData;

/* The server owns the requesters, which own the channels and their operations. */
class GuardedPV::Channel final : public pva::Channel, public std::enable_shared_from_this<Channel>
{
public:
    Channel(std::shared_ptr<GuardedPV> served, const pva::ChannelProvider::shared_pointer &provider,
            const std::string &name, const pva::ChannelRequester::shared_pointer &requester)
        : pv(std::move(served)), right(name, pv->suffix_, requester->getPeerInfo().get()),
          provider_(provider), name_(name), requester_(requester)
    {
    }

    const std::shared_ptr<GuardedPV> pv;
    const ReadRight right;

private:
    pva::ChannelProvider::shared_pointer getProvider() override
    {
        return provider_.lock();
    }

    std::string getRemoteAddress() override
    {
        return name_;
    }

    std::string getChannelName() override
    {
        return name_;
    }

    pva::ChannelRequester::shared_pointer getChannelRequester() override
    {
        return requester_.lock();
    }

    void destroy() override
    {
    }

    /* Anyone may know the type, as of a record. */
    void getField(const pva::GetFieldRequester::shared_pointer &asker, const std::string &) override
    {
        asker->getDone(pvd::Status(), pv->latest()->getStructure());
    }

    pva::ChannelGet::shared_pointer
    createChannelGet(const pva::ChannelGetRequester::shared_pointer &asker,
                     const pvd::PVStructurePtr &request) override;
    pva::Monitor::shared_pointer createMonitor(const pva::MonitorRequester::shared_pointer &asker,
                                               const pvd::PVStructurePtr &request) override;

    const pva::ChannelProvider::weak_pointer provider_;
    const std::string name_;
    const pva::ChannelRequester::weak_pointer requester_;
};

class GuardedPV::Get final : public pva::ChannelGet, public std::enable_shared_from_this<Get>
{
public:
    Get(std::shared_ptr<Channel> channel, const pva::ChannelGetRequester::shared_pointer &asker,
        const pvd::PVStructure &request)
        : fields(*channel->pv->latest(), request), channel_(std::move(channel)), asker_(asker)
    {
    }

    const pvd::PVRequestMapper fields;

private:
    void get() override
    {
        const auto asker = asker_.lock();
        if (!asker)
            return;
        const pvd::PVStructurePtr reply = fields.buildRequested();
        const auto filled = std::make_shared<pvd::BitSet>();
        const bool allowed = channel_->right.isHeld();
        if (allowed)
            fields.copyBaseToRequested(*channel_->pv->latest(), pvd::BitSet().set(0), *reply,
                                       *filled);
        asker->getDone(allowed ? pvd::Status() : pvd::Status::error(ReadRight::denial),
                       shared_from_this(), reply, filled);
    }

    pva::Channel::shared_pointer getChannel() override
    {
        return channel_;
    }

    void cancel() override
    {
    }

    void lastRequest() override
    {
    }

    void destroy() override
    {
    }

    const std::shared_ptr<Channel> channel_;
    const pva::ChannelGetRequester::weak_pointer asker_;
};

/* As in Channel Access, one that may not read stays open, and goes on when it may. */
class GuardedPV::Monitor final : public pva::MonitorFIFO
{
public:
    Monitor(std::shared_ptr<Channel> channel, const pva::MonitorRequester::shared_pointer &asker,
            const pvd::PVStructurePtr &request)
        : MonitorFIFO(asker, request), channel_(std::move(channel))
    {
    }

    void offer(const Value &value)
    {
        if (channel_->right.isHeld())
            post(*value, pvd::BitSet().set(0));
    }

private:
    const std::shared_ptr<Channel> channel_;
};

pva::ChannelGet::shared_pointer
GuardedPV::Channel::createChannelGet(const pva::ChannelGetRequester::shared_pointer &asker,
                                     const pvd::PVStructurePtr &request)
try {
    const auto get = std::make_shared<Get>(shared_from_this(), asker, *request);
    if (!get->fields.warnings().empty())
        asker->message(get->fields.warnings(), pvd::warningMessage);
    asker->channelGetConnect(pvd::Status(), get, get->fields.requested());
    return get;
} catch (const std::runtime_error &failure) { /* it asks for none of the fields */
    asker->channelGetConnect(pvd::Status::error(failure.what()), nullptr, nullptr);
    return nullptr;
}

pva::Monitor::shared_pointer
GuardedPV::Channel::createMonitor(const pva::MonitorRequester::shared_pointer &asker,
                                  const pvd::PVStructurePtr &request)
{
    const auto monitor = std::make_shared<Monitor>(shared_from_this(), asker, request);
    monitor->open(pv->latest()->getStructure());
    monitor->notify();
    pv->subscribe(monitor);
    if (!right.isHeld())
        asker->message(ReadRight::denial, pvd::errorMessage);
    return monitor;
}

GuardedPV::GuardedPV(std::string suffix, Value first)
    : suffix_(std::move(suffix)), value_(std::move(first))
{
}

void GuardedPV::post(const Value &value)
{
    std::vector<std::shared_ptr<Monitor>> open;
    std::unique_lock locked(lock_);
    value_ = value;
    for (const std::weak_ptr<Monitor> &each : monitors_)
        if (auto monitor = each.lock())
            open.push_back(std::move(monitor));
    locked.unlock();
    for (const std::shared_ptr<Monitor> &monitor : open) {
        monitor->offer(value);
        monitor->notify();
    }
}

/* The first value is queued under the lock, so that it cannot follow a later one. */
void GuardedPV::subscribe(const std::shared_ptr<Monitor> &monitor)
{
    const auto hasEnded = [](const std::weak_ptr<Monitor> &each) { return each.expired(); };
    std::unique_lock locked(lock_);
    monitors_.erase(std::remove_if(monitors_.begin(), monitors_.end(), hasEnded), monitors_.end());
    monitors_.push_back(monitor);
    monitor->offer(value_);
    locked.unlock();
    monitor->notify();
}

GuardedPV::Value GuardedPV::latest()
{
    const std::lock_guard locked(lock_);
    return value_;
}

pva::Channel::shared_pointer
GuardedPV::connect(const pva::ChannelProvider::shared_pointer &provider, const std::string &name,
                   const pva::ChannelRequester::shared_pointer &requester)
{
    return std::make_shared<Channel>(shared_from_this(), provider, name, requester);
}

/* It is served for as long as the server runs, which then closes the channels itself. */
void GuardedPV::disconnect(bool, const pva::ChannelProvider *)
{
}
