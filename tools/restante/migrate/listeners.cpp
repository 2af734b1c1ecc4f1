#include "tools/restante/migrate/listeners.h"

#include <fmt/format.h>

#include "core/access/catalog.h"
#include "core/auth/sources/profile.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::program {
namespace {

struct Door {
  const char* protocol;
  const char* service;
  const char* section;
};

// The first plain listener and the first with TLS.
void translate_door(Translation& it, const Door& door) {
  const migrate::dovecot::Settings& settings = it.dovecot.imap();
  std::set<std::string> keys;
  for (const std::string& listener :
       settings.sections(fmt::format("service/{}/inet_listener", door.service))) {
    const bool has_tls = settings.is_on(listener + "ssl");
    if (!settings.lists("protocols", door.protocol) || (has_tls && settings.get("ssl") == "no")) continue;
    const std::string address = address_of_listener(it, listener);
    const std::string key = fmt::format("{}.listen{}", door.section, has_tls ? "_tls" : "");
    if (address.empty()) continue;
    if (settings.is_on(listener + "haproxy") || !keys.insert(key).second) {
      it.gaps.push_back(
          fmt::format("a further listener of {}, or one behind a proxy, on {}", door.service, address));
    } else {
      it.config.set_text(key, address);
    }
  }
}

void translate_first_mailboxes(Translation& it) {
  const migrate::dovecot::Settings& settings = it.dovecot.imap();
  std::string lines;
  for (const std::string& space : settings.sections("namespace")) {
    for (const std::string& mailbox : settings.sections(space + "mailbox")) {
      const std::string making = settings.get(mailbox + "auto");
      std::string name = settings.get(mailbox + "name");
      if (making == "no" || !settings.is_on(space + "inbox") || equals_ignoring_case(name, "INBOX")) continue;
      std::ranges::replace(name, settings.get(space + "separator", "/").front(), '/');
      lines += "  {name = " + toml_string(name);
      const auto* const use = std::ranges::find_if(access::special_uses, [&](const char* one) {
        return settings.lists(mailbox + "special_use", '\\' + std::string(one));
      });
      if (use != access::special_uses.end()) lines += ", use = " + toml_string(*use);
      lines += making == "subscribe" ? "},\n" : ", subscribe = false},\n";
    }
  }
  if (!lines.empty()) it.config.set_value("mailboxes", "[\n" + lines + "]");
}

}  // namespace

std::string address_of_listener(Translation& it, const std::string& listener) {
  const migrate::dovecot::Settings& settings = it.dovecot.imap();
  const std::string port = settings.get(listener + "port", "0");
  std::vector<std::string> hosts = auth::split_list(settings.get(listener + "address", it.take("listen")));
  if (port == "0" || hosts.empty()) return "";
  const auto has = [&](const char* host) { return std::ranges::count(hosts, host) > 0; };
  if (has("::") || has("[::]")) return "[::]:" + port;  // Linux gives it IPv4 too.
  if (hosts.size() > 1)
    it.gaps.push_back(fmt::format("port {} is on several addresses, and we take the first: {}", port,
                                  fmt::join(hosts, ", ")));
  const std::string& host = hosts.front();
  if (host.contains(':') && !host.starts_with('[')) return fmt::format("[{}]:{}", host, port);
  return (host == "*" ? "0.0.0.0" : host) + ':' + port;
}

void translate_server(Translation& it) {
  it.config.set_text("hostname", it.take(it.dovecot.delivery(), "hostname"));
  translate_first_mailboxes(it);
  it.take("protocols");
  for (const Door& door : {Door{"imap", "imap-login", "imap"},
                           {"pop3", "pop3-login", "pop3"},
                           {"sieve", "managesieve-login", "sieve"}})
    translate_door(it, door);
  if (it.take("disable_plaintext_auth") == "no" && it.take("ssl") != "required")
    it.config.set_value("imap.allow_remote_plaintext", "true");
  if (it.dovecot.imap().lists("protocols", "submission"))
    it.gaps.emplace_back("the protocol submission: let Postfix listen on its port");
}

void translate_certificates(Translation& it, std::span<const migrate::dovecot::Departure> departures) {
  std::map<std::vector<std::string>, std::map<std::string, std::string>> by_place;
  if (it.take("ssl") == "no") return it.taken.insert({"ssl_cert", "ssl_key"});
  by_place[{}] = {{"certificate", it.take("ssl_cert")}, {"key", it.take("ssl_key")}};
  for (const migrate::dovecot::Departure& one : departures) {
    if (one.sections.empty() || (one.key != "ssl_cert" && one.key != "ssl_key")) continue;
    if (one.sections.front().starts_with("local_name ")) {
      by_place[one.sections][one.key == "ssl_cert" ? "certificate" : "key"] = one.value;
    } else if (one.key == "ssl_cert") {
      it.gaps.push_back(fmt::format("a certificate for {} alone", one.sections.front()));
    }
  }
  for (auto& [place, files] : by_place) {
    if (!files["certificate"].starts_with('<')) continue;
    it.config.add_section("[[tls]]");
    for (const auto& [key, file] : files) {
      if (file.starts_with('<'))
        it.config.add_line("[[tls]]", fmt::format("{} = {}    # The server's user must be able to read it.",
                                                  key, toml_string(file.substr(1))));
    }
  }
}

}  // namespace restante::program
