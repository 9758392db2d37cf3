/* A gatherer's calls to its workers. */
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "pva/support.h"

struct jf_connection final : pvac::ClientChannel::GetCallback {
    explicit jf_connection(const char *pvName) : name(pvName)
    {
    }

    /* The search for a PV slows down as it goes on, so it is begun again after each failure. */
    jf_bytes call(jf_bytes request, double seconds)
    {
        pvac::ClientChannel used = channel ? channel : client.connect(name);
        channel.reset();
        reply = await(used, request, seconds);
        channel = used;
        return bytesOf(*reply);
    }

    void interrupt()
    {
        const std::lock_guard locked(lock);
        isInterrupted = true;
        done.notify_one();
    }

private:
    pvd::PVStructure::const_shared_pointer await(pvac::ClientChannel &used, jf_bytes request,
                                                 double seconds)
    {
        outcome.reset();
        pvac::Operation operation = used.rpc(this, wrapBytes(request));
        std::unique_lock locked(lock);
        done.wait_for(locked, std::chrono::duration<double>(seconds),
                      [this] { return outcome || isInterrupted; });
        if (!outcome) {
            locked.unlock();
            operation.cancel();
            locked.lock();
            done.wait(locked, [this] {
                return outcome.has_value();
            }); /* cancel does not wait for a getDone that has begun */
            throw std::runtime_error("the PV " + name + " was not found, or gave no answer");
        }
        if (outcome->event != pvac::GetEvent::Success || !outcome->value)
            throw std::runtime_error(outcome->message == "Disconnect" ? "the connection broke"
                                                                      : outcome->message);
        return outcome->value;
    }

    void getDone(const pvac::GetEvent &event) override
    {
        const std::lock_guard locked(lock);
        outcome = event;
        done.notify_one();
    }

    const std::string name;
    pvac::ClientProvider client = newClient();
    pvac::ClientChannel channel;
    pvd::PVStructure::const_shared_pointer reply;
    std::mutex lock; /* for the rest, while a call is in progress */
    std::condition_variable done;
    std::optional<pvac::GetEvent> outcome;
    bool isInterrupted = false;
};

static jf_connection *openLink(const char *name, jf_error *error)
{
    return explained(error, [&] { return new jf_connection(name); });
}

static bool callLink(jf_connection *link, jf_bytes request, double seconds, jf_bytes *reply,
                     jf_error *error)
{
    return explained(error, [&] {
        *reply = link->call(request, seconds);
        return true;
    });
}

const jf_network jf_pva_network = {openLink, callLink,
                                   [](jf_connection *link) { link->interrupt(); },
                                   [](jf_connection *link) { delete link; }};
