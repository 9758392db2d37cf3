#include "support/shot_file.h"

#include <epicsUnitTest.h>
#include <unistd.h>

#include "io/nexus/nxmx_writer.h"
#include "sim/simulator.h"
#include "support/files.h"

/* So that each frame has its own noise, it is the simulator's frame of that index. */
static jf_simulator *simulate(shot own, size_t index, const char *settings)
{
    char words[JF_TEXT_SIZE];
    jf_error error;
    snprintf(words, sizeof words,
             "Width=%d Height=%d Gaps=Disable PixelSize=0.172 DMin=2.2 " SHOT_CELL
             " HotPixels=0 IntermittentPixels=0 DeadPixels=0 ErrorPixels=0 Mode=%s ScanStart=%.9f "
             "ScanStep=%.9f Wavelength=%.9f %s",
             SHOT_WIDTH, SHOT_HEIGHT, own.width != 0 ? "Rotation" : "Still",
             own.angle - (double)index * own.width, own.width != 0 ? own.width : 1, own.wavelength,
             settings);
    jf_simulator *simulator = jf_simulator_create(words, &error);
    if (!simulator)
        testAbort("%s", error.text);
    return simulator;
}

static jf_nxmx_writer *create(const char *path, const jf_simulator *first, const shot *shots,
                              size_t count, jf_error *error)
{
    jf_oscillation oscillations[MOST_SHOTS];
    double wavelengths[MOST_SHOTS];
    for (size_t i = 0; i < count; i++) {
        oscillations[i] = (jf_oscillation){shots[i].angle, shots[i].width};
        wavelengths[i] = shots[i].wavelength;
    }
    jf_header header = *jf_simulator_header(first);
    header.shots = (jf_shots){oscillations, wavelengths, .oscillation_count = count,
                              .wavelength_count = count};
    return jf_nxmx_create(path,
                          &(jf_frame_series){(uint32_t)count, SHOT_WIDTH, SHOT_HEIGHT, JF_UINT16},
                          &header, error);
}

static void write_frames(const char *name, const shot *shots, size_t count, const char *settings,
                         const double *distances)
{
    static uint16_t pixels[SHOT_WIDTH * SHOT_HEIGHT];
    const test_path path = scratch_path("%s", name);
    jf_nxmx_writer *writer = NULL;
    jf_error error;
    unlink(path.text);
    for (size_t i = 0; i < count; i++) {
        char words[JF_TEXT_SIZE];
        snprintf(words, sizeof words, "Distance=%g %s", distances ? distances[i] : 60, settings);
        jf_simulator *simulator = simulate(shots[i], i, words);
        if (!writer)
            writer = create(path.text, simulator, shots, count, &error);
        if (!writer || !jf_simulator_draw(simulator, (uint32_t)i, pixels, &error) ||
            !jf_nxmx_append(writer, pixels, &error))
            testAbort("%s", error.text);
        jf_simulator_destroy(simulator);
    }
    if (!jf_nxmx_close(writer, &error))
        testAbort("%s", error.text);
}

void write_shots(const char *name, const shot *shots, size_t count, const char *settings)
{
    write_frames(name, shots, count, settings, NULL);
}

void write_moved_shots(const char *name, const shot *shots, const double *distances, size_t count)
{
    static const char path[] = JF_NX_DETECTOR "/transformations/det_z";
    write_frames(name, shots, count, "", distances);
    jf_h5_writer writer = h5_edit_file(name);
    h5_set_numbers(&writer, path, distances, count, "mm");
    jf_h5_put_text_attribute(&writer, path, "transformation_type", "translation");
    jf_h5_put_vector_attribute(&writer, path, "vector", jf_vec(0, 0, 1));
    h5_end_file(&writer);
}
