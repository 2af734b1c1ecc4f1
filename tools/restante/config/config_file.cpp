#include <fmt/core.h>
#include <toml++/toml.h>

#include <filesystem>
#include <functional>
#include <map>
#include <sstream>

#include "core/access/catalog.h"
#include "core/mail/account/account_name.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/search/mail_schema.h"
#include "io/text.h"
#include "tools/restante/config/auth_keys.h"
#include "tools/restante/config/setters.h"
#include "tools/restante/config/settings.h"
#include "tools/restante/config/sieve_keys.h"
#include "tools/restante/config/upkeep_keys.h"

namespace restante::program {
namespace {

constexpr std::int64_t as_good_as_forever = 10'000'000'000;

Setter one_more_endpoint(std::vector<Endpoint>& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    std::optional<Endpoint> added;
    TRY(endpoint(added, base)(node));
    target.push_back(added.value());
    return {};
  };
}

Setter days(Duration& target, std::int64_t least) {
  return [&target, least](const toml::node& node) -> Result<void> {
    std::chrono::days value{};
    TRY(number(value, least, 36'500)(node));
    target = value;
    return {};
  };
}

Setter separator(char& target) {
  return [&target](const toml::node& node) -> Result<void> {
    const auto given = node.value_or(std::string_view());
    if (given != "/" && given != ".") return fail(Errc::invalid, R"(expected "/" or ".")");
    target = given.front();
    return {};
  };
}

// Dovecot's settings have the separator behind it.
Setter namespace_prefix(std::string& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target = TRY(text_of(node));
    if (target.ends_with('/') || target.ends_with('.')) target.pop_back();
    if (target.find_first_of("/.") != std::string::npos || equals_ignoring_case(target, mail::inbox_name))
      return fail(Errc::invalid, R"(expected one level of a name, such as "Shared")");
    return mail::check_mailbox_name(target);
  };
}

// There is no shell to split a line into words, so only a list will do.
Setter program_with_arguments(std::vector<std::string>& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    if (!node.is_array()) return fail(Errc::invalid, R"(expected a list such as ["rspamc", "learn_spam"])");
    TRY(each(one_more_text(target))(node));
    if (!target.empty() && target.front().contains('/')) target.front() = base / target.front();
    return {};
  };
}

Setter programs_by_name(std::map<std::string, std::vector<std::string>>& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    if (!node.is_table())
      return fail(Errc::invalid, R"(expected a section with keys such as learn = ["rspamc", "learn_spam"])");
    for (const auto& [name, command] : *node.as_table()) {
      std::vector<std::string>& words = target[std::string(name.str())];
      TRY(program_with_arguments(words, base)(command));
      if (words.empty()) return fail(Errc::invalid, std::string(name.str()) + " names no program");
    }
    return {};
  };
}

Setter one_more_mailbox(std::vector<std::string>& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target.push_back(mail::with_canonical_inbox(TRY(text_of(node))));
    return mail::check_mailbox_name(target.back());
  };
}

Setter relay_security(jobs::submissions::Security& target) {
  return [&target](const toml::node& node) -> Result<void> {
    using enum jobs::submissions::Security;
    const std::map<std::string_view, jobs::submissions::Security> choices{
        {"starttls", starttls}, {"implicit", implicit}, {"none", none}};
    const auto chosen = choices.find(node.value_or(std::string_view()));
    if (chosen == choices.end()) return fail(Errc::invalid, R"(expected "starttls", "implicit" or "none")");
    target = chosen->second;
    return {};
  };
}

Setter identifier_length(std::uint32_t& target) {
  return [&target](const toml::node& node) -> Result<void> {
    if (!node.is_boolean()) return number(target, 13, 40)(node);
    target = node.value_or(false) ? 25 : 0;
    return {};
  };
}

Setter one_more_field(std::vector<std::string>& target) {
  return [&target](const toml::node& node) -> Result<void> {
    const std::string name = to_lower(TRY(text_of(node)));
    if (std::ranges::count(search::mail_schema({}, {}).fields, name, &index::Field::name) == 0)
      return fail(Errc::invalid, "expected subject, from, sender, reply-to, to, cc, bcc or body");
    target.push_back(name);
    return {};
  };
}

Setter one_more_synonym_rule(std::vector<index::TextSettings::Synonyms>& target) {
  return [&target](const toml::node& node) -> Result<void> {
    index::TextSettings::Synonyms& rule = target.emplace_back();
    const Keys keys{{"from", each(one_more_text(rule.from))}, {"to", each(one_more_text(rule.to))}};
    TRY(node.is_table() ? apply_table(*node.as_table(), "", keys) : keys.at("from")(node));
    if (rule.to.empty() ? rule.from.size() < 2 : rule.from.size() != 1)
      return fail(
          Errc::invalid,
          R"(expected a list of groups such as ["car", "auto"], and of rules such as {from = "pet", to = ["cat"]})");
    return {};
  };
}

