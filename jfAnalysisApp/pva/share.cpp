/* The PV through which a worker answers gatherers. */
#include <atomic>
#include <memory>
#include <mutex>
#include <pv/pvAccess.h>
#include <pva/sharedstate.h>
#include <shared_mutex>

#include "pva/access.h"
#include "pva/support.h"

namespace
{

/* It is called on the thread of the asker's own connection, so it may take its time. */
class Answerer final : public pvas::SharedPV::Handler
{
public:
    explicit Answerer(jf_analyser *analyser) : analyser_(analyser)
    {
    }

    void onRPC(const pvas::SharedPV::shared_pointer &, pvas::Operation &operation) override
    {
        jf_error error = {"the IOC is stopping"};
        const pvd::PVStructurePtr reply =
            explained(&error, [&] { return answer(operation, &error); });
        if (reply)
            operation.complete(*reply, pvd::BitSet().set(0));
        else
            operation.complete(pvd::Status::error(error.text));
    }

    void close()
    {
        isClosing_ = true;
        const std::unique_lock alone(life_);
    }

private:
    pvd::PVStructurePtr answer(const pvas::Operation &operation, jf_error *error)
    {
        if (!ReadRight(operation.channelName(), JF_SHARE_SUFFIX, operation.peer()).isHeld())
            throw std::runtime_error(ReadRight::denial);
        const jf_bytes request = bytesOf(operation.value());
        const std::shared_lock alive(life_);
        jf_buffer buffer = {};
        jf_bytes reply;
        const bool ok =
            !isClosing_ && jf_analyser_answer(analyser_, request, &buffer, &reply, error);
        const std::unique_ptr<void, decltype(&free)> held(buffer.data, free);
        return ok ? wrapBytes(reply) : nullptr;
    }

    jf_analyser *const analyser_;
    std::atomic<bool> isClosing_{false};
    std::shared_mutex life_;
};

} // namespace

/* The server holds on to it, so it is never freed, but stays in a list. */
struct jf_share_pv {
    std::shared_ptr<Answerer> answerer;
    pvas::StaticProvider provider;
    jf_share_pv *earlier;
};

static jf_share_pv *latest;

jf_share_pv *jf_share_pv_create(const char *name, jf_analyser *analyser, jf_error *error)
{
    return explained(error, [&] {
        auto pv = std::make_unique<jf_share_pv>(
            jf_share_pv{std::make_shared<Answerer>(analyser),
                        pvas::StaticProvider(std::string("jf-") + name), latest});
        pv->provider.add(name, pvas::SharedPV::build(pv->answerer));
        if (!epics::pvAccess::ChannelProviderRegistry::servers()->addSingleton(
                pv->provider.provider(), false))
            throw std::invalid_argument(std::string("the name ") + name + " is in use");
        return latest = pv.release();
    });
}

void jf_share_pv_close(jf_share_pv *pv)
{
    if (pv)
        pv->answerer->close();
}
