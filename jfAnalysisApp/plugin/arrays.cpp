#include "plugin/arrays.h"

#include <algorithm>
#include <cmath>

static_assert(static_cast<int>(JF_FLOAT64) == NDFloat64 && static_cast<int>(JF_INT64) == NDInt64);

static uint32_t narrow(size_t value)
{
    return static_cast<uint32_t>(std::min<size_t>(value, UINT32_MAX));
}

static void describeShape(const NDArray &array, jf_frame &frame)
{
    const int count = std::clamp(array.ndims, 0, ND_ARRAY_MAX_DIMS);
    const NDDimension_t flat = {count > 0 ? 1U : 0U, 0, 1, 0};
    const NDDimension_t &x = count > 0 ? array.dims[0] : flat,
                        &y = count > 1 ? array.dims[1] : flat;
    frame.width = narrow(x.size);
    frame.height = narrow(y.size);
    frame.offset_x = narrow(x.offset);
    frame.offset_y = narrow(y.offset);
    frame.binned = x.binning > 1 || y.binning > 1;
    frame.reversed = x.reverse || y.reverse;
    for (int i = 2; i < count; i++)
        frame.extra_dimensions += array.dims[i].size != 1;
}

jf_frame frameOf(NDArray &array)
{
    jf_frame frame = {};
    describeShape(array, frame);
    frame.data = array.pData;
    frame.bytes =
        array.codec.empty() ? array.dataSize : std::min(array.compressedSize, array.dataSize);
    frame.buffer_bytes = array.dataSize; /* ADEiger keeps a compressed frame in a whole buffer */
    array.codec.name.copy(frame.codec, sizeof frame.codec - 1);
    frame.type = static_cast<jf_pixel_type>(array.dataType);
    frame.id = array.uniqueId;
    frame.time_stamp = array.timeStamp;
    frame.epics_seconds = array.epicsTS.secPastEpoch;
    frame.epics_nanoseconds = array.epicsTS.nsec;
    frame.owner = &array;
    return frame;
}

double attributeOf(const void *array, const char *name, jf_text_reader *fromText)
{
    NDAttribute *attribute = static_cast<const NDArray *>(array)->pAttributeList->find(name);
    std::string text;
    double number = NAN;
    if (attribute && attribute->getDataType() == NDAttrString)
        return attribute->getValue(text) == ND_SUCCESS ? fromText(text.c_str()) : NAN;
    return attribute && attribute->getValue(NDAttrFloat64, &number) == ND_SUCCESS ? number : NAN;
}

void addResultAttributes(AttributeRefill &attributes, const TableParams &params,
                         const jf_result &result)
{
    for (const TableParams::Row &row : params.rows()) {
        if (row.param->role != JF_RESULT)
            continue;
        const double value = jf_row_number(&jf_analyser_table, row.param, &result.scalars);
        if (row.param->kind == JF_REAL)
            attributes.add(row.name.c_str(), row.param->description, value);
        else
            attributes.add(row.name.c_str(), row.param->description,
                           static_cast<epicsInt32>(value));
    }
}

size_t listParts(const jf_list_format &list, const jf_result &result)
{
    return std::max<size_t>(1, (list.row_count(&result) + list.rows_per_array - 1) /
                                   list.rows_per_array);
}

template <class Number>
static void addCount(NDArray &array, const char *name, const char *meaning, Number value)
{
    auto number = static_cast<epicsInt32>(value);
    setAttribute(*array.pAttributeList, name, meaning, NDAttrInt32, &number);
}

static void describePart(NDArray &array, const jf_list_format &list, const jf_result &result,
                         size_t part, size_t rows)
{
    addCount(array, "JFFrameId", "The id of the frame", result.scalars.frame_id);
    addCount(array, "JFFrameStatus", "0 if the frame was analysed", result.scalars.status);
    addCount(array, "JFListRows", "Valid rows in this array", rows);
    addCount(array, "JFListTotalRows", "Rows in the whole list", list.row_count(&result));
    addCount(array, "JFListPart", "This array's place in the list, from 0", part);
    addCount(array, "JFListParts", "Arrays in the whole list", listParts(list, result));
    std::string columns;
    for (size_t i = 0; i < list.column_count; i++)
        columns.append(i ? "," : "").append(list.columns[i]);
    setAttribute(*array.pAttributeList, "JFListColumns", "The columns' names", NDAttrString,
                 columns.data());
}

HeldArray makeListPart(ViewPool &pool, const jf_list_format &list, const jf_result &result,
                       size_t part)
{
    const size_t columns = list.column_count, first = part * list.rows_per_array;
    const size_t rows = std::min(list.rows_per_array, list.row_count(&result) - first);
    size_t dims[] = {columns, list.rows_per_array};
    HeldArray array = pool.allocate(2, dims, NDFloat64);
    if (!array)
        return array;
    auto *values = static_cast<double *>(array->pData);
    for (size_t row = 0; row < rows; row++)
        list.fill_row(&result, first + row, values + row * columns);
    std::fill(values + rows * columns, values + list.rows_per_array * columns, NAN);
    describePart(*array, list, result, part, rows);
    return array;
}

HeldArray makeConverted(ViewPool &pool, const jf_result &result)
{
    size_t dims[] = {result.converted_width, result.converted_height};
    HeldArray array = pool.allocate(2, dims, NDInt32);
    if (!array)
        return array;
    std::copy_n(result.converted, dims[0] * dims[1], static_cast<int32_t *>(array->pData));
    const auto *raw = static_cast<const NDArray *>(result.frame.owner);
    ArrayStamp(*raw).putOn(*array);
    copyAttributes(*raw->pAttributeList, *array->pAttributeList);
    return array;
}

void describeEvents(NDArray &part, const jf_hit_list &list)
{
    addCount(part, "JFHitRun", "The run of hit merging, from 0", list.run);
    addCount(part, "JFHitList", "The list's number in its run, from 0", list.number);
    addCount(part, "JFHitEarly", "1 if its keys may come again in this run", list.early);
    addCount(part, "JFHitLast", "1 if it ends the run", list.last);
}

void describeReflections(NDArray &part, const jf_reflection_list &list)
{
    addCount(part, "JFReflectionRun", "RunNumber of the run", list.run);
    addCount(part, "JFReflectionFirst", "Rows of the run before these", list.first);
    addCount(part, "JFReflectionLast", "1 if it ends the run", list.is_last);
}
