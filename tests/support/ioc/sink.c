#include "support/ioc/sink.h"

#include <epicsUnitTest.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/files.h"

#define RECORD(type, name, device, link, address, param, more)                                     \
    "record(" #type ", \"JF:Sink:" #name "\") { field(DTYP, " #device ") field(" #link             \
    ", \"@asyn(SINK," #address ")" #param "\") " more "}\n"

static const char *const records[] = {
    RECORD(bo, Enable, asynInt32, OUT, 0, ENABLE_CALLBACKS, ""),
    RECORD(ao, MinTime, asynFloat64, OUT, 0, MIN_CALLBACK_TIME, ""),
    RECORD(bo, Reset, asynInt32, OUT, 0, ATTR_RESET, ""),
    RECORD(longout, SetFrames, asynInt32, OUT, 0, ARRAY_COUNTER, ""),
    RECORD(stringout, IdName, asynOctetWrite, OUT, 0, ATTR_ATTRNAME, ""),
    RECORD(stringout, StatusName, asynOctetWrite, OUT, 1, ATTR_ATTRNAME, ""),
    RECORD(longin, Frames, asynInt32, INP, 0, ARRAY_COUNTER, ""),
    RECORD(ai, IdSum, asynFloat64, INP, 0, ATTR_VAL_SUM, ""),
    RECORD(ai, StatusSum, asynFloat64, INP, 1, ATTR_VAL_SUM, ""),
    RECORD(waveform, File, asynOctetWrite, INP, 0, ND_ATTRIBUTES_FILE,
           "field(FTVL, CHAR) field(NELM, 512)"),
    /* The port cannot block, so the write of File needs a thread that is not the client's. */
    "record(bo, \"JF:Sink:Stall\") { field(OUT, \"JF:Sink:File.PROC CA\") }\n"};

static int pipe_end = -1;

pv_string sink_commands(const char *port)
{
    char text[8 * JF_TEXT_SIZE] = "";
    size_t length = 0;
    for (size_t i = 0; i < JF_COUNT(records); i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s", records[i]);
    pv_string commands;
    snprintf(commands.text, sizeof commands.text,
             "NDAttrConfigure(\"SINK\", 1, 1, \"%s\", 0, 2)\ndbLoadRecords(\"%.400s\")\n", port,
             scratch_file("sink.db", text).text);
    return commands;
}

void sink_reset(void)
{
    pv_set("Sink:MinTime=0 IdName=JFFrameId StatusName=JFFrameStatus Reset=1 SetFrames=0 Enable=1");
}

sunk sink_read(void)
{
    pv_send("Sink:Frames.PROC", 1);
    pv_send("Sink:IdSum.PROC", 1);
    pv_send("Sink:StatusSum.PROC", 1);
    return (sunk){pv_get("Sink:Frames"), pv_get("Sink:IdSum"), pv_get("Sink:StatusSum")};
}

/* A plugin holds its lock while it reads its attributes file, which here is a pipe. */
void sink_stall(void)
{
    const test_path path = scratch_path("stall");
    unlink(path.text);
    pv_put("Sink:File", path.text);
    if (mkfifo(path.text, 0600) != 0)
        testAbort("cannot make %s", path.text);
    pv_send("Sink:Stall", 1);
    pipe_end = open(path.text, O_WRONLY | O_CLOEXEC);
    unlink(path.text);
}

void sink_resume(void)
{
    close(pipe_end);
}
