#include "plugin/Intake.h"

#include <stdexcept>
#include <utility>

#include "analyser/analyser.h"

/* Past so many frames, not even the descriptions of lost ones are kept. */
enum { MOST_ARRIVALS = 1 << 20 };
static constexpr std::chrono::milliseconds LOOK_PERIOD{5};

static double bytesOf(const Intake::Arrival &arrival)
{
    return arrival.isLost ? 0 : jf_held_bytes(&arrival.frame);
}

Intake::Intake(int priority, Calls calls) : calls_(std::move(calls))
{
    epicsThreadOpts options = EPICS_THREAD_OPTS_INIT;
    options.priority = priority > 0 ? static_cast<unsigned>(priority) : epicsThreadPriorityMedium;
    options.stackSize = epicsThreadStackBig;
    options.joinable = true;
    thread_ = epicsThreadCreateOpt(
        "jfIntake", [](void *self) { static_cast<Intake *>(self)->run(); }, this, &options);
    if (!thread_)
        throw std::runtime_error("cannot start a thread");
}

Intake::~Intake()
{
    stop();
}

bool Intake::push(Arrival arrival, double mostBytes) noexcept
{
    std::unique_lock guard(lock_);
    mostBytes_ = mostBytes;
    arrival.isLost = bytes_ > 0 && bytes_ + bytesOf(arrival) > mostBytes;
    if (arrival.isLost)
        arrival.frame.owner = nullptr;
    bool isListed = !arrival.isLost || pushed_ - done_ < MOST_ARRIVALS;
    try {
        if (isListed)
            incoming_.push_back(arrival);
    } catch (const std::bad_alloc &) {
        isListed = false;
    }
    (isListed ? pushed_ : lost_)++;
    bytes_ += isListed ? bytesOf(arrival) : 0;
    guard.unlock();
    work_.notify_one();
    return isListed && !arrival.isLost;
}

void Intake::noteLoss()
{
    const std::lock_guard guard(lock_);
    lost_++;
    work_.notify_one();
}

void Intake::nudge()
{
    const std::lock_guard guard(lock_);
    nudged_ = true;
    work_.notify_one();
}

void Intake::rest(std::unique_lock<std::mutex> &guard)
{
    const auto hasWork = [this] { return stopping_ || nudged_ || lost_ > 0 || !incoming_.empty(); };
    if (!incoming_.empty())
        return;
    nudged_ = false;
    guard.unlock();
    const bool looksAgain = calls_.look();
    guard.lock();
    if (looksAgain)
        work_.wait_for(guard, LOOK_PERIOD, hasWork);
    else
        work_.wait(guard, hasWork);
}

void Intake::handOn(std::unique_lock<std::mutex> &guard, Arrival &arrival)
{
    guard.unlock();
    calls_.take(arrival);
    guard.lock();
    bytes_ -= bytesOf(arrival);
    done_++;
    progress_.notify_all();
}

/* The two lists change places and keep their memory, so a frame costs no allocation. */
void Intake::run()
{
    std::vector<Arrival> batch;
    size_t next = 0;
    std::unique_lock guard(lock_);
    while (!stopping_ || done_ < pushed_) {
        if (const uint64_t lost = std::exchange(lost_, 0)) {
            guard.unlock();
            calls_.lose(lost);
            guard.lock();
        }
        if (next == batch.size()) {
            rest(guard);
            batch.clear();
            batch.swap(incoming_);
            next = 0;
        } else {
            handOn(guard, batch[next++]);
        }
    }
}

void Intake::flush()
{
    std::unique_lock guard(lock_);
    progress_.wait(guard, [this, wanted = pushed_] { return done_ >= wanted; });
}

void Intake::stop()
{
    {
        const std::lock_guard guard(lock_);
        stopping_ = true;
    }
    work_.notify_one();
    if (thread_)
        epicsThreadMustJoin(std::exchange(thread_, nullptr));
}

int Intake::backlog()
{
    const std::lock_guard guard(lock_);
    return static_cast<int>(pushed_ - done_);
}

bool Intake::isNearlyFull()
{
    const std::lock_guard guard(lock_);
    return bytes_ > 0.9 * mostBytes_ && pushed_ - done_ > 1;
}
