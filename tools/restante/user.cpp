#include <fmt/format.h>
#include <sysexits.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "core/mail/account_name.h"
#include "core/mail/mailbox_name.h"
#include "core/mail/registry.h"
#include "core/mail/settings.h"
#include "tools/restante/commands.h"
#include "tools/restante/json.h"
#include "tools/restante/store.h"

namespace restante::program {
namespace {

std::string read_password() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs yet.
  if (::isatty(STDIN_FILENO) != 0) return ::getpass("Password: ");
  std::array<char, 2048> line{};
  std::cin.get(line.data(), line.size());
  std::string password(line.data(), static_cast<std::size_t>(std::cin.gcount()));
  if (password.starts_with("\xef\xbb\xbf")) password.erase(0, 3);
  if (password.ends_with('\r')) password.pop_back();
  return password;
}

using PasswordUse = std::function<Result<void>(mail::Directory&, const std::string& hash)>;

int with_new_password(const Settings& settings, embedded::Role role, const std::string& name,
                      const PasswordUse& use) {
  if (const auto valid = mail::canonical_account_name(name); !valid)
    return complain(valid.error(), EX_DATAERR);
  const std::string password = read_password();
  if (const auto valid = auth::check_password(password); !valid) return complain(valid.error(), EX_DATAERR);
  return exit_status(with_mail(settings, role, [&](mail::Context& context) -> Result<void> {
    mail::Directory directory(context);
    return use(directory,
               TRY(auth::hash_password(password, settings.server.auth.hash_cost, context.ports().random)));
  }));
}

Result<void> apply(mail::Account& account, const QuotaChange& change) {
  for (const bool counts : {false, true}) {
    for (const std::string& name : counts ? change.counted : change.exempt) {
      const Result<mail::MailboxRef> mailbox = find_mailbox(account, mail::with_canonical_inbox(name));
      if (!mailbox) return fail(fmt::format("{:?}", name), mailbox.error());
      TRY(set_counted(account, mailbox->id, counts));
    }
  }
  if (!change.bytes && !change.messages) return {};
  const mail::Usage before = TRY(account.read_header()).quota;
  return set_quota(account, {change.bytes.value_or(before.bytes), change.messages.value_or(before.messages)});
}

void print_quota(const mail::Account::State& state, bool as_json) {
  const mail::Usage& used = state.header.used;
  const mail::Usage& quota = state.header.quota;
  std::vector<std::string> exempt;
  for (const mail::MailboxEntry& entry : state.mailboxes) {
    if (!entry.counts && entry.state == mail::MailboxEntry::State::active) exempt.push_back(entry.name);
  }
  if (as_json) {
    return print_json({{"bytes", {{"used", used.bytes}, {"limit", quota.bytes}}},
                       {"messages", {{"used", used.messages}, {"limit", quota.messages}}},
                       {"exempt", exempt}});
  }
  const auto limit = [](std::uint64_t value) {
    return value == 0 ? "no limit" : fmt::format("limit {}", value);
  };
  std::cout << fmt::format("{} bytes, {}\n{} messages, {}\n", used.bytes, limit(quota.bytes), used.messages,
                           limit(quota.messages));
  for (const std::string& name : exempt) std::cout << fmt::format("exempt: {:?}\n", name);
}

}  // namespace

int add_user(const Settings& settings, const std::string& name) {
  return with_new_password(settings, embedded::Role::first_command, name,
                           [&](mail::Directory& directory, const std::string& hash) -> Result<void> {
                             TRY(directory.add(name, hash));
                             return {};
                           });
}

int change_password(const Settings& settings, const std::string& name) {
  return with_new_password(settings, embedded::Role::command, name,
                           [&](mail::Directory& directory, const std::string& hash) {
                             return directory.set_password(name, hash);
                           });
}

int purge_user(const Settings& settings, const std::string& name) {
  if (const auto valid = mail::canonical_account_name(name); !valid)
    return complain(valid.error(), EX_DATAERR);
  return exit_status(with_mail(settings, embedded::Role::command,
                               [&](mail::Context& context) { return server::purge(context, name); }));
}

int change_quota(const Settings& settings, const std::string& name, const QuotaChange& change, bool as_json) {
  return exit_status(
      with_mail(settings, embedded::Role::command, [&](mail::Context& context) -> Result<void> {
        mail::Account account(context, TRY(mail::Directory(context).find(name)).account);
        TRY(apply(account, change));
        print_quota(TRY(account.read_state()), as_json);
        return {};
      }));
}

int list_users(const Settings& settings, bool as_json) {
  nlohmann::json users = nlohmann::json::array();
  std::error_code ignored;
  if (settings.uses_ceph() || !std::filesystem::is_empty(settings.embedded.directory, ignored)) {
    const Result<void> listed = with_mail(settings, embedded::Role::command, [&](mail::Context& context) {
      return mail::Directory(context).for_each([&](const mail::User& user) {
        users.push_back({{"name", user.name}, {"id", user.account.hex()}});
      });
    });
    if (!listed) return exit_status(listed);
  }

  if (as_json) {
    print_json(users);
  } else {
    for (const nlohmann::json& user : users) std::cout << user["name"].get<std::string>() << '\n';
  }
  return std::cout.flush() ? EX_OK : EX_IOERR;
}

}  // namespace restante::program
