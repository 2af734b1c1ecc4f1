#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/removed/handover.h"
#include "core/mail/removed/recovery_area.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/expunge.h"
#include "core/mail/write/flag_change.h"
#include "core/mail/write/recovery.h"
#include "core/mail/write/removal_pause.h"
#include "core/mail/write/upload.h"
#include "core/repair/scrub.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/lone_calls.h"

namespace restante::scenarios::lone_calls_workload {
namespace {

using mail::MailboxRef;
using mail::UidSet;

Result<void> deliver(mail::Context& context, const MailboxRef& to, std::size_t bytes) {
  mail::Upload upload(context, {&to, 1});
  upload.write(std::string(bytes, 'x'));
  return without_value(upload.commit({}, {}).front());
}

Result<void> drop(Subject& it, const ObjectId& object) {
  return without_value(it.account.context().unchecked_store().write_one({.object = object, .remove = true}));
}

Result<void> leave_intent(Subject& it) {
  mail::Context& context = it.account.context();
  mail::Intent intent{
      .id = mail::IntentId::draw(context.ports().random), .mailbox = it.work.id, .renewed = context.now()};
  mail::Announced learnt;
  TRY(announce_intent(it.account, intent, mail::Admission::within_quota, false, learnt));
  return sleep_for(context.limits().grace);
}

Result<void> change_entry(Subject& it,
                          const std::function<void(mail::AccountEdit&, mail::MailboxEntry&)>& change) {
  return it.account.update([&](mail::AccountEdit& edit) -> Result<void> {
    const mail::MailboxEntry before = TRY(edit.open_mailbox(it.work.id));
    mail::MailboxEntry after = before;
    change(edit, after);
    edit.replace(before, after);
    return {};
  });
}

Result<void> leave_tombstone(Subject& it) {
  return change_entry(it, [](mail::AccountEdit& edit, mail::MailboxEntry& entry) {
    entry.state = mail::MailboxEntry::State::deleted;
    edit.draft.erase(mail::account_key::of_name(entry.name));
    edit.log_change_of(entry.id);
  });
}

// Nobody can tell that from a registry that is ahead.
Result<void> put_head_back(Subject& it) {
  TRY(leave_intent(it));
  return change_entry(it, [](mail::AccountEdit&, mail::MailboxEntry& entry) { entry.usage_as_of += 5; });
}

Result<void> spoil_name(Subject& it) {
  return without_value(it.account.context().unchecked_store().write_one(
      {.object = account_object(it.account.id()),
       .keys = {{mail::account_key::of_name("Work"), "rubbish"}}}));
}

Result<MailboxRef> find_work(Subject& it) { return find_mailbox(it.account, "Work"); }
MailboxRef inbox(Subject& it) { return MailboxRef::inbox_of(it.account.id()); }

Result<void> read_mail(Subject& it) {
  mail::MailboxView view = TRY(mail::MailboxView::open(it.account.context(), TRY(find_work(it))));
  return without_value(view.read(view.uids()));
}

Result<void> deliver_many(Subject& it) {
  mail::Context& context = it.account.context();
  const MailboxRef work = TRY(find_work(it));
  for (std::uint32_t i = 0; i <= context.limits().max_tail; ++i) TRY(deliver(context, work, 100 + i));
  if (TRY(mail::Mailbox(context, work).read_header()).tail_messages > context.limits().max_tail)
    it.world.report("a tail grows past its limit");
  return {};
}

std::string three_chunks(Subject& it) {
  std::string text(it.account.context().limits().chunk_bytes * 5UZ / 2, 'x');
  return text;
}

Result<void> replace_message(Subject& it) {
  const MailboxRef work = TRY(find_work(it));
  mail::Upload upload(it.account.context(), {&work, 1});
  upload.set_event(0, {.kind = mail::HistoryEvent::Kind::append});
  upload.replace(work, 2, {});
  upload.write(three_chunks(it));
  return without_value(upload.commit({}, {}).front());
}

Result<void> discard_message(Subject& it) {
  const MailboxRef work = TRY(find_work(it));
  const std::string text = three_chunks(it);
  mail::Upload upload(it.account.context(), {&work, 1});
  upload.write(text);
  TRY(upload.discard({}, {}, {}));
  TRY(finish_removals(it.account));
  bool is_kept = false;
  TRY(visit_removed(it.account, [&](std::uint64_t, const mail::RemovedMail& removed) -> Result<void> {
    for (const mail::Message& message : removed.messages) is_kept |= message.blob.size == text.size();
    return {};
  }));
  if (!is_kept) it.world.report("a discarded message is not kept whole");
  return {};
}

Result<void> flag(Subject& it) {
  const mail::FlagRequest request{.uids = {1, 2}, .edit = {.flags = {.keywords = {"work"}}}};
  return without_value(change_flags(it.account.context(), TRY(find_work(it)), {&request, 1}));
}

Result<void> expunge_some(Subject& it) {
  return without_value(expunge(it.account.context(), TRY(find_work(it)), {1, 3}, mail::Expunge::all));
}

Result<void> expunge_and_resynchronise(Subject& it) {
  TRY(expunge_some(it));
  return without_value(TRY(mail::MailboxView::open(it.account.context(), it.work)).vanished_since(1));
}

Result<void> expunge_and_delete(Subject& it) {
  TRY(expunge_some(it));
  return delete_mailbox(it.account, "Work");
}

Result<void> replace_by_twin(Subject& it) {
  TRY(delete_mailbox(it.account, "Work"));
  return rename_mailbox(it.account, "Twin", "Work");
}

Result<void> expunge_in_pause(Subject& it) {
  Result<void> expunged;

  TaskGroup rival;
  const Result<bool> has_held = with_removal_pause(it.account, [&] {
    rival.spawn([&] { expunged = expunge_some(it); });
    return sleep_for(1s);
  });
  rival.join();
  if (!TRY(has_held)) it.world.report("a short removal pause does not hold");
  return expunged;
}

Result<void> subscribe(Subject& it) {
  const std::vector<std::string> names{"INBOX", "Old", "Twin", "Work"};
  for (const std::string& name : names) TRY(set_subscribed(it.account, name, true));
  if (TRY(list_subscriptions(it.account)) != names)
    it.world.report("the subscriptions are not listed by name");
  return {};
}

Result<void> ask_the_impossible(Subject& it) {
  mail::Context& context = it.account.context();
  const mail::Permit never = [] { return fail(Errc::invalid, "the right has been revoked"); };
  for (const Result<void>& result :
       {delete_mailbox(it.account, "INBOX"), rename_mailbox(it.account, "INBOX", "Old"),
        rename_mailbox(it.account, "Twin", "Twin/Under"),
        without_value(expunge(context, inbox(it), {1}, mail::Expunge::all, never)),
        without_value(move_messages(context, inbox(it), {1}, inbox(it), nullptr, never))}) {
    if (result || failed_with(result, Errc::not_found)) it.world.report("what cannot be done is not refused");
    TRY(tolerate(Errc::invalid, result));
  }
  return {};
}

Result<void> clean(Subject& it) {
  TRY(resolve_old_intents(it.account, 0s));
  return resolve_mailbox(it.account, it.work.id);
}

constexpr std::array situations = {
    Situation{"all is well", [](Subject&) { return Result<void>(); }, any_reach},
    Situation{"a writer has died", leave_intent, commits | cleans | scrubs},
    Situation{"a deletion was cut short", leave_tombstone, cleans | scrubs},
    Situation{"a name is damaged", spoil_name, looks_up | scrubs, true},
    Situation{"a head is lost", [](Subject& it) { return drop(it, head_object(it.work)); }, commits | scrubs,
              true},
    Situation{"a head was put back", put_head_back, commits | cleans | scrubs, true},
    Situation{"a shard is lost", [](Subject& it) { return drop(it, shard_object(it.work, 0)); },
              commits | scrubs, true},
};

constexpr unsigned writes = looks_up | commits;
constexpr std::array calls = {
    Call{"read", read_mail, looks_up},
    Call{"deliver an empty message",
         [](Subject& it) -> Result<void> { return deliver(it.account.context(), TRY(find_work(it)), 0); },
         writes},
    Call{"deliver many", deliver_many, writes},
    Call{"replace", replace_message, writes, "append 1 Work, expunge 1 Work"},
    Call{"discard", discard_message, looks_up, "discard 1"},
    Call{"flag", flag, writes},
    Call{"expunge and resynchronise", expunge_and_resynchronise, writes, "expunge 2 Work"},
    Call{"expunge and delete", expunge_and_delete, writes, "delete 1 Work, expunge 2 Work"},
    Call{"expunge in a removal pause", expunge_in_pause, writes, "expunge 2 Work"},
    Call{"copy",
         [](Subject& it) -> Result<void> {
           return without_value(copy_messages(it.account.context(), inbox(it), {1, 2}, TRY(find_work(it))));
         },
         writes, "copy 2 Work"},
    Call{"move",
         [](Subject& it) -> Result<void> {
           return without_value(move_messages(it.account.context(), TRY(find_work(it)), {1, 3}, inbox(it)));
         },
         writes, "move 2 Work"},
    Call{"replace by the twin", replace_by_twin, looks_up, "delete 3 Work"},
    Call{"subscribe", subscribe},
    Call{"ask the impossible", ask_the_impossible},
    Call{"clean", clean, cleans},
    Call{"scrub", scrub, scrubs},
};

}  // namespace

Result<MailboxRef> furnish(mail::Account& account) {
  mail::Context& context = account.context();
  const MailboxRef own = MailboxRef::inbox_of(account.id());
  const MailboxRef work = TRY(create_mailbox(account, "Work"));
  const std::uint32_t uid_validity = TRY(mail::Mailbox(context, work).read_header()).uid_validity;
  TRY(mail::Mailbox(context, TRY(create_mailbox(account, "Twin")))
          .amend_header([&](mail::MailboxHeader& header) {
            header.uid_validity = uid_validity;
            return Result<void>();
          }));
  for (std::size_t bytes = 1; const MailboxRef& to : {own, own, work, work})
    TRY(deliver(context, to, bytes++));
  TRY(copy_messages(context, own, {1}, work));
  return work;
}

Result<void> scrub(Subject& it) {
  mail::Context& context = it.account.context();
  repair::Report report(true, [](const repair::Finding&) {});
  const mail::User user = TRY(mail::Directory(context).find(TRY(it.account.read_header()).name));
  TRY(scrub_user(context, user, {.grace = 0s}, report));
  if (report.left_wrong() > 0) return fail(Errc::unavailable, "the scrub says that it has not done all");
  if (report.found() > 0) context.damage_listener()(user.account);
  return {};
}

std::span<const Situation> all_situations() { return situations; }
std::span<const Call> all_calls() { return calls; }

}  // namespace restante::scenarios::lone_calls_workload
