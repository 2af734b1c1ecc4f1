#include "core/repair/remnants.h"

#include <algorithm>

#include "core/coord/removal.h"
#include "core/mail/account/identity.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/sharing/sharing.h"
#include "core/repair/inventory.h"
#include "core/repair/object_name.h"
#include "core/repair/purge.h"
#include "core/repair/salvage/account_salvage.h"
#include "core/repair/salvage/directory_salvage.h"
#include "core/repair/salvage/pack_salvage.h"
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
    TRY(inspect_account(account));
    inventory_ = TRY(Inventory::take(account));
    for (const auto& [key, holding] : inventory_.claimed) blobs_.insert(key.first);
    for (ObjectId& pack : packs_in(account.id(), TRY(read_packed_pages(account))))
      loose_.insert(std::move(pack));
    for (const auto& [blob, record] : TRY(read_holder_records(account))) blobs_.insert(blob);
    for (ObjectId& object : TRY(loose_objects_of(account, object_owners))) loose_.insert(std::move(object));
    is_complete_ =
        !inventory_.may_have_orphans && TRY(account.read_header()).losses == inventory_.state.header.losses;
    return {};
  }

  bool is_complete() const { return is_complete_; }

  Verdict verdict_on(const ObjectId& object) const {
    const ObjectName name(object.name);
    const auto blob = mail::BlobId::from_hex(name.id);
    const auto mailbox = mail::MailboxId::from_hex(name.id);
    if (loose_.contains(object)) return Verdict::named;
    if (has_an_owner_(object)) return Verdict::remnant;
    if (object.pool == Pool::data) {
      if (pack_named(object)) return Verdict::remnant;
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
  bool is_complete_ = false;
};

// Where one Ceph pool serves as both, each listing also shows the objects of the other.
Result<bool> is_reflection(ObjectStore& store, ObjectId object) {
  const Pool proper =
      is_payload(object.name) || object.name == mail::identity_object({}).name ? Pool::data : Pool::index;
  if (std::exchange(object.pool, proper) == proper) return false;
  const Result<ObjectView> original = store.read_one({.object = object});
  TRY(tolerate(Errc::not_found, original));
  return original.has_value();
}

// For an object that is no readable account. A purge leaves nothing else in the namespace.
Result<void> check_nameless(mail::Account& account, const std::vector<ObjectId>& listed, const Error& cause,
                            Report& report) {
  const std::string name = account.id().hex();
  if (cause.code == Errc::no_account) {
    if (account.id() != mail::public_account)
      report.add({name, "unknown_objects", "they belong to no account"});
    return {};
  }
  if (!std::ranges::all_of(listed,
                           [&](const ObjectId& it) { return it.name == account_object(account.id()).name; }))
    return std::unexpected(cause);
  report.add({name, "damaged_record", cause.message},
             [&] { return without_value(leave_tombstone(account)); });
  return {};
}

}  // namespace

Result<void> check_remnants(mail::Account& account, mail::ObjectOwners object_owners,
                            const std::vector<ObjectId>& listed, Report& report) {
  ObjectStore& store = account.context().store();
  const Result<mail::AccountHeader> header = account.read_header();
  if (failed_with(header, Errc::no_account) || failed_with(header, Errc::corrupt))
    return check_nameless(account, listed, header.error(), report);
  const bool is_purged = TRY(header).is_tombstone();
  if (header->closed && !is_purged) return {};
  Judge judge;
  if (!is_purged) {
    TRY(check_name(account, *header, report));
    TRY(check_registry(account, header->name, object_owners, listed, report));
    if (TRY(check_for_lost_packs(account, header->name, listed, report))) return {};
    TRY(judge.read(account, object_owners));
    if (!judge.is_complete()) return {};  // The scrub tells of its orphans.
  } else if (const Result<void> inspected = inspect_account(account); failed_with(inspected, Errc::corrupt)) {
    report.add({account.id().hex(), "damaged_record", inspected.error().message},
               [&] { return without_value(leave_tombstone(account)); });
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
