#include "plugin/TableParams.h"

#include <alarm.h>
#include <algorithm>
#include <epicsGuard.h>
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
        column_.resize(std::max(column_.size(), row.list.size()));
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

void TableParams::noteWrite()
{
    written_ = true;
}

bool TableParams::isPosted(const Row &row) const
{
    const jf_param *param = row.param;
    if (param->role == JF_SETTING)
        return written_ || param->kind == JF_TEXT || row.inherited;
    return param->role == JF_RESULT || param->role == JF_STATE;
}

void TableParams::show(Row &row, const jf_value &value, jf_severity severity)
{
    /* asyn posts only what has changed, but an equal result still needs the new time stamp. */
    if (row.param->role == JF_RESULT)
        set(row, {value.number == 0 ? 1.0 : 0.0, ""});
    set(row, row.shown = value);
    if (row.param->kind == JF_TEXT) {
        port_.setParamAlarmStatus(row.index, severity == JF_NO_ALARM ? NO_ALARM : STATE_ALARM);
        port_.setParamAlarmSeverity(row.index, severity);
    }
}

void TableParams::post(const jf_served &served)
{
    jf_value value;
    for (Row &row : rows_)
        if (isPosted(row))
            show(row, value, served.read(served.object, row.param, &value));
    port_.callParamCallbacks();
}

void TableParams::postScalars(const jf_snapshot *snapshot, int turn, epicsTimeStamp time)
{
    jf_value value;
    const epicsGuard locked(port_);
    for (Row &row : rows_)
        if (jf_posting_turn(row.param) == turn && isPosted(row) &&
            jf_snapshot_renews(snapshot, row.param))
            show(row, value, jf_snapshot_read(snapshot, row.param, &value));
    port_.setTimeStamp(&time);
    port_.callParamCallbacks();
}

void TableParams::postLists(const jf_snapshot *snapshot, int turn, epicsTimeStamp time)
{
    for (Row &row : rows_) {
        if (row.param->role != JF_LIST || jf_posting_turn(row.param) != turn ||
            !jf_snapshot_renews(snapshot, row.param))
            continue;
        const size_t length =
            jf_snapshot_read_list(snapshot, row.param, column_.data(), row.list.size());
        const epicsGuard locked(port_);
        std::copy_n(column_.begin(), row.length = length, row.list.begin());
        port_.setTimeStamp(&time);
        port_.doCallbacksFloat64Array(row.list.data(), length, row.index, 0);
    }
}

void TableParams::awaitRun(const Row &command, const jf_value &value)
{
    waiting_ = &command;
    set(command, value);
    port_.callParamCallbacks();
}

void TableParams::endWait()
{
    const auto isBusy = [](const Row &row) {
        return row.param->flags & JF_WHILE_BUSY && row.shown.number != 0;
    };
    const epicsGuard locked(port_);
    if (!waiting_ || std::any_of(rows_.begin(), rows_.end(), isBusy))
        return;
    set(*std::exchange(waiting_, nullptr), {0, ""});
    port_.callParamCallbacks();
}

void TableParams::post(const jf_snapshot *snapshot, epicsTimeStamp time)
{
    postLists(snapshot, JF_POSTED_FIRST, time);
    postScalars(snapshot, JF_POSTED_FIRST, time);
    postLists(snapshot, JF_POSTED_AFTER_SCALARS, time);
    postScalars(snapshot, JF_POSTED_LAST, time);
    endWait();
}
