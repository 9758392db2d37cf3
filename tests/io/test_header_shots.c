/* What a header says of each frame, and what is left of one whose parts are in missing files. */
#include <epicsUnitTest.h>
#include <testMain.h>

#include "io/mask_file.h"
#include "io/nexus/nexus.h"
#include "io/nexus/nxmx_writer.h"
#include "support/contents.h"
#include "support/files.h"
#include "support/shot_file.h"

#define OMEGA SHOT_OMEGA
#define PHI "/entry/sample/transformations/phi"
#define ARM JF_NX_DETECTOR "/transformations/two_theta"
#define DISTANCE JF_NX_DETECTOR "/transformations/det_z"
#define ENERGY "/entry/instrument/beam/incident_energy"
#define MASK JF_NX_DETECTOR "/pixel_mask"
#define LIST(...) (const double[]){__VA_ARGS__}, JF_COUNT(((const double[]){__VA_ARGS__}))

enum { WIDTH = 12, HEIGHT = 7, PIXELS = WIDTH * HEIGHT, FRAMES = 4 };

static jf_error error;
static jf_header header;

static void put_rotation(jf_h5_writer *writer, const char *path, const double *values, size_t count,
                         jf_vec3 vector, const char *depends_on)
{
    h5_set_numbers(writer, path, values, count, "deg");
    jf_h5_put_text_attribute(writer, path, "transformation_type", "rotation");
    jf_h5_put_text_attribute(writer, path, "depends_on", depends_on);
    jf_h5_put_vector_attribute(writer, path, "vector", vector);
}

/* Four frames at 80 mm and 0.8 Å, of which omega has these starts and nothing else. */
static jf_h5_writer begin(const double *starts, size_t count)
{
    static const uint16_t pixels[PIXELS];
    const jf_typed_geometry typed = {4, 3, 80, 0.1, .wavelength = 0.8};
    const jf_header plain = {.model = {true, .geometry = jf_geometry_from_typed(&typed)}};
    jf_nxmx_writer *frames =
        jf_nxmx_create(scratch_path("a.h5").text,
                       &(jf_frame_series){FRAMES, WIDTH, HEIGHT, JF_UINT16}, &plain, &error);
    for (int i = 0; frames && i < FRAMES; i++)
        jf_nxmx_append(frames, pixels, &error);
    if (!frames || !jf_nxmx_close(frames, &error))
        testAbort("%s", error.text);
    jf_h5_writer writer = h5_edit_file("a.h5");
    H5Ldelete(writer.file, OMEGA "_end", H5P_DEFAULT);
    H5Ldelete(writer.file, OMEGA "_increment_set", H5P_DEFAULT);
    put_rotation(&writer, OMEGA, starts, count, jf_vec(-1, 0, 0), ".");
    return writer;
}

static bool read_back(jf_h5_writer *writer)
{
    h5_end_file(writer);
    jf_header_free(&header);
    const bool read = jf_header_read(scratch_path("a.h5").text, &header, &error);
    if (!read)
        testDiag("%s", error.text);
    return read;
}

static bool is_near(double value, double due)
{
    return isnan(due) ? isnan(value) : fabs(value - due) < 1e-6;
}

/* `due` has each frame's start and width. */
static void check_angles(jf_h5_writer *writer, const double *due, size_t count, const char *what)
{
    bool right = read_back(writer);
    for (size_t i = 0; right && i < count / 2; i++) {
        const jf_oscillation own = jf_shot_oscillation(&header.shots, header.model.scan, (double)i);
        right = is_near(own.angle, due[2 * i]) && is_near(own.width, due[2 * i + 1]);
        if (!right)
            testDiag("frame %zu is at %g, and %g wide", i, own.angle, own.width);
    }
    testOk(right, "%s", what);
}

