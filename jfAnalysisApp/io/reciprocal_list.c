/* Lists of reciprocal vectors, which come with no geometry. */
#include "io/spot_list.h"

static const double made_up_distance = 100, made_up_pixel = 0.1; /* mm */

/* On the Ewald sphere, 2·q·beam = -λ·|q|². The sign of the result is that of the beam's z. */
static double fit_wavelength(const jf_vec3 *vectors, size_t count)
{
    double products = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        const double q2 = jf_dot(vectors[i], vectors[i]);
        products -= 2 * vectors[i].z * q2;
        squares += q2 * q2;
    }
    return products / squares;
}

bool jf_peaks_from_vectors(const jf_vec3 *vectors, size_t count, jf_model *model, jf_peak *peaks,
                           jf_error *error)
{
    const double fitted = count > 0 ? fit_wavelength(vectors, count) : -1,
                 wavelength = fabs(fitted);
    const jf_vec3 beam = {0, 0, copysign(1, fitted)};
    *model = (jf_model){.has_geometry = true,
                        .geometry = {.origin = jf_scale(beam, made_up_distance),
                                     .fast = {1, 0, 0},
                                     .slow = {0, beam.z, 0},
                                     .pixel_x = made_up_pixel,
                                     .pixel_y = made_up_pixel,
                                     .beam = beam,
                                     .wavelength = wavelength}};
    for (size_t i = 0; i < count; i++) {
        const jf_vec3 ray = jf_add_scaled(beam, vectors[i], wavelength);
        if (!(wavelength > 0.01 && fabs(jf_length(ray) - 1) < 0.01 && ray.z * beam.z > 0.05))
            return jf_fail(
                error,
                "vector %zu is not on the front half of an Ewald sphere: the vectors must "
                "be one still's, in 1/A, with the beam along z",
                i + 1);
        const double pixels = made_up_distance / made_up_pixel / fabs(ray.z);
        peaks[i] = (jf_peak){.x = ray.x * pixels, .y = ray.y * beam.z * pixels};
    }
    return true;
}
