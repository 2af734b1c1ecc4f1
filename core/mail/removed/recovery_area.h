#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/coord/due_queue.h"
#include "core/coord/salvage.h"
#include "core/mail/account/account.h"
#include "core/mail/mailbox/mailbox_records.h"
#include "core/mail/sharing/annotations.h"

// An account's removed mail, until its time is up. A message here still has the holder that it had in its
// mailbox. The object "removed" has these keys:
//
//   h     AreaHeader
//   p/N   RemovedPage, in the order of their arrival
//   s/N   Its PageSummary
//   d/N   A Drop, whose holders are being released
//   c/ID  How far a mailbox has handed its removals over
namespace restante::mail {

// Each has pages of its own, and an area that is too large gives them up in this order. The numbers are
// stored.
enum class Worth : std::uint8_t {
  move,     // Within the account, so its bytes count where the message has gone.
  discard,  // Anyone can cause any number of them.
  mail,
};
Worth worth_of(Keeping::Cause cause);

std::set<AccountId> readers_in(const std::map<AccountId, Rights>& acl);

struct RemovedFolder {
  static auto fields(auto& self) {
    return std::tie(self.acl, self.uses, self.counts, self.was_subscribed, self.annotations);
  }

  std::map<AccountId, Rights> acl;
  std::set<std::string> uses;
  bool counts = true;
  bool was_subscribed = false;
  std::map<AccountId, Annotations> annotations;
};

// What one commit or deletion has taken from a mailbox, or a part of that.
struct RemovedMail {
  static constexpr codec::Format format{"removed mail", 2};  // That of a Message.
  static auto fields(auto& self) {
    return std::tie(self.mailbox, self.name, self.time, self.keeping, self.messages, self.folder,
                    self.readers);
  }

  MailboxId mailbox;
  std::string name;
  WallTime time;
  Keeping keeping;
  std::vector<Message> messages;
  std::optional<RemovedFolder> folder;  // In the last part of a deletion.
  std::set<AccountId> readers;          // With whom the mailbox was shared then.
};

struct RemovedPage {
  static constexpr codec::Format format{"page of removed mail", 2};  // Likewise.
  static auto fields(auto& self) { return std::tie(self.removals); }

  std::vector<RemovedMail> removals;
};

struct PageSummary {
  static constexpr codec::Format format{"summary of removed mail", 1};
  static auto fields(auto& self) {
    return std::tie(self.number, self.oldest, self.newest, self.worth, self.usage, self.record_bytes);
  }

  std::uint64_t number = 0;
  WallTime oldest;
  WallTime newest;
  Worth worth = Worth::mail;
  Usage usage;
  std::uint64_t record_bytes = 0;
};

struct Drop {
  static constexpr codec::Format format{"drop of removed mail", 1};
  static auto fields(auto& self) { return std::tie(self.number, self.holdings); }

  std::uint64_t number = 0;
  std::vector<Holding> holdings;
};

struct AreaHeader {
  static constexpr codec::Format format{"recovery area", 1};
  static auto fields(auto& self) {
    return std::tie(self.next_page, self.last_pages, self.usage, self.record_bytes, self.drops, self.is_held,
                    self.queued, self.given_up_until);
  }

  std::uint64_t next_page = 1;
  std::map<Worth, std::uint64_t> last_pages;
  Usage usage;  // The sums over the pages.
  std::uint64_t record_bytes = 0;
  std::uint64_t drops = 0;  // Rises whenever a page loses anything.
  bool is_held = false;
  // The time and generation of its entry in the queue.
  std::optional<std::pair<WallTime, std::uint64_t>> queued;
  std::map<Worth, WallTime> given_up_until;  // The newest removal that has expired or given way.
};

// All as of one moment. An account without a recovery area has an empty one; a lost one is Errc::corrupt.
struct AreaState {
  AreaHeader header;
  std::vector<PageSummary> pages;
  std::vector<Drop> drops;
};
Result<AreaState> read_area(Account& account);
Result<AreaHeader> read_area_header(Account& account);
Result<RemovedPage> read_removed_page(Account& account, std::uint64_t number);  // Empty once it is dropped.

// All that is in the area throughout the call. The visitor may suspend.
using RemovedVisitor = std::function<Result<void>(std::uint64_t page, RemovedMail&)>;
Result<AreaState> visit_removed(Account& account, const RemovedVisitor& visit);

// One write to the area, in the making.
struct AreaEdit {
  Result<std::optional<PageSummary>> find_summary(std::uint64_t number);
  Result<RemovedPage> get_page(std::uint64_t number);
  // Keeps the sums in step. An empty page is erased.
  void replace_page(std::uint64_t number, const std::optional<PageSummary>& before, const RemovedPage& page);
  Result<void> enqueue(WallTime time);  // Adds the queue entry, and notes it.

  Account& account;
  coord::Draft& draft;
  AreaHeader header;
};
// Deferred. Errc::no_account once a purge has removed the area.
Result<void> edit_area(Account& account, const std::function<Result<void>(AreaEdit&)>& edit);
Result<void> create_area(Account& account);  // Deferred, and fine if it exists.

// The accounts with removed mail, each by the time of the page that expires first. It is not the time at
// which that is due, so that a change of Limits::undo_time counts at once.
coord::DueQueue removed_queue(Context& context);

ObjectId area_object(const AccountId& account);
Result<void> inspect_area(Account& account);  // Errc::corrupt if it is damaged or lost.
Result<void> salvage_area(Account& account);  // It can leave orphans, so note the loss first.

namespace area_key {
inline constexpr const char* header = "h";
inline constexpr const char* summaries = "s/";
inline constexpr const char* drops = "d/";
inline std::string of_drop(std::uint64_t number) { return drops + codec::sortable(number); }
inline std::string of_cursor(const MailboxId& mailbox) { return "c/" + mailbox.hex(); }
}  // namespace area_key

}  // namespace restante::mail
