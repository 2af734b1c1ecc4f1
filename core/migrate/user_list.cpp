#include "core/migrate/user_list.h"

#include <fmt/core.h>

#include <set>

#include "core/mail/account/account_name.h"
#include "core/mime/charset.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::migrate {
namespace {

// Without the quotes, and without the real name before an address in angle brackets.
std::string_view bare(std::string_view cell) {
  if (cell.contains('<')) {
    take_until(cell, '<');
    cell = take_until(cell, '>');
  }
  const std::size_t first = cell.find_first_not_of(" \"'");
  return first == std::string_view::npos ? "" : cell.substr(first, cell.find_last_not_of(" \"'") - first + 1);
}

std::vector<std::string_view> cells_of(std::string_view line) {
  std::vector<std::string_view> cells;
  while (!line.empty()) {
    const std::size_t end = std::min(line.find_first_of(",;\t"), line.size());
    if (const std::string_view cell = bare(line.substr(0, end)); !cell.empty()) cells.push_back(cell);
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  return cells;
}

bool is_heading(std::string_view cell) {
  static const std::set<std::string> words{"account",       "address",   "e-mail",  "email",
                                           "email address", "login",     "mailbox", "name",
                                           "user",          "user name", "username"};
  return words.contains(to_lower(cell));
}

// Its one address, or else its one word.
Result<std::string> name_in(std::vector<std::string_view> cells) {
  if (std::ranges::any_of(cells, [](std::string_view it) { return it.contains('@'); }))
    std::erase_if(cells, [](std::string_view it) { return !it.contains('@'); });
  if (cells.size() != 1) return fail(Errc::invalid, "it has several names; put one on each line");
  TRY(mail::canonical_account_name(cells.front()));
  return std::string(cells.front());
}

}  // namespace

Result<void> parse_user_list(std::string_view file,
                             const std::function<Result<void>(std::string name)>& visit) {
  const bool is_utf16 = file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff");
  const std::string text =
      is_utf16 ? mime::CharsetDecoder(file.starts_with('\xff') ? "utf-16le" : "utf-16be").decode(file, true)
               : std::string(file);
  std::string_view rest = text;
  take_prefix(rest, "\xef\xbb\xbf");
  const char line_end = rest.contains('\n') ? '\n' : '\r';
  bool is_first = true;
  for (int number = 1; !rest.empty(); ++number) {
    std::string_view line = take_until(rest, line_end);
    line = line.substr(0, std::min({line.find_first_of(":\r"), line.find(" #"),
                                    line.find("\t#")}));  // A passwd-file will do.
    const std::vector<std::string_view> cells = cells_of(line);
    if (cells.empty() || cells.front().starts_with('#') || (number == 1 && line.starts_with("sep=")))
      continue;
    if (std::exchange(is_first, false) && !line.contains('@') && rest.contains('@') &&
        std::ranges::any_of(cells, is_heading))
      continue;
    const Result<std::string> name = name_in(cells);
    if (!name) return fail(fmt::format("line {}", number), name.error());
    TRY(visit(*name));
  }
  return is_first ? fail(Errc::invalid, "it names no user") : Result<void>();
}

}  // namespace restante::migrate
