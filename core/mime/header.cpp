#include "core/mime/header.h"

#include <set>

#include "io/text.h"

namespace restante::mime {

void HeaderEnd::feed(std::string_view bytes) {
  for (const char c : bytes) {
    if (found_) return;
    ++header_bytes_;
    found_ = c == '\n' && line_bytes_ == (previous_ == '\r' ? 1 : 0);
    line_bytes_ = c == '\n' ? 0 : line_bytes_ + 1;
    previous_ = c;
  }
}

std::string select_fields(std::string_view header, std::span<const std::string> names, bool listed) {
  std::set<std::string> upper_names;
  for (const std::string& name : names) upper_names.insert(to_upper(name));

  std::string selected;
  bool wanted = !listed;
  while (!header.empty() && header != "\r\n" && header != "\n") {
    const std::string_view line = header.substr(0, std::min(header.find('\n'), header.size() - 1) + 1);
    if (!line.starts_with(' ') && !line.starts_with('\t')) {
      wanted = upper_names.contains(to_upper(trim(line.substr(0, line.find(':'))))) == listed;
    }
    if (wanted) selected += line;
    header.remove_prefix(line.size());
  }
  if (!selected.empty() && !selected.ends_with('\n')) selected += "\r\n";
  return selected + "\r\n";
}

}  // namespace restante::mime
