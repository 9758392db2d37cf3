#include "pva/ntndarray.h"

#include <cmath>
#include <epicsTime.h>

template <class Number>
static Number numberIn(const pvd::PVStructure &structure, const char *field)
{
    return structure.getSubFieldT<pvd::PVScalar>(field)->getAs<Number>();
}

pvd::PVScalarArrayPtr pixelsOf(const pvd::PVStructure &array)
{
    const auto value = array.getSubField<pvd::PVUnion>("value");
    if (!value)
        throw std::runtime_error("it is not an NTNDArray");
    return std::const_pointer_cast<pvd::PVScalarArray>(value->get<pvd::PVScalarArray>());
}

/* The analyser refuses JF_PIXEL_TYPES, as it does any type that it does not know. */
static jf_pixel_type pixelTypeOf(int scalarType)
{
    static const pvd::ScalarType types[JF_PIXEL_TYPES] = {
        pvd::pvByte, pvd::pvUByte, pvd::pvShort, pvd::pvUShort, pvd::pvInt,
        pvd::pvUInt, pvd::pvLong,  pvd::pvULong, pvd::pvFloat,  pvd::pvDouble};
    return static_cast<jf_pixel_type>(std::find(types, types + JF_PIXEL_TYPES, scalarType) - types);
}

/* A compressed frame is stored as bytes, and its codec's parameter is the pixels' type. */
static void describeCoding(const pvd::PVStructure &array, int storedType, jf_frame &frame)
{
    const std::string codec = array.getSubFieldT<pvd::PVString>("codec.name")->get();
    const auto type = array.getSubFieldT<pvd::PVUnion>("codec.parameters")->get<pvd::PVScalar>();
    codec.copy(frame.codec, sizeof frame.codec - 1);
    frame.type = pixelTypeOf(codec.empty() ? storedType : type ? type->getAs<int>() : -1);
}

static void describeShape(const pvd::PVStructure &array, jf_frame &frame)
{
    uint32_t *const sizes[] = {&frame.width, &frame.height};
    uint32_t *const offsets[] = {&frame.offset_x, &frame.offset_y};
    const auto dimensions = array.getSubFieldT<pvd::PVStructureArray>("dimension")->view();
    frame.height = dimensions.empty() ? 0 : 1;
    for (size_t i = 0; i < dimensions.size(); i++) {
        if (!dimensions[i])
            throw std::runtime_error("a dimension of its array is empty");
        const auto size = numberIn<uint32_t>(*dimensions[i], "size");
        if (i >= JF_COUNT(sizes)) {
            frame.extra_dimensions += size != 1;
            continue;
        }
        *sizes[i] = size;
        *offsets[i] = numberIn<uint32_t>(*dimensions[i], "offset");
        frame.binned |= numberIn<int32_t>(*dimensions[i], "binning") > 1;
        frame.reversed |= numberIn<pvd::boolean>(*dimensions[i], "reverse") != 0;
    }
}

/* Seconds since 1990; 0 if the field is absent or was never set. */
static double timeIn(const pvd::PVStructure &array, const char *field)
{
    const auto stamp = array.getSubField<pvd::PVStructure>(field);
    return stamp ? std::fmax(numberIn<double>(*stamp, "secondsPastEpoch") -
                                 POSIX_TIME_AT_EPICS_EPOCH +
                                 1e-9 * numberIn<double>(*stamp, "nanoseconds"),
                             0)
                 : 0;
}

/* A driver may count dataTimeStamp from each acquisition's start, so it orders frames less well. */
jf_frame describeFrame(const pvd::PVStructure &array, pvd::ScalarType storedType)
{
    jf_frame frame = {};
    describeCoding(array, storedType, frame);
    describeShape(array, frame);
    frame.id = numberIn<int32_t>(array, "uniqueId");
    frame.time_stamp = timeIn(array, "timeStamp");
    if (frame.time_stamp == 0)
        frame.time_stamp = timeIn(array, "dataTimeStamp");
    return frame;
}

static double numberOf(const pvd::PVStructure &attribute, jf_text_reader *fromText)
{
    const auto value = attribute.getSubFieldT<pvd::PVUnion>("value")->get<pvd::PVScalar>();
    if (!value)
        return NAN;
    return value->getScalar()->getScalarType() == pvd::pvString
               ? fromText(value->getAs<std::string>().c_str())
               : value->getAs<double>();
}

double attributeOfUpdate(const void *array, const char *name, jf_text_reader *fromText) noexcept
try {
    const auto list = static_cast<const pvd::PVStructure *>(array)
                          ->getSubFieldT<pvd::PVStructureArray>("attribute")
                          ->view();
    for (const pvd::PVStructurePtr &attribute : list)
        if (attribute && attribute->getSubFieldT<pvd::PVString>("name")->get() == name)
            return numberOf(*attribute, fromText);
    return NAN;
} catch (const std::exception &) {
    return NAN;
}
