#include "host/driver_geometry.h"

#include <stdlib.h>
#include <string.h>

#include "base/number_text.h"
#include "io/sensor.h"
#include "model/photon_energy.h"

static const double mm_a_metre = 1e3, pilatus_pixel = 0.172;
/* The values that pilatus.template gives, which look like real ones. */
static const double pilatus_distance = 1000, pilatus_wavelength = 1.54, pilatus_step = 0.1,
                    pilatus_kev = 20;
static const double energy_tolerance = 0.05;

jf_driver_geometry jf_driver_geometry_start(void)
{
    jf_driver_geometry geometry = {jf_silence(), jf_now(), false};
    geometry.statement.mu_wavelength = JF_DRIVER_MU_WAVELENGTH;
    return geometry;
}

static double if_positive(double value)
{
    return value > 0 ? value : NAN;
}

static bool was_set(const jf_statement *statement, jf_quantity quantity)
{
    return !isnan(statement->value[quantity]) && statement->time[quantity] > JF_LONG_AGO;
}

static void hear(jf_statement *statement, jf_quantity quantity, double value)
{
    if (value != statement->value[quantity] || !was_set(statement, quantity))
        statement->time[quantity] = jf_now();
    statement->value[quantity] = value;
}

/* A value that is still the template's may never have been set. It counts only if others near it
 * were, and then yields to every other source. */
static void hear_unless_initial(jf_statement *statement, jf_quantity quantity, double value,
                                double initial, bool others_are_set)
{
    if (value != initial || was_set(statement, quantity)) {
        hear(statement, quantity, value);
        return;
    }
    statement->value[quantity] = others_are_set ? value : NAN;
    statement->time[quantity] = JF_LONG_AGO;
}

static void hear_of_detector(jf_driver_geometry *geometry, jf_quantity quantity, double value)
{
    jf_statement *statement = &geometry->statement;
    const bool is_first = isnan(statement->value[quantity]);
    hear(statement, quantity, value);
    if (is_first)
        statement->time[quantity] = geometry->since;
}

static bool hear_beam(jf_statement *statement, double x, double y)
{
    const bool is_set = fabs(x) + fabs(y) > 0;
    hear(statement, JF_BEAM_X, is_set ? x : NAN);
    hear(statement, JF_BEAM_Y, is_set ? y : NAN);
    return is_set;
}

/* A script that sets a step sets the start too, which does not show if that is 0. */
static void hear_scan(jf_statement *statement, jf_scan scan, double initial_step, bool is_kept_up)
{
    hear_unless_initial(statement, JF_SCAN_STEP, scan.step, initial_step,
                        is_kept_up || fabs(scan.start) > 0 || was_set(statement, JF_SCAN_START));
    if (was_set(statement, JF_SCAN_STEP))
        hear(statement, JF_SCAN_START, scan.start);
    else
        hear_unless_initial(statement, JF_SCAN_START, scan.start, 0, is_kept_up);
}

static void hear_sensor(jf_driver_geometry *geometry, const char *material, double metres)
{
    const double mu = jf_sensor_attenuation(material, geometry->statement.mu_wavelength);
    hear_of_detector(geometry, JF_SENSOR_THICKNESS, if_positive(mm_a_metre * metres));
    hear_of_detector(geometry, JF_SENSOR_MU, if_positive(mu));
}

static void hear_pixels(jf_driver_geometry *geometry, double x, double y, double cutoff)
{
    hear_of_detector(geometry, JF_PIXEL_SIZE, if_positive(x));
    hear_of_detector(geometry, JF_PIXEL_SIZE_Y, x > 0 && x == y ? 0 : if_positive(y));
    if (cutoff > 0)
        hear_of_detector(geometry, JF_TRUSTED_MAX, fmin(cutoff, JF_MAX_COUNTS));
}

