#include <nlohmann/json.hpp>
#include <sysexits.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "core/mail/account_name.h"
#include "tools/restante/commands.h"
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

}  // namespace

int add_user(const Settings& settings, const std::string& name) {
  if (const auto valid = mail::canonical_account_name(name); !valid)
    return complain(valid.error(), EX_DATAERR);
  const std::string password = read_password();
  if (const auto valid = auth::check_password(password); !valid) return complain(valid.error(), EX_DATAERR);

  return exit_status(
      with_mail(settings, embedded::Role::first_command, [&](mail::Context& context) -> Result<void> {
        std::string hash =
            TRY(auth::hash_password(password, settings.server.hash_cost, context.ports().random));
        TRY(mail::Directory(context).add(name, std::move(hash)));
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
    std::cout << users.dump(2) << '\n';
  } else {
    for (const nlohmann::json& user : users) std::cout << user["name"].get<std::string>() << '\n';
  }
  return std::cout.flush() ? EX_OK : EX_IOERR;
}

}  // namespace restante::program
