#include "pva/spot_table.h"

#include <atomic>
#include <dbAccessDefs.h>
#include <errlog.h>
#include <iocsh.h>
#include <memory>
#include <registry.h>
#include <stdexcept>
#include <string>
#include <utility>

#ifdef JF_WITH_PVA
#include <pv/standardField.h>

#include "pva/guarded_pv.h"
#endif

#include <epicsExport.h>

namespace
{

#ifdef JF_WITH_PVA

namespace pvd = epics::pvData;

const struct {
    const char *name, *row;
} columns[] = {{"x", "SpotX"},
               {"y", "SpotY"},
               {"intensity", "SpotIntensity"},
               {"npix", "SpotPixels"},
               {"d", "SpotD"}};

const jf_param *rowNamed(const char *name)
{
    jf_error error;
    const jf_param *row = jf_param_find(&jf_analyser_table, name, &error);
    if (!row)
        throw std::logic_error(error.text);
    return row;
}

double readNumber(const jf_snapshot *snapshot, const char *name)
{
    jf_value value;
    jf_snapshot_read(snapshot, rowNamed(name), &value);
    return value.number;
}

pvd::PVStructurePtr makeEmptyTable()
{
    pvd::FieldBuilderPtr fields = pvd::getFieldCreate()->createFieldBuilder();
    pvd::shared_vector<std::string> labels;
    fields = fields->setId("epics:nt/NTTable:1.0")->addArray("labels", pvd::pvString);
    fields = fields->addNestedStructure("value");
    for (const auto &column : columns) {
        fields = fields->addArray(column.name, pvd::pvDouble);
        labels.push_back(column.name);
    }
    fields = fields->endNested()->add("timeStamp", pvd::getStandardField()->timeStamp());
    fields = fields->add("frameId", pvd::pvInt)->add("frameStatus", pvd::pvInt);
    pvd::PVStructurePtr table = fields->add("numSpots", pvd::pvInt)->createStructure()->build();
    table->getSubFieldT<pvd::PVStringArray>("labels")->replace(pvd::freeze(labels));
    return table;
}

class ServedTable
{
public:
    explicit ServedTable(const std::string &name) : provider_("jf-" + name)
    {
        provider_.add(name, pv_);
        if (!epics::pvAccess::ChannelProviderRegistry::servers()->addSingleton(provider_.provider(),
                                                                               false))
            throw std::invalid_argument("the name " + name + " is in use");
    }

    void post(const jf_snapshot *snapshot, epicsTimeStamp time)
    {
        if (std::exchange(hasPosted_, true) && !jf_snapshot_renews(snapshot, rowNamed("NumSpots")))
            return;
        const auto spots = static_cast<size_t>(readNumber(snapshot, "NumSpots"));
        for (const auto &column : columns) {
            const jf_param *row = rowNamed(column.row);
            pvd::shared_vector<double> values(std::min(spots, jf_list_length(row)));
            if (!values.empty())
                values.resize(jf_snapshot_read_list(snapshot, row, values.data(), values.size()));
            table_->getSubFieldT<pvd::PVDoubleArray>(std::string("value.") + column.name)
                ->replace(pvd::freeze(values));
        }
        put("numSpots", static_cast<double>(spots));
        put("frameId", readNumber(snapshot, "FrameId"));
        put("frameStatus", readNumber(snapshot, "FrameStatus"));
        put("timeStamp.secondsPastEpoch", 1.0 * time.secPastEpoch + POSIX_TIME_AT_EPICS_EPOCH);
        put("timeStamp.nanoseconds", time.nsec);
        pv_->post(copyOfTable());
    }

private:
    /* The columns are shared, not copied. */
    GuardedPV::Value copyOfTable() const
    {
        return pvd::getPVDataCreate()->createPVStructure(table_);
    }

    void put(const char *field, double number)
    {
        table_->getSubFieldT<pvd::PVScalar>(field)->putFrom(number);
    }

    bool hasPosted_ = false;
    pvas::StaticProvider provider_;
    const pvd::PVStructurePtr table_ = makeEmptyTable();
    const std::shared_ptr<GuardedPV> pv_ = std::make_shared<GuardedPV>("SpotTable", copyOfTable());
};

#else

struct ServedTable {
    explicit ServedTable(const std::string &)
    {
        throw std::runtime_error("this build has no pvAccess, so no table is served");
    }
    void post(const jf_snapshot *, epicsTimeStamp)
    {
    }
};

#endif

/* Its address sets tables apart from the other things in EPICS's registry. */
char tableKind;

} // namespace

struct jf_spot_table {
    std::string port;
    std::atomic<ServedTable *> served{nullptr};
};

jf_spot_table *jf_spot_table_offer(const char *port, jf_error *error)
try {
    auto table = std::make_unique<jf_spot_table>();
    table->port = port;
    if (!registryAdd(&tableKind, table->port.c_str(), table.get()))
        throw std::invalid_argument("the name " + table->port + " is in use");
    return table.release();
} catch (const std::exception &failure) {
    jf_error_set(error, "%s", failure.what());
    return nullptr;
}

bool jf_spot_table_post(jf_spot_table *table, const jf_snapshot *snapshot, epicsTimeStamp time)
try {
    if (ServedTable *served = table->served)
        served->post(snapshot, time);
    return true;
} catch (const std::exception &failure) {
    errlogPrintf("%s: the spot table: %s\n", table->port.c_str(), failure.what());
    return false;
}

static void configureTable(const iocshArgBuf *arguments)
try {
    const char *port = arguments[0].sval, *name = arguments[1].sval;
    auto *table = static_cast<jf_spot_table *>(port ? registryFind(&tableKind, port) : nullptr);
    if (!table || !name || !name[0])
        throw std::invalid_argument("it needs the port of an analysis, and a name for the PV");
    if (table->served || interruptAccept)
        throw std::invalid_argument("call it once for a port, before iocInit");
    table->served = new ServedTable(name);
} catch (const std::exception &failure) {
    errlogPrintf("jfSpotTableConfigure: %s\n", failure.what());
    iocshSetError(1);
}

static void jfSpotTableRegister()
{
    static const iocshArg port = {"portName", iocshArgString}, name = {"pvName", iocshArgString};
    static const iocshArg *const arguments[] = {&port, &name};
    static iocshFuncDef command; /* later versions of EPICS base add fields to it */
    command.name = "jfSpotTableConfigure";
    command.nargs = JF_COUNT(arguments);
    command.arg = arguments;
    iocshRegister(&command, configureTable);
}

extern "C" {
epicsExportRegistrar(jfSpotTableRegister);
}
