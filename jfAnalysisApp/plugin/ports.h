/* The areaDetector ports of the IOC. */
#ifndef JF_PLUGIN_PORTS_H
#define JF_PLUGIN_PORTS_H

#include <asynPortDriver.h>
#include <vector>

/* Those whose templates are loaded. */
std::vector<asynPortDriver *> areaDetectorPorts();

#endif
