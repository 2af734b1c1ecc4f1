#include "core/mail/changes/locator.h"

#include <fmt/core.h>

#include "core/mail/account/front_end_index.h"
#include "core/mail/account/registry.h"
#include "core/mail/changes/change_log.h"
#include "core/mail/mailbox/mailbox_view.h"

// Keys are only ever added, or erased once their UID is gone for good. So rivals and late writes can at worst
// leave a key too many, or an old position.
namespace restante::mail {
namespace {

constexpr const char* index_name = "locator";
constexpr const char* position_stem = "position";

struct Position {
  static constexpr codec::Format format{"locator position", 1};
  static auto fields(auto& self) { return std::tie(self.log); }
  LogPosition log;
};

Result<void> index_messages(Account& account, FrontEndIndex& index, const MailboxId& mailbox,
                            const UidSet& uids) {
  MailboxView view = TRY(MailboxView::open(account.context(), {account.id(), mailbox}));
  return view.visit(uids, [&](const Messages& batch) {
    Kv::Changes keys;
    for (const auto& [uid, message] : batch) {
      keys[fmt::format("{}/{}/{}", message.blob.id.hex(), mailbox.hex(), uid)] =
          codec::encode(Location{mailbox, uid});
    }
    return index.write(keys);
  });
}

Result<void> catch_up(Account& account, FrontEndIndex& index) {
  const std::vector<Position> stored = TRY(codec::decode_all<Position>(TRY(index.read(position_stem))));
  const LogPosition position = stored.empty() ? LogPosition() : stored.front().log;
  const Changes changes = TRY(changes_since(account, position));
  std::map<MailboxId, UidSet> changed;
  if (changes.resynchronise) {
    for (const MailboxEntry& entry : TRY(list_mailboxes(account))) changed[entry.id] = UidSet::from(1);
  }
  for (const LogEntry& entry : changes.entries) {
    changed[entry.mailbox] = changed[entry.mailbox] | entry.uids.value_or(UidSet::from(entry.added_from));
  }
  for (const auto& [mailbox, uids] : changed)
    TRY(tolerate(Errc::not_found, index_messages(account, index, mailbox, uids)));
  if (changes.position == position) return {};
  return index.write({{std::string(position_stem) + '/', codec::encode(Position{changes.position})}});
}

// Each mailbox is looked at once, so a UID that is newer than that look has to count as present.
class Presence {
 public:
  explicit Presence(Account& account) : account_(account) {}

  Result<bool> is_gone(const Location& location) {
    if (!gone_.contains(location.mailbox)) {
      const Result<MailboxView> view =
          MailboxView::open(account_.context(), {account_.id(), location.mailbox});
      TRY(tolerate(Errc::not_found, view));
      gone_[location.mailbox] =
          view ? UidSet::between(1, view->header().uid_next - 1) - view->uids() : UidSet::from(1);
    }
    return gone_.at(location.mailbox).contains(location.uid);
  }

 private:
  Account& account_;
  std::map<MailboxId, UidSet> gone_;
};

}  // namespace

Result<std::vector<Location>> locate(Account& account, const BlobId& message) {
  FrontEndIndex index(account, index_name);
  TRY(catch_up(account, index));
  Presence presence(account);
  std::vector<Location> locations;
  for (const Location& location : TRY(codec::decode_all<Location>(TRY(index.read(message.hex()))))) {
    if (!TRY(presence.is_gone(location))) locations.push_back(location);
  }
  return locations;
}

Result<std::vector<ObjectId>> LocatorOwner::objects_of(Account& account) {
  return FrontEndIndex(account, index_name).objects();
}

Result<void> LocatorOwner::check(Account& account) { return FrontEndIndex(account, index_name).check(false); }

// Without its position, the next question builds all of it again.
Result<void> LocatorOwner::mend(Account& account) {
  FrontEndIndex index(account, index_name);
  TRY(index.write({{std::string(position_stem) + '/', std::nullopt}}));
  return tolerate(Errc::corrupt, index.check(true));
}

Result<void> LocatorOwner::tidy(Account& account) {
  FrontEndIndex index(account, index_name);
  if (TRY(index.read(position_stem)).empty()) return {};
  Presence presence(account);
  return index.for_each_page([&](const KeyValues& page) -> Result<void> {
    Kv::Changes stale;
    for (const auto& [key, bytes] : page) {
      if (!key.starts_with(position_stem) && TRY(presence.is_gone(TRY(codec::decode<Location>(bytes)))))
        stale[key];
    }
    return index.write(stale);
  });
}

}  // namespace restante::mail
