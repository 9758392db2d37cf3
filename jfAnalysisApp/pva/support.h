/* What the C++ files of this folder share. */
#ifndef JF_PVA_SUPPORT_H
#define JF_PVA_SUPPORT_H

#include <pv/clientFactory.h>
#include <pv/pvData.h>
#include <pva/client.h>

#include "pva/pva.h"

namespace pvd = epics::pvData;

/* For every way in from C. Gives false or null, and the cause, if `work` throws. */
template <class Work>
auto explained(jf_error *error, Work work) noexcept -> decltype(work())
try {
    return work();
} catch (const std::exception &failure) {
    jf_error_set(error, "%s", failure.what());
    return {};
}

/* Each has its own connections, so that a large transfer on one does not hold up another. */
inline pvac::ClientProvider newClient()
{
    epics::pvAccess::ClientFactory::start();
    return pvac::ClientProvider("pva");
}

inline pvd::PVStructurePtr wrapBytes(jf_bytes bytes)
{
    static const pvd::StructureConstPtr type = pvd::getFieldCreate()
                                                   ->createFieldBuilder()
                                                   ->setId("epics:nt/NTScalarArray:1.0")
                                                   ->addArray("value", pvd::pvUByte)
                                                   ->createStructure();
    pvd::shared_vector<pvd::uint8> copy(bytes.count);
    std::copy_n(static_cast<const pvd::uint8 *>(bytes.data), bytes.count, copy.begin());
    pvd::PVStructurePtr message = type->build();
    message->getSubFieldT<pvd::PVUByteArray>("value")->replace(pvd::freeze(copy));
    return message;
}

/* They live as long as the message. One of another form has none. */
inline jf_bytes bytesOf(const pvd::PVStructure &message)
{
    const auto array = message.getSubField<pvd::PVUByteArray>("value");
    return array ? jf_bytes{array->view().data(), array->view().size()} : jf_bytes{};
}

#endif
