/* What the plugin and the replay driver share: a port that serves a parameter table, lets no
 * exception out, and stops when the IOC exits. */
#ifndef JF_PLUGIN_TABLE_PORT_H
#define JF_PLUGIN_TABLE_PORT_H

#include <algorithm>
#include <epicsGuard.h>
#include <epicsStdio.h>
#include <errlog.h>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <utility>

#include "plugin/QueueMarker.h"
#include "plugin/StopsAtExit.h"
#include "plugin/TableParams.h"

using PortLock = epicsGuard<asynPortDriver>;

/* Releases a port's lock for as long as it lives. */
class Unlocked
{
public:
    explicit Unlocked(asynPortDriver &port) : port_(port)
    {
        port_.unlock();
    }
    ~Unlocked()
    {
        port_.lock();
    }
    Unlocked(const Unlocked &) = delete;
    Unlocked &operator=(const Unlocked &) = delete;

private:
    asynPortDriver &port_;
};

/* For every way in from C. Returns false, having logged the cause, if `work` throws. */
template <class Work>
bool guarded(const char *name, Work work) noexcept
{
    try {
        work();
        return true;
    } catch (const std::exception &failure) {
        errlogPrintf("%s: %s\n", name, failure.what());
        return false;
    }
}

template <class Base>
class TablePort : public Base, protected StopsAtExit
{
public:
    using Base::Base;

    asynStatus writeInt32(asynUser *user, epicsInt32 value) override
    {
        const TableParams::Row *row = params_->find(user->reason);
        return row ? writeRow(user, *row, {static_cast<double>(value), ""})
                   : Base::writeInt32(user, value);
    }

    asynStatus writeFloat64(asynUser *user, epicsFloat64 value) override
    {
        const TableParams::Row *row = params_->find(user->reason);
        return row ? writeRow(user, *row, {value, ""}) : Base::writeFloat64(user, value);
    }

    asynStatus writeOctet(asynUser *user, const char *text, size_t count, size_t *written) override
    {
        const TableParams::Row *row = params_->find(user->reason);
        *written = count;
        return row ? writeRow(user, *row, jf_value_from_chars(text, count))
                   : Base::writeOctet(user, text, count, written);
    }

    asynStatus readFloat64Array(asynUser *user, epicsFloat64 *values, size_t capacity,
                                size_t *count) override
    {
        const TableParams::Row *row = params_->find(user->reason);
        if (!row)
            return Base::readFloat64Array(user, values, capacity, count);
        *count = std::min(capacity, row->length);
        std::copy_n(row->list.begin(), *count, values);
        return this->getTimeStamp(&user->timestamp);
    }

protected:
    /* Ends the flow of frames. */
    virtual void halt() = 0;
    /* Hands the served object all that came before a write. */
    virtual void catchUp()
    {
    }
    /* Destroys the served object, which no whileServing call is using. */
    virtual void destroyServed() = 0;

    void serve(const jf_served &served, const TableParams::Inherited &inherited = {})
    {
        const PortLock locked(*this);
        served_ = served;
        params_.emplace(*this, *served.table, inherited);
        this->updateTimeStamp();
        if (!served.posts_snapshots)
            params_->post(served_);
        enrol();
        firstWrites_.holdStartUp(this->portName);
    }

    /* Runs `work` unless the IOC is exiting. Call without the port's lock. */
    template <class Work>
    void whileServing(Work work)
    {
        const std::shared_lock alive(life_);
        if (!stopped_)
            guarded(this->portName, work);
    }

    asynStatus writeRow(asynUser *user, const TableParams::Row &row, const jf_value &value)
    {
        if (!std::exchange(written_, true)) /* by the first write, every port exists */
            stopBeforeNeighbours();
        if (row.param->flags & JF_AWAITS_IDLE && value.number != 0)
            params_->awaitRun(row, value);
        params_->noteWrite();
        jf_error error = {"the IOC is stopping"};
        bool accepted = false;
        const Unlocked unlocked(*this);
        whileServing([&] {
            if (row.param->role == JF_SETTING || value.number != 0)
                catchUp();
            accepted = jf_served_write(&served_, row.param, &value, &error);
            if (served_.posts_snapshots)
                return;
            const PortLock locked(*this);
            params_->post(served_);
        });
        return accepted ? asynSuccess : refuse(user, error.text);
    }

    static asynStatus refuse(asynUser *user, const char *cause)
    {
        epicsSnprintf(user->errorMessage, static_cast<size_t>(user->errorMessageSize), "%s", cause);
        return asynError;
    }

    jf_served served_ = {};
    std::optional<TableParams> params_;

private:
    /* The port itself stays, since plugins and pvAccess may still hold its arrays. */
    void stop() final
    {
        halt();
        const std::unique_lock alone(life_);
        stopped_ = true;
        destroyServed();
    }

    QueueMarker firstWrites_;
    std::shared_mutex life_; /* taken before the port's lock */
    bool stopped_ = false, written_ = false;
};

#endif
