#include "core/migrate/switch_marks.h"

#include "core/mail/account/account_name.h"
#include "core/mail/account/front_end_index.h"
#include "core/mail/changes/change_log.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/transfer/import_journal.h"

namespace restante::migrate {
namespace {

struct Mark {
  static constexpr codec::Format format{"switch mark", 1};
  static auto fields(auto& self) { return std::tie(self.run, self.position); }

  WallTime run;
  mail::LogPosition position;  // Of the account, when it was safe.
};

const std::string mark_stem = transfer::bookmark_sign + std::string("safe");
const std::string mark_key = mark_stem + '/';

std::string domain_of(const mail::User& user) {
  return std::string(mail::domain_of(mail::in_ascii(user.name)));
}

Result<std::optional<Mark>> read_mark(mail::Context& context, const mail::User& user) {
  mail::Account account(context, user.account);
  const KeyValues notes = TRY(mail::FrontEndIndex(account, transfer::transfer_index).read(mark_stem));
  if (!notes.contains(mark_key)) return std::nullopt;
  return TRY(codec::decode<Mark>(notes.at(mark_key)));
}

Result<mail::LogPosition> position_of(mail::Context& context, const mail::User& user) {
  const mail::AccountHeader header = TRY(mail::Account(context, user.account).read_header());
  return mail::LogPosition{header.log_epoch, header.log_next - 1};
}

}  // namespace

// A switch counts as put off only if both sides say so: no mail has changed here in the whole domain, and the
// old site has taken new mail. An idle user leaves no trace here, and a stray delivery can reach the old site
// after a switch.
Result<void> SwitchMarks::review(OldSite& site, const transfer::Spool<OldUser>& users, const Choice& choice,
                                 std::size_t jobs) {
  TRY(for_each_account(choice, [this](const mail::User& user) -> Result<void> {
    if (!look_here(user)) domains_in_use_.insert(domain_of(user));  // It may be.
    return {};
  }));
  std::erase_if(undecided_, [this](const Batch& it) { return domains_in_use_.contains(it.first); });
  if (undecided_.empty()) return {};
  // A failure leaves the marks, and the account's move names it.
  TRY(for_each_at_once<OldUser>(site, users, jobs, [&](const OldUser& it) { (void)look_there(site, it); }));
  if (put_off_.empty()) return {};
  TRY(for_each_account(choice, std::bind_front(&SwitchMarks::unmark_if_put_off, this)));
  return users_.context().store().sync();
}

Result<void> SwitchMarks::mark(const std::string& name) {
  mail::Context& context = users_.context();
  const mail::User user = TRY(users_.find(name));
  // A new mark would hide that the account has been used.
  if (domains_in_use_.contains(domain_of(user)) && TRY(read_mark(context, user))) return {};
  mail::Account account(context, user.account);
  const Mark mark{run_, TRY(position_of(context, user))};
  return mail::FrontEndIndex(account, transfer::transfer_index).write({{mark_key, codec::encode(mark)}});
}

// A site may switch although some of its accounts are not safe.
Result<bool> SwitchMarks::may_have_switched(const mail::User& user) {
  return domains_in_use_.contains(domain_of(user)) || TRY(read_mark(users_.context(), user)).has_value();
}

Result<void> SwitchMarks::for_each_account(const Choice& choice,
                                           const std::function<Result<void>(const mail::User&)>& visit) {
  return mail::Directory(users_.context())
      .for_each_entry([&](const std::string& name, const mail::NameRecord& entry) {
        return entry.is_active_for(entry.account) && choice.takes(name) ? visit(entry.as_user(name))
                                                                        : Result<void>();
      });
}

Result<void> SwitchMarks::look_here(const mail::User& user) {
  if (domains_in_use_.contains(domain_of(user))) return {};
  const std::optional<Mark> mark = TRY(read_mark(users_.context(), user));
  if (!mark) return {};
  if (mark->position == TRY(position_of(users_.context(), user))) {
    undecided_.emplace(domain_of(user), mark->run);
  } else {
    domains_in_use_.insert(domain_of(user));
  }
  return {};
}

Result<void> SwitchMarks::look_there(OldSite& site, const OldUser& old) {
  if (undecided_.empty()) return {};
  const mail::User user = TRY(users_.find(old.name));
  const std::optional<Mark> mark = TRY(read_mark(users_.context(), user));
  if (!mark) return {};
  const Batch batch{domain_of(user), mark->run};
  if (!undecided_.contains(batch)) return {};
  const mail::MailboxHeader here =
      TRY(mail::Mailbox(users_.context(), mail::MailboxRef::inbox_of(user.account)).read_header());
  const std::unique_ptr<transfer::remote::Session> session = TRY(site.open(old));
  const transfer::remote::Examined there = TRY(session->examine(mail::inbox_name));
  if (there.uid_validity != here.uid_validity || there.uid_next <= here.uid_next) return {};
  undecided_.erase(batch);
  put_off_.insert(batch);
  return {};
}

Result<void> SwitchMarks::unmark_if_put_off(const mail::User& user) {
  if (domains_in_use_.contains(domain_of(user))) return {};
  const std::optional<Mark> mark = TRY(read_mark(users_.context(), user));
  if (!mark || !put_off_.contains({domain_of(user), mark->run})) return {};
  mail::Account account(users_.context(), user.account);
  return mail::FrontEndIndex(account, transfer::transfer_index).write({{mark_key, std::nullopt}});
}

}  // namespace restante::migrate
