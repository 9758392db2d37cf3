/* The start-up commands. Ports last as long as the process. */
#include <iocsh.h>
#include <stdexcept>

#include "plugin/JFReplay.h"
#include "plugin/NDPluginJFAnalysis.h"

#include <epicsExport.h>

/* Older start-up scripts give -1 for no limit. */
static size_t memoryLimit(const iocshArgBuf &bytes)
{
    return bytes.dval > 0 ? static_cast<size_t>(std::min(bytes.dval, 1e18)) : 0;
}

static const char *named(const char *port)
{
    if (!port)
        throw std::invalid_argument("a port's name is missing");
    return port;
}

extern "C" int NDJFAnalysisConfigure(const char *port, int queueSize, int blockingCallbacks,
                                     const char *arrayPort, int arrayAddress, int maxBuffers,
                                     size_t maxMemory, int priority, int stackSize, int maxThreads)
{
    const bool made = guarded("NDJFAnalysisConfigure", [&] {
        jf_error error; /* a port that asyn knows of cannot be taken back */
        if (!jf_check_features(&jf_analyser_table, &error))
            throw std::invalid_argument(error.text);
        auto *plugin = new NDPluginJFAnalysis(named(port), queueSize, blockingCallbacks,
                                              named(arrayPort), arrayAddress, maxBuffers, maxMemory,
                                              priority, stackSize, maxThreads);
        plugin->start();
    });
    return made ? asynSuccess : asynError;
}

static void configurePlugin(const iocshArgBuf *arg)
{
    iocshSetError(NDJFAnalysisConfigure(arg[0].sval, arg[1].ival, arg[2].ival, arg[3].sval,
                                        arg[4].ival, arg[5].ival, memoryLimit(arg[6]), arg[7].ival,
                                        arg[8].ival, arg[9].ival));
}

static void configureReplay(const iocshArgBuf *arg)
{
    iocshSetError(!guarded("jfReplayConfigure", [arg] {
        new JFReplay(named(arg[0].sval), arg[1].ival, memoryLimit(arg[2]), arg[3].ival,
                     arg[4].ival);
    })); // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): asyn keeps the port
}

static void pinBuffers(const iocshArgBuf *)
{
    NDArrayPool::setDefaultFrameMemoryFunctions(jf_pinned_malloc, jf_pinned_free);
}

/* Later versions of EPICS base add fields to the definition. */
static iocshFuncDef define(const char *name, const iocshArg *const *arguments, int count) noexcept
{
    iocshFuncDef definition = {};
    definition.name = name;
    definition.nargs = count;
    definition.arg = arguments;
    return definition;
}

static void NDJFAnalysisRegister()
{
    static const iocshArg port = {"portName", iocshArgString}, queue = {"queueSize", iocshArgInt},
                          blocking = {"blockingCallbacks", iocshArgInt},
                          source = {"NDArrayPort", iocshArgString},
                          address = {"NDArrayAddr", iocshArgInt},
                          buffers = {"maxBuffers", iocshArgInt},
                          memory = {"maxMemory", iocshArgDouble},
                          priority = {"priority", iocshArgInt}, stack = {"stackSize", iocshArgInt},
                          threads = {"maxThreads", iocshArgInt};
    static const iocshArg *const ofPlugin[] = {&port,    &queue,  &blocking, &source, &address,
                                               &buffers, &memory, &priority, &stack,  &threads};
    static const iocshArg *const ofReplay[] = {&port, &buffers, &memory, &priority, &stack};
    static const iocshFuncDef plugin =
        define("NDJFAnalysisConfigure", ofPlugin, JF_COUNT(ofPlugin));
    static const iocshFuncDef replay = define("jfReplayConfigure", ofReplay, JF_COUNT(ofReplay));
    static const iocshFuncDef pin = define("NDJFAnalysisPinBuffers", nullptr, 0);
    iocshRegister(&plugin, configurePlugin);
    iocshRegister(&replay, configureReplay);
    iocshRegister(&pin, pinBuffers);
}

extern "C" {
epicsExportRegistrar(NDJFAnalysisRegister);
}
