#include "core/undo/homes.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/mail/account/registry.h"
#include "core/mail/history/history.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/removed/handover.h"
#include "core/mail/sharing/sharing.h"
#include "core/wire/rfc3339.h"
#include "io/counted.h"

namespace restante::undo {
namespace {

using Kind = mail::HistoryEvent::Kind;

constexpr std::size_t max_asked_names = 1000;

// Then mail would be shown to someone who has never been allowed to see it.
bool is_wider(const std::map<mail::AccountId, mail::Rights>& acl, const std::set<mail::AccountId>& readers) {
  return !readers.contains(mail::anyone) && !std::ranges::includes(readers, mail::readers_in(acl));
}

// How an undo's event names the one that it reverses.
std::string label_of(const mail::HistoryEvent& event) {
  return fmt::format("{} #{}", wire::rfc3339(event.time), event.number);
}

}  // namespace

Result<void> Homes::load() {
  for (mail::MailboxEntry& entry : TRY(list_mailboxes(account_))) enter(std::move(entry));
  asked_ = {request_.mailbox};
  std::uint64_t lost = 0;
  std::vector<mail::HistoryEvent> renames;
  const Result<void> read = visit_history(account_, [&](const mail::HistoryEvent& event) {
    if (event.kind == Kind::rename) renames.push_back(event);
    if (!request_.covers(event.time, event.actor)) return;
    if (event.details.contains(mail::not_kept) && (event.kind != Kind::move || request_.reverses_moves) &&
        is_asked_for(event.detail("mailbox")))
      lost += event.count;
    if (event.kind == Kind::rename) follow_rename(event.detail("mailbox"), event.detail("to"));
    if (event.kind == Kind::copy || event.kind == Kind::append || event.kind == Kind::move)
      placings_.insert(event.time);
    if (event.kind == Kind::unsubscribe) unsubscribed_.insert(event.detail("mailbox"));
    // To reverse what an earlier undo has reversed takes the id of its session.
    if (event.details.contains("undo") && request_.session.empty()) undos_.insert(event.actor.session);
  });
  choose_renames(renames);
  if (lost > 0)
    outcome_.shortfalls.push_back(counted(lost, "message was", "messages were") +
                                  " removed while undo was off or the store was full");
  if (failed_with(read, Errc::corrupt))
    outcome_.shortfalls.emplace_back("the history is damaged, so subscriptions and renames may be missed");
  return tolerate(Errc::corrupt, read);
}

// Names alone cannot tell whether a rename has been reversed: two mailboxes may have swapped theirs.
void Homes::choose_renames(const std::vector<mail::HistoryEvent>& all) {
  std::set<std::string> reversed;
  for (const mail::HistoryEvent& event : std::views::reverse(all)) {
    if (reversed.contains(label_of(event))) continue;
    reversed.insert(event.detail("undo"));
    if (request_.covers(event.time, event.actor) &&
        !(event.details.contains("undo") && request_.session.empty()))
      renames_.push_back(event);
  }
}

void Homes::enter(mail::MailboxEntry entry) {
  by_name_[entry.name] = entry.id;
  if (entry.replaces) successors_[*entry.replaces] = entry.id;
  active_[entry.id] = std::move(entry);
}

void Homes::learn_from(const mail::RemovedMail& removed) {
  if (active_.contains(removed.mailbox)) return;
  Deleted& deleted = deleted_[removed.mailbox];
  deleted.name = removed.name;
  if (removed.folder) deleted = {removed.name, *removed.folder, true};
}

const mail::MailboxEntry* Homes::successor_of(const mail::MailboxId& origin) const {
  const auto found = active_.find(successors_.contains(origin) ? successors_.at(origin) : origin);
  return found == active_.end() ? nullptr : &found->second;
}

bool Homes::is_asked_for(const mail::RemovedMail& removed) const {
  if (removed.keeping.is_move() && undos_.contains(removed.keeping.actor.session)) return false;
  const mail::MailboxEntry* now = successor_of(removed.mailbox);
  return is_asked_for(removed.name) || (now != nullptr && is_asked_for(now->name));
}

bool Homes::is_asked_for(const std::string& name) const {
  if (request_.mailbox.empty()) return true;
  for (std::string_view above = name; !asked_.contains(std::string(above));
       above = above.substr(0, above.rfind('/'))) {
    if (!above.contains('/')) return false;
  }
  return true;
}

// Many clients delete a folder by renaming it into the Trash first, and its user knows only the old name.
void Homes::follow_rename(const std::string& from, const std::string& to) {
  if (request_.mailbox.empty()) return;
  std::set<std::string> renamed;
  if (is_asked_for(from)) renamed.insert(to);
  for (auto it = asked_.lower_bound(from + '/'); it != asked_.end() && mail::is_at_or_under(*it, from); ++it)
    renamed.insert(to + it->substr(from.size()));
  // Renames that go round in a tree could double their number each time.
  if (asked_.size() < max_asked_names) asked_.merge(renamed);
}

bool Homes::knows_asked_mailbox() const {
  return std::ranges::any_of(by_name_, [this](const auto& it) { return is_asked_for(it.first); }) ||
         std::ranges::any_of(deleted_, [this](const auto& it) { return is_asked_for(it.second.name); }) ||
         asked_.size() > 1;
}

bool Homes::has_placed_mail(WallTime from, WallTime to) const {
  return placings_.lower_bound(from) != placings_.upper_bound(to);
}

// Such mail gets an origin of its own, as if it were of a deleted mailbox that nobody else could read.
mail::MailboxId Homes::origin_for(mail::MailboxId origin, const std::set<mail::AccountId>& readers) {
  for (;;) {
    const Home home = find(origin);
    if (!is_wider(home.id ? active_.at(*home.id).acl : deleted_.at(origin).folder.acl, readers))
      return origin;
    ++origin.bytes.back();
    deleted_.try_emplace(origin, Deleted{home.name + " (private)", {.was_subscribed = true}, true});
  }
}

Homes::Home Homes::find(const mail::MailboxId& origin) const {
  if (const mail::MailboxEntry* entry = successor_of(origin)) return {entry->name, entry->id};
  const Deleted& deleted = deleted_.at(origin);
  for (int number = 1;; ++number) {
    const std::string name = number == 1 ? deleted.name : fmt::format("{} {}", deleted.name, number);
    if (!by_name_.contains(name)) return {name};
    if (number == 1 && !is_wider(active_.at(by_name_.at(name)).acl, mail::readers_in(deleted.folder.acl)))
      return {name, by_name_.at(name)};
  }
}

// Each step can be repeated, so the next undo completes what this one has begun.
Result<mail::MailboxId> Homes::provide(const mail::MailboxId& origin) {
  Home home = find(origin);
  if (active_.contains(origin)) return origin;
  const Deleted& deleted = deleted_.at(origin);
  if (!home.id) {
    const mail::RemovedFolder& folder = deleted.folder;
    mail::Account noting = account_.noting({Kind::create, request_.actor, {{"mailbox", home.name}}});
    const Result<mail::MailboxRef> made =
        create_mailbox(noting, home.name,
                       {.counts = folder.counts, .acl = folder.acl, .uses = folder.uses, .replaces = origin});
    if (failed_with(made, Errc::exists))
      return fail(Errc::busy, home.name + " has just been made by someone else");
    home.id = TRY(made).id;
    enter(TRY(account_.read_entry(made->id)));
  }
  TRY(restore_settings({account_.id(), *home.id}, home.name, deleted));
  return *home.id;
}

Result<void> Homes::restore_settings(const mail::MailboxRef& made, const std::string& name,
                                     const Deleted& deleted) {
  if (deleted.folder.was_subscribed || unsubscribed_.contains(deleted.name))
    TRY(set_subscribed(account_, name, true));
  std::map<mail::AccountId, mail::Annotations> present = TRY(list_annotations(account_, made.id));
  for (const auto& [user, annotations] : deleted.folder.annotations) {
    if (!present.contains(user))
      TRY(set_annotations(account_.context(), user, made, {annotations.begin(), annotations.end()}));
  }
  return {};
}

Result<void> Homes::reverse_renames() {
  std::set<std::string> names;
  for (const auto& [name, id] : by_name_) names.insert(name);
  for (const auto& [name, mailbox] : outcome_.mailboxes) names.insert(name);

  for (const mail::HistoryEvent& rename : renames_) {
    const std::string from = rename.detail("to");
    const std::string to = rename.detail("mailbox");
    if (!is_asked_for(from) && !is_asked_for(to)) continue;
    std::vector<std::string> moving;
    std::ranges::copy_if(names, std::back_inserter(moving),
                         [&](const std::string& it) { return mail::is_at_or_under(it, from); });
    if (moving.empty()) continue;
    const auto new_name = [&](const std::string& name) { return to + name.substr(from.size()); };
    if (std::ranges::any_of(moving, [&](const std::string& it) { return names.contains(new_name(it)); })) {
      outcome_.shortfalls.push_back(fmt::format("{:?} keeps its name, since {:?} is taken", from, to));
      continue;
    }
    outcome_.renames.emplace_back(from, to);
    for (const std::string& name : moving) {
      names.erase(name);
      names.insert(new_name(name));
    }
    if (request_.is_dry_run) continue;

    // Subscriptions go by name, so they come first and leave last.
    std::vector<std::string> subscribed = TRY(list_subscriptions(account_));
    std::erase_if(subscribed, [&](const std::string& it) { return !mail::is_at_or_under(it, from); });
    for (const std::string& name : subscribed) TRY(set_subscribed(account_, new_name(name), true));
    mail::Account noting = account_.noting(
        {Kind::rename, request_.actor, {{"mailbox", from}, {"to", to}, {"undo", label_of(rename)}}});
    TRY(rename_mailbox(noting, from, to));
    for (const std::string& name : subscribed) TRY(set_subscribed(account_, name, false));
  }
  return {};
}

}  // namespace restante::undo
