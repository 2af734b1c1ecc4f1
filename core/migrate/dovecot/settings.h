#pragma once

#include <map>
#include <optional>

#include "core/migrate/dovecot/tools.h"

namespace restante::migrate::dovecot {

// Dovecot's settings as one of its services has them. Keys are paths, such as "namespace/inbox/prefix".
class Settings {
 public:
  static Result<Settings> read(Tools& tools, const std::string& file, const std::string& service);
  static Settings parse(std::string_view text);  // What `doveconf -S` prints.
  // A file of lines "key = value", such as that of an SQL passdb.
  static Settings parse_file(std::string_view text);

  std::string get(const std::string& key, std::string_view fallback = "") const;
  bool is_on(const std::string& key) const { return get(key) == "yes"; }
  bool lists(const std::string& key, std::string_view word) const;
  // The paths of the sections of that kind, each with its slash: "passdb/0/" for "passdb".
  std::vector<std::string> sections(const std::string& kind) const;
  // The values of "KEY", "KEY2", "KEY3" and on.
  std::vector<std::string> numbered(const std::string& key) const;

 private:
  std::map<std::string, std::string> values_;
};

// A setting that differs from its default.
struct Departure {
  static std::vector<Departure> parse(
      std::string_view text);  // What `doveconf -n` prints, which hides secrets.

  std::vector<std::string> sections;  // Such as "service lmtp", the outermost first.
  std::string key;
  std::string value;
};

// Of Dovecot's variables, those that the name alone decides. None if the text has another.
std::optional<std::string> expand(std::string_view text, const std::string& user,
                                  std::string_view service = "imap");

}  // namespace restante::migrate::dovecot
