#pragma once

#include <set>

#include "core/migrate/dovecot/installation.h"
#include "tools/restante/migrate/config_text.h"

namespace restante::program {

// Dovecot's settings on their way into ours. What no part takes is named in the end.
struct Translation {
  // Both note the setting as dealt with.
  std::string take(const std::string& key) { return take(dovecot.imap(), key); }
  std::string take(const migrate::dovecot::Settings& settings, const std::string& key) {
    taken.insert(key);
    return settings.get(key);
  }

  migrate::dovecot::Installation& dovecot;
  ConfigText& config;
  std::vector<std::string>& gaps;
  std::set<std::string> taken;
};

void translate_server(Translation& it);  // Its name, first mailboxes, listeners and certificates.
void translate_logins(Translation& it);
void translate_sieve(Translation& it);
// Returns the commands that point Postfix at us.
std::vector<std::string> translate_mta(Translation& it);
void name_the_rest(Translation& it, std::span<const migrate::dovecot::Departure> departures);
void translate_certificates(Translation& it, std::span<const migrate::dovecot::Departure> departures);

}  // namespace restante::program
