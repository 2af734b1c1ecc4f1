#include "core/repair/references.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include "core/coord/listing.h"
#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/removed/expiry.h"
#include "core/mail/write/expunge.h"
#include "core/repair/inventory.h"
#include "core/repair/salvage/account_salvage.h"
#include "core/repair/salvage/pack_salvage.h"
#include "faults/faults.h"
#include "io/counted.h"

namespace restante::repair {
namespace {

constexpr std::uint64_t bytes_per_read = 8ULL << 20;
constexpr std::size_t blobs_per_read = 128;

struct Mismatch {
  mail::Holding holding;
  bool is_in_use = false;  // And not recorded; else the reverse.
};
using Mismatches = std::map<std::pair<HoldingKey, bool>, Mismatch>;

// The records come first, so that one that the inventory does not claim is safe to release.
Result<Mismatches> compare(mail::Account& account) {
  const PackedPages pages = TRY(read_packed_pages(account));
  const auto records = TRY(read_holder_records(account));
  const Inventory inventory = TRY(Inventory::take(account));
  Mismatches mismatches;
  for (const auto& [number, page] : pages) {
    for (const auto& [id, pack] : page.places) {
      if (!inventory.may_have_orphans && !records.contains(id) && !inventory.claims(id))
        mismatches[{{id, mail::first_holder}, false}] = {{{.id = id, .page = number}}};
    }
  }
  for (const auto& [id, record] : records) {
    if (inventory.may_have_orphans) break;
    if (record.holders.empty() && !inventory.claims(id))
      mismatches[{{id, mail::first_holder}, false}] = {{record.blob}};
    for (const mail::Holder holder : record.holders) {
      if (!inventory.claimed.contains({id, holder}))
        mismatches[{{id, holder}, false}] = {{record.blob, holder}};
    }
  }
  for (const auto& [key, holding] : inventory.live) {
    const auto record = records.find(key.first);
    if (record == records.end() ? holding.holder != mail::first_holder
                                : !record->second.holders.contains(holding.holder)) {
      mismatches[{key, true}] = {holding, true};
    }
  }
  return mismatches;
}

// What is wrong with each blob that has been read; nothing for a sound one.
using Verdicts = std::map<mail::BlobId, std::optional<std::string>>;

Result<void> read_blobs(mail::Account& account, const std::vector<mail::Blob>& blobs, Verdicts& verdicts) {
  auto readers = mail::BlobReader::open(account.context().store(), account.id(), blobs);
  for (std::size_t i = 0; i < blobs.size(); ++i) {
    const Result<void> read =
        readers[i] ? readers[i]->read({0, blobs[i].size}, [](std::string_view) { return true; })
                   : std::unexpected(readers[i].error());
    TRY(tolerate(Errc::corrupt, read));
    verdicts[blobs[i].id] = read ? std::nullopt : std::optional(read.error().message);
  }
  return {};
}

Result<void> read_in_batches(mail::Account& account, std::span<const mail::Blob> blobs, Verdicts& verdicts) {
  std::vector<mail::Blob> next;
  std::uint64_t bytes = 0;
  for (const mail::Blob& blob : blobs) {
    bytes += next.emplace_back(blob).size;
    if (bytes < bytes_per_read && next.size() < blobs_per_read) continue;
    TRY(read_blobs(account, std::exchange(next, {}), verdicts));
    bytes = 0;
  }
  return read_blobs(account, next, verdicts);
}

// Reads each blob once.
class BlobCheck : Pinned {
 public:
  BlobCheck(mail::Account& account, const std::string& name, Report& report)
      : account_(account), name_(name), report_(report) {}

  const std::optional<std::string>& flaw_of(const mail::Message& message) const {
    return verdicts_.at(message.blob.id);
  }

  // A sound blob fails too while its page is damaged or has forgotten its pack. So both are ruled out.
  Result<void> read(const mail::Messages& messages) {
    std::map<std::uint32_t, std::vector<mail::Blob>> suspects;
    std::vector<mail::Blob> fresh;
    for (const auto& [uid, message] : messages) {
      if (verdicts_.try_emplace(message.blob.id).second) fresh.push_back(message.blob);
    }
    TRY(read_in_batches(account_, fresh, verdicts_));
    for (const mail::Blob& blob : fresh) {
      if (verdicts_.at(blob.id)) suspects[blob.page].push_back(blob);
    }
    if (!suspects.empty() && !std::exchange(has_listed_, true)) TRY(look_for_lost_packs());
    for (const auto& [page, blobs] : suspects) TRY(read_again(page, blobs));
    return {};
  }

 private:
  Result<void> look_for_lost_packs() {
    const std::vector<ObjectId> listed = TRY(
        coord::list_objects(account_.context().store(), {.pool = Pool::data, .space = account_.id().hex()}));
    const std::uint64_t left_before = report_.left_wrong();
    TRY(check_for_lost_packs(account_, name_, listed, report_));
    if (report_.left_wrong() > left_before)
      return fail(Errc::busy, "no message is judged while a pack is lost");
    return {};
  }

  Result<void> read_again(std::uint32_t page, const std::vector<mail::Blob>& blobs) {
    constexpr int most_tries = 8;
    std::vector<std::string> keys;
    keys.reserve(blobs.size());
    for (const mail::Blob& blob : blobs) keys.push_back(place_key(blob.id));
    for (int tries = 0; tries < most_tries; ++tries) {
      const Version before = TRY(version_if_sound(account_, page, keys));
      TRY(read_in_batches(account_, blobs, verdicts_));
      if (TRY(version_if_sound(account_, page, keys)) == before) return {};
    }
    return fail(Errc::busy, "a page of holders keeps changing");
  }

