#include "core/repair/salvage/orphans.h"

#include <fmt/format.h>

#include "core/mail/account/registry.h"
#include "core/mail/write/follow_up.h"
#include "core/mail/write/mailbox_change.h"
#include "core/repair/inventory.h"
#include "core/repair/purge.h"
#include "core/repair/salvage/pack_salvage.h"

namespace restante::repair {
namespace {

constexpr std::size_t filed_at_once = 256;

class Filing : Pinned {
 public:
  Filing(mail::Account& account, mail::ObjectOwners object_owners)
      : account_(account), context_(account.context()), object_owners_(object_owners) {}

  const std::string& mailbox_name() const { return name_; }
  std::uint64_t filed() const { return filed_; }

  Result<void> run(const BlobListing& listing) {
    TRY(adopt_packs(account_, listing.packs));
    name_ = TRY(private_recovered_name(account_));
    for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account_))) {
      TRY(tolerate(Errc::not_found, catch_up_with(account_, entry.id)));
      if (entry.name == name_) TRY(look_at({account_.id(), entry.id}));
    }
    std::vector<Orphan> orphans = TRY(find_orphans(listing));
    std::ranges::stable_sort(orphans, {}, [](const Orphan& it) { return it.label.received.utc; });
    const std::size_t batch = std::min<std::size_t>(filed_at_once, context_.limits().batch_messages);
    for (std::size_t done = 0; done < orphans.size(); done += batch)
      TRY(file(std::span(orphans).subspan(done, std::min(batch, orphans.size() - done))));
    TRY(release_holders(context_, account_.id(), needless_));
    return account_.update([&](mail::AccountEdit& edit) -> Result<void> {
      if (!edit.header.closed) edit.header.filed = listing.losses;
      return {};
    });
  }

 private:
  struct Orphan {
    mail::BlobLabel label;
    std::vector<mail::Holder> holders;  // That nothing claims.
  };

  struct Found {
    std::uint64_t chunks = 0;  // If it was loose.
    std::uint32_t page = 0;    // If it was packed.
  };

  Result<std::map<mail::BlobId, Found>> find_blobs(const BlobListing& listing) {
    std::map<mail::BlobId, Found> blobs;
    for (const auto& [id, chunks] : listing.blobs) {
      if (chunks.count == chunks.end) blobs[id].chunks = chunks.end;
    }
    // After the listing, since blobs move that way.
    for (const auto& [number, page] : TRY(read_packed_pages(account_))) {
      for (const auto& [id, pack] : page.places) blobs[id].page = number;
    }
    return blobs;
  }

  // A packer that has seen its message can still move it, so one that is no longer loose is sought in all
  // pages.
  Result<std::optional<mail::BlobLabel>> describe(const mail::BlobId& id, const Found& found) {
    if (found.page == 0) {
      const std::optional<mail::BlobLabel> label = TRY(
          describe_blob(context_.store(), account_.id(), id, found.chunks, context_.limits().chunk_bytes));
      if (label) return label;
    }
    const mail::UidSet pages =
        found.page != 0 ? mail::UidSet{found.page} : TRY(account_.read_header()).holder_pages;
    for (const std::uint32_t page : pages.list()) {
      const Result<mail::BlobLabel> label =
          packed_label(context_.store(), account_.id(), {.id = id, .page = page}, &context_.blocks());
      if (label) return *label;
      TRY(tolerate(Errc::corrupt, label));
    }
    return std::nullopt;
  }

  Result<void> look_at(const mail::MailboxRef& mailbox) {
    mail::MailboxView view = TRY(mail::MailboxView::open(context_, mailbox));
    target_ = mailbox;
    seen_ = view.header();
    return view.visit(view.uids(), [this](const mail::Messages& batch) -> Result<void> {
      for (const auto& [uid, message] : batch) present_.insert(message.blob.id);
      return {};
    });
  }

  // A holder that was there before the inventory and is there after it, of a blob that is there after that,
  // has not just been added or released.
  Result<std::vector<Orphan>> find_orphans(const BlobListing& listing) {
    const std::map<mail::BlobId, Found> blobs = TRY(find_blobs(listing));
    const auto before = TRY(read_holder_records(account_));
    const Inventory inventory = TRY(Inventory::take(account_));
    const std::vector<ObjectId> loose = TRY(loose_objects_of(account_, object_owners_));
    const std::set<ObjectId> owned(loose.begin(), loose.end());
    const auto after = TRY(read_holder_records(account_));
    const auto holders_in = [](const auto& records, const mail::BlobId& id) {
      return records.contains(id) ? records.at(id).holders : std::set{mail::first_holder};
    };

    std::vector<Orphan> orphans;
    for (const auto& [id, found] : blobs) {
      if (owned.contains(chunk_object(account_.id(), {.id = id}, 0))) continue;
      Orphan orphan;
      for (const mail::Holder holder : holders_in(after, id)) {
        if (holders_in(before, id).contains(holder) && !inventory.claimed.contains({id, holder}))
          orphan.holders.push_back(holder);
      }
      if (orphan.holders.empty()) continue;
      if (orphan.holders == std::vector{mail::unknown_holder} && inventory.in_mailboxes.contains(id)) {
        needless_.push_back({after.at(id).blob, mail::unknown_holder});
        continue;
      }
      const std::optional<mail::BlobLabel> label = TRY(describe(id, found));
      if (!label) continue;  // Its writer never finished it, or it is gone.
      orphan.label = *label;
      if (label->blob.page == 0) {
        orphan.label.blob.page = inventory.state.header.page;
        orphan.label.received = wire::DateTime::at(context_.now());
      }
      if (after.contains(id)) orphan.label.blob = after.at(id).blob;
      orphans.push_back(std::move(orphan));
    }
    return orphans;
  }

  // Under new holders, since a cleaner releases those of an intent that fails.
  Result<void> file(std::span<const Orphan> orphans) {
    if (!target_) target_ = TRY(create_mailbox(account_, name_));
    mail::MailboxChange change(context_, *target_);
    std::vector<mail::Holding>& holdings = change.intent().holdings;
    for (const Orphan& it : orphans)
      holdings.push_back({it.label.blob, context_.ports().random.between(1, mail::further_copy_bit - 1)});
    TRY(change.announce(mail::Admission::already_paid));
    TRY(add_holders(context_, account_.id(), holdings));

    std::uint64_t added = 0;
    mail::Uid uid_next = 0;
    TRY(change.commit([&](mail::MailboxEdit& edit) -> Result<void> {
      // A rival may have filed them, and the user may have removed those.
      if (edit.header().uid_next != seen_.uid_next || edit.header().removals != seen_.removals)
        return fail(Errc::busy, "the mailbox Recovered has changed meanwhile");
      for (std::size_t i = 0; i < orphans.size(); ++i) {
        if (present_.contains(holdings[i].blob.id)) continue;
        TRY(edit.add({.blob = holdings[i].blob,
                      .holder = holdings[i].holder,
                      .received = orphans[i].label.received,
                      .flags = {.keywords = {recovered_keyword}}}));
      }
      added = edit.added().size();
      uid_next = edit.header().uid_next;
      return {};
    }));
    seen_.uid_next = uid_next;
    filed_ += added;

    std::vector<mail::Holding> spent;
    for (const Orphan& it : orphans) {
      for (const mail::Holder holder : it.holders) spent.push_back({it.label.blob, holder});
    }
    return release_holders(context_, account_.id(), spent);
  }

  mail::Account& account_;
  mail::Context& context_;
  mail::ObjectOwners object_owners_;
  std::string name_;
  std::optional<mail::MailboxRef> target_;
  mail::MailboxHeader seen_;  // Of the target, before the orphans were looked for.
  std::set<mail::BlobId> present_;
  std::vector<mail::Holding> needless_;
  std::uint64_t filed_ = 0;
};

}  // namespace

Result<std::string> private_recovered_name(mail::Account& account) {
  std::set<std::string> shared;
  for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account))) {
    if (!entry.acl.empty()) shared.insert(entry.name);
  }
  std::string name = recovered_name;
  for (int number = 2; shared.contains(name); ++number) name = fmt::format("{} {}", recovered_name, number);
  return name;
}

Result<void> file_orphans(mail::Account& account, const std::string& name, const BlobListing& listing,
                          mail::ObjectOwners object_owners, Report& report) {
  Filing filing(account, object_owners);
  const Result<void> done = filing.run(listing);
  if (filing.filed() > 0)
    report.add({name, "orphaned_mail",
                fmt::format("filed in the mailbox {}: {}", filing.mailbox_name(), filing.filed()), true});
  return done;
}

}  // namespace restante::repair
