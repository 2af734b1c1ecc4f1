#include "core/delivery/filtering/script_host.h"

#include <fmt/core.h>

#include "core/access/hierarchy.h"
#include "core/delivery/lookups.h"
#include "core/mail/account/account_name.h"
#include "core/mail/account/scripts.h"
#include "core/mail/account/tracking.h"
#include "core/mail/mailbox/mailbox.h"

namespace restante::delivery {
namespace {

constexpr std::size_t bytes_per_entry = 160;

sieve::Link compiled_link(const std::string& name, const std::string& text) {
  sieve::Compiled compiled;
  Scheduler::current().workers().run([&] { compiled = sieve::compile(name, text); });
  if (compiled) return *compiled;
  return std::unexpected(fmt::format("script {}, {}", sieve::shown(name), compiled.error().front().text()));
}

// Empty unless it is one that a mailbox can have.
std::string use_named(std::string_view attribute) {
  const auto* const use = std::ranges::find_if(access::special_uses, [&](const char* it) {
    return !attribute.empty() && equals_ignoring_case(attribute.substr(1), it);
  });
  return use == access::special_uses.end() ? "" : *use;
}

}  // namespace

ScriptHost::ScriptHost(const Service& service, mail::User user, const mail::AccountHeader& header)
    : service_(service),
      options_(service.filtering),
      user_(std::move(user)),
      principal_{{service.mail, user_.account}},
      filters_(service.filters->find(user_.account, header)) {}

sieve::Situation ScriptHost::situation_for(const std::string& recipient, const std::string& id) const {
  return {.recipient = recipient.contains('@') ? recipient : recipient + '@' + service_.hostname,
          .account = user_.name,
          .own_addresses = {mail::split_detail(recipient).first},
          .hostname = service_.hostname,
          .id = id + '.' + user_.account.hex().substr(0, 8),
          .now = service_.mail.now(),
          .environment = {{"version", options_->version}}};
}

// In turns, so that deliveries which arrive together compile it once.
Result<sieve::Link> ScriptHost::own_script(const std::string& name) {
  if (filters_->scripts.contains(name)) return filters_->scripts.at(name);
  const Result<std::string> text = read_script(account(), name);
  TRY(tolerate(Errc::not_found, text));
  const Shield shield;
  TRY(service_.mail.turns().take(user_.account, [&]() -> Result<void> {
    if (filters_->scripts.contains(name)) return {};
    const sieve::Link link = text ? compiled_link(name, *text) : nullptr;
    if (filters_->scripts.emplace(name, link).second)
      filters_->bytes += bytes_per_entry + (link && *link ? (*link)->memory_bytes : 0);
    return {};
  }));
  return filters_->scripts.at(name);
}

Result<std::vector<sieve::Link>> ScriptHost::scripts_for_delivery(const std::optional<sieve::Link>& instead) {
  std::vector<sieve::Link> scripts(options_->before.begin(), options_->before.end());
  const std::string& active = filters_->active_script;
  if (instead) {
    scripts.push_back(*instead);
  } else if (!active.empty()) {
    scripts.push_back(TRY(own_script(active)));
    if (scripts.back() && !*scripts.back())
      scripts.back() = std::unexpected("damage has taken the script " + sieve::shown(active));
  } else if (options_->fallback) {
    scripts.emplace_back(options_->fallback);
  }
  scripts.insert(scripts.end(), options_->after.begin(), options_->after.end());
  return scripts;
}

Result<std::shared_ptr<const sieve::Script>> ScriptHost::find_script(const std::string& name,
                                                                     bool is_global) {
  if (is_global) return options_->global.contains(name) ? options_->global.at(name) : nullptr;
  const sieve::Link link = TRY(own_script(name));
  if (!link) return fail(Errc::invalid, link.error());
  return *link;
}

Result<const ScriptHost::Mailboxes*> ScriptHost::mailboxes() {
  if (filters_->mailboxes) return &*filters_->mailboxes;
  Mailboxes all;
  std::size_t bytes = 0;
  for (const access::ListedMailbox& it : TRY(access::list_mailboxes(principal_, true))) {
    all[it.name] = {it.ref.id, it.entry.uses};
    bytes += bytes_per_entry + it.name.size();
  }
  // Another delivery may have read them meanwhile, and be using those.
  if (!filters_->mailboxes) {
    filters_->mailboxes = std::move(all);
    filters_->bytes += bytes;
  }
  return &*filters_->mailboxes;
}

Result<Target> ScriptHost::find_own(const std::string& name) {
  if (name == mail::inbox_name) return Target{mail::MailboxRef::inbox_of(user_.account)};
  const Mailboxes& all = *TRY(mailboxes());
  if (!all.contains(name)) return mail::no_such_mailbox();
  return Target{{user_.account, all.at(name).id}};
}

Result<Target> ScriptHost::find_by_name(const std::string& shown) {
  const std::string name = TRY(service_.naming.name_of(shown));
  if (access::is_personal(name)) return find_own(name);
  const Result<access::Mailbox> found = find_mailbox(principal_, name, access::Action::post);
  if (failed_with(found, Errc::corrupt) || failed_with(found, Errc::invalid)) return mail::no_such_mailbox();
  const access::Mailbox mailbox = TRY(found);
  return Target{mailbox.ref, mailbox.flag_scope()};
}

Result<Target> ScriptHost::find_by_use(const std::string& use, const std::string& name) {
  const std::string wanted = use_named(use);
  for (const auto& [its_name, mailbox] : *TRY(mailboxes())) {
    if (mailbox.uses.contains(wanted) && (name.empty() || its_name == name))
      return Target{{user_.account, mailbox.id}};
  }
  return mail::no_such_mailbox();
}

Result<void> ScriptHost::read_origins() {
  std::map<mail::MailboxId, mail::MailboxId> origins;
  for (const auto& [name, mailbox] : *TRY(mailboxes())) {
    const Result<mail::MailboxHeader> header =
        mail::Mailbox(service_.mail, {user_.account, mailbox.id}).read_header();
    TRY(tolerate(Errc::not_found, tolerate(Errc::corrupt, header)));
    if (header && header->origin) origins[*header->origin] = mailbox.id;
  }
  filters_->origins = std::move(origins);
  return {};
}

Result<Target> ScriptHost::find_by_id(const std::string& id) {
  const auto wanted = id.starts_with('F') ? mail::MailboxId::from_hex(id.substr(1)) : std::nullopt;
  if (!wanted) return mail::no_such_mailbox();
  for (const auto& [name, mailbox] : *TRY(mailboxes())) {
    if (mailbox.id == *wanted) return Target{{user_.account, mailbox.id}};
  }
  if (!filters_->origins) TRY(read_origins());
  if (!filters_->origins->contains(*wanted)) return mail::no_such_mailbox();
  return Target{{user_.account, filters_->origins->at(*wanted)}};
}

Result<Target> ScriptHost::find_target(const sieve::Filing& filing) {
  Result<Target> target = find_by_id(filing.mailbox_id);
  if (is_no_target(target) && !filing.special_use.empty()) target = find_by_use(filing.special_use);
  return is_no_target(target) ? find_by_name(filing.mailbox) : target;
}

// Many clients show only what is subscribed.
Result<Target> ScriptHost::create_target(const sieve::Filing& filing) {
  access::NewMailbox wanted{{TRY(service_.naming.name_of(filing.mailbox)), false}};
  if (const std::string use = use_named(filing.special_use); !use.empty()) wanted.uses = {use};
  const Result<mail::MailboxRef> made = create_mailbox(principal_, wanted);
  if (failed_with(made, Errc::too_large)) return refuse(Refusal::bad_name, made.error().message);
  TRY(tolerate(Errc::exists, made));
  if (made) TRY(tolerate(Errc::too_large, access::set_subscribed(principal_, wanted.name.text, true)));
  const access::Mailbox mailbox = TRY(find_mailbox(principal_, wanted.name.text, access::Action::post));
  return Target{mailbox.ref, mailbox.flag_scope()};
}

Result<bool> ScriptHost::has_mailbox(const sieve::Filing& wanted) {
  const auto find = [&]() -> Result<Target> {
    if (!wanted.mailbox_id.empty()) return find_by_id(wanted.mailbox_id);
    if (wanted.special_use.empty()) return find_by_name(wanted.mailbox);
    return find_by_use(wanted.special_use,
                       wanted.mailbox.empty() ? "" : TRY(service_.naming.name_of(wanted.mailbox)));
  };
  const Result<Target> target = find();
  if (!is_no_target(target)) TRY(target);
  return target.has_value();
}

Result<bool> ScriptHost::has_seen(const std::string& key) {
  const auto entry = mail::Tracking(account(), mail::Tracked::duplicate, key).find();
  service_.mail.note_if_damaged(user_.account, entry);
  TRY(tolerate(Errc::corrupt, entry));
  return entry && entry->has_value();
}

Result<bool> ScriptHost::may_send_as(const std::string& address) {
  if (options_->allows_any_sender) return true;
  return std::ranges::count(TRY(find_senders(service_, address)), user_.name) > 0;
}

// A shutdown waits for the answer to a message that has arrived in full.
Result<void> ScriptHost::pause() {
  const Shield shield;
  return service_.mail.turns().take(user_.account, [] { return Result<void>(); });
}

// In turns, so that one user's scripts take one worker.
void ScriptHost::offload(const std::function<void()>& step) {
  const Shield shield;
  INVARIANT(service_.mail.turns().take(user_.account, [&] {
    Scheduler::current().workers().run(step);
    return Result<void>();
  }));
}

}  // namespace restante::delivery
