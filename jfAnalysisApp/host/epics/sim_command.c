/* jfSimWriteFiles, with which a start-up file gives the analysis a simulated detector's set-up. */
#include <errlog.h>
#include <iocsh.h>

#include <epicsExport.h>

#include "sim/source.h"

static bool write_files(const char *settings, const char *folder, jf_error *error)
{
    if (!settings || !folder || !folder[0])
        return jf_fail(error, "it needs the simulator's settings and a folder");
    jf_sim_source *source = jf_sim_source_create(JF_INPUT_PHOTONS, settings, error);
    const bool written = source && jf_sim_source_write_setup(source, folder, error);
    jf_sim_source_destroy(source);
    return written;
}

static void call_write_files(const iocshArgBuf *arguments)
{
    jf_error error;
    if (write_files(arguments[0].sval, arguments[1].sval, &error))
        return;
    errlogPrintf("jfSimWriteFiles: %s\n", error.text);
    iocshSetError(1);
}

static void jfSimRegister(void)
{
    static const iocshArg settings = {"settings", iocshArgString},
                          folder = {"folder", iocshArgString};
    static const iocshArg *const arguments[] = {&settings, &folder};
    static const iocshFuncDef command = {
        .name = "jfSimWriteFiles", .nargs = JF_COUNT(arguments), .arg = arguments};
    iocshRegister(&command, call_write_files);
}

epicsExportRegistrar(jfSimRegister);
