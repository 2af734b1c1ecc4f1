#include "core/mail/account/renaming.h"

#include "core/mail/account/address_table.h"
#include "core/mail/account/domains.h"
#include "core/mail/account/identity.h"
#include "core/mail/account/kicks.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

class Rename {
 public:
  Rename(Context& context, std::string from, NameRecord marked)
      : context_(context),
        directory_(context),
        account_(context, marked.account),
        from_(std::move(from)),
        successor_(marked.successor.value_or(Successor())),
        marked_(std::move(marked)) {}

  // A rival that has finished it meanwhile makes one of the steps fail, which is no failure.
  Result<void> finish() {
    const Result<void> done = take_steps();
    return failed_with(done, Errc::busy) && !TRY(is_open()) ? Result<void>() : done;
  }

 private:
  Result<void> take_steps() {
    if (!TRY(enter())) {
      faults::probe<"mail.rename_is_taken_back">();
      NameRecord unmarked = marked_;
      unmarked.successor.reset();
      return without_value(directory_.replace_entry(from_, marked_, unmarked));
    }
    TRY(enter_domain_of(context_, successor_.name));
    TRY(AddressTable(context_).retarget(from_, successor_.name, [this] { return check_open(); }));
    const std::uint32_t last_uid_validity = TRY(adopt());
    NameRecord freed{.account = marked_.account, .last_uid_validity = last_uid_validity};
    freed.successor = successor_;
    TRY(directory_.replace_entry(from_, marked_, freed));
    // Once more, for those who have logged in under the old name since step 3.
    const Result<void> kicked = tolerate(Errc::no_account, kick_sessions(account_));
    signal_sessions(context_, from_);
    return kicked;
  }

  // Returns whether the new name is the account's.
  Result<bool> enter() {
    const NameRecord free = TRY(directory_.read_entry(successor_.name));
    if (free.revision != successor_.revision) return free.is_active_for(marked_.account);
    NameRecord copy = marked_;
    copy.last_uid_validity = free.last_uid_validity;
    copy.successor.reset();
    copy.former_name = from_;
    const Result<NameRecord> entered = directory_.replace_entry(successor_.name, free, copy);
    if (!failed_with(entered, Errc::busy)) return TRY(entered).is_active_for(marked_.account);
    const NameRecord rival = TRY(directory_.read_entry(successor_.name));
    if (rival.revision == successor_.revision) return std::unexpected(entered.error());
    return rival.is_active_for(marked_.account);
  }

  Result<std::uint32_t> adopt() {
    std::uint32_t last_uid_validity = 0;
    TRY(account_.update([&](AccountEdit& edit) -> Result<void> {
      TRY(check_open());
      last_uid_validity = edit.header.uid_validity;
      if (edit.header.name == successor_.name) return {};
      edit.header.name = successor_.name;
      return count_kick(edit);
    }));
    TRY(write_identity(context_.store(), account_.id(), successor_.name));
    return last_uid_validity;
  }

  Result<bool> is_open() { return TRY(directory_.read_entry(from_)).revision == marked_.revision; }

  // From inside a guarded write, so that one which has stalled cannot undo a later rename.
  Result<void> check_open() {
    return TRY(is_open()) ? Result<void>() : fail(Errc::busy, "someone else has finished the rename");
  }

  Context& context_;
  Directory directory_;
  Account account_;
  std::string from_;
  Successor successor_;
  NameRecord marked_;
};

}  // namespace

Result<NameRecord> finish_renames(Context& context, const std::string& name, NameRecord entry) {
  Directory directory(context);
  while (entry.state == NameRecord::State::active) {
    const std::string from = entry.successor ? name : entry.former_name;
    if (from.empty()) break;
    const NameRecord marked = entry.successor ? entry : TRY(directory.read_entry(from));
    if (!marked.is_being_renamed() || marked.account != entry.account) break;
    faults::probe<"mail.rename_is_finished_by_another">();
    TRY(Rename(context, from, marked).finish());
    entry = TRY(directory.read_entry(name));
  }
  return entry;
}

Result<void> rename_account(Context& context, const std::string& from, const std::string& to) {
  Directory directory(context);
  const NameRecord before = TRY(finish_renames(context, from, TRY(directory.read_entry(from))));
  const NameRecord free = TRY(directory.read_entry(to));
  if (before.successor && free.is_active_for(before.account)) return {};
  if (before.state != NameRecord::State::active) return fail(Errc::not_found, "there is no such user");
  const auto taken = fail(Errc::exists, "the user " + to + " exists already");
  if (free.state == NameRecord::State::active) return taken;
  if (free.state != NameRecord::State::purged) return fail(Errc::busy, to + " is being added or purged");

  NameRecord marked = before;
  marked.successor = {to, free.revision};
  TRY(Rename(context, from, TRY(directory.replace_entry(from, before, marked))).finish());
  const NameRecord left = TRY(directory.read_entry(from));
  const bool is_freed = left.account == before.account && left.successor && left.successor->name == to;
  return is_freed || TRY(directory.read_entry(to)).is_active_for(before.account) ? Result<void>() : taken;
}

}  // namespace restante::mail