Setter one_more_certificate(std::vector<real::Certificate>& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    real::Certificate& added = target.emplace_back();
    const Keys keys{{"certificate", path(added.chain_file, base)}, {"key", path(added.key_file, base)}};
    if (node.is_table()) TRY(apply_table(*node.as_table(), "", keys));
    if (added.chain_file.empty())
      return fail(Errc::invalid, "expected a section, with the keys certificate and key");
    return {};
  };
}

// Paths are relative to `base`.
Keys keys_of(Settings& settings, const fs::path& base) {
  server::Config& server = settings.server;
  index::TextSettings& words = server.search.text;
  chunks::MigrationOptions& migration = settings.embedded.migration;
  chunks::peers::Options& peers = settings.peers;
  jobs::submissions::Options& submissions = server.submissions;
  jobs::learning::Options& learning = server.learning;
  return {
      {"hostname", text(server.hostname)},
      {"threads", number(settings.threads, 1, max_threads)},
      {"embedded.directory", path(settings.embedded.directory, base)},
      {"embedded.reserve_bytes", bytes(settings.embedded.reserve_bytes, 1LL << 20, 1LL << 50)},
      {"chunks.engine", one_of(settings.embedded.engine, "files", "lmdb")},
      {"chunks.migration.copy", truth(migration.copies)},
      {"chunks.migration.retire", truth(migration.retires)},
      {"chunks.migration.bytes_per_second", bytes(migration.bytes_per_second, 0, 1LL << 40)},
      {"chunks.migration.retention_seconds", seconds(migration.retention, 0)},
      {"chunks.migration.hold_seconds", seconds(migration.hold, 0)},
      {"chunks.migration.wave_seconds", seconds(migration.wave, 0)},
      {"chunks.migration.retry_seconds", seconds(migration.second_look, 1)},
      {"chunks.peers.nodes", each(one_more_endpoint(peers.nodes, base))},
      {"chunks.peers.name", endpoint(peers.name, base)},
      {"chunks.peers.listen", endpoint(peers.listen, base)},
      {"chunks.peers.key_file", path(peers.key_file, base)},
      {"chunks.peers.group_size", number(peers.group_size, 1, chunks::peers::max_nodes)},
      {"chunks.peers.shedding", truth(peers.allows_shedding)},
      {"chunks.peers.round_seconds", seconds(peers.round, 1)},
      {"ceph.conf", path(settings.ceph.conf, base)},
      {"ceph.user", text(settings.ceph.user)},
      {"ceph.index_pool", text(settings.ceph.index_pool)},
      {"ceph.data_pool", text(settings.ceph.data_pool)},
      {"ceph.system_pool", text(settings.ceph.system_pool)},
      {"ceph.connect_timeout_seconds", number(settings.ceph.connect_timeout, 1, 3600)},
      {"ceph.operation_timeout_seconds", number(settings.ceph.operation_timeout, 1, 3600)},
      {"imap.listen", endpoint(server.listen.imap, base)},
      {"imap.allow_remote_plaintext", truth(server.access.allow_remote_plaintext)},
      {"imap.listen_tls", endpoint(server.listen.imaps, base)},
      {"imap.separator", separator(server.imap.separator)},
      {"imap.inbox_prefix", truth(server.imap.inbox_prefix)},
      {"imap.shared_prefix", namespace_prefix(server.imap.shared_prefix)},
      {"imap.public_prefix", namespace_prefix(server.imap.public_prefix)},
      {"imap.cache_bytes", bytes(server.imap.cache_bytes, 0, 1LL << 40)},
      {"imap.proxy_networks", each(one_more_network(server.imap.proxy_networks))},
      {"pop3.listen", endpoint(server.listen.pop3, base)},
      {"pop3.listen_tls", endpoint(server.listen.pop3s, base)},
      {"pop3.proxy_networks", each(one_more_network(server.pop3_proxy_networks))},
      {"sieve.listen", endpoint(server.listen.sieve, base)},
      {"sieve.proxy_networks", each(one_more_network(server.sieve_proxy_networks))},
      {"tls", each(one_more_certificate(settings.certificates, base))},
      {"limits.connections_per_user", number(server.access.connections_per_user, 1, 1'000'000)},
      {"limits.connections_per_address", number(server.access.connections_per_address, 1, 1'000'000)},
      {"imap.keepalive_seconds", number(server.imap.keepalive_time, 1, 3600)},
      {"limits.memory_bytes", bytes(server.access.memory_bytes, 64LL << 20, 1LL << 50)},
      {"limits.login_seconds", number(server.imap.login_time, 1, 3600)},
      {"limits.idle_seconds", number(server.imap.idle_time, 1, 604'800)},
      {"search.index", truth(server.search.indexes)},
      {"search.cache_bytes", bytes(server.search.cache_bytes, 1LL << 20, 1LL << 40)},
      {"search.identifier_filter", identifier_length(server.search.preparation.identifier_characters)},
      {"search.attached_headers", one_of(server.search.preparation.skips_signatures, "all", "nosig")},
      {"search.prefixes", truth(words.prefixes)},
      {"search.stop_words", each(one_more_text(words.stop_words))},
      {"search.synonyms", each(one_more_synonym_rule(words.synonyms))},
      {"search.typos.enabled", truth(words.typos)},
      {"search.typos.on_numbers", truth(words.typos_on_numbers)},
      {"search.typos.one_from", number(words.one_typo_from, 0, 255)},
      {"search.typos.two_from", number(words.two_typos_from, 0, 255)},
      {"search.typos.except_words", each(one_more_text(words.words_without_typos))},
      {"search.typos.except_fields", each(one_more_field(words.fields_without_typos))},
      {"jobs.run", truth(server.jobs.runs)},
      {"jobs.scrub_interval_seconds", seconds(server.jobs.scrub_interval, 0)},
      {"jobs.retention_interval_seconds", seconds(server.jobs.retention_interval, 0)},
      {"jobs.scrub_offset_seconds", seconds(server.jobs.scrub_offset, 0)},
      {"jobs.at_once", number(server.jobs.jobs_at_once, 1, 64)},
      {"jobs.accounts_at_once", number(server.jobs.accounts_at_once, 1, 64)},
      {"jobs.lease_seconds", seconds(server.jobs.lease, 1)},
      {"jobs.poll_seconds", seconds(server.jobs.poll, 1)},
      {"jobs.retention_seconds", seconds(server.jobs.retention, 3600, as_good_as_forever)},
      {"submission.relay", endpoint(submissions.relay.address, base)},
      {"submission.tls", relay_security(submissions.relay.security)},
      {"submission.tls_name", text(submissions.relay.tls_name)},
      {"submission.ca_file", path(settings.relay_ca_file, base)},
      {"submission.user", text(submissions.relay.user)},
      {"submission.password_file", path(submissions.relay.password_file, base)},
      {"submission.timeout_seconds", seconds(submissions.relay.patience, 1)},
      {"submission.sending_timeout_seconds", seconds(submissions.sending_timeout, 1)},
      {"submission.attempts", number(submissions.attempts, 1, 1000)},
      {"submission.retry_seconds", seconds(submissions.first_retry, 1)},
      {"submission.retention_seconds", seconds(submissions.retention, 0, as_good_as_forever)},
      {"submission.poll_seconds", seconds(submissions.poll, 1)},
      {"submission.lease_seconds", seconds(submissions.lease, 1)},
      {"submission.concurrency", number(submissions.concurrency, 1, 64)},
      {"submission.message_bytes", bytes(submissions.max_message_bytes, 1, 1LL << 30)},
      {"submission.per_account", number(submissions.max_per_account, 1, 50'000)},
      {"learning.spam_program", program_with_arguments(learning.spam_program, base)},
      {"learning.ham_program", program_with_arguments(learning.ham_program, base)},
      {"learning.programs", programs_by_name(learning.programs, base)},
      {"learning.concurrency", number(learning.concurrency, 1, 64)},
      {"learning.junk_mailboxes", each(one_more_mailbox(learning.junk_mailboxes))},
      {"learning.trash_mailboxes", each(one_more_mailbox(learning.trash_mailboxes))},
      {"learning.message_bytes", bytes(learning.message_bytes, 1, 1LL << 30)},
      {"learning.messages_per_move", number(learning.messages_per_move, 1, 1000)},
      {"learning.jobs_per_account", number(learning.jobs_per_account, 1, 50'000)},
      {"learning.attempts", number(learning.attempts, 1, 1000)},
      {"learning.timeout_seconds", seconds(learning.timeout, 1)},
      {"learning.first_delay_seconds", seconds(learning.first_delay, 1)},
      {"learning.longest_delay_seconds", seconds(learning.longest_delay, 1)},
      {"lmtp.listen", endpoint(server.listen.lmtp, base)},
      {"lmtp.client_ca_file", path(settings.mta_ca_file, base)},
      {"lmtp.quota_grace_percent", number(server.quota_grace_percent, 0, 100)},
      {"mta.auth", endpoint(server.listen.mta_auth, base)},
      {"mta.policy", endpoint(server.listen.mta_policy, base)},
      {"mta.lookup", endpoint(server.listen.mta_lookup, base)},
      {"mta.networks", each(one_more_network(server.mta_networks))},
      {"admin.listen", endpoint(server.listen.admin, base)},
      {"admin.tls", truth(server.admin.uses_tls)},
      {"admin.socket", socket_path(server.admin.socket, base)},
      {"admin.token_file", path(server.admin.token_file, base)},
      {"admin.support_token_file", path(server.admin.support_token_file, base)},
      {"admin.read_token_file", path(server.admin.read_token_file, base)},
      {"admin.console_login_seconds", seconds(server.admin.console_login_time, 1)},
      {"admin.interval_seconds", seconds(server.admin.interval, 1)},
      {"admin.drain_seconds", seconds(settings.drain, 0)},
      {"undo.days", days(server.limits.undo_time, 0)},
      {"undo.min_free_bytes", bytes(server.undo.min_free_bytes, 0, 1LL << 50)},
      {"undo.poll_seconds", seconds(server.undo.poll, 1)},
      {"history.days", days(server.limits.history_time, 1)},
      {"uploads.lifetime_seconds", seconds(server.uploads.lifetime, 1, as_good_as_forever)},
      {"uploads.per_account", number(server.uploads.per_account, 1, 1000)},
      {"uploads.bytes_per_account", bytes(server.uploads.bytes_per_account, 1, 1LL << 40)},
      {"uploads.poll_seconds", seconds(server.uploads.poll, 1)},
      {"limits.message_bytes", bytes(server.max_message_bytes, 1, max_message_limit)},
      {"limits.connections", number(server.max_connections, 1, 1'000'000)},
  };
}

Result<toml::table> parse(const std::string& path) {
  try {
    return toml::parse_file(path);
  } catch (const toml::parse_error& error) {
    const auto line = error.source().begin.line;
    return fail(Errc::invalid,
                fmt::format("{}{}", line > 0 ? fmt::format("line {}: ", line) : "", error.description()));
  }
}

// See server::take_live_settings().
bool is_live(std::string_view key) {
  if (key == "sieve.listen" || key == "sieve.url") return false;
  return std::ranges::any_of(
      std::array{"auth.", "mailboxes", "retention", "tls", "mta.networks", "lmtp.client_ca_file",
                 "lmtp.quota_grace_percent", "imap.allow_remote_plaintext", "imap.proxy_networks",
                 "imap.keepalive_seconds", "limits.connections_per_", "limits.login_seconds",
                 "limits.idle_seconds", "pop3.proxy_networks", "sieve."},
      [&](const char* start) { return key.starts_with(start); });
}

Result<void> read(const std::string& path, Settings& settings) {
  const fs::path base = fs::path(path).parent_path();
  Keys keys = keys_of(settings, base);
  keys.merge(auth_keys_of(settings, base));
  keys.merge(upkeep_keys_of(settings.server));
  const auto filtering = std::make_shared<delivery::FilterOptions>(*settings.server.filtering);
  settings.server.filtering = filtering;
  keys.merge(sieve_keys_of(*filtering, base));
  const toml::table table = TRY(parse(path));
  TRY(apply_table(table, "", keys));
  for (const auto& [key, setter] : keys) {
    if (!is_live(key)) settings.fixed_values[key] = (std::ostringstream() << table.at_path(key)).str();
  }
  TRY(open_user_sources(settings));
  TRY(check_site_scripts(*filtering, settings.server.learning));
  if (const imap::Options& imap = settings.server.imap; imap.shared_prefix == imap.public_prefix ||
                                                        imap.shared_prefix == access::public_root ||
                                                        imap.public_prefix == access::shared_root)
    return fail(Errc::invalid, "imap.shared_prefix and imap.public_prefix must not be taken for each other");
  if (settings.uses_ceph() && !settings.embedded.directory.empty()) {
    return fail(Errc::invalid, "set either embedded.directory or ceph.conf, not both");
  }
  if (!settings.embedded.directory.empty() && !settings.ceph.system_pool.empty())
    return fail(Errc::invalid, "only a store on Ceph has a system pool; the embedded store needs none");
  if (settings.server.search.text.one_typo_from > settings.server.search.text.two_typos_from)
    return fail(Errc::invalid, "search.typos.one_from must not be more than search.typos.two_from");
  return {};
}

}  // namespace

Result<void> read_config_file(const std::string& path, Settings& settings) {
  settings.has_file = true;
  const Result<void> done = read(path, settings);
  return done ? done : fail(path, done.error());
}

}  // namespace restante::program
