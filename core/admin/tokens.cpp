#include "core/admin/tokens.h"

#include <fmt/format.h>

#include "core/chunks/address.h"
#include "core/mime/transfer_encoding.h"
#include "io/text.h"

namespace restante::admin {
namespace {

constexpr std::size_t max_file_bytes = 64UZ << 10;
constexpr std::size_t shortest_token = 16;

}  // namespace

Result<std::vector<std::string>> read_tokens(Disk& disk, const std::string& path) {
  const Result<std::string> file = disk.read_one({path, 0, max_file_bytes + 1});
  if (!file) return fail(Errc::invalid, "the tokens cannot be read: " + file.error().message);
  if (file->size() > max_file_bytes)
    return fail(Errc::invalid, fmt::format("{} has more than {} bytes", path, max_file_bytes));
  if (file->contains('\0'))
    return fail(Errc::invalid, path + " holds NUL bytes, as UTF-16 does; save it as UTF-8");
  std::string text = *file;
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  std::string_view rest = text;
  take_prefix(rest, "\xef\xbb\xbf");
  std::vector<std::string> tokens;
  for (std::size_t line = 1; !rest.empty(); ++line) {
    std::string token = collapse_spaces(take_until(rest, '\n'));
    if (token.empty() || token.starts_with('#')) continue;
    if (token.size() < shortest_token || token.contains(' ') || !is_ascii(token) ||
        std::ranges::any_of(token, is_control)) {
      return fail(Errc::invalid,
                  fmt::format("{}: line {}: a token is {} or more characters of ASCII, with no space", path,
                              line, shortest_token));
    }
    tokens.push_back(std::move(token));
  }
  return tokens;
}

Result<void> check_token_files(Disk& disk, const Options& options) {
  for (const std::string& path : {options.token_file, options.support_token_file, options.read_token_file}) {
    if (!path.empty() && TRY(read_tokens(disk, path)).empty())
      return fail(Errc::invalid, path + " holds no token");
  }
  return {};
}

Result<Role> role_of_first(Disk& disk, const Options& options,
                           const std::function<bool(const std::string& token)>& fits) {
  for (const auto& [role, path] :
       {std::pair(Role::full, options.token_file), std::pair(Role::support, options.support_token_file),
        std::pair(Role::read, options.read_token_file)}) {
    if (!path.empty() && std::ranges::any_of(TRY(read_tokens(disk, path)), fits)) return role;
  }
  return Role::none;
}

// The time that it takes to compare digests says nothing of a secret.
bool is_same_secret(std::string_view first, std::string_view second) {
  return chunks::Address::hash(first) == chunks::Address::hash(second);
}

Result<Role> role_of_token(Disk& disk, const Options& options, std::string_view token) {
  if (token.empty()) return Role::none;
  return role_of_first(disk, options, [&](const std::string& it) { return is_same_secret(it, token); });
}

Result<Role> role_of(Disk& disk, const Options& options, std::string_view authorization) {
  std::string token;
  // Basic is for browsers. They add it to any site's requests, so it never gives more than the right to read.
  const bool is_basic = take_prefix(authorization, "Basic ");
  if (is_basic) {
    token = mime::from_base64(trim(authorization)).value_or("");
    token.erase(0, token.find(':') + 1);
  } else if (take_prefix(authorization, "Bearer ")) {
    token = trim(authorization);
  }
  const Role role = TRY(role_of_token(disk, options, token));
  return is_basic ? std::min(role, Role::read) : role;
}

}  // namespace restante::admin
