/* The typed form of a geometry against its definition. */
#include <epicsUnitTest.h>
#include <string.h>
#include <testMain.h>

#include "model/geometry.h"

static const jf_typed_geometry plain = {
    .beam_x = 100, .beam_y = 200, .distance = 150, .pixel_x = 0.075, .wavelength = 1};

static bool near(jf_vec3 a, jf_vec3 b)
{
    return jf_length(jf_subtract(a, b)) < 1e-9;
}

static void test_untilted(void)
{
    const jf_geometry geometry = jf_geometry_from_typed(&plain);
    testOk(near(geometry.origin, jf_vec(-7.5, 15, -150)) && near(geometry.fast, jf_vec(1, 0, 0)) &&
               near(geometry.slow, jf_vec(0, -1, 0)) && near(geometry.beam, jf_vec(0, 0, -1)),
           "an untilted panel has DIALS's usual vectors");
    /* 2000 pixels are 150 mm, so 2θ is 45°. */
    const double d = 1 / sqrt(jf_inverse_d_squared(&geometry, 2100, 200));
    testOk(fabs(d - 0.5 / sin(JF_PI / 8)) < 1e-12, "d follows Bragg's law");
}

static void test_round_trip(int32_t mirrored)
{
    jf_typed_geometry typed = plain;
    typed.tilt_x = 30, typed.tilt_y = -12, typed.tilt_z = 95;
    typed.beam_tilt_x = 0.2, typed.beam_tilt_y = -0.1, typed.mirrored = mirrored;
    const jf_geometry geometry = jf_geometry_from_typed(&typed);
    const jf_typed_geometry back = jf_geometry_to_typed(&geometry);
    testOk(near(jf_vec(back.tilt_x, back.tilt_y, back.tilt_z), jf_vec(30, -12, 95)) &&
               near(jf_vec(back.beam_x, back.beam_y, back.distance), jf_vec(100, 200, 150)) &&
               near(jf_vec(back.beam_tilt_x, back.beam_tilt_y, back.mirrored),
                    jf_vec(0.2, -0.1, mirrored)),
           "a tilted panel, mirrored %d, converts back to what was typed", mirrored);
}

static void test_refusals(void)
{
    jf_error error;
    jf_geometry geometry = jf_geometry_from_typed(&plain);
    testOk(jf_geometry_check(&geometry, &error), "a plain geometry passes");
    geometry.wavelength = NAN;
    testOk(!jf_geometry_check(&geometry, &error) && strstr(error.text, "wavelength"),
           "a wavelength that is no number is refused");
    const jf_lattice flat = {{10, 0, 0}, {0, 10, 0}, {5, 5, 0}, JF_CENTRING_P};
    testOk(!jf_lattice_check(&flat, &error), "a flat lattice is refused");
}

MAIN(test_geometry)
{
    testPlan(7);
    test_untilted();
    test_round_trip(0);
    test_round_trip(1);
    test_refusals();
    return testDone();
}
