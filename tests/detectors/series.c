#include "detectors/series.h"

#include <epicsUnitTest.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "detectors/bytes.h"

static const double HOLD_SECONDS = 60;
static const uint32_t NO_HOLD = UINT32_MAX;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

/* What the test has asked for. */
static mock_images source;
static unsigned source_edition;
static byte_list next_losses;
static uint32_t hold_before, releases;

static struct running_series {
    series_plan plan;
    uint32_t id, pulses, triggers_done, taken;
    byte_list losses;
    bool armed, stopping, holding, joinable;
    pthread_t thread;
    double first_trigger; /* by jf_now */
    exposure next;
} now;

static void announce_and_unlock(void)
{
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

/* False once `deadline`, by jf_now, has passed. */
static bool await_change_until(double deadline)
{
    const double left = deadline - jf_now();
    if (left <= 0)
        return false;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    const long long nanoseconds = until.tv_nsec + llround(left * 1e9);
    until.tv_sec += nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;
    pthread_cond_timedwait(&changed, &lock, &until);
    return true;
}

static bool is_lost(uint32_t number)
{
    for (size_t at = 0; at < now.losses.length; at += sizeof number)
        if (memcmp(now.losses.data + at, &number, sizeof number) == 0)
            return true;
    return false;
}

static void obey_hold(void)
{
    if (now.next.number != hold_before)
        return;
    const uint32_t releases_before = releases;
    hold_before = NO_HOLD;
    now.holding = true;
    pthread_cond_broadcast(&changed);
    while (releases == releases_before && !now.stopping)
        pthread_cond_wait(&changed, &lock);
    now.holding = false;
}

/* A trigger's images start when it comes, but never before the last trigger's are over. */
static void await_trigger(void)
{
    while (now.pulses == now.triggers_done && !now.stopping)
        pthread_cond_wait(&changed, &lock);
    if (now.triggers_done == 0) {
        now.first_trigger = jf_now();
        clock_gettime(CLOCK_REALTIME, &now.next.series_date);
        return;
    }
    const uint64_t microseconds = (uint64_t)((jf_now() - now.first_trigger) * 1e6);
    now.next.start_ns = JF_MAX(now.next.start_ns, 1000 * microseconds);
}

static void take_image(void)
{
    const double due =
        now.first_trigger + 1e-9 * (double)now.next.start_ns + now.plan.exposure_seconds;
    obey_hold();
    while (!now.stopping && await_change_until(due))
        continue;
    if (now.stopping)
        return;
    exposure taken = now.next;
    taken.lost = is_lost(taken.number);
    now.taken = ++now.next.number;
    now.next.start_ns += (uint64_t)llround(now.plan.period_seconds * 1e9);
    pthread_mutex_unlock(&lock);
    now.plan.deliver(&taken);
    pthread_mutex_lock(&lock);
}

static void *run_series(void *unused)
{
    now.plan.begin();
    pthread_mutex_lock(&lock);
    while (now.triggers_done < now.plan.triggers && !now.stopping) {
        await_trigger();
        for (uint32_t i = 0; i < now.plan.images_per_trigger && !now.stopping; i++)
            take_image();
        now.triggers_done++;
        pthread_cond_broadcast(&changed);
    }
    const bool whole = !now.stopping;
    pthread_mutex_unlock(&lock);
    now.plan.end(whole);
    pthread_mutex_lock(&lock);
    now.armed = false;
    announce_and_unlock();
    return unused;
}

void series_open(void)
{
    mock_send((mock_images){.cycle = 1});
    mock_lose(NULL, 0);
    mock_hold_before(NO_HOLD);
    now.id = now.taken = 0;
}

void series_arm(const series_plan *plan)
{
    pthread_mutex_lock(&lock);
    bytes_free(&now.losses);
    now = (struct running_series){
        .plan = *plan, .id = now.id + 1, .losses = next_losses, .armed = true, .joinable = true};
    next_losses = (byte_list){0};
    if (pthread_create(&now.thread, NULL, run_series, NULL) != 0)
        testAbort("the mock cannot start a series");
    announce_and_unlock();
}

void series_await_triggers(void)
{
    pthread_mutex_lock(&lock);
    while (now.armed && (now.triggers_done < now.pulses || now.triggers_done == now.plan.triggers))
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

/* An abort and a disarm may come at once, by two connections. */
void series_stop(void)
{
    pthread_mutex_lock(&lock);
    const uint32_t id = now.id;
    now.stopping = true;
    pthread_cond_broadcast(&changed);
    while (now.armed && now.id == id)
        pthread_cond_wait(&changed, &lock);
    if (now.joinable && now.id == id) {
        pthread_join(now.thread, NULL);
        now.joinable = false;
    }
    pthread_mutex_unlock(&lock);
}

static struct running_series snapshot(void)
{
    pthread_mutex_lock(&lock);
    const struct running_series copy = now;
    pthread_mutex_unlock(&lock);
    return copy;
}

bool series_is_armed(void)
{
    return snapshot().armed;
}

bool series_is_exposing(void)
{
    const struct running_series seen = snapshot();
    return seen.armed && seen.pulses > seen.triggers_done;
}

mock_images series_images(unsigned *edition)
{
    pthread_mutex_lock(&lock);
    const mock_images images = source;
    *edition = source_edition;
    pthread_mutex_unlock(&lock);
    return images;
}

int32_t *series_draw(const mock_images *images, mock_image image)
{
    int32_t *counts = zeros((size_t)image.width * image.height, sizeof *counts);
    if (images->cycle) {
        image.series = 0;
        image.number %= images->cycle;
    }
    if (images->draw)
        images->draw(&image, counts, images->context);
    return counts;
}

void mock_send(mock_images images)
{
    pthread_mutex_lock(&lock);
    source = images;
    source_edition++;
    pthread_mutex_unlock(&lock);
}

void mock_lose(const uint32_t *numbers, size_t count)
{
    pthread_mutex_lock(&lock);
    next_losses.length = 0;
    bytes_add(&next_losses, numbers, count * sizeof *numbers);
    pthread_mutex_unlock(&lock);
}

void mock_hold_before(uint32_t number)
{
    pthread_mutex_lock(&lock);
    hold_before = number;
    pthread_mutex_unlock(&lock);
}

void mock_await_hold(void)
{
    const double deadline = jf_now() + HOLD_SECONDS;
    pthread_mutex_lock(&lock);
    while (!now.holding)
        if (!await_change_until(deadline))
            testAbort("the mock does not reach the image that it should wait before");
    pthread_mutex_unlock(&lock);
}

void mock_release(void)
{
    pthread_mutex_lock(&lock);
    if (!now.holding)
        hold_before = NO_HOLD;
    releases++;
    now.holding = false;
    announce_and_unlock();
}

void mock_trigger(void)
{
    pthread_mutex_lock(&lock);
    now.pulses++;
    announce_and_unlock();
}

uint32_t mock_series(void)
{
    return snapshot().id;
}

uint32_t mock_images_taken(void)
{
    return snapshot().taken;
}