static void test_stated_widths(void)
{
    jf_h5_writer writer = begin(LIST(0, 45, 90, 200));
    h5_set_numbers(&writer, OMEGA "_end", LIST(0.5, 46, 89.75, 200), NULL);
    check_angles(&writer, LIST(0, 0.5, 45, 1, 90, -0.25, 200, 0), "each frame has its own end");
    writer = begin(LIST(0, 45, 90, 135));
    h5_set_numbers(&writer, OMEGA "_increment_set", LIST(0.2 * JF_DEGREE), "rad");
    check_angles(&writer, LIST(0, 0.2, 45, 0.2, 90, 0.2, 135, 0.2),
                 "one increment in other units, as an array");
    writer = begin(LIST(30, 29.5, 29, 28.5));
    h5_set_number(&writer, OMEGA "_range_average", 0.5, "deg");
    check_angles(&writer, LIST(30, -0.5, 29.5, -0.5, 29, -0.5, 28.5, -0.5, 28, -0.5),
                 "a backward sweep whose range has no sign is one scan");
    writer = begin(LIST(10, 10, 10, 10));
    h5_set_numbers(&writer, OMEGA "_end", LIST(11, 11, 11, 11), "deg");
    check_angles(&writer, LIST(10, 1, 10, 1, 10, 1, 10, 1, NAN, 1),
                 "one wedge four times, and no fifth");
    writer = begin(LIST(359, 359.5, 0, 0.5));
    h5_set_numbers(&writer, OMEGA "_end", LIST(359.5, 0, 0.5, 1), "deg");
    check_angles(&writer, LIST(359, 0.5, 359.5, 0.5, 360, 0.5, 360.5, 0.5), "a sweep through 360");
    writer = begin(LIST(5, 6, 7, 8));
    h5_set_numbers(&writer, OMEGA "_end", LIST(0, 0, 0, 0), "deg");
    check_angles(&writer, LIST(5, 1, 6, 1, 7, 1, 8, 1), "ends that were never filled in");
}

/* dxtbx fails on a backward sweep whose goniometer has only one axis. */
static void test_written_backward_sweep(void)
{
    static const uint16_t pixels[PIXELS];
    const jf_header backward = {.model = {.has_scan = true, .scan = {30, -0.5, 1}}};
    jf_nxmx_writer *frames =
        jf_nxmx_create(scratch_path("a.h5").text, &(jf_frame_series){1, WIDTH, HEIGHT, JF_UINT16},
                       &backward, &error);
    if (!frames || !jf_nxmx_append(frames, pixels, &error) || !jf_nxmx_close(frames, &error))
        testAbort("%s", error.text);
    jf_h5_writer writer = h5_edit_file("a.h5");
    jf_chain chain;
    testOk(jf_nexus_chain(writer.file, OMEGA, &chain, &error) && chain.count == 2 &&
               chain.links[1].is_rotation,
           "a backward sweep is written with a second axis");
    check_angles(&writer, LIST(30, -0.5), "which leaves its angles as they are");
}

static void test_unstated_widths(void)
{
    jf_h5_writer writer = begin(LIST(0, 0.5, 90, 90.5));
    check_angles(&writer, LIST(0, 0.5, 0.5, 0.5, 90, 0.5, 90.5, 0.5), "two triggers of two frames");
    writer = begin(LIST(0, 0.101, 0.199, 0.3));
    check_angles(&writer, LIST(0, 0.101, 0.101, 0.098, 0.199, 0.101, 0.3, 0.101),
                 "an encoder's readings");
    writer = begin(LIST(0, 1, NAN, 3));
    check_angles(&writer, LIST(0, 1, 1, 1, NAN, 1, 3, 1), "a reading that is no number");
    writer = begin(LIST(30, 30.002, 29.999, 30.001));
    check_angles(&writer, LIST(30, 0, 30, 0, 30, 0, 30, 0), "an encoder's readings at rest");
    writer = begin(LIST(0, 0.002, 0.004, 0.006));
    check_angles(&writer, LIST(0, 0.002, 0.002, 0.002), "a sweep of steps as small");
    writer = begin(LIST(0, 0, 90, 90));
    check_angles(&writer, LIST(0, 0, 0, 0, 90, 0, 90, 0), "stills at two angles");
    writer = begin(LIST(0, 45, 90, 135));
    check_angles(&writer, LIST(0, 0, 45, 0, 90, 0, 135, 0), "frames far apart are stills");
    testOk(strstr(header.lack.text, "widths") != NULL, "%s", header.lack.text);
}

static jf_h5_writer begin_with_phi(jf_vec3 vector)
{
    jf_h5_writer writer = begin(LIST(10, 10, 20, 20));
    h5_set_number(&writer, OMEGA "_increment_set", 1, "deg");
    put_rotation(&writer, PHI, LIST(5, 15, 5, 15), vector, OMEGA);
    H5Ldelete(writer.file, "/entry/sample/depends_on", H5P_DEFAULT);
    jf_h5_put_text(&writer, "/entry/sample/depends_on", PHI);
    return writer;
}

static void test_second_axis(void)
{
    jf_h5_writer writer = begin_with_phi(jf_vec(1, 0, 0));
    check_angles(&writer, LIST(10, 1, 0, 1, 20, 1, 10, 1), "an axis on the same line adds to it");
    writer = begin_with_phi(jf_vec(0, 1, 0));
    check_angles(&writer, LIST(10, 1, NAN, 1, 20, 1, NAN, 1), "another leaves no angle");
    testOk(strstr(header.lack.text, "phi moves") != NULL, "%s", header.lack.text);
}

