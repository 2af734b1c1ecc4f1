#include "core/repair/remnants.h"

#include <algorithm>

#include "core/coord/removal.h"
#include "core/mail/account/directory.h"
#include "core/mail/sharing/sharing.h"
#include "core/repair/inventory.h"
#include "core/repair/lost_mailboxes.h"
#include "core/repair/object_name.h"
#include "core/repair/purge.h"
#include "faults/faults.h"

namespace restante::repair {
namespace {

enum class Verdict : std::uint8_t { named, remnant, unknown };

class Judge {
 public:
  // The holder records come last. A message that is copied and expunged behind the inventory's back has one.
  Result<void> read(mail::Account& account, mail::ObjectOwners object_owners) {
    has_an_owner_ = [&account, object_owners](const ObjectId& object) {
      return std::ranges::any_of(object_owners,
                                 [&](mail::ObjectOwner* it) { return it->could_own(account, object); });
    };
    inventory_ = TRY(Inventory::take(account));
    for (const auto& [blob, holder] : inventory_.claimed) blobs_.insert(blob);
    for (const auto& [blob, record] : TRY(read_holder_records(account))) blobs_.insert(blob);
    for (ObjectId& object : TRY(loose_objects_of(account, object_owners))) loose_.insert(std::move(object));
    return {};
  }

  Verdict verdict_on(const ObjectId& object) const {
    const ObjectName name(object.name);
    const auto blob = mail::BlobId::from_hex(name.id);
    const auto mailbox = mail::MailboxId::from_hex(name.id);
    if (loose_.contains(object)) return Verdict::named;
    if (has_an_owner_(object)) return Verdict::remnant;
    if (object.pool == Pool::data) {
      if (name.kind != "blob" || !blob || !name.number) return Verdict::unknown;
      return blobs_.contains(*blob) ? Verdict::named : Verdict::remnant;
    }
    if (name.kind == "seen" && mailbox && !name.has_number) return Verdict::remnant;
    if (name.kind != "mailbox" || !mailbox || name.has_number != name.number.has_value())
      return Verdict::unknown;
    if (std::ranges::count(inventory_.state.mailboxes, *mailbox, &mail::MailboxEntry::id) == 0)
      return Verdict::remnant;
    const auto view = inventory_.mailboxes.find(*mailbox);
    const bool is_spent_shard = name.number && view != inventory_.mailboxes.end() &&
                                view->second.removals().empty() &&
                                view->second.header().is_spent(*name.number);
    return is_spent_shard ? Verdict::remnant : Verdict::named;
  }

 private:
  std::function<bool(const ObjectId&)> has_an_owner_;
  Inventory inventory_;
  std::set<mail::BlobId> blobs_;
  std::set<ObjectId> loose_;
};

// Where one Ceph pool serves as both, each listing also shows the objects of the other.
Result<bool> is_reflection(ObjectStore& store, ObjectId object) {
  const bool is_payload = object.name.starts_with("blob/") || object.name.starts_with("index/");
  const Pool proper = is_payload ? Pool::data : Pool::index;
  if (std::exchange(object.pool, proper) == proper) return false;
  const Result<ObjectView> original = store.read_one({.object = object});
  TRY(tolerate(Errc::not_found, original));
  return original.has_value();
}

// An entry is never removed, so an account without one has lost it.
Result<void> check_directory(mail::Account& account, const mail::AccountHeader& header, Report& report) {
  if (account.id() == mail::public_account) return {};
  mail::Directory directory(account.context());
  const mail::NameRecord entry = TRY(directory.read_entry(header.name));
  if (entry.revision > 0) return {};
  report.add(
      {header.name, "missing_name", "the directory has lost this account, which will need a new password"},
      [&]() -> Result<void> {
        TRY(directory.replace_entry(header.name, entry,
                                    {.account = account.id(), .state = mail::NameRecord::State::active}));
        return {};
      });
  return {};
}

}  // namespace

Result<void> check_remnants(mail::Account& account, mail::ObjectOwners object_owners,
                            const std::vector<ObjectId>& listed, Report& report) {
  ObjectStore& store = account.context().store();
  const Result<mail::AccountHeader> header = account.read_header();
  if (failed_with(header, Errc::no_account)) {
    if (account.id() != mail::public_account)
      report.add({account.id().hex(), "unknown_objects", "they belong to no account"});
    return {};
  }
  const bool is_purged = TRY(header).is_tombstone();
  if (header->closed && !is_purged) return {};
  Judge judge;
  if (!is_purged) {
    TRY(check_directory(account, *header, report));
    TRY(settle_lost_entries(account, header->name, listed, object_owners, report));
    TRY(judge.read(account, object_owners));
  }
  const std::string name = is_purged ? account.id().hex() : header->name;
  for (const ObjectId& object : listed) {
    const Verdict verdict = is_purged ? Verdict::remnant : judge.verdict_on(object);
    if (verdict == Verdict::named || object == account_object(account.id())) continue;
    if (TRY(is_reflection(store, object))) continue;
    const Result<ObjectView> still_there = store.read_one({.object = object});
    TRY(tolerate(Errc::not_found, still_there));
    if (!still_there) continue;
    if (verdict == Verdict::unknown) {
      report.add({name, "unknown_objects", object.name});
    } else {
      faults::probe<"repair.remnant">();
      report.add({name, "remnant", object.name}, [&] { return coord::remove_objects(store, {&object, 1}); });
    }
  }
  return {};
}

}  // namespace restante::repair
