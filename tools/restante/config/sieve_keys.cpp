#include "tools/restante/config/sieve_keys.h"

#include <fmt/format.h>

#include <ranges>

#include "core/access/catalog.h"
#include "core/sieve/addresses.h"
#include "core/sieve/definition.h"
#include "core/sieve/header.h"
#include "tools/restante/config/script_files.h"

namespace restante::program {
namespace {

using delivery::SiteScript;

Result<SiteScript> load_site_script(const fs::path& file) {
  const sieve::Compiled compiled =
      sieve::compile(file.filename(), TRY(read_script_file(file)), sieve::Language::for_site());
  if (!compiled) return fail(Errc::invalid, file.string() + ", " + sieve::text_of(compiled.error()));
  return *compiled;
}

// By the names of its files NAME.sieve.
Result<std::map<std::string, SiteScript>> load_directory(const fs::path& directory) {
  std::map<std::string, SiteScript> scripts;
  std::error_code error;
  for (fs::directory_iterator it(directory, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    const fs::path& file = it->path();
    if (file.extension() == ".sieve" && !file.filename().string().starts_with('.'))
      scripts[file.stem()] = TRY(load_site_script(file));
  }
  if (error) return fail(Errc::invalid, directory.string() + ": " + error.message());
  return scripts;
}

Setter site_script(SiteScript& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    target = TRY(load_site_script(base / TRY(text_of(node))));
    return {};
  };
}

Setter more_site_scripts(std::vector<SiteScript>& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    const fs::path named = base / TRY(text_of(node));
    std::error_code ignored;
    if (!fs::is_directory(named, ignored)) return site_script(target.emplace_back(), base)(node);
    for (const auto& [name, script] : TRY(load_directory(named))) target.push_back(script);
    return {};
  };
}

Setter script_directory(std::map<std::string, SiteScript>& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    target = TRY(load_directory(base / TRY(text_of(node))));
    return {};
  };
}

Setter one_more_cause(std::set<access::MailEvent::Cause>& target) {
  return [&target](const toml::node& node) -> Result<void> {
    using enum access::MailEvent::Cause;
    const std::map<std::string, access::MailEvent::Cause> causes{
        {"APPEND", append}, {"COPY", copy}, {"FLAG", flag}};
    const auto cause = causes.find(to_upper(TRY(text_of(node))));
    if (cause == causes.end()) return fail(Errc::invalid, R"(expected "APPEND", "COPY" or "FLAG")");
    target.insert(cause->second);
    return {};
  };
}

Setter mailbox_pattern(std::string& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target = TRY(text_of(node));
    const auto is_named = [&](const char* use) { return equals_ignoring_case(target.substr(1), use); };
    if (!target.starts_with('\\') || std::ranges::any_of(access::special_uses, is_named)) return {};
    return fail(Errc::invalid, fmt::format("expected one of the special uses \\{}",
                                           fmt::join(access::special_uses, ", \\")));
  };
}

Setter one_more_imap_rule(std::vector<delivery::ImapRule>& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    delivery::ImapRule& rule = target.emplace_back();
    const Keys keys{{"mailbox", mailbox_pattern(rule.mailbox)},
                    {"from", mailbox_pattern(rule.from)},
                    {"causes", each(one_more_cause(rule.causes))},
                    {"before", site_script(rule.before, base)},
                    {"after", site_script(rule.after, base)}};
    if (node.is_table()) TRY(apply_table(*node.as_table(), "", keys));
    return rule.before || rule.after ? Result<void>()
                                     : fail(Errc::invalid, "expected a section with the key before or after");
  };
}

Setter envelope_sender(sieve::Sender& target) {
  return [&target](const toml::node& node) -> Result<void> {
    using enum sieve::Sender::Kind;
    const std::map<std::string, sieve::Sender::Kind> kinds{{"original", original},
                                                           {"recipient", recipient},
                                                           {"original_recipient", original_recipient},
                                                           {"account", account},
                                                           {"none", fixed}};
    const std::string word = TRY(text_of(node));
    const Result<sieve::Address> address = sieve::parse_address(word);
    if (!address && !kinds.contains(word))
      return fail(Errc::invalid,
                  fmt::format("expected an address, or one of {}", fmt::join(std::views::keys(kinds), ", ")));
    target = address ? sieve::Sender{fixed, address->spec()} : sieve::Sender{kinds.at(word)};
    return {};
  };
}

Setter sieve_url(std::string& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target = TRY(text_of(node));
    if (target.starts_with("sieve://") && is_ascii(target) &&
        target.find_first_of(" ()[]{%*\"\\") == std::string::npos)
      return {};
    return fail(Errc::invalid, R"(expected a URL such as "sieve://mail.example.org")");
  };
}

Setter regular_expression(std::string& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target = TRY(text_of(node));
    if (TRY(sieve::Regex::compile(target, false)).group_count() > 0) return {};
    return fail(Errc::invalid, "expected parentheses around the part that is the verdict");
  };
}

Setter field_name(std::string& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target = TRY(text_of(node));
    return sieve::is_field_name(target) ? Result<void>()
                                        : fail(Errc::invalid, "expected a field's name, without its colon");
  };
}

Setter positive_decimal(double& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target = node.value_or(0.0);
    return target > 0 ? Result<void>() : fail(Errc::invalid, "expected a number above 0");
  };
}

