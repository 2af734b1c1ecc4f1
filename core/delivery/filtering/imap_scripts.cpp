#include "core/delivery/filtering/imap_scripts.h"

#include "core/access/annotations.h"
#include "core/access/open_mailbox.h"
#include "core/delivery/filtering/execution.h"

namespace restante::delivery {
namespace {

using Cause = access::MailEvent::Cause;

constexpr const char* script_annotation = "/shared/imapsieve/script";
constexpr std::uint32_t most_messages = 1000;  // Of one command.

class BlobContent final : public sieve::Content {
 public:
  explicit BlobContent(mail::BlobReader& reader) : reader_(reader) {}

  std::uint64_t size() const override { return reader_.size(); }
  Result<void> read(std::uint64_t from, std::uint64_t to, const Sink& sink) override {
    return from < std::min(to, size()) ? reader_.read({from, to - from}, sink) : Result<void>();
  }

 private:
  mail::BlobReader& reader_;
};

bool is_for(const ImapRule& rule, Cause cause) { return rule.causes.empty() || rule.causes.contains(cause); }

std::vector<std::string> names_of(const mail::Flags& flags) {
  std::vector<std::string> names = flags.keywords;
  for (const auto& [name, flag] : mail::system_flags) {
    if (flags.has(flag)) names.push_back('\\' + std::string(name));
  }
  return names;
}

// The scripts of one event.
class EventRun : Pinned {
 public:
  EventRun(const Service& service, access::Principal principal, const access::MailEvent& event,
           const mail::AccountHeader& header)
      : service_(service),
        principal_(std::move(principal)),
        event_(event),
        host_(service, {.name = header.name, .account = principal_.id()}, header) {
    principal_.listener = nullptr;  // What a script does starts no other.
  }

  Result<void> run() {
    const std::vector<sieve::Link> scripts = TRY(choose_scripts());
    if (scripts.empty()) return {};
    access::OpenMailbox mailbox = TRY(access::OpenMailbox::open(principal_, event_.mailbox, false));
    const mail::UidSet uids = event_.uids.split(most_messages).front();
    if (uids != event_.uids) warn("scripts run only for the first 1000 messages of a command");
    return mailbox.for_each_batch(uids, [&](access::Batch& batch) -> Result<void> {
      for (const mail::Message& message : batch) {
        if (const Result<void> done = run_for(scripts, mailbox, message); !done) warn(done.error().message);
      }
      return {};
    });
  }

  void warn(std::string_view error) const {
    service_.mail.ports().log.warn(
        "sieve_failed", {{"user", host_.user().name}, {"mailbox", event_.mailbox.name}, {"error", error}});
  }

 private:
  std::string shown(const std::string& name) const { return service_.naming.shown(name); }

  Result<bool> fits(const std::string& pattern, const std::string& name) {
    if (name.empty()) return false;
    if (pattern.starts_with('\\')) return host_.has_mailbox({.special_use = pattern, .mailbox = shown(name)});
    return sieve::Glob(pattern).matches({shown(name)});
  }

  // Only in the user's own mailboxes, where nobody else chooses it unasked.
  Result<std::string> name_of_users_script() {
    if (host_.options().url.empty() || !event_.mailbox.is_own) return "";
    mail::Annotations annotations = TRY(read_annotations(principal_, &event_.mailbox));
    if (!annotations.contains(script_annotation)) annotations = TRY(read_annotations(principal_, nullptr));
    return annotations[script_annotation];
  }

  Result<std::vector<sieve::Link>> choose_scripts() {
    std::vector<sieve::Link> scripts;
    std::vector<sieve::Link> after;
    for (const ImapRule& rule : host_.options().imap_rules) {
      if (!is_for(rule, event_.cause) || !TRY(fits(rule.mailbox, event_.mailbox.name))) continue;
      if (!rule.from.empty() && !TRY(fits(rule.from, event_.copied_from))) continue;
      if (rule.before) scripts.emplace_back(rule.before);
      if (rule.after) after.emplace_back(rule.after);
    }
    if (const std::string name = TRY(name_of_users_script()); !name.empty()) {
      if (const sieve::Link own = TRY(host_.own_script(name)); !own || *own) scripts.push_back(own);
    }
    scripts.insert(scripts.end(), after.begin(), after.end());
    return scripts;
  }

  sieve::Situation situation_of(const mail::Message& message) const {
    const std::string& user = host_.user().name;
    sieve::Situation situation =
        host_.situation_for(user, codec::sortable(service_.mail.ports().random.next()));
    situation.is_imap_event = true;
    situation.flags = names_of(message.flags);
    const auto changed = event_.changed_flags.find(message.uid);
    const std::string mailbox = shown(event_.mailbox.name);
    situation.environment.insert(
        {{"imap.user", user},
         {"imap.email", situation.recipient},
         {"imap.cause", std::array{"APPEND", "COPY", "FLAG"}.at(std::to_underlying(event_.cause))},
         {"imap.mailbox", mailbox},
         {"imap.changedflags", changed == event_.changed_flags.end() ? "" : changed->second.text()},
         {"vnd.dovecot.mailbox-from", event_.copied_from.empty() ? mailbox : shown(event_.copied_from)},
         {"vnd.dovecot.mailbox-to", mailbox}});
    return situation;
  }

  // A message that is not kept gets \Deleted, but only once all else has been done.
  Result<void> run_for(std::span<const sieve::Link> scripts, access::OpenMailbox& mailbox,
                       const mail::Message& stored) {
    mail::BlobReader reader = TRY(std::move(mailbox.open_blobs({&stored, 1}).front()));
    BlobContent content(reader);
    const std::unique_ptr<sieve::Message> message = TRY(sieve::Message::open(content, ""));
    const sieve::Situation situation = situation_of(stored);
    const sieve::Outcome outcome = TRY(filter(scripts, *message, situation, host_.options().language, host_));
    Execution execution(host_, true, *message, situation, principal_.event(mail::HistoryEvent::Kind::append));
    TRY(execution.run(outcome));
    for (const std::string& failure : execution.failures()) warn(failure);

    mail::Flags wanted = flags_named(outcome.flags);
    if (execution.failures().empty() &&
        std::ranges::count(outcome.actions, sieve::Action::Kind::keep, &sieve::Action::kind) == 0)
      wanted.add(mail::Flag::deleted);
    using Mode = mail::FlagEdit::Mode;
    const mail::Flags added = TRY(mail::FlagEdit{Mode::remove, stored.flags}.applied_to(wanted));
    const mail::Flags removed = TRY(mail::FlagEdit{Mode::remove, wanted}.applied_to(stored.flags));
    if (added == mail::Flags() && removed == mail::Flags()) return {};
    return without_value(
        mailbox.change_flags({{{stored.uid}, {Mode::remove, removed}}, {{stored.uid}, {Mode::add, added}}}));
  }

  const Service& service_;
  access::Principal principal_;
  const access::MailEvent& event_;
  ScriptHost host_;
};

}  // namespace

bool ImapScripts::may_care_about(Cause cause) const {
  const FilterOptions& options = *service_.filtering;
  return !options.url.empty() ||
         std::ranges::any_of(options.imap_rules, [&](const ImapRule& it) { return is_for(it, cause); });
}

void ImapScripts::handle(const access::Principal& principal, const access::MailEvent& event) {
  const Result<mail::AccountHeader> header = mail::Account(principal.account).read_header();
  EventRun run(service_, principal, event, header.value_or(mail::AccountHeader()));
  if (const Result<void> done = header ? run.run() : without_value(header); !done)
    run.warn(done.error().message);
}

}  // namespace restante::delivery