static void put_table(jf_h5_writer *writer, const char *path, hsize_t rows, const int32_t *values)
{
    H5Ldelete(writer->file, path, H5P_DEFAULT);
    H5Dclose(
        h5_add_array(writer, &(h5_array){path, H5T_IEEE_F32BE, 2, .shape = {rows, 2}}, values));
}

/* `due` has the mean, and then each frame's. */
static void check_wavelengths(jf_h5_writer *writer, const double *due, size_t count,
                              const char *what)
{
    bool right = read_back(writer) && is_near(header.model.geometry.wavelength, due[0]) &&
                 header.shots.wavelength_count == count - 1;
    for (size_t i = 1; right && i < count; i++)
        right = is_near(jf_shot_wavelength(&header.shots, (double)i - 1), due[i]);
    testOk(right, "%s: %g A on average", what, header.model.geometry.wavelength);
}

static void test_wavelengths(void)
{
    jf_h5_writer writer = begin(LIST(0));
    h5_set_numbers(&writer, SHOT_WAVELENGTH, LIST(0, 0.1, 0.11, 0.12), "nm");
    check_wavelengths(&writer, LIST(1.1, NAN, 1, 1.1, 1.2), "one for each shot but the first");
    writer = begin(LIST(0));
    h5_set_numbers(&writer, SHOT_WAVELENGTH, LIST(1, 1.1, 1.2, 1.3), "angstrom");
    h5_set_numbers(&writer, SHOT_WAVELENGTH "_weights", LIST(0, 1, 3, 0), NULL);
    check_wavelengths(&writer, LIST(1.175), "a spectrum with as many channels as there are frames");
    writer = begin(LIST(0));
    h5_set_numbers(&writer, SHOT_WAVELENGTH, LIST(1, 2), "angstrom");
    put_table(&writer, SHOT_WAVELENGTH "_weight", 4, (int32_t[]){1, 0, 1, 1, 0, 0, 0, 5});
    check_wavelengths(&writer, LIST(1.5, 1, 1.5, NAN, 2), "a spectrum for each shot");
    writer = begin(LIST(0));
    put_table(&writer, SHOT_WAVELENGTH, 2, (int32_t[]){100, 120, 80, 100});
    jf_h5_put_text_attribute(&writer, SHOT_WAVELENGTH, "units", "pm");
    put_table(&writer, SHOT_WAVELENGTH "_weights", 2, (int32_t[]){1, 1, 3, 1});
    check_wavelengths(&writer, LIST(0.975, 1.1, 0.85), "with its own channels");
    writer = begin(LIST(0));
    static int32_t weights[1280][2];
    for (size_t i = 0; i < JF_COUNT(weights); i++)
        weights[i][0] = weights[i][1] = 1;
    h5_set_numbers(&writer, SHOT_WAVELENGTH, LIST(1, 2), "angstrom");
    put_table(&writer, SHOT_WAVELENGTH "_weights", JF_COUNT(weights), weights[0]);
    check_wavelengths(&writer, LIST(1.5), "two colours, in the shape of a MYTHEN3 frame");
    writer = begin(LIST(0));
    h5_set_link(&writer, SHOT_WAVELENGTH, "meta.h5", "wavelength");
    h5_set_number(&writer, ENERGY, 6.19920992, "keV");
    check_wavelengths(&writer, LIST(2), "only an energy");
    writer = begin(LIST(0));
    H5Ldelete(writer.file, SHOT_WAVELENGTH, H5P_DEFAULT);
    h5_set_numbers(&writer, ENERGY, LIST(12298.41984, 12498.41984, 20000), "eV");
    h5_set_numbers(&writer, ENERGY "_weights", LIST(1, 1, 0), NULL);
    check_wavelengths(&writer, LIST(1), "a spectrum of energies");
}

/* Mask n has pixel first + n masked. */
static void put_masks(jf_h5_writer *writer, const char *path, hsize_t count, hsize_t first)
{
    int32_t words[FRAMES * PIXELS] = {0};
    for (hsize_t n = 0; n < count; n++)
        words[n * PIXELS + first + n] = JF_MASK_USER;
    const h5_array array = {path, H5T_STD_U16LE, 3, .shape = {count, HEIGHT, WIDTH}};
    H5Dclose(h5_add_array(writer, &array, words));
}

static int masked_in(const jf_mask *mask)
{
    int count = 0;
    for (uint32_t i = 0; i < mask->width * mask->height; i++)
        count += mask->words[i] != 0;
    return count;
}

