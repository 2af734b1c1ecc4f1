// How Postfix reaches Dovecot today, and how it is to reach us.

#include <fmt/format.h>

#include "io/text.h"
#include "tools/restante/migrate/listeners.h"
#include "tools/restante/migrate/translation.h"

namespace restante::program {
namespace {

struct MtaListener {
  const char* service;
  const char* key;
  const char* socket;
};

constexpr std::array<MtaListener, 3> mta_listeners{{{"lmtp", "lmtp.listen", "lmtp"},
                                                    {"auth", "mta.auth", "auth"},
                                                    {"quota-status", "mta.policy", "policy"}}};

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + '\'';
}

// Word by word, so that "private/auth" is not found in "private/auth2".
std::string with_sockets(std::string_view value, const std::map<std::string, std::string>& sockets) {
  std::string changed;
  while (!value.empty()) {
    const std::string word(value.substr(0, value.find_first_of(" ,:{}=")));
    changed += sockets.contains(word) ? sockets.at(word) : word;
    changed += value.substr(word.size(), 1);
    value.remove_prefix(std::min(word.size() + 1, value.size()));
  }
  return changed;
}

class MtaTranslation {
 public:
  explicit MtaTranslation(Translation& it)
      : it_(it),
        queue_(collapse_spaces(postconf({"-h", "queue_directory"}).value_or("/var/spool/postfix"))) {}

  std::vector<std::string> run() {
    for (const MtaListener& listener : mta_listeners) translate(listener);
    if (!sockets_.empty() || transport_.starts_with("lmtp:unix:"))
      commands_.push_back(
          fmt::format("install -d -o restante -g postfix -m 2750 {}", shell_word(queue_ + "/restante")));
    const std::string lines = postconf({"-n"}).value_or("");
    change_lines(lines, "-e");
    change_lines(postconf({"-P"}).value_or(""), "-Pe");
    if (!lines.empty() && !is_pointed_at_us_) {
      const bool is_virtual =
          lines.contains("virtual_mailbox_domains =") || lines.contains("virtual_mailbox_maps =");
      commands_.push_back(
          "postconf -e " +
          shell_word((is_virtual ? "virtual_transport=" : "mailbox_transport=") + transport_));
      it_.gaps.emplace_back(
          "Postfix does not deliver through Dovecot today, so what its delivery does (such as procmail) ends "
          "with the switch");
    }
    if (lines.empty())
      commands_.push_back("# postconf finds no Postfix here. Have your MTA deliver to " + transport_);
    if (lines.contains("transport_maps ="))
      commands_.push_back("# Entries of transport_maps that name Dovecot become " + transport_);
    return commands_;
  }

 private:
  Result<std::string> postconf(const migrate::dovecot::Arguments& arguments) {
    return it_.dovecot.tools().output_of(migrate::dovecot::operator+({"postconf"}, arguments));
  }

  // One on TCP keeps its address.
  void translate(const MtaListener& listener) {
    const migrate::dovecot::Settings& settings = it_.dovecot.imap();
    const std::string service = fmt::format("service/{}/", listener.service);
    const std::string ours = fmt::format("restante/{}", listener.socket);
    std::string address;
    for (const std::string& one : settings.sections(service + "unix_listener")) {
      const std::string path = settings.get(one + "path");
      if (!path.starts_with(queue_ + '/')) continue;
      sockets_[path] = sockets_[path.substr(queue_.size() + 1)] = ours;
      address = queue_ + '/' + ours;
    }
    for (const std::string& one : settings.sections(service + "inet_listener")) {
      const std::string found = address_of_listener(it_, one);
      if (!found.empty() && !address.empty())
        it_.gaps.push_back(fmt::format("a further listener of {}, on {}", listener.service, found));
      if (address.empty()) address = found;
    }
    if (&listener == mta_listeners.begin()) {
      if (address.empty()) address = queue_ + '/' + ours;
      transport_ = address.starts_with('/') ? "lmtp:unix:" + ours : "lmtp:inet:" + address;
    }
    const bool is_for_others =
        !address.starts_with('/') && !Endpoint::parse(address).value_or(Endpoint{.path = "/"}).is_local();
    it_.config.set_text(listener.key, address,
                        is_for_others ? "An MTA on another machine must be in mta.networks." : "");
  }

  void change_lines(std::string_view lines, std::string_view flag) {
    while (!lines.empty()) {
      std::string_view value = take_until(lines, '\n');
      const std::string_view key = trim(take_until(value, '='));
      value = trim(value);
      std::string line = fmt::format("{}={}", key, with_sockets(value, sockets_));
      // The transport "dovecot" runs dovecot-lda.
      if (key.ends_with("_transport") && value.contains("dovecot") && !value.contains("inet:"))
        line = fmt::format("{}={}", key, transport_);
      if (key == "mailbox_command" && value.contains("dovecot")) line = "mailbox_transport=" + transport_;
      const bool names_our_port =
          transport_.contains("inet:") && value.ends_with(transport_.substr(transport_.rfind(':')));
      is_pointed_at_us_ |= line.contains("_transport=") && (line.ends_with(transport_) || names_our_port);
      if (line != fmt::format("{}={}", key, value))
        commands_.push_back(fmt::format("postconf {} {}", flag, shell_word(line)));
    }
  }

  Translation& it_;
  std::string queue_;
  std::string transport_;
  bool is_pointed_at_us_ = false;
  std::map<std::string, std::string> sockets_;  // Ours by Dovecot's.
  std::vector<std::string> commands_;
};

}  // namespace

std::vector<std::string> translate_mta(Translation& it) {
  std::vector<std::string> commands = MtaTranslation(it).run();
  const std::string grace = it.dovecot.delivery().get("plugin/quota_grace", "10%");
  const std::optional<std::uint32_t> percent = parse_number<std::uint32_t>(grace.substr(0, grace.find('%')));
  if (percent && *percent <= 100 && (grace.contains('%') || *percent == 0)) {
    it.taken.insert("plugin/quota_grace");
    it.config.set_value("lmtp.quota_grace_percent", std::to_string(*percent));
  }
  return commands;
}

}  // namespace restante::program
