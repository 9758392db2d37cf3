#include "plugin/ports.h"

#include <dbAccess.h>
#include <dbStaticLib.h>
#include <set>
#include <string>

/* areaDetector's templates give each of its ports an asyn record with the info item ADType. */
static std::set<std::string> portNames()
{
    std::set<std::string> names;
    DBENTRY entry;
    dbInitEntry(pdbbase, &entry);
    if (dbFindRecordType(&entry, "asyn") == 0)
        for (long end = dbFirstRecord(&entry); !end; end = dbNextRecord(&entry))
            if (dbFindInfo(&entry, "ADType") == 0 && dbFindField(&entry, "PORT") == 0)
                names.insert(dbGetString(&entry));
    dbFinishEntry(&entry);
    return names;
}

std::vector<asynPortDriver *> areaDetectorPorts()
{
    std::vector<asynPortDriver *> ports;
    for (const std::string &name : portNames())
        if (void *port = findAsynPortDriver(name.c_str()))
            ports.push_back(static_cast<asynPortDriver *>(port));
    return ports;
}