static void test_masks(void)
{
    jf_h5_writer writer = begin(LIST(0));
    put_masks(&writer, MASK, 1, 3);
    put_masks(&writer, MASK "_2", 1, 9);
    put_masks(&writer, MASK "_17", FRAMES, 2 * WIDTH);
    put_masks(&writer, MASK "_applied", 1, 50);
    testOk(read_back(&writer) && masked_in(&header.mask) == 3 && header.mask.words[3] &&
               header.mask.words[9] && header.mask.words[2 * WIDTH],
           "numbered masks are joined");
    const jf_mask_changes second = jf_shot_mask_changes(&header.shots, 1),
                          last = jf_shot_mask_changes(&header.shots, 3);
    testOk(second.count == 1 && second.runs->y == 2 && second.runs->length == 2 &&
               last.count == 2 && last.runs[1].x == 3,
           "later frames have their changes");
    jf_mask all;
    testOk(jf_mask_read(scratch_path("a.h5").text, &all, &error) && masked_in(&all) == 6,
           "as a MaskFile it masks what any frame does");
    jf_mask_free(&all);
}

static void test_missing_files(void)
{
    jf_h5_writer writer = begin(LIST(0, 1, 2, 3));
    h5_set_link(&writer, MASK, "meta.h5", "mask");
    h5_set_link(&writer, JF_NX_DETECTOR "/flatfield", "meta.h5", "flatfield");
    put_masks(&writer, MASK "_2", 1, 9);
    testOk(read_back(&writer) && header.model.has_geometry && masked_in(&header.mask) == 1 &&
               strstr(header.lack_of_mask.text, "meta.h5") && !header.lack.text[0],
           "%s", header.lack_of_mask.text);
    check_refused(jf_mask_read(scratch_path("a.h5").text, &(jf_mask){0}, &error), &error, "meta.h5",
                  "such a file as a MaskFile");
    writer = begin(LIST(0, 1, 2, 3));
    h5_set_link(&writer, DISTANCE, "meta.h5", "distance");
    testOk(read_back(&writer) && !header.model.has_geometry && header.model.scan.step == 1 &&
               strstr(header.lack.text, "det_z"),
           "%s", header.lack.text);
    writer = begin(LIST(0));
    h5_set_link(&writer, OMEGA, "meta.h5", "omega");
    testOk(read_back(&writer) && header.model.has_geometry && !header.model.has_scan &&
               strstr(header.lack.text, "omega"),
           "%s", header.lack.text);
}

static jf_h5_writer begin_with_arm(const double *angles, size_t count, double offset)
{
    jf_h5_writer writer = begin(LIST(0, 1, 2, 3));
    jf_h5_put_vector_attribute(&writer, OMEGA, "offset", jf_vec(0.001, 0, 0));
    put_rotation(&writer, ARM, angles, count, jf_vec(-1, 0, 0), ".");
    jf_h5_put_vector_attribute(&writer, ARM, "offset", jf_vec(0, offset, 0));
    H5Adelete_by_name(writer.file, DISTANCE, "depends_on", H5P_DEFAULT);
    jf_h5_put_text_attribute(&writer, DISTANCE, "depends_on", ARM);
    return writer;
}

static void test_arm(void)
{
    jf_h5_writer writer = begin_with_arm(LIST(90), 0.002);
    testOk(read_back(&writer) && is_near(header.model.geometry.origin.y, 82) &&
               header.model.scan.step == 1 && !header.lack.text[0],
           "a rotation's offset has the units of the translations");
    writer = begin_with_arm(LIST(90), 2);
    H5Adelete_by_name(writer.file, DISTANCE, "units", H5P_DEFAULT);
    jf_h5_put_text_attribute(&writer, DISTANCE, "units", "mm");
    testOk(read_back(&writer) && is_near(header.model.geometry.origin.y, 2.08),
           "where they differ, it has those that fit an instrument");
    writer = begin_with_arm(LIST(20), 0);
    read_back(&writer);
    const jf_geometry swung = header.model.geometry;
    writer = begin_with_arm(LIST(0, 0.01, 20, 20), 0);
    const bool is_read = read_back(&writer);
    jf_geometry panel = header.model.geometry;
    testOk(is_read && !jf_move_to_shot(&header.shots, 1, &panel) &&
               jf_move_to_shot(&header.shots, 2, &panel) &&
               jf_length(jf_subtract(panel.origin, swung.origin)) < 1e-9 &&
               jf_length(jf_subtract(panel.slow, swung.slow)) < 1e-9,
           "an arm that swings between frames takes the detector along, and its jitter does not");
}

MAIN(test_header_shots)
{
    testPlan(36);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    test_stated_widths();
    test_written_backward_sweep();
    test_unstated_widths();
    test_second_axis();
    test_wavelengths();
    test_masks();
    test_missing_files();
    test_arm();
    jf_header_free(&header);
    return testDone();
}
