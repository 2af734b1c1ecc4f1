#pragma once

#include "core/mail/account/account.h"

// An account's Sieve scripts, as text. They are in its own object, so the write that announces a delivery
// also shows whether a cached script is still the one. Changes are durable on success.
//   Errc::not_found, exists  Of a script.
namespace restante::mail {

inline constexpr std::size_t max_scripts = 64;
inline constexpr std::size_t max_bytes_of_scripts = 4UZ << 20;

struct StoredScript {
  static constexpr codec::Format format{"Sieve script", 1};
  static auto fields(auto& self) { return std::tie(self.name, self.text); }

  std::string name;
  std::string text;
};

struct Scripts {
  static auto fields(auto& self) { return std::tie(self.all, self.active); }

  std::vector<StoredScript> all;  // By name.
  std::string active;             // Empty for none. After damage it can name one that is lost.
};

Result<Scripts> list_scripts(Account& account);
Result<std::string> read_script(Account& account, const std::string& name);

// Errc::too_large if a script of that name and size would take the account past its limits.
Result<void> check_room_for_script(std::span<const StoredScript> all, const std::string& name,
                                   std::uint64_t bytes);
Result<void> put_script(Account& account, const StoredScript& script, bool activates);
Result<void> activate_script(Account& account, const std::string& name);  // With an empty name, none.
Result<void> rename_script(Account& account, const std::string& from, const std::string& to);
Result<void> remove_script(Account& account, const std::string& name);  // Errc::conflict for the active one.

// For a restore: adds those whose names are free, and activates one if none is active.
Result<void> add_missing_scripts(Account& account, const Scripts& scripts);

}  // namespace restante::mail
