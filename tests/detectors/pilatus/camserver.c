#include "detectors/pilatus/camserver.h"

#include <epicsThread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "detectors/pilatus/pilatus_files.h"
#include "detectors/server.h"
#include "detectors/shelf.h"

static const double ARMING_SECONDS = 1;

static mock_detector whole;
static pilatus_settings settings;
static pilatus_series armed;
static int client;
static atomic_bool driver_is_armed;

static const struct number_command {
    const char *name;
    double *value;
} number_commands[] = {{"nimages ", &settings.images},
                       {"exptime ", &settings.exposure},
                       {"expperiod ", &settings.period},
                       {"mxsettings Wavelength ", &settings.wavelength},
                       {"mxsettings Detector_distance ", &settings.distance},
                       {"mxsettings Start_angle ", &settings.start_angle},
                       {"mxsettings Angle_increment ", &settings.angle_increment},
                       {"mxsettings Detector_2theta ", &settings.two_theta}};

/* An answer is a code, OK or ERR, and some text, and ends with the character CAN. */
__attribute__((format(printf, 1, 2))) static void answer(const char *format, ...)
{
    char text[2 * JF_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const size_t length = strlen(text);
    text[length] = '\x18';
    server_send(client, text, length + 1);
}

static void begin_series(void)
{
    answer("15 OK Starting %.7f second background", armed.settings.exposure);
}

static void deliver(const exposure *taken)
{
    if (!taken->lost)
        pilatus_file_write(&armed, taken);
}

static void end_series(bool complete)
{
    const double deadline = jf_now() + ARMING_SECONDS;
    while (complete && !driver_is_armed && jf_now() < deadline)
        epicsThreadSleep(0.002);
    if (!complete)
        answer("13 ERR kill");
    answer("7 OK %s", pilatus_file_name(&armed, JF_MAX(mock_images_taken(), 1) - 1).text);
}

/* The last series' files go, as ADPilatus would take one of the same name for new. */
static void arm(const char *name, bool trigger_each_image)
{
    unsigned edition;
    series_stop();
    shelf_clear();
    armed = (pilatus_series){whole, settings, series_images(&edition), mock_series() + 1, {""}};
    snprintf(armed.name.text, sizeof armed.name.text, "%s", name);
    const uint32_t images = (uint32_t)settings.images;
    series_arm(&(series_plan){trigger_each_image ? images : 1, trigger_each_image ? 1 : images,
                              settings.exposure, JF_MAX(settings.period, settings.exposure),
                              begin_series, deliver, end_series});
}

/* The rest of the line, or NULL if it starts otherwise. */
static const char *after(const char *line, const char *start)
{
    return strncasecmp(line, start, strlen(start)) == 0 ? line + strlen(start) : NULL;
}

static bool obey_exposure(const char *line)
{
    const bool internal = after(line, "Exposure ");
    const bool trigger_each_image = after(line, "ExtMTrigger ") || after(line, "ExtEnable ");
    if (!internal && !trigger_each_image && !after(line, "ExtTrigger "))
        return false;
    arm(strchr(line, ' ') + 1, trigger_each_image);
    if (internal)
        mock_trigger();
    return true;
}

static bool answer_question(const char *line)
{
    if (strcasecmp(line, "version") == 0)
        answer("24 OK Code release: 7.9.0");
    else if (strcasecmp(line, "thread") == 0)
        answer("215 OK Channel 0: Temperature = 25.0C, Rel. Humidity = 2.0%%");
    else if (strcasecmp(line, "Tau") == 0)
        answer("15 OK Rate correction is on; tau = 124.0e-09 s, cutoff = %d counts",
               whole.count_cutoff);
    else if (strcasecmp(line, "SetThreshold") == 0)
        answer("15 OK Settings: mid gain; threshold: %.0f eV; vcmp: 0.700 V", settings.threshold);
    else if (strcasecmp(line, "SetEnergy") == 0)
        answer("15 OK Energy setting: %.0f eV", settings.energy);
    else
        return false;
    return true;
}

/* A setting that bears on no image is accepted and forgotten. */
static void take_setting(const char *line)
{
    for (size_t i = 0; i < JF_COUNT(number_commands); i++) {
        const char *number = after(line, number_commands[i].name);
        if (number)
            *number_commands[i].value = strtod(number, NULL);
    }
    sscanf(line, "mxsettings Beam_xy %lf,%lf", &settings.beam[0], &settings.beam[1]);
    sscanf(line, "SetThreshold energy %lf %*s %lf", &settings.energy, &settings.threshold);
    /* The driver sends this once as each acquisition starts. */
    if (after(line, "HeaderString"))
        driver_is_armed = false;
    answer("15 OK");
}

static void converse(FILE *input, int socket_id)
{
    char line[JF_TEXT_SIZE];
    client = socket_id;
    while (fgets(line, sizeof line, input)) {
        line[strcspn(line, "\n")] = '\0';
        if (strcasecmp(line, "K") == 0)
            series_stop();
        else if (!obey_exposure(line) && !answer_question(line))
            take_setting(line);
    }
}

int camserver_start(const mock_detector *detector)
{
    whole = *detector;
    settings = (pilatus_settings){.images = 1};
    series_open();
    shelf_clear();
    return server_start(converse);
}

void camserver_stop(void)
{
    series_stop();
    server_stop();
}

void camserver_driver_is_armed(void)
{
    driver_is_armed = true;
}