Setter results_by_word(std::map<std::string, std::uint32_t>& target, std::int64_t worst) {
  return [&target, worst](const toml::node& node) -> Result<void> {
    if (!node.is_table()) return fail(Errc::invalid, "expected a table such as {Clean = 1, Infected = 5}");
    for (const auto& [word, result] : *node.as_table())
      TRY(number(target[std::string(word.str())], 0, worst)(result));
    return {};
  };
}

Keys score_keys(const std::string& prefix, sieve::Score& score, std::int64_t worst) {
  return {{prefix + "field", field_name(score.verdict.field)},
          {prefix + "pattern", regular_expression(score.verdict.pattern)},
          {prefix + "count_characters", truth(score.counts_characters)},
          {prefix + "highest", positive_decimal(score.highest)},
          {prefix + "highest_field", field_name(score.highest_place.field)},
          {prefix + "highest_pattern", regular_expression(score.highest_place.pattern)},
          {prefix + "words", results_by_word(score.words, worst)}};
}

Result<void> check_names_in(const sieve::Script& script, const std::vector<sieve::Node>& commands,
                            const delivery::FilterOptions& options, const jobs::learning::Options& learning) {
  for (const sieve::Node& node : commands) {
    TRY(check_names_in(script, node.block, options, learning));
    const auto lacks = [&](const char* key, const auto& known) -> Result<void> {
      const std::string& name = node.arguments.front().constant();
      if (known.contains(name)) return {};
      return fail(Errc::invalid,
                  fmt::format("{}, {}: {} has no {:?}", script.name, node.position.text(), key, name));
    };
    const std::string_view command = node.definition == nullptr ? "" : node.definition->name;
    if (command == "pipe") TRY(lacks("learning.programs", learning.programs));
    if (command == "include" && node.has("global") && !node.has("optional"))
      TRY(lacks("sieve.global_directory", options.global));
  }
  return {};
}

}  // namespace

Keys sieve_keys_of(delivery::FilterOptions& options, const fs::path& base) {
  sieve::Options& language = options.language;
  Keys keys{
      {"sieve.before", each(more_site_scripts(options.before, base))},
      {"sieve.after", each(more_site_scripts(options.after, base))},
      {"sieve.default", site_script(options.fallback, base)},
      {"sieve.global_directory", script_directory(options.global, base)},
      {"sieve.imap", each(one_more_imap_rule(options.imap_rules, base))},
      {"sieve.url", sieve_url(options.url)},
      {"sieve.file_by_detail", truth(options.files_by_detail)},
      {"sieve.create_mailboxes", truth(options.creates_mailboxes)},
      {"sieve.any_sender", truth(options.allows_any_sender)},
      {"sieve.redirects_per_mail", number(language.redirects_per_mail, 0, sieve::max_actions)},
      {"sieve.redirects_per_day", number(options.redirects_per_day, 0, 1'000'000)},
      {"sieve.redirect_sender", envelope_sender(language.redirect_sender)},
      {"sieve.notify_sender",
       [&language](const toml::node& node) {
         return envelope_sender(language.notify_sender.emplace())(node);
       }},
      {"sieve.detail_delimiters", text(language.detail_delimiters)},
      {"sieve.original_recipient_field", field_name(language.original_recipient_field)},
      {"sieve.vacation.for_original_recipient", truth(language.vacation_for_original_recipient)},
      {"sieve.notified_per_mail", number(language.notified_per_mail, 0, 100)},
      {"sieve.forbid_add", each(one_more_text(language.fields_not_added))},
      {"sieve.forbid_delete", each(one_more_text(language.fields_not_deleted))},
      {"sieve.variable_bytes", bytes(language.variable_bytes, 4000, 16 << 10)},
      {"sieve.subject_characters", number(language.subject_characters, 10, 1000)},
      {"sieve.vacation.subject", text(language.vacation_subject)},
      {"sieve.vacation.plain_subject", text(language.vacation_plain_subject)},
      {"sieve.vacation.to", one_of(language.vacation_names_author, "envelope", "header")},
      {"sieve.vacation.replies_per_day", number(options.replies_per_day, 0, 1'000'000)},
      {"sieve.vacation.shortest_seconds", number(language.shortest_vacation, 0, 31'536'000)},
      {"sieve.vacation.check_recipient", truth(language.vacation_needs_address)},
      {"sieve.vacation.sender", one_of(language.vacation_from_recipient, "none", "recipient")},
  };
  keys.merge(score_keys("sieve.spamtest.", language.spam, 10));
  keys.merge(score_keys("sieve.virustest.", language.virus, 5));
  return keys;
}

Result<void> check_site_scripts(const delivery::FilterOptions& options,
                                const jobs::learning::Options& learning) {
  std::vector<SiteScript> all = options.before;
  all.insert(all.end(), options.after.begin(), options.after.end());
  all.push_back(options.fallback);
  for (const auto& [name, script] : options.global) all.push_back(script);
  for (const delivery::ImapRule& rule : options.imap_rules) all.insert(all.end(), {rule.before, rule.after});
  for (const SiteScript& script : all) {
    if (script) TRY(check_names_in(*script, script->commands, options, learning));
  }
  return {};
}

}  // namespace restante::program
