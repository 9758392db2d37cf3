/* The rows of a parameter table as a port's asyn parameters. Call with the port's lock held. */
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
        uint64_t version; /* of a list that outlasts frames */
        bool announces;
    };

    enum class Occasion { Write, Display };

    TableParams(asynPortDriver &port, const jf_param_table &table, const Inherited &inherited);

    const std::vector<Row> &rows() const;
    /* Null if the parameter is not a row's. */
    const Row *find(int index) const;
    void set(const Row &row, const jf_value &value);
    /* The command's parameter, and so its busy record, stays 1 until a post finds no run active. */
    void awaitRun(const Row &command, const jf_value &value);
    /* Sets the parameters to the served object's values and posts them. */
    void post(const jf_served &served, Occasion occasion);

private:
    bool isDue(const Row &row, Occasion occasion) const;
    void postList(const jf_served &served, Row &row, uint64_t version);
    void postRows(const jf_served &served, Occasion occasion);
    void postLastingLists(const jf_served &served);
    void setScalar(const jf_served &served, Row &row);

    asynPortDriver &port_;
    std::vector<Row> rows_;
    const Row *waiting_ = nullptr;
    bool written_ = false;
};

#endif
