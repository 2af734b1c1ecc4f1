#pragma once

#include <map>

#include "core/mail/context.h"

namespace restante::access {

class Login;

// Ends the sessions of one loop as soon as their account is kicked or purged on any server, even those that
// are waiting for their client. If the signal gets lost, it looks within Limits::poll.
class Warden : Pinned {
  struct Group;

 public:
  // Has a login watched for as long as it exists.
  class Ward : Pinned {
   public:
    Ward(Warden& warden, const ObjectId& signal, Login& login);  // See mail::session_signal().
    ~Ward();

   private:
    Warden& warden_;
    std::map<ObjectId, Group>::iterator group_;
    std::pair<mail::AccountId, std::uint64_t> key_;
  };

  explicit Warden(mail::Context& context) : context_(context) {}

  void run();                                       // Until the fiber is cancelled.
  std::uint64_t rounds() const { return rounds_; }  // How often it has looked at accounts.

 private:
  struct Group {
    Group(coord::WatchHub& hub, const ObjectId& signal, Doorbell& bell) : follower(hub, signal, &bell) {}

    coord::WatchHub::Follower follower;
    std::map<std::pair<mail::AccountId, std::uint64_t>, Login*> logins;  // With the order of their coming.
  };

  void check_account(const ObjectId& signal, const mail::AccountId& id);

  mail::Context& context_;
  Doorbell bell_;
  std::map<ObjectId, Group> groups_;
  std::uint64_t logins_ = 0;
  std::uint64_t rounds_ = 0;
};

}  // namespace restante::access
