#include "core/imap/notify/notifier.h"

#include <fmt/format.h>

#include "core/access/annotations.h"
#include "core/access/hierarchy.h"
#include "core/access/status.h"
#include "core/imap/commands/listing.h"
#include "core/wire/imap_text.h"

namespace restante::imap {
namespace {

using Event = NotifyRequest::Event;

constexpr std::size_t max_watched = 10'000;

std::string attributes_of(const std::string& name, const std::set<std::string>& existing) {
  const auto next = existing.lower_bound(name + '/');
  const bool has_children = next != existing.end() && next->starts_with(name + '/');
  return std::string(existing.contains(name) ? "" : " \\NonExistent") +
         (has_children ? " \\HasChildren" : " \\HasNoChildren");
}

std::set<std::string> names_of(const std::vector<access::ListedMailbox>& mailboxes) {
  std::set<std::string> names;
  for (const access::ListedMailbox& mailbox : mailboxes) names.insert(mailbox.name);
  return names;
}

}  // namespace

std::set<mail::AccountId> Notifier::owners() const {
  std::set<mail::AccountId> owners;
  for (const auto& [ref, seen] : watched_) owners.insert(owners.end(), ref.account);
  return owners;
}

Result<void> Notifier::report() {
  if (request_.filters.empty()) return {};
  access::CatalogPosition next = position_;
  const std::optional<std::set<mail::MailboxRef>> changed = TRY(next.advance(session_.principal()));
  if (!changed || !TRY(report_only(*changed))) TRY(report_all());
  position_ = std::move(next);
  return {};
}

// False if one of them has come, gone or been renamed, which concerns others too.
Result<bool> Notifier::report_only(const std::set<mail::MailboxRef>& changed) {
  for (const mail::MailboxRef& ref : changed) {
    Result<access::ListedMailbox> mailbox =
        access::get_mailbox(session_.principal(), ref, access::Action::list);
    TRY(tolerate(Errc::not_found, tolerate(Errc::refused, tolerate(Errc::corrupt, mailbox))));
    if (failed_with(mailbox, Errc::corrupt) ||
        (mailbox ? mailbox->name : "") != (names_.contains(ref) ? names_.at(ref) : ""))
      return false;
    if (!mailbox || !watched_.contains(ref)) continue;
    mailbox->is_changing = true;
    TRY(tolerate(Errc::not_found, report_mailbox(*mailbox, watched_.at(ref))));
    TRY(sleep_for(0s));
  }
  return true;
}

Result<void> Notifier::report_all() {
  const std::vector<access::ListedMailbox> mailboxes = TRY(access::list_mailboxes(session_.principal()));
  const std::vector<std::string> subscribed = TRY(access::list_subscriptions(session_.principal()));
  TRY(report_subscriptions({subscribed.begin(), subscribed.end()}, mailboxes));
  TRY(report_names(mailboxes));
  std::erase_if(watched_, [&](const auto& it) {
    return !names_.contains(it.first) || events_for(names_.at(it.first)) == 0;
  });
  for (std::size_t count = 0; const access::ListedMailbox& mailbox : mailboxes) {
    if (++count % 64 == 0) TRY(sleep_for(0s));
    if (events_for(mailbox.name) != 0)
      TRY(tolerate(Errc::not_found, report_mailbox(mailbox, watched_[mailbox.ref])));
    if (watched_.size() > max_watched) return fail(Errc::too_large);
  }
  if (request_.wants_anywhere(Event::server_metadata))
    TRY(report_annotations(nullptr, server_annotations_, has_begun_));
  has_begun_ = true;
  return {};
}

Result<void> Notifier::report_subscriptions(const std::set<std::string>& now,
                                            const std::vector<access::ListedMailbox>& mailboxes) {
  std::vector<std::string> changed;
  if (has_begun_) std::ranges::set_symmetric_difference(subscriptions_, now, std::back_inserter(changed));
  const std::set<std::string> existing = changed.empty() ? std::set<std::string>() : names_of(mailboxes);
  for (const std::string& name : changed) {
    if ((request_.events_for(name, true) & Event::subscriptions) == 0) continue;
    TRY(send_list_line(session_, name,
                       attributes_of(name, existing) + (now.contains(name) ? " \\Subscribed" : "")));
  }
  subscriptions_ = now;
  return {};
}

Result<void> Notifier::report_names(const std::vector<access::ListedMailbox>& mailboxes) {
  std::map<mail::MailboxRef, std::string> now;
  for (const access::ListedMailbox& mailbox : mailboxes) now[mailbox.ref] = mailbox.name;
  const auto before = std::exchange(names_, now);
  if (!has_begun_ || before == now) return {};

  const std::set<std::string> existing = names_of(mailboxes);
  std::map<std::string, std::string> renamed;  // To the old name, so that parents come first.
  for (const auto& [ref, name] : before) {
    if (!now.contains(ref)) TRY(report_creation(name, existing));
    if (now.contains(ref) && now.at(ref) != name) renamed[now.at(ref)] = name;
  }
  for (const auto& [name, old] : renamed) {
    const auto parent = renamed.find(std::string(access::parent_of(name)));
    const bool went_along =
        parent != renamed.end() && parent->second + name.substr(parent->first.size()) == old;
    if (went_along || ((events_for(name) | events_for(old)) & Event::names) == 0) continue;
    TRY(send_list_line(session_, name, attributes_of(name, existing),
                       fmt::format(R"( ("OLDNAME" ({})))", session_.naming().show(old))));
  }
  for (const auto& [ref, name] : now) {
    if (!before.contains(ref)) TRY(report_creation(name, existing));
  }
  return {};
}

// Or a deletion. Either affects the parent too.
Result<void> Notifier::report_creation(const std::string& name, const std::set<std::string>& existing) {
  for (const std::string& affected : {name, std::string(access::parent_of(name))}) {
    if (!affected.empty() && (events_for(affected) & Event::names) != 0)
      TRY(send_list_line(session_, affected, attributes_of(affected, existing)));
  }
  return {};
}

Result<void> Notifier::report_mailbox(const access::ListedMailbox& mailbox, Seen& seen) {
  const bool is_readable = mailbox.allows(access::Action::read);
  if (std::exchange(seen.is_readable, is_readable) != is_readable)
    TRY(send_list_line(session_, mailbox.name, is_readable ? "" : " \\NoAccess"));
  if (!is_readable) return {};
  const NotifyRequest::Events events = events_for(mailbox.name);
  if ((events & Event::arrivals) != 0 &&
      (seen.modseq == 0 || mailbox.is_changing || mailbox.entry.usage_as_of > seen.modseq))
    TRY(report_messages(mailbox, seen));
  if ((events & Event::metadata) == 0 || seen.annotated == mailbox.entry.annotated) return {};
  if (mailbox.entry.annotated > 0)
    TRY(report_annotations(&mailbox, seen.annotations, seen.annotated.has_value()));
  seen.annotated = mailbox.entry.annotated;
  return {};
}

Result<void> Notifier::report_messages(const access::ListedMailbox& mailbox, Seen& seen) {
  const mail::MailboxHeader header = TRY(access::Status::read(session_.principal(), mailbox)).header();
  const mail::MailboxCounts counts = header.counts();
  const bool wants_flags = (events_for(mailbox.name) & Event::flags) != 0;
  const bool has_news =
      header.uid_next != seen.uid_next || counts.usage.messages != seen.counts.usage.messages ||
      (wants_flags &&
       (session_.enabled.condstore ? header.modseq != seen.modseq : counts.unseen != seen.counts.unseen));
  const bool is_selected = session_.selection && session_.selection->mailbox().ref == mailbox.ref;
  if (!is_selected && (has_begun_ ? has_news : request_.begins_with_status)) {
    std::string items = fmt::format("MESSAGES {} UIDNEXT {} UIDVALIDITY {}", counts.usage.messages,
                                    header.uid_next, header.uid_validity);
    if (wants_flags && has_begun_ && !mailbox.has_private_seen)
      items += fmt::format(" UNSEEN {}", counts.unseen);
    if (session_.enabled.condstore || (wants_flags && !has_begun_))
      items += fmt::format(" HIGHESTMODSEQ {}", header.modseq);
    TRY(session_.untagged(fmt::format("STATUS {} ({})", session_.naming().show(mailbox.name), items)));
  }
  seen.modseq = header.modseq;
  seen.uid_next = header.uid_next;
  seen.counts = counts;
  return {};
}

Result<void> Notifier::report_annotations(const access::Mailbox* mailbox, Digests& digests, bool tells) {
  Digests now;
  for (const auto& [name, value] : TRY(access::read_annotations(session_.principal(), mailbox))) {
    now[name] = chunks::Address::of(value);
  }
  Digests changed;
  std::ranges::set_symmetric_difference(digests, now, std::inserter(changed, changed.end()));
  digests = std::move(now);
  if (changed.empty() || !tells) return {};
  std::string line = "METADATA " + (mailbox != nullptr ? session_.naming().show(mailbox->name) : R"("")");
  for (const auto& [name, digest] : changed) line += " " + wire::imap_astring(name);
  return session_.untagged(line);
}

}  // namespace restante::imap