  mail::Account& account_;
  const std::string& name_;
  Report& report_;
  Verdicts verdicts_;
  bool has_listed_ = false;
};

// Nobody could read such a message after an undo, and no restore knows it.
Result<void> check_removed_blobs(mail::Account& account, const std::string& name, BlobCheck& blobs,
                                 Report& report) {
  return without_value(
      visit_removed(account, [&](std::uint64_t page, const mail::RemovedMail& removed) -> Result<void> {
        TRY(sleep_for(0s));
        mail::Messages messages;
        for (const mail::Message& message : removed.messages) messages.emplace(message.uid, message);
        TRY(blobs.read(messages));
        std::map<mail::BlobId, std::string> damaged;
        for (const mail::Message& message : removed.messages) {
          if (const auto& flaw = blobs.flaw_of(message)) damaged.emplace(message.blob.id, *flaw);
        }
        const auto is_damaged = [&](const mail::Message& it) { return damaged.contains(it.blob.id); };
        const auto has_any = [&](const mail::RemovedMail& it) {
          return std::ranges::any_of(it.messages, is_damaged);
        };
        if (damaged.empty() || std::ranges::none_of(TRY(read_removed_page(account, page)).removals, has_any))
          return {};
        report.add({name, "damaged_removed_mail",
                    fmt::format("{} from {}: {}", counted(damaged.size(), "message"), removed.name,
                                damaged.begin()->second)},
                   [&] {
                     return erase_removed(account, page,
                                          [&](const mail::RemovedMail&, const mail::Message* it) {
                                            return it != nullptr && is_damaged(*it);
                                          });
                   });
        return {};
      }));
}

}  // namespace

// A change that runs beside it can show as a mismatch in two comparisons in a row, but not in three.
Result<void> check_references(mail::Account& account, const std::string& name,
                              mail::ObjectOwners object_owners, Report& report) {
  Mismatches lasting = TRY(compare(account));
  for (int round = 1; round < 3 && !lasting.empty(); ++round) {
    const Mismatches again = TRY(compare(account));
    std::erase_if(lasting, [&](const auto& entry) { return !again.contains(entry.first); });
  }
  // Until every message has its holder, a release could take a blob that is in use for dead.
  const std::uint64_t left_before = report.left_wrong();
  for (const auto& [key, mismatch] : lasting) {
    if (!mismatch.is_in_use) continue;
    const std::span holdings(&mismatch.holding, 1);
    report.add({name, "missing_holder",
                "blob " + mismatch.holding.blob.id.hex() + " does not know one of its messages"},
               [&] { return add_holders(account.context(), account.id(), holdings); });
  }
  if (report.repairs() && report.left_wrong() > left_before)
    return fail(Errc::busy, "nothing is released while a holder is missing");
  // A holder that seems stray may be of a mailbox that the registry lacks. They are rare enough for a
  // listing.
  if (!std::ranges::all_of(lasting, [](const auto& it) { return it.second.is_in_use; })) {
    const std::vector<ObjectId> listed =
        TRY(coord::list_objects(account.context().store(), {.space = account.id().hex()}));
    TRY(check_registry(account, name, object_owners, listed, report));
  }
  for (const auto& [key, mismatch] : lasting) {
    if (mismatch.is_in_use) continue;
    faults::probe<"repair.stray_holder">();
    const std::span holdings(&mismatch.holding, 1);
    report.add({name, "stray_holder", "blob " + mismatch.holding.blob.id.hex() + " is held for no message"},
               [&] { return release_holders(account.context(), account.id(), holdings); });
  }
  return {};
}

Result<void> check_blobs(mail::Account& account, const std::string& name, bool expunges, Report& report) {
  BlobCheck blobs(account, name, report);
  for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account))) {
    const mail::MailboxRef ref{account.id(), entry.id};
    const auto check_batch = [&](mail::Messages& batch) -> Result<void> {
      TRY(sleep_for(0s));  // Reading all mail takes too long for a shutdown to wait.
      TRY(blobs.read(batch));
      std::erase_if(batch, [&](const auto& it) { return !blobs.flaw_of(it.second); });
      if (batch.empty()) return {};
      const mail::UidSet still_there = TRY(mail::MailboxView::look_up_uids(account.context(), ref, false));
      for (const auto& [uid, message] : batch) {
        if (!still_there.contains(uid)) continue;
        const Report::Remedy give_up = [&, lost = uid]() -> Result<void> {
          TRY(expunge(account.context(), ref, {lost}, mail::Expunge::for_good));
          return mail::Mailbox(account.context(), ref).fold();
        };
        report.add({name, "damaged_message",
                    fmt::format("UID {} of {}: {}{}", uid, entry.name, blobs.flaw_of(message).value(),
                                expunges && report.repairs() ? "; it is expunged" : "")},
                   expunges ? give_up : nullptr);
      }
      return {};
    };
    Result<mail::MailboxView> view = mail::MailboxView::open(account.context(), ref);
    TRY(tolerate(Errc::not_found, view));
    if (view) TRY(tolerate(Errc::not_found, view->visit(view->uids(), check_batch)));
  }
  return check_removed_blobs(account, name, blobs, report);
}

}  // namespace restante::repair
