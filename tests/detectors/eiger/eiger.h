/* A mock EIGER2: SIMPLON's REST interface, both ZeroMQ streams and the file writer. It compresses
 * with bslz4 alone, and has no monitor, gating or difference image. */
#ifndef JF_TESTS_DETECTORS_EIGER_H
#define JF_TESTS_DETECTORS_EIGER_H

#include "detectors/mock.h"

/* On 127.0.0.1, in place of 80, 9999 and 31001. */
typedef struct eiger_ports {
    int rest, stream, stream2;
} eiger_ports;

eiger_ports eiger_start(const mock_detector *detector);
void eiger_stop(void);

#endif
