#include "pva/access.h"

#include <algorithm>
#include <asLib.h>
#include <dbAccessDefs.h>
#include <dbAddr.h>
#include <dbBase.h>
#include <dbCommon.h>
#include <vector>

using epics::pvAccess::PeerInfo;

/* Spelt as QSRV spells them, so that one file serves both. Only a true role has "role/". */
static std::vector<std::string> usersOf(const PeerInfo &peer)
{
    if (!peer.identified)
        return {""};
    std::vector<std::string> users = {peer.authority == "ca"
                                          ? peer.account.substr(peer.account.rfind('/') + 1)
                                          : peer.authority + "/" + peer.account};
    for (const std::string &role : peer.roles)
        users.push_back("role/" + role);
    return users;
}

/* QSRV knows a host by its address, and Channel Access by the name that it states. */
static std::vector<std::string> hostsOf(const PeerInfo &peer)
{
    std::vector<std::string> hosts = {peer.peer.substr(0, peer.peer.rfind(':'))};
    const auto stated = peer.aux ? peer.aux->getSubField<epics::pvData::PVString>("host") : nullptr;
    if (stated && !asCheckClientIP)
        hosts.push_back(stated->get());
    return hosts;
}

static ASMEMBERPVT memberOfSpots(const std::string &pvName, const std::string &suffix)
{
    const std::string record = pvName.substr(0, pvName.rfind(suffix)) + "SpotX_RBV";
    DBADDR address;
    return dbNameToAddr(record.c_str(), &address) == 0 ? address.precord->asp : nullptr;
}

/* An identity that asLib cannot take in has no client, and so no rights. */
ReadRight::ReadRight(const std::string &pvName, const std::string &suffix, const PeerInfo *peer)
{
    if (!asActive)
        return;
    const PeerInfo stranger;
    for (const std::string &user : usersOf(peer ? *peer : stranger))
        for (const std::string &host : hostsOf(peer ? *peer : stranger))
            identities_.push_back({user, host, nullptr});
    ASMEMBERPVT member = memberOfSpots(pvName, suffix);
    if (!member && asAddMember(&ownMember_, "DEFAULT") == 0)
        member = ownMember_;
    for (Identity &each : identities_)
        asAddClient(&each.client, member, ASL0, each.user.c_str(), each.host.data());
}

ReadRight::~ReadRight()
{
    for (Identity &each : identities_)
        asRemoveClient(&each.client);
    asRemoveMember(&ownMember_);
}

bool ReadRight::isHeld() const
{
    const auto mayRead = [](const Identity &each) {
        return each.client && asCheckGet(each.client);
    };
    return !asActive || std::any_of(identities_.begin(), identities_.end(), mayRead);
}
