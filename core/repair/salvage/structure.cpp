#include "core/repair/salvage/structure.h"

#include "core/coord/tallied_read.h"
#include "core/mail/account/identity.h"
#include "core/mail/account/registry.h"
#include "core/mail/history/history.h"
#include "core/mail/removed/recovery_area.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/mail/sharing/sharing.h"
#include "core/repair/inventory.h"
#include "core/repair/salvage/account_salvage.h"
#include "core/repair/salvage/mailbox_salvage.h"
#include "core/repair/salvage/pack_salvage.h"

namespace restante::repair {
namespace {

class StructureCheck : Pinned {
 public:
  StructureCheck(mail::Account& account, const std::string& name, mail::ObjectOwners object_owners,
                 Report& report)
      : account_(account),
        context_(account.context()),
        name_(name),
        object_owners_(object_owners),
        report_(report) {}

  // Each part rests on those before it.
  Result<bool> run() {
    const std::uint64_t left_before = report_.left_wrong();
    TRY(check_account());
    if (report_.left_wrong() > left_before) return false;
    const mail::Account::State state = TRY(account_.read_state());
    if (state.header.closed) return fail(Errc::no_account, "the account is gone");
    report_.add_failure(name_, check_recovery_area());
    for (const mail::MailboxEntry& entry : state.mailboxes) {
      TRY(sleep_for(0s));
      report_.add_failure(name_, entry.state == mail::MailboxEntry::State::active
                                     ? check_mailbox(account_, name_, entry, report_)
                                     : check_remains(entry));
    }
    for (const mail::Uid page : holder_pages_of(state.header).list())
      report_.add_failure(name_, check_holders(page, state.header.holder_pages.contains(page)));
    for (const mail::MailboxId& folder : TRY(list_marked_folders(account_)))
      report_.add_failure(name_, check_marks(folder));
    report_.add_failure(name_, check_identity());
    return report_.left_wrong() == left_before;
  }

 private:
  Result<void> check_account() {
    Result<void> inspected = inspect_account(account_);
    // The directory vouches for any other.
    if (failed_with(inspected, Errc::no_account) && account_.id() != mail::public_account)
      inspected = fail(Errc::corrupt, account_.id().hex() + "/account is missing");
    if (!failed_with(inspected, Errc::corrupt)) return inspected;
    report_.add({name_, "damaged_account", inspected.error().message},
                [this] { return salvage_account(account_, name_, object_owners_); });
    return {};
  }

  Result<void> check_recovery_area() {
    const Result<void> inspected = inspect_area(account_);
    if (!failed_with(inspected, Errc::corrupt)) return inspected;
    report_.add({name_, "damaged_recovery_area", inspected.error().message}, [this]() -> Result<void> {
      TRY(account_.note_loss());
      TRY(salvage_area(account_));
      return account_.note_loss();  // A rival may have filed the orphans in between.
    });
    return {};
  }

  Result<void> check_remains(const mail::MailboxEntry& entry) {
    Result<mail::MailboxView> view = mail::MailboxView::open_remains(context_, {account_.id(), entry.id});
    const Result<void> read =
        view ? view->visit(view->uids(), [](const mail::Messages&) { return Result<void>(); })
             : std::unexpected(view.error());
    if (!failed_with(read, Errc::corrupt)) return tolerate(Errc::not_found, read);
    report_.add({name_, "damaged_mailbox", entry.name + ", which is half deleted: " + read.error().message},
                [&] { return resolve_mailbox(account_, entry.id); });
    return {};
  }

  // No holder is added to a record that may be lost, so the inventory has all that count. The first holder is
  // put in whether or not it does: one too many is released later, and one too few loses mail.
  Result<void> check_holders(std::uint32_t page, bool is_named) {
    const ObjectId object = holder_page(account_.id(), page);
    Result<void> inspected = coord::inspect(context_.store(), object);
    if (failed_with(inspected, Errc::not_found) && is_named)
      inspected = fail(Errc::corrupt, object.space + '/' + object.name + " is missing");
    if (!failed_with(inspected, Errc::corrupt)) return tolerate(Errc::not_found, inspected);

    report_.add({name_, "damaged_holders", inspected.error().message}, [&]() -> Result<void> {
      std::map<std::string, mail::HolderRecord> records;
      const Inventory inventory = TRY(Inventory::take(account_));
      std::set<mail::Holder> always{mail::first_holder};
      if (inventory.may_have_orphans) always.insert(mail::unknown_holder);
      for (const auto& [key, holding] : inventory.claimed) {
        if (holding.blob.page != page || (always.size() == 1 && holding.holder == mail::first_holder))
          continue;
        records.try_emplace(holder_key(holding.blob.id), mail::HolderRecord{holding.blob, always})
            .first->second.holders.insert(holding.holder);
      }
      return coord::salvage(context_.store(), context_.ports().random, object,
                            [&](coord::Remains& remains) -> Result<bool> {
                              if (remains.is_whole()) return false;
                              for (const auto& [key, record] : records) {
                                if (!remains.values.contains(key) && remains.may_have_lost(key))
                                  remains.put(key, record);
                              }
                              TRY(salvage_places(account_, page, remains, false));
                              return true;
                            });
    });
    return {};
  }

  Result<void> check_marks(const mail::MailboxId& folder) {
    const ObjectId object = seen_marks_object(account_.id(), folder);
    Result<void> inspected = coord::inspect(context_.store(), object);
    if (failed_with(inspected, Errc::not_found)) inspected = without_value(read_seen_marks(account_, folder));
    if (!failed_with(inspected, Errc::corrupt)) return inspected;
    report_.add({name_, "damaged_record", "\\Seen marks in a public folder: " + inspected.error().message},
                [&]() -> Result<void> {
                  TRY(account_.update([](mail::AccountEdit& edit) -> Result<void> {
                    edit.header.has_lost_settings = !edit.header.closed;
                    return {};
                  }));
                  return coord::salvage(context_.store(), context_.ports().random, object,
                                        [](coord::Remains& remains) { return !remains.is_whole(); });
                });
    return {};
  }

  // A crash can leave the public folders without one, and a store that is being converted any account.
  // A late write of a rename can leave an earlier name there.
  Result<void> check_identity() {
    const Result<std::optional<std::string>> identity = read_identity(context_.store(), account_.id());
    if (identity == name_) return {};
    TRY(tolerate(Errc::corrupt, identity));
    const mail::AccountHeader header = TRY(account_.read_header());
    if (header.closed || identity == header.name) return {};
    const auto write = [&] { return write_identity(context_.store(), account_.id(), header.name); };
    const bool may_lack_it =
        account_.id() == mail::public_account || !TRY(context_.format().load(false)).value().is_converted;
    if (identity && (*identity || may_lack_it)) return report_.repairs() ? write() : Result<void>();
    report_.add({name_, "damaged_record", "its identity in the data pool"}, write);
    return {};
  }

  mail::Account& account_;
  mail::Context& context_;
  const std::string& name_;
  mail::ObjectOwners object_owners_;
  Report& report_;
};

}  // namespace

Result<bool> check_structure(mail::Account& account, const std::string& name,
                             mail::ObjectOwners object_owners, Report& report) {
  return StructureCheck(account, name, object_owners, report).run();
}

Result<void> check_history(mail::Account& account, const std::string& name, Report& report) {
  const Result<void> inspected = mail::inspect_history(account);
  if (!failed_with(inspected, Errc::corrupt)) return inspected;
  report.add({name, "damaged_history", inspected.error().message}, [&] { return mend_history(account); });
  return {};
}

}  // namespace restante::repair
