/* A monitor of an NTNDArray PV. It takes each update's pixels over without copying them. */
#include <atomic>
#include <memory>
#include <mutex>
#include <pv/configuration.h>
#include <pv/createRequest.h>
#include <pv/pvAccess.h>

#include "pva/ntndarray.h"

namespace pva = epics::pvAccess;

namespace
{

using Pixels = pvd::shared_vector<const void>;

/* Buffers go back to pvAccess when their frames are out, since fresh pages are slow to fill. */
class Spares
{
public:
    void keep(Pixels &pixels)
    {
        const std::lock_guard locked(lock_);
        if (count_ < JF_COUNT(spares_))
            spares_[count_++].swap(pixels);
    }

    Pixels take()
    {
        const std::lock_guard locked(lock_);
        Pixels spare;
        if (count_ > 0)
            spare.swap(spares_[--count_]);
        return spare;
    }

private:
    std::mutex lock_;
    Pixels spares_[4];
    size_t count_ = 0;
};

struct HeldPixels {
    Pixels pixels;
    std::shared_ptr<Spares> home;
};

class Receiver final : public pva::ChannelRequester,
                       public pva::MonitorRequester,
                       public std::enable_shared_from_this<Receiver>
{
public:
    Receiver(const char *request, const jf_stream_listener &listener)
        : request_(pvd::createRequest(request)), listener_(listener)
    {
    }

    /* No call reaches the listener afterwards. */
    void close()
    {
        pva::MonitorPtr ended;
        const std::lock_guard locked(lock_);
        isOpen_ = false;
        ended.swap(monitor_);
    }

    std::string getRequesterName() override
    {
        return "jfAnalysis";
    }

    void channelCreated(const pvd::Status &, const pva::Channel::shared_pointer &) override
    {
    }

    /* pvAccess crashes if a channel connects while its monitor is being made. So that is done here,
     * on the thread that connects it. A monitor follows later connections by itself. */
    void channelStateChange(const pva::Channel::shared_pointer &channel,
                            pva::Channel::ConnectionState state) override
    {
        if (state != pva::Channel::CONNECTED || hasConnected_.exchange(true))
            return;
        const pva::MonitorPtr monitor = channel->createMonitor(shared_from_this(), request_);
        const std::lock_guard locked(lock_);
        if (isOpen_)
            monitor_ = monitor;
    }

    void monitorConnect(const pvd::Status &status, const pva::MonitorPtr &monitor,
                        const pvd::StructureConstPtr &) override
    {
        if (!status.isSuccess())
            return tell(false, status.getMessage().c_str());
        tell(true, "");
        monitor->start();
    }

    void monitorEvent(const pva::MonitorPtr &monitor) override
    {
        for (pva::MonitorElement::Ref element(monitor); element; ++element) {
            jf_error error;
            if (!explained(&error, [&] { return pass(*element); }))
                tellUnreadable(error.text);
        }
    }

    void unlisten(const pva::MonitorPtr &) override
    {
        tell(false, "its server ended the subscription");
    }

    void channelDisconnect(bool) override
    {
        tell(false, "the connection broke");
    }

private:
    void tell(bool isUp, const char *cause)
    {
        const std::lock_guard locked(lock_);
        if (isOpen_)
            listener_.connection(listener_.context, isUp, cause);
    }

    void tellUnreadable(const char *cause)
    {
        const std::lock_guard locked(lock_);
        if (isOpen_)
            listener_.unreadable(listener_.context, cause);
    }

    static bool hasNewPixels(const pva::MonitorElement &element)
    {
        const size_t value = element.pvStructurePtr->getSubFieldT("value")->getFieldOffset();
        return element.changedBitSet->get(0) ||
               element.changedBitSet->get(static_cast<pvd::uint32>(value));
    }

    void takePixels(pvd::PVScalarArray &stored, jf_frame &frame)
    {
        auto held = std::make_unique<HeldPixels>(HeldPixels{{}, spares_});
        Pixels spare = spares_->take();
        stored.getAs(held->pixels);
        if (spare.original_type() != held->pixels.original_type()) {
            auto none = pvd::ScalarTypeFunc::allocArray(held->pixels.original_type(), 0);
            spare = pvd::freeze(none);
        }
        stored.putFrom(spare);
        frame.data = held->pixels.data();
        frame.bytes = held->pixels.size();
        frame.owner = held.release();
    }

    bool pass(const pva::MonitorElement &element)
    {
        const pvd::PVStructure &array = *element.pvStructurePtr;
        const pvd::PVScalarArrayPtr stored = pixelsOf(array);
        jf_update update = {{}, {}, !element.overrunBitSet->isEmpty(), attributeOfUpdate, &array};
        const std::lock_guard locked(lock_);
        if (!isOpen_)
            return true;
        if (stored && hasNewPixels(element)) {
            update.frame = describeFrame(array, stored->getScalarArray()->getElementType());
            takePixels(*stored, update.frame);
        }
        listener_.update(listener_.context, &update);
        return true;
    }

    const pvd::PVStructurePtr request_;
    const jf_stream_listener listener_;
    const std::shared_ptr<Spares> spares_ = std::make_shared<Spares>();
    std::atomic_bool hasConnected_ = false;
    std::mutex lock_;
    bool isOpen_ = true;
    pva::MonitorPtr monitor_; /* made and ended without the lock, since both may call back */
};

} // namespace

struct jf_stream {
    jf_stream(const char *name, const char *request, const jf_stream_listener &listener)
        : receiver(std::make_shared<Receiver>(request, listener))
    {
        pva::ClientFactory::start();
        provider = pva::ChannelProviderRegistry::clients()->createProvider(
            "pva", pva::ConfigurationBuilder().push_env().build());
        channel = provider ? provider->createChannel(name, receiver) : nullptr;
        if (!channel)
            throw std::runtime_error("pvAccess's client did not start");
    }

    const std::shared_ptr<Receiver> receiver;
    pva::ChannelProvider::shared_pointer provider;
    pva::Channel::shared_pointer channel;
};

static jf_stream *openStream(const char *name, const char *request,
                             const jf_stream_listener *listener, jf_error *error)
{
    return explained(error, [&] { return new jf_stream(name, request, *listener); });
}

static void closeStream(jf_stream *stream)
{
    stream->receiver->close();
    delete stream;
}

static void releasePixels(void *owner)
{
    const std::unique_ptr<HeldPixels> held(static_cast<HeldPixels *>(owner));
    held->home->keep(held->pixels);
}

const jf_stream_calls jf_pva_streams = {openStream, closeStream, releasePixels};
