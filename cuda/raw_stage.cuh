/* Raw JUNGFRAU words and single photons on a GPU, with several frames in flight.
 *
 * Each slot of the back end has a raw_slot. For each frame, with the slot's device current:
 *   convert_raw()    once the pixels are decoded; the other stages then read own.converted
 *   deliver_raw()    ahead of the event that the host waits for
 *   raw_outcome()    after that event */
#ifndef JF_CUDA_RAW_STAGE_CUH
#define JF_CUDA_RAW_STAGE_CUH

#include "runtime.cuh"
#include "stages/jungfrau/raw_stage.h"

namespace jf
{

struct raw_device {
    int number = 0;
    device_array<jf_raw_constants> constants;
    device_array<float> noise;
    device_array<jf_dark_sums> darks;
};

struct raw_slot {
    const raw_device *owner = nullptr;
    cudaStream_t work = nullptr;

    device_array<int32_t> converted;
    device_array<float> unrounded;
    device_array<uint32_t> centres, row_counts;
    device_array<jf_photon> photons;

    pinned_array<int32_t> converted_out;
    pinned_array<float> unrounded_out;
    pinned_array<jf_photon> photons_out;
    pinned_array<uint32_t> found_out;
};

/* `place` counts through the devices that the stage was created for. */
void open_raw_slot(raw_slot &own, jf_raw_stage *stage, int place, cudaStream_t work);

/* These two only put work on the slot's stream, and take pointers on the device. A dark frame is
 * left out if `damaged` points at anything but 0 by then. `damaged` and `mask` may be null. */
bool convert_raw(raw_slot &own, const jf_raw_job &job, const void *words, const uint32_t *damaged,
                 jf_error *error);
bool deliver_raw(raw_slot &own, const jf_raw_job &job, const void *pixels, const uint32_t *mask,
                 jf_error *error);
jf_raw_outcome raw_outcome(const raw_slot &own, const jf_raw_job &job);

/* photons.cu */
bool find_photons(raw_slot &own, const jf_photon_plan &plan, const jf_photon_source &source,
                  jf_error *error);

} // namespace jf

#endif
