#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "scenarios/clients/imap_client.h"
#include "scenarios/harness/cluster.h"
#include "scenarios/harness/letters.h"

namespace restante::scenarios {

// The one user of an account in a store that is being damaged. Any command may fail, but whatever is answered
// must be true: no bounce, no wrong password, no changed letter or UID, no \Deleted that was taken back, and
// no mail or mailbox that is silently missing.
class Witness : Pinned {
 public:
  static constexpr std::array mailboxes = {"INBOX", "Work", "Old"};

  // Whether a repair has told of a loss in the account, after which mail may be missing until a restore.
  using LossIsKnown = std::function<bool()>;

  Witness(sim::World& world, Network& network, Cluster& cluster, Letters& letters, std::string user,
          LossIsKnown loss_is_known);

  // Each fails with Errc::corrupt for a violation alone.
  Result<void> deliver();
  Result<void> work();  // One session.

  // Every message of the account, with the names of the mailboxes that have it. Any failure is one of the
  // call.
  using Found = std::map<std::uint64_t, std::set<std::string>>;
  Result<Found> read_everything();

  void forget_places();  // An operator has been at work.

  std::set<std::uint64_t> owed() const;  // The letters that were acknowledged, and not expunged.

  // A head that was put back shows its old state to readers until a repair.
  void expect_old_states() { expects_old_states_ = true; }

  // Several harms can take every trace of a user.
  void expect_several_harms() { expects_several_harms_ = true; }

 private:
  struct Letter {
    std::set<std::string> places;  // Where it is for sure.
    int copies = 0;                // At least.
    bool is_single = true;         // No copy has ever been made of it.
    bool may_be_deleted = false;
  };
  using Selected = std::map<std::uint32_t, std::uint64_t>;  // Letters by UID.

  Result<std::unique_ptr<ImapClient>> log_in();
  Result<void> try_work();
  Result<Selected> select(ImapClient& client, const std::string& mailbox);
  Result<void> search(ImapClient& client, const std::string& mailbox, const Selected& selected);
  Result<void> change(ImapClient& client, const std::string& mailbox, std::uint32_t uid, Letter& letter);
  Result<void> excuse(const std::string& what);

  Random& random_;
  Network& network_;
  Cluster& cluster_;
  Letters& letters_;
  std::string user_;
  LossIsKnown loss_is_known_;
  std::map<std::uint64_t, Letter> known_;
  std::map<std::tuple<std::string, std::uint32_t, std::uint32_t>, std::uint64_t> meanings_;  // Of each UID.
  bool expects_old_states_ = false;
  bool expects_several_harms_ = false;
};

}  // namespace restante::scenarios
