// The settings that nothing has taken.

#include <fmt/format.h>

#include "core/auth/sources/profile.h"
#include "core/sieve/definition.h"
#include "core/wire/imap_text.h"
#include "io/text.h"
#include "tools/restante/migrate/translation.h"

namespace restante::program {
namespace {

using migrate::dovecot::Departure;

// They say how Dovecot stores mail and runs its processes, or what they decide comes along with each account.
constexpr std::array needless_keys{"base_dir",
                                   "state_dir",
                                   "instance_name",
                                   "default_*",
                                   "first_valid_*",
                                   "last_valid_*",
                                   "*log_path",
                                   "log_timestamp",
                                   "*_debug*",
                                   "*verbose*",
                                   "mail_location",
                                   "mail_home",
                                   "mail_uid",
                                   "mail_gid",
                                   "mail_*_group*",
                                   "mail_fsync",
                                   "mail_temp_dir",
                                   "mail_nfs_*",
                                   "mail_cache_*",
                                   "mail_attribute_dict",
                                   "mail_attachment_dir",
                                   "mail_attachment_fs",
                                   "mail_prefetch_count",
                                   "mailbox_list_index*",
                                   "maildir_*",
                                   "mdbox_*",
                                   "mbox_*",
                                   "mmap_disable",
                                   "lock_method",
                                   "auth_cache_*",
                                   "auth_socket_path",
                                   "auth_failure_delay",
                                   "imap_metadata",
                                   "managesieve_*_capability",
                                   "pop3_uidl_format",
                                   "pop3_save_uidl",
                                   "pop3_reuse_xuidl",
                                   "ssl_dh",
                                   "ssl_client_ca_dir",
                                   "plugin/acl",
                                   "plugin/acl_anyone",
                                   "plugin/acl_groups",
                                   "plugin/acl_shared_dict",
                                   "plugin/acl_user",
                                   "plugin/quota",
                                   "plugin/quota_vsizes",
                                   "plugin/quota_status_*",
                                   "plugin/sieve",
                                   "plugin/sieve_dir",
                                   "plugin/sieve_plugins",
                                   "plugin/zlib_*",
                                   "plugin/fts*"};
constexpr std::array needless_in_namespaces{"type", "prefix",        "separator",   "inbox", "location",
                                            "list", "subscriptions", "special_use", "auto"};
constexpr std::array known_plugins{"acl",        "imap_acl", "quota",     "imap_quota", "sieve",
                                   "imap_sieve", "zlib",     "imap_zlib", "listescape", "fts*"};
constexpr std::array known_services{"service imap-login", "service pop3-login", "service managesieve-login",
                                    "service lmtp",       "service auth",       "service quota-status"};

bool is_among(const auto& patterns, std::string_view text) {
  return std::ranges::any_of(patterns,
                             [&](const char* it) { return wire::matches_list_pattern(text, it, '\0'); });
}

std::string advice_on(const Departure& one) {
  if (!one.key.starts_with("quota_rule")) return "";
  return one.value.starts_with("*:")
             ? " (each account that moves keeps it; for later ones, use `domain add DOMAIN --quota`)"
             : " (`user quota --exempt` leaves a mailbox out of the quota)";
}

bool has_counterpart(const Translation& it, const Departure& one) {
  const std::string kind =
      one.sections.empty() ? "" : one.sections.front().substr(0, one.sections.front().find(' '));
  if (kind == "service")
    return is_among(known_services, one.sections.front()) ||
           (one.key != "executable" && (one.key != "port" || one.value == "0"));
  if (kind == "passdb") return is_among(std::array{"driver", "args", "master", "deny"}, one.key);
  if (kind == "userdb") return true;
  if (kind == "namespace" && one.key == "location")
    return !one.value.starts_with("virtual:") &&
           !(one.value.contains("%%") && one.value.contains("INDEXPVT"));
  if (kind == "namespace")
    return is_among(needless_in_namespaces, one.key) && (one.key != "list" || one.value != "no");
  const std::string key =
      (!one.sections.empty() && one.sections.back() == "plugin" ? "plugin/" : "") + one.key;
  if (key.starts_with("plugin/quota_rule")) return one.value.ends_with(":ignore");
  if ((kind == "local" || kind == "remote") && !key.starts_with("ssl_")) return false;
  return it.taken.contains(key) || is_among(needless_keys, key);
}

std::string text_of(const Departure& one) {
  // Dovecot hides only some.
  const bool may_be_secret =
      is_among(std::array{"*pass*", "*secret*", "*key*", "*token*", "*://*@*"}, one.key + ' ' + one.value);
  return fmt::format("{}{}{} = {}", fmt::join(one.sections, ": "), one.sections.empty() ? "" : ": ", one.key,
                     may_be_secret ? "(hidden)" : one.value);
}

}  // namespace

void name_the_rest(Translation& it, std::span<const Departure> departures) {
  std::set<std::string> plugins;
  for (const Departure& one : departures) {
    if (one.key == "mail_plugins") {
      std::ranges::copy(auth::split_list(one.value), std::inserter(plugins, plugins.end()));
    } else if (one.key == "sieve_extensions" || one.key == "sieve_global_extensions") {
      const sieve::Language& language =
          one.key == "sieve_extensions" ? sieve::Language::for_users() : sieve::Language::for_site();
      for (const std::string& word : auth::split_list(one.value)) {
        const std::string name = word.substr(word.starts_with('+') ? 1 : 0);
        if (!language.capabilities.contains(name)) it.gaps.push_back(fmt::format("{}: {}", one.key, word));
      }
    } else if (!has_counterpart(it, one)) {
      it.gaps.push_back(text_of(one) + advice_on(one));
    }
  }
  for (const std::string& plugin : plugins) {
    if (!is_among(known_plugins, plugin)) it.gaps.push_back("the plugin " + plugin);
  }
}

}  // namespace restante::program
