/* A mock of camserver, the program that runs a PILATUS. It writes TIFF files, on the shelf. */
#ifndef JF_TESTS_DETECTORS_CAMSERVER_H
#define JF_TESTS_DETECTORS_CAMSERVER_H

#include "detectors/mock.h"

/* Returns its port on 127.0.0.1. */
int camserver_start(const mock_detector *detector);
void camserver_stop(void);

/* Just after it starts an exposure, ADPilatus discards an answer; were that the exposure's end, it
 * would wait in vain. So the end is kept back until this is called, or for a second. */
void camserver_driver_is_armed(void);

#endif