static void read_eiger(jf_driver_geometry *geometry, const jf_driver_state *driver)
{
    const double *param = driver->numbers;
    jf_statement *statement = &geometry->statement;
    const bool turns_phi = param[JF_EIGER_OMEGA_STEP] == 0 && fabs(param[JF_EIGER_PHI_STEP]) > 0;
    const jf_scan omega = {param[JF_EIGER_OMEGA_START], param[JF_EIGER_OMEGA_STEP], 0},
                  phi = {param[JF_EIGER_PHI_START], param[JF_EIGER_PHI_STEP], 0};
    hear_beam(statement, param[JF_EIGER_BEAM_X], param[JF_EIGER_BEAM_Y]);
    hear(statement, JF_DISTANCE, if_positive(mm_a_metre * param[JF_EIGER_DISTANCE]));
    hear_of_detector(geometry, JF_WAVELENGTH, if_positive(param[JF_DECTRIS_WAVELENGTH]));
    hear_scan(statement, turns_phi ? phi : omega, 0, false);
    hear_sensor(geometry, driver->material, param[JF_EIGER_THICKNESS]);
    hear_pixels(geometry, mm_a_metre * param[JF_EIGER_PIXEL_X],
                mm_a_metre * param[JF_EIGER_PIXEL_Y], param[JF_EIGER_CUTOFF]);
    statement->two_theta = isnan(param[JF_EIGER_TWO_THETA]) ? 0 : param[JF_EIGER_TWO_THETA];
}

/* The energy sets the threshold and need not be exact, so it can only rule a wavelength out. */
static bool suits_initial_wavelength(double kev)
{
    return kev == pilatus_kev || !(kev > 0) ||
           fabs(kev * pilatus_wavelength / JF_KEV_ANGSTROMS - 1) < energy_tolerance;
}

/* A beam centre shows that the site keeps the images' headers up to date. */
static void read_pilatus(jf_driver_geometry *geometry, const jf_driver_state *driver)
{
    const double *param = driver->numbers;
    jf_statement *statement = &geometry->statement;
    const bool is_kept_up =
        hear_beam(statement, param[JF_PILATUS_BEAM_X], param[JF_PILATUS_BEAM_Y]);
    hear_unless_initial(statement, JF_DISTANCE, if_positive(param[JF_PILATUS_DISTANCE]),
                        pilatus_distance, is_kept_up);
    hear_unless_initial(statement, JF_WAVELENGTH, if_positive(param[JF_DECTRIS_WAVELENGTH]),
                        pilatus_wavelength,
                        is_kept_up && suits_initial_wavelength(param[JF_PILATUS_ENERGY]));
    hear_scan(statement, (jf_scan){param[JF_PILATUS_START], param[JF_PILATUS_STEP], 0},
              pilatus_step, is_kept_up);
    hear_pixels(geometry, pilatus_pixel, pilatus_pixel,
                geometry->has_header_cutoff ? NAN : param[JF_PILATUS_CUTOFF]);
    statement->two_theta = isnan(param[JF_PILATUS_TWO_THETA]) ? 0 : param[JF_PILATUS_TWO_THETA];
}

void jf_read_driver_geometry(jf_driver_geometry *geometry, const jf_driver_state *driver)
{
    if (driver->kind == JF_AD_EIGER)
        read_eiger(geometry, driver);
    if (driver->kind == JF_AD_PILATUS)
        read_pilatus(geometry, driver);
}

static double number_after(const char *header, const char *words)
{
    const char *found = strstr(header, words);
    return found ? jf_read_number(found + strlen(words), NULL) : NAN;
}

/* Its lines read "# Silicon sensor, thickness 0.000320 m" and "# Count_cutoff 1048500 counts". */
void jf_read_pilatus_header(jf_driver_geometry *geometry, const char *header, jf_statement *armed)
{
    static const jf_quantity given[] = {JF_SENSOR_THICKNESS, JF_SENSOR_MU, JF_TRUSTED_MAX};
    const double cutoff = number_after(header, "Count_cutoff");
    const double thickness = number_after(header, "sensor, thickness");
    if (thickness > 0)
        hear_sensor(geometry, strstr(header, "CdTe sensor") ? "CdTe" : "Si", thickness);
    geometry->has_header_cutoff = cutoff > 0;
    hear_pixels(geometry, pilatus_pixel, pilatus_pixel, cutoff);
    for (size_t i = 0; i < JF_COUNT(given); i++) {
        armed->value[given[i]] = geometry->statement.value[given[i]];
        armed->time[given[i]] = geometry->statement.time[given[i]];
    }
}
