#pragma once

#include <span>
#include <vector>

#include "core/coord/salvage.h"
#include "core/mail/account/account.h"

namespace restante::mail {

// How a part that keeps objects of its own in an account's namespace names them to the repair tools. The
// sweep leaves them alone, and a purge removes them.
class ObjectOwner : public Port {
 public:
  // All that may exist, now or after a write that is under way. Missing ones do no harm.
  virtual Result<std::vector<ObjectId>> objects_of(Account& account) = 0;
  // Whether the name is one of its kind. Then the object is a remnant unless objects_of(), called after the
  // object was seen, names it.
  virtual bool could_own(Account& /*account*/, const ObjectId& /*object*/) { return false; }
  // Errc::corrupt if what it keeps is damaged, which mend() then undoes.
  virtual Result<void> check(Account& /*account*/) { return {}; }
  virtual Result<void> mend(Account& /*account*/) { return {}; }
  virtual std::string_view kind_of_damage() const { return "damaged_record"; }
  // For a purge, once the account is closed and before it is emptied: removes what is kept of it elsewhere.
  virtual Result<void> forget(Account& /*account*/) { return {}; }
  // For the write that makes a damaged account sound again: puts its own keys there in order.
  virtual void salvage(coord::Remains& /*account*/) {}

  // Mail outside the mailboxes, which a backup keeps and hands to restore() with its bytes. `record` is the
  // owner's own. `restore` is asked of every owner, for an account that is being made anew. Unless it
  // `resumes`, the owner does not act on the mail, but hands it back to the user.
  struct KeptMail {
    std::string record;
    Blob blob;
  };
  enum class Restored : std::uint8_t { not_mine, resumed, handed_back, quietly };
  virtual Result<std::vector<KeptMail>> kept_mail(Account& /*account*/) { return {}; }
  virtual Result<Restored> restore(Account& /*account*/, const std::string& /*record*/,
                                   std::string_view /*bytes*/, bool /*resumes*/) {
    return Restored::not_mine;
  }

  // For a repairing scrub: drops what is of no more use.
  virtual Result<void> tidy(Account& account) = 0;
};

using ObjectOwners = std::span<ObjectOwner* const>;

}  // namespace restante::mail
