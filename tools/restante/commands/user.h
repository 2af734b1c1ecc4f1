#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/restante/config/settings.h"

// The commands under "user".
namespace restante::program {

struct QuotaChange {
  std::optional<std::uint64_t> bytes;
  std::optional<std::uint64_t> messages;
  std::vector<std::string> exempt;
  std::vector<std::string> counted;
};

int add_user(const Settings& settings, const std::string& name);
int list_users(const Settings& settings, bool as_json);
int show_user(const Settings& settings, const std::string& name, bool as_json);
int change_password(const Settings& settings, const std::string& name);
int purge_user(const Settings& settings, const std::string& name, bool is_sure);
int change_quota(const Settings& settings, const std::string& name, const QuotaChange& change, bool as_json);
int list_app_passwords(const Settings& settings, const std::string& name, bool as_json);

}  // namespace restante::program
