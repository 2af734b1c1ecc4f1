#include "tools/restante/commands/terminal.h"

#include <unistd.h>

#include <array>
#include <iostream>

#include "io/text.h"

namespace restante::program {

std::string as_column(std::string text) {
  std::ranges::replace_if(text, is_control, ' ');
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    if (text[i] == '\xc2' && static_cast<unsigned char>(text[i + 1]) < 0xa0) text.replace(i, 2, " ");
  }
  return text;
}

bool is_interactive() { return ::isatty(STDIN_FILENO) != 0; }

bool confirm(const std::string& question) {
  if (!is_interactive()) return true;
  std::cerr << question << " [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  return equals_ignoring_case(trim(answer), "y") || equals_ignoring_case(trim(answer), "yes");
}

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

}  // namespace restante::program
