#include "core/jobs/plan.h"

#include <fmt/core.h>

#include "core/mail/account/account_name.h"
#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mime/charset.h"
#include "core/search/scan.h"
#include "core/wire/imap_text.h"

namespace restante::jobs {
namespace {

constexpr std::size_t max_text_bytes = 1000;
constexpr std::size_t max_uid_ranges = 200'000;  // Keeps a plan below 2 MiB.

std::unexpected<Error> refuse(const Request& request, std::string_view why) {
  return fail(Errc::invalid, fmt::format("{} {}", name_of(request.kind), why));
}

// By a scan, since the index may filter and a search by words guesses.
Result<bool> has_text(mail::Context& context, const Plan& plan, const mail::Message& message) {
  search::Scan scan({});
  const std::size_t key =
      scan.add({.scope = search::TextKey::Scope::everywhere, .text = mime::casemap(plan.request.text)});
  auto reader =
      TRY(std::move(mail::BlobReader::open(context.store(), plan.account, {&message.blob, 1}).front()));
  TRY(scan.look_through(reader));
  return scan.has_found(key);
}

Result<void> select_messages(mail::Context& context, const Plan& plan, Target& target) {
  const Request& request = plan.request;
  mail::MailboxView view = TRY(mail::MailboxView::open(context, {plan.account, target.mailbox}));
  return view.visit(view.uids(), [&](mail::Messages& batch) -> Result<void> {
    for (const auto& [uid, message] : batch) {
      if (request.older_than && !has_stayed_for(message, *request.older_than, plan.made)) continue;
      const Result<bool> matches = request.text.empty() ? true : has_text(context, plan, message);
      TRY(tolerate(Errc::corrupt, matches));  // What cannot be read is not known to match, and stays.
      if (matches != true) continue;
      target.uids.append(uid);
      target.usage = target.usage + mail::Usage{message.blob.size, 1};
    }
    return sleep_for(0s);
  });
}

Result<std::optional<Target>> target_in(mail::Context& context, const Plan& plan,
                                        const mail::MailboxEntry& entry) {
  Target target{.mailbox = entry.id, .name = entry.name};
  if (plan.request.kind == Kind::expunge) {
    TRY(select_messages(context, plan, target));
    if (target.uids.empty()) return std::nullopt;
    return target;
  }
  const mail::MailboxView view = TRY(mail::MailboxView::open(context, {plan.account, entry.id}));
  target.usage = view.header().counts().usage;
  if (plan.request.kind == Kind::mailbox_delete) target.modseq = view.header().modseq;
  return target;
}

Result<Plan> plan_as_of(mail::Context& context, const Request& request, WallTime time) {
  Plan plan{.request = request, .made = time};
  if (request.is_batch()) return plan;
  const mail::User user = TRY(mail::Directory(context).find(request.user));
  plan.request.user = user.name;
  plan.account = user.account;
  if (!removes_mail(request.kind)) return plan;

  mail::Account account(context, plan.account);
  std::vector<mail::MailboxEntry> entries = TRY(list_mailboxes(account));
  if (!request.mailbox.empty()) {
    std::erase_if(entries, [&](const mail::MailboxEntry& entry) { return entry.name != request.mailbox; });
    if (entries.empty())
      return fail(Errc::not_found, fmt::format("there is no mailbox {:?}", request.mailbox));
  }
  std::size_t ranges = 0;
  for (const mail::MailboxEntry& entry : entries) {
    Result<std::optional<Target>> target = target_in(context, plan, entry);
    // Damage must not keep an account from being purged.
    if (request.kind == Kind::purge &&
        (failed_with(target, Errc::corrupt) || failed_with(target, Errc::not_found)))
      target = Target{.mailbox = entry.id, .name = entry.name};
    if (std::optional<Target> found = TRY(std::move(target)))
      ranges += plan.targets.emplace_back(std::move(*found)).uids.ranges().size();
    if (ranges > max_uid_ranges)
      return fail(Errc::too_large,
                  "a plan names at most 200,000 runs of messages; narrow it by mailbox or age");
  }
  return plan;
}

Result<void> check_selection(const Request& request) {
  const bool selects = request.older_than || !request.text.empty();
  if (request.kind == Kind::expunge && !selects) return refuse(request, "needs an age or a text");
  if (request.kind != Kind::expunge && selects) return refuse(request, "takes no age or text");
  if (!wire::is_utf8(request.text) || request.text.size() > max_text_bytes)
    return refuse(request, "takes a text of up to 1,000 bytes of UTF-8");
  if (!request.text.empty() && collapse_spaces(request.text).empty())
    return refuse(request, "needs more of a text than white space");
  return {};
}

}  // namespace

// Not since its arrival, or old mail would get no time at all in the Trash.
bool has_stayed_for(const mail::Message& message, Duration age, WallTime time) {
  return std::chrono::floor<std::chrono::seconds>(time) - message.saved >=
         std::chrono::floor<std::chrono::seconds>(age);
}

Result<Request> canonical(Request request) {
  const Kind kind = request.kind;
  if (!request.is_batch()) request.user = TRY(mail::canonical_account_name(request.user));
  request.mailbox = mail::with_canonical_inbox(request.mailbox);
  if (request.is_batch() && removes_mail(kind)) return refuse(request, "takes one account");
  if (request.repairs && kind != Kind::scrub && kind != Kind::index_check)
    return refuse(request, "has no repair to turn on");
  if (request.skips_idle && kind != Kind::scrub) return refuse(request, "cannot skip idle accounts");
  if (kind == Kind::mailbox_delete && (request.mailbox.empty() || request.mailbox == mail::inbox_name))
    return refuse(request, "needs a mailbox other than INBOX");
  if (!request.mailbox.empty() && kind != Kind::mailbox_delete && kind != Kind::expunge)
    return refuse(request, "takes no mailbox");
  TRY(check_selection(request));
  return request;
}

Result<Plan> make_plan(mail::Context& context, const Request& request) {
  return plan_as_of(context, request, context.now());
}

Result<void> check_plan(mail::Context& context, const Plan& plan) {
  const Result<Plan> now = plan_as_of(context, plan.request, plan.made);
  for (const Errc gone : {Errc::not_found, Errc::no_account, Errc::too_large}) {
    if (failed_with(now, gone)) return fail(Errc::conflict, now.error().message);
  }
  if (TRY(now).account != plan.account)
    return fail(Errc::conflict, "the name belongs to another account now");
  if (now->targets != plan.targets)
    return fail(Errc::conflict, "the mail has changed since the plan was made");
  return {};
}

}  // namespace restante::jobs
