/* Keeps JUNGFRAU's tables and sums on each device, and brings a frame's results to the host. */
#include "raw_stage.cuh"

namespace jf
{
namespace
{

struct gpu_stage : jf_raw_stage {
    int device_count = 0;
    raw_device devices[JF_MAX_DEVICES];
    size_t dark_pixels = 0;

    /* For `run`, on the first device. */
    raw_slot frame;
    device_array<uint8_t> pixels;
    device_array<uint32_t> mask;
};

/* The first device comes last, and so stays current. */
template <typename Work>
bool on_each_device(jf_raw_stage *stage, jf_error *error, Work work)
{
    gpu_stage &all = *static_cast<gpu_stage *>(stage);
    for (int place = all.device_count - 1; place >= 0; place--)
        if (!JF_CUDA(cudaSetDevice(all.devices[place].number)) || !work(all.devices[place]))
            return false;
    return true;
}

bool load(jf_raw_stage *stage, jf_raw_tables *tables, jf_error *error)
{
    const size_t pixels = jf_raw_pixels(tables->size);
    const bool loaded = on_each_device(stage, error, [&](raw_device &own) {
        return own.constants.assign(tables->constants, JF_GAIN_STAGES * pixels, error) &&
               own.noise.assign(tables->noise, pixels, error);
    });
    jf_raw_tables_free(tables);
    return loaded;
}

bool clear_darks(jf_raw_stage *stage, size_t pixels, jf_error *error)
{
    static_cast<gpu_stage *>(stage)->dark_pixels = pixels;
    return on_each_device(stage, error,
                          [&](raw_device &own) { return own.darks.assign_zeros(pixels, error); });
}

bool read_darks(jf_raw_stage *stage, jf_dark_sums *sums, jf_error *error)
{
    const size_t pixels = static_cast<gpu_stage *>(stage)->dark_pixels;
    auto *part = static_cast<jf_dark_sums *>(jf_allocate(pixels, sizeof *sums, error));
    const auto add_part = [&](raw_device &own) {
        if (!own.darks.read(part, pixels, error))
            return false;
        for (size_t i = 0; i < pixels; i++)
            jf_dark_sums_add(&sums[i], part[i]);
        return true;
    };
    const bool read = part && on_each_device(stage, error, add_part);
    free(part);
    return read;
}

size_t input_bytes(const jf_raw_job &job)
{
    const jf_photon_plan &plan = job.photons;
    return job.finds_photons ? jf_pixel_size(plan.type) * plan.width * plan.height
                             : sizeof(uint16_t) * jf_raw_pixels(job.layout.raw);
}

bool run(jf_raw_stage *stage, const jf_raw_job *job, const void *pixels, const uint32_t *mask,
         jf_raw_outcome *outcome, jf_error *error)
{
    gpu_stage &all = *static_cast<gpu_stage *>(stage);
    const jf_photon_plan &plan = job->photons;
    const size_t mask_words =
        size_t{plan.mask_pitch} * (plan.is_raw ? plan.layout.height : plan.height);
    const bool done =
        JF_CUDA(cudaSetDevice(all.devices[0].number)) &&
        all.pixels.assign(static_cast<const uint8_t *>(pixels), input_bytes(*job), error) &&
        (!mask || all.mask.assign(mask, mask_words, error)) &&
        convert_raw(all.frame, *job, all.pixels.get(), nullptr, error) &&
        deliver_raw(all.frame, *job, all.pixels.get(), mask ? all.mask.get() : nullptr, error) &&
        JF_CUDA(cudaStreamSynchronize(all.frame.work));
    *outcome = done ? raw_outcome(all.frame, *job) : jf_raw_outcome{};
    return done;
}

void destroy(jf_raw_stage *stage)
{
    delete static_cast<gpu_stage *>(stage);
}

template <typename T>
bool send_home(const device_array<T> &from, pinned_array<T> &to, size_t count, cudaStream_t on,
               jf_error *error)
{
    return to.reserve(count, error) &&
           JF_CUDA(cudaMemcpyAsync(to.get(), from.get(), count * sizeof(T), cudaMemcpyDeviceToHost,
                                   on));
}

} // namespace

void open_raw_slot(raw_slot &own, jf_raw_stage *stage, int place, cudaStream_t work)
{
    own.owner = &static_cast<gpu_stage *>(stage)->devices[place];
    own.work = work;
}

bool deliver_raw(raw_slot &own, const jf_raw_job &job, const void *pixels, const uint32_t *mask,
                 jf_error *error)
{
    const jf_raw_layout &layout = job.layout;
    const jf_photon_source source = {pixels, mask, own.owner->constants.get(),
                                     own.owner->noise.get()};
    return (!job.finds_photons || find_photons(own, job.photons, source, error)) &&
           (!job.hands_back || send_home(own.converted, own.converted_out,
                                         size_t{layout.width} * layout.height, own.work, error)) &&
           (!job.keeps_unrounded || send_home(own.unrounded, own.unrounded_out,
                                              jf_raw_pixels(layout.raw), own.work, error));
}

jf_raw_outcome raw_outcome(const raw_slot &own, const jf_raw_job &job)
{
    const uint32_t found = job.finds_photons ? *own.found_out.get() : 0;
    return {job.hands_back ? own.converted_out.get() : nullptr,
            job.keeps_unrounded ? own.unrounded_out.get() : nullptr,
            job.finds_photons ? own.photons_out.get() : nullptr, found,
            JF_MIN(found, job.photons.limit)};
}

} // namespace jf

jf_raw_stage *jf_cuda_raw_stage_create(const jf_engine_settings *engine, jf_error *error)
{
    auto *all = jf::allocate<jf::gpu_stage>(error);
    if (!all)
        return nullptr;
    static_cast<jf_raw_stage &>(*all) = {jf::destroy, jf::load, jf::clear_darks, jf::read_darks,
                                         jf::run};
    all->device_count = JF_MAX(engine->device_count, 1);
    for (int place = 0; place < engine->device_count; place++)
        all->devices[place].number = engine->devices[place];
    jf::open_raw_slot(all->frame, all, 0, nullptr);
    return all;
}
