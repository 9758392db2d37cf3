/* The rows of a parameter table as a port's asyn parameters. Call with the port's lock held,
 * save where it says otherwise. */
#ifndef JF_PLUGIN_TABLE_PARAMS_H
#define JF_PLUGIN_TABLE_PARAMS_H

#include <asynPortDriver.h>
#include <map>
#include <string>
#include <vector>

#include "host/served.h"

class TableParams
{
public:
    /* The rows, by name, that a base class already has a parameter for. */
    using Inherited = std::map<std::string, int>;

    struct Row {
        const jf_param *param;
        std::string name; /* of the parameter and the attribute */
        int index;
        bool inherited;
        jf_value shown;
        std::vector<double> list;
        size_t length;
    };

    TableParams(asynPortDriver &port, const jf_param_table &table, const Inherited &inherited);

    const std::vector<Row> &rows() const;
    /* Null if the parameter is not a row's. */
    const Row *find(int index) const;
    void set(const Row &row, const jf_value &value);
    /* The command's parameter, and so its busy record, stays 1 until a post finds no run active. */
    void awaitRun(const Row &command, const jf_value &value);
    /* As it is initialised, an output record reads a defined number, over its own VAL and
     * autosave's. So numeric settings are not posted until a write shows that all are past that. */
    void noteWrite();

    /* Sets the parameters to the served object's values and posts them. */
    void post(const jf_served &served);
    /* The same without the lock. Frames need it too, so it is taken for a step at a time. */
    void post(const jf_snapshot *snapshot, epicsTimeStamp time);

private:
    bool isPosted(const Row &row) const;
    void show(Row &row, const jf_value &value, jf_severity severity);
    void postScalars(const jf_snapshot *snapshot, int turn, epicsTimeStamp time);
    void postLists(const jf_snapshot *snapshot, int turn, epicsTimeStamp time);
    void endWait();

    asynPortDriver &port_;
    std::vector<double> column_; /* on its way to a row's list */
    std::vector<Row> rows_;
    const Row *waiting_ = nullptr;
    bool written_ = false;
};

#endif
