/* The areaDetector ports of the IOC. */
#ifndef JF_PLUGIN_PORTS_H
#define JF_PLUGIN_PORTS_H

#include <asynPortDriver.h>
#include <vector>

/* Those whose templates are loaded. */
std::vector<asynPortDriver *> areaDetectorPorts();

/* Calls back whenever that port posts the parameter, for as long as the port lasts. */
template <class Interface, class Callback>
void subscribe(asynPortDriver &port, int address, const char *type, int param, Callback callback,
               void *context)
{
    asynUser *user = pasynManager->createAsynUser(nullptr, nullptr);
    user->reason = param;
    void *registration;
    if (pasynManager->connectDevice(user, port.portName, address) != asynSuccess)
        return;
    if (const asynInterface *found = pasynManager->findInterface(user, type, true))
        static_cast<Interface *>(found->pinterface)
            ->registerInterruptUser(found->drvPvt, user, callback, context, &registration);
}

#endif
