#include "core/admin/tokens.h"

#include <fmt/format.h>

#include "core/chunks/address.h"
#include "core/mime/transfer_encoding.h"
#include "io/text.h"

namespace restante::admin {
namespace {

constexpr std::size_t max_file_bytes = 64UZ << 10;
constexpr std::size_t shortest_token = 16;

Result<bool> is_listed(Disk& disk, const std::string& path, std::string_view token) {
  if (path.empty()) return false;
  // The time that it takes to compare digests says nothing of a token.
  const chunks::Address given = chunks::Address::of(token);
  return std::ranges::any_of(TRY(read_tokens(disk, path)),
                             [&](const std::string& it) { return chunks::Address::of(it) == given; });
}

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
  for (const std::string& path : {options.token_file, options.read_token_file}) {
    if (!path.empty() && TRY(read_tokens(disk, path)).empty())
      return fail(Errc::invalid, path + " holds no token");
  }
  return {};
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
  if (token.empty()) return Role::none;
  if (TRY(is_listed(disk, options.token_file, token))) return is_basic ? Role::read : Role::full;
  return TRY(is_listed(disk, options.read_token_file, token)) ? Role::read : Role::none;
}

}  // namespace restante::admin
