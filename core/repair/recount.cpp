#include "core/repair/recount.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "io/counted.h"

namespace restante::repair {
namespace {

namespace key = mail::account_key;
using mail::MailboxEntry;
using mail::MailboxHeader;
using mail::Usage;

std::string instead_of(const Usage& found, const Usage& right) {
  return fmt::format("{} of {} instead of {} of {}", counted(found.messages, "message"),
                     counted(found.bytes, "byte"), right.messages, right.bytes);
}

// Returns the header as it should be.
Result<MailboxHeader> recount_head(mail::Account& account, const std::string& name, const MailboxEntry& entry,
                                   Report& report) {
  mail::Mailbox mailbox(account.context(), {account.id(), entry.id});
  mail::MailboxView view = TRY(mail::MailboxView::open(account.context(), mailbox.ref()));
  MailboxHeader right = view.header();
  for (auto& [number, shard] : right.shards) shard.counts = {};
  TRY(view.visit(view.uids(), [&](const mail::Messages& batch) -> Result<void> {
    for (const auto& [uid, message] : batch) right.shards.at(right.shard_of(uid)).counts.add(message);
    return {};
  }));
  if (codec::encode(right) == codec::encode(view.header())) return right;
  if (TRY(mailbox.read_header()).modseq != right.modseq) return view.header();
  const auto correct = [&](MailboxHeader& header) -> Result<void> {
    if (header.modseq != right.modseq) return fail(Errc::busy, "the mailbox has changed");
    for (auto& [number, shard] : header.shards) shard.counts = right.shards.at(number).counts;
    return {};
  };
  report.add({name, "wrong_count",
              entry.name + " counts " + instead_of(view.header().counts().usage, right.counts().usage)},
             [&] { return mailbox.amend_header(correct); });
  return right;
}

// `state` must be newer than the header. Then only an intent can excuse a registry that lags behind it.
void recount_entry(mail::Account& account, const mail::Account::State& state, const MailboxEntry& entry,
                   const MailboxHeader& header, Report& report) {
  const Usage right = header.counts().usage;
  if (entry.usage == right || entry.usage_as_of > header.modseq ||
      std::ranges::count(state.intents, entry.id, &mail::Intent::mailbox) > 0) {
    return;
  }
  const auto correct = [&](mail::AccountEdit& edit) -> Result<void> {
    const std::optional<MailboxEntry> before = TRY(edit.draft.find<MailboxEntry>(key::of(entry.id)));
    if (!before || before->usage_as_of > header.modseq) return {};
    MailboxEntry after = *before;
    after.usage = right;
    after.usage_as_of = header.modseq;
    edit.replace(*before, after);
    return {};
  };
  report.add({state.header.name, "wrong_quota", entry.name + " is charged " + instead_of(entry.usage, right)},
             [&] { return account.update(correct); });
}

}  // namespace

void sum_up(mail::AccountHeader& header, const std::vector<MailboxEntry>& entries,
            const std::vector<mail::Intent>& intents) {
  header.used = header.reserved = {};
  header.mailboxes = static_cast<std::uint32_t>(entries.size());
  header.intents = static_cast<std::uint32_t>(intents.size());
  for (const MailboxEntry& entry : entries) header.used = header.used + entry.counted_usage();
  for (const mail::Intent& intent : intents) header.reserved = header.reserved + intent.reserved;
}

Result<void> recount(mail::Account& account, const std::string& name, Report& report) {
  std::map<mail::MailboxId, MailboxHeader> heads;
  for (const MailboxEntry& entry : TRY(list_mailboxes(account))) {
    Result<MailboxHeader> header = recount_head(account, name, entry, report);
    TRY(tolerate(Errc::not_found, header));
    if (header) heads[entry.id] = *std::move(header);
  }
  const mail::Account::State state = TRY(account.read_state());
  for (const MailboxEntry& entry : state.mailboxes) {
    if (heads.contains(entry.id)) recount_entry(account, state, entry, heads.at(entry.id), report);
  }
  mail::AccountHeader right = state.header;
  sum_up(right, state.mailboxes, state.intents);
  if (codec::encode(right) == codec::encode(state.header)) return {};
  const auto correct = [](mail::AccountEdit& edit) -> Result<void> {
    const auto entries = TRY(edit.draft.list<MailboxEntry>(key::mailboxes));
    sum_up(edit.header, entries, TRY(edit.draft.list<mail::Intent>(key::intents)));
    return {};
  };
  report.add({name, "wrong_quota",
              "the account is charged " +
                  instead_of(state.header.used + state.header.reserved, right.used + right.reserved)},
             [&] { return account.update(correct); });
  return {};
}

}  // namespace restante::repair
