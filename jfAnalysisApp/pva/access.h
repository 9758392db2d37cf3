/* EPICS access security for the PVs that are not records. */
#ifndef JF_PVA_ACCESS_H
#define JF_PVA_ACCESS_H

#include <list>
#include <pv/security.h>
#include <string>

/* One client's right to read one PV. It follows a reloaded file, and the inputs of its rules. */
class ReadRight
{
public:
    /* The PV is in the group of the record SpotX_RBV whose prefix it shares, or else in DEFAULT.
     * `suffix` is what follows that prefix in the PV's usual name. The peer may be null. */
    ReadRight(const std::string &pvName, const std::string &suffix,
              const epics::pvAccess::PeerInfo *peer);
    ~ReadRight();
    ReadRight(const ReadRight &) = delete;
    ReadRight &operator=(const ReadRight &) = delete;

    /* Takes no lock, so a reload does not hold up the caller. */
    bool isHeld() const;

    static constexpr const char *denial = "Read access denied";

private:
    /* asLib keeps pointers to the names. */
    struct Identity {
        std::string user, host;
        struct asgClient *client;
    };

    std::list<Identity> identities_;
    struct asgMember *ownMember_ = nullptr;
};

#endif
