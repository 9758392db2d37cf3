#include "plugin/TableParams.h"

#include <alarm.h>
#include <algorithm>
#include <utility>

static asynParamType typeOf(const jf_param &param)
{
    if (param.role == JF_LIST)
        return asynParamFloat64Array;
    if (param.role == JF_COMMAND)
        return asynParamInt32;
    return param.kind == JF_TEXT   ? asynParamOctet
           : param.kind == JF_REAL ? asynParamFloat64
                                   : asynParamInt32;
}

TableParams::TableParams(asynPortDriver &port, const jf_param_table &table,
                         const Inherited &inherited)
    : port_(port), rows_(jf_param_count(&table))
{
    for (size_t i = 0; i < rows_.size(); i++) {
        Row &row = rows_[i];
        row.param = jf_param_at(&table, i);
        row.name = std::string(JF_NAME_PREFIX) + row.param->name;
        row.inherited = inherited.count(row.param->name) != 0;
        if (row.inherited)
            row.index = inherited.at(row.param->name);
        else
            port.createParam(row.name.c_str(), typeOf(*row.param), &row.index);
        if (row.param->role == JF_LIST)
            row.list.resize(jf_list_length(row.param));
        row.announces = jf_announces_answer(row.param);
    }
}

const std::vector<TableParams::Row> &TableParams::rows() const
{
    return rows_;
}

const TableParams::Row *TableParams::find(int index) const
{
    const auto row = std::find_if(rows_.begin(), rows_.end(),
                                  [index](const Row &each) { return each.index == index; });
    return row == rows_.end() ? nullptr : &*row;
}

void TableParams::set(const Row &row, const jf_value &value)
{
    if (row.param->kind == JF_TEXT)
        port_.setStringParam(row.index, value.text);
    else if (row.param->kind == JF_REAL)
        port_.setDoubleParam(row.index, value.number);
    else
        port_.setIntegerParam(
            row.index, static_cast<int>(std::clamp<double>(value.number, INT32_MIN, INT32_MAX)));
}

void TableParams::postList(const jf_served &served, Row &row, uint64_t version)
{
    row.version = version;
    row.length = served.read_list(served.object, row.param, row.list.data(), row.list.size());
    port_.doCallbacksFloat64Array(row.list.data(), row.length, row.index, 0);
}

void TableParams::setScalar(const jf_served &served, Row &row)
{
    const jf_severity severity = served.read(served.object, row.param, &row.shown);
    /* asyn posts only what has changed, but an equal result still needs the new time stamp. */
    if (row.param->role == JF_RESULT)
        set(row, {row.shown.number == 0 ? 1.0 : 0.0, ""});
    set(row, row.shown);
    if (row.param->kind == JF_TEXT) {
        port_.setParamAlarmStatus(row.index, severity == JF_NO_ALARM ? NO_ALARM : STATE_ALARM);
        port_.setParamAlarmSeverity(row.index, severity);
    }
}

bool TableParams::isDue(const Row &row, Occasion occasion) const
{
    const jf_param *param = row.param;
    /* As it is initialised, an output record reads a defined number, over its own VAL and
     * autosave's. The first write shows that all records are past that. */
    if (param->role == JF_SETTING)
        return written_ || param->kind == JF_TEXT || row.inherited;
    return param->role != JF_COMMAND && !row.announces &&
           (occasion == Occasion::Display || !jf_belongs_to_frame(param));
}

void TableParams::postRows(const jf_served &served, Occasion occasion)
{
    for (Row &row : rows_) {
        if (!isDue(row, occasion))
            continue;
        if (row.param->role != JF_LIST)
            setScalar(served, row);
        else if (served.list_version(served.object, row.param) == 0)
            postList(served, row, 0);
    }
    port_.callParamCallbacks();
}

/* They follow the scalars, among which are the sizes of images. */
void TableParams::postLastingLists(const jf_served &served)
{
    for (Row &row : rows_) {
        const uint64_t version =
            row.param->role == JF_LIST ? served.list_version(served.object, row.param) : 0;
        if (version != row.version)
            postList(served, row, version);
    }
}

void TableParams::awaitRun(const Row &command, const jf_value &value)
{
    waiting_ = &command;
    set(command, value);
    port_.callParamCallbacks();
}

void TableParams::post(const jf_served &served, Occasion occasion)
{
    written_ = written_ || occasion == Occasion::Write;
    if (occasion == Occasion::Write)
        return postRows(served, occasion);
    bool active = false;
    for (Row &row : rows_)
        if (row.announces) {
            served.read(served.object, row.param, &row.shown);
            active = active || (row.name == JF_NAME_PREFIX "RunActive" && row.shown.number != 0);
        }
    postRows(served, occasion);
    postLastingLists(served);
    for (const Row &row : rows_)
        if (row.announces)
            set(row, row.shown);
    port_.callParamCallbacks();
    if (waiting_ && !active) {
        set(*std::exchange(waiting_, nullptr), {0, ""});
        port_.callParamCallbacks();
    }
}
