#pragma once

#include <map>
#include <string>
#include <vector>

namespace restante::program {

// A configuration file in the making. Sections and keys stay in the order in which they come.
class ConfigText {
 public:
  // `section` is as it stands in the file, such as "[imap]", or empty for the top.
  void add_line(const std::string& section, const std::string& line);
  void add_section(const std::string& section) {
    sections_.emplace_back(section, "");
  }  // Even if it has one of that name.
  // `key` has its section before it, as in "imap.listen". An empty text is left out.
  void set_text(const std::string& key, const std::string& text, const std::string& comment = "");
  void set_value(const std::string& key, const std::string& value, const std::string& comment = "");

  std::string text() const;

 private:
  std::vector<std::pair<std::string, std::string>> sections_{{"", ""}};
};

std::string toml_string(const std::string& text);
std::string toml_list(const std::vector<std::string>& texts);

}  // namespace restante::program
