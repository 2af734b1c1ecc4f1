#include "core/mime/tokens.h"

#include "io/text.h"

namespace restante::mime {
namespace {

std::string take_enclosed(std::string_view& text, char opener, char closer) {
  std::string inside;
  std::size_t at = 1;
  for (int depth = 1; at < text.size(); ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) {
      ++at;
    } else if (text[at] == closer) {
      if (--depth == 0) break;
    } else if (text[at] == opener) {
      ++depth;
    }
    inside += text[at];
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return inside;
}

}  // namespace

std::string take_quoted(std::string_view& text) { return take_enclosed(text, '"', '"'); }

std::string skip_comments(std::string_view& text) {
  std::string last;
  for (;;) {
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    if (!text.starts_with('(')) return last;
    last = take_enclosed(text, '(', ')');
  }
}

std::string_view take_atom(std::string_view& text, std::string_view ends) {
  const std::string_view atom(text.begin(), std::ranges::find_if(text, [&](char c) {
                                return is_space(c) || c == '(' || ends.contains(c);
                              }));
  text.remove_prefix(atom.size());
  return atom;
}

}  // namespace restante::mime
