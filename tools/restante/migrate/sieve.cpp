// Pigeonhole's settings, and the site's scripts.

#include <fmt/format.h>

#include <filesystem>

#include "core/auth/sources/profile.h"
#include "core/sieve/definition.h"
#include "core/sieve/options.h"
#include "io/text.h"
#include "tools/restante/config/script_files.h"
#include "tools/restante/migrate/translation.h"

namespace restante::program {
namespace {

struct Counterpart {
  enum class Form : std::uint8_t { text, number, truth, falsehood };

  const char* theirs;
  const char* ours;
  Form form = Form::text;
};

constexpr std::array<Counterpart, 10> counterparts{{
    {"lda_mailbox_autocreate", "sieve.create_mailboxes", Counterpart::Form::truth},
    {"lmtp_save_to_detail_mailbox", "sieve.file_by_detail", Counterpart::Form::truth},
    {"lda_original_recipient_header", "sieve.original_recipient_field"},
    {"plugin/imapsieve_url", "sieve.url"},
    {"plugin/sieve_max_redirects", "sieve.redirects_per_mail", Counterpart::Form::number},
    {"plugin/sieve_vacation_default_subject", "sieve.vacation.plain_subject"},
    {"plugin/sieve_vacation_dont_check_recipient", "sieve.vacation.check_recipient",
     Counterpart::Form::falsehood},
    {"plugin/sieve_vacation_use_original_recipient", "sieve.vacation.for_original_recipient",
     Counterpart::Form::truth},
    {"plugin/sieve_editheader_forbid_add", "sieve.forbid_add"},
    {"plugin/sieve_editheader_forbid_delete", "sieve.forbid_delete"},
}};

void add_counterpart(Translation& it, const Counterpart& one) {
  using enum Counterpart::Form;
  const std::string value = it.dovecot.delivery().get(one.theirs);
  const std::optional<std::uint32_t> count = parse_number<std::uint32_t>(value);
  if ((one.form == number && (!count || *count > sieve::max_actions)) ||
      (one.form == text && value.contains(' ') && std::string_view(one.ours).contains("forbid")))
    return;
  it.taken.insert(one.theirs);
  if (one.form == text) it.config.set_text(one.ours, value);
  if (one.form == number) it.config.set_value(one.ours, std::to_string(count.value_or(0)));
  if (one.form != text && value == "yes") it.config.set_value(one.ours, one.form == truth ? "true" : "false");
}

void add_senders(Translation& it) {
  const std::map<std::string, std::string> names{{"sender", "original"},
                                                 {"orig_recipient", "original_recipient"},
                                                 {"user_email", "account"},
                                                 {"recipient", "recipient"},
                                                 {"<>", "none"}};
  for (const auto& [theirs, ours] :
       {std::pair("plugin/sieve_redirect_envelope_from", "sieve.redirect_sender"),
        {"plugin/sieve_notify_mailto_envelope_from", "sieve.notify_sender"}}) {
    const std::string value = it.dovecot.delivery().get(theirs);
    if (names.contains(value) || value.starts_with('<'))
      it.config.set_text(ours,
                         names.contains(it.take(it.dovecot.delivery(), theirs)) ? names.at(value) : value);
  }
  if (it.take(it.dovecot.delivery(), "plugin/sieve_vacation_send_from_recipient") == "yes")
    it.config.set_text("sieve.vacation.sender", "recipient");
  const std::string relay = it.take(it.dovecot.delivery(), "submission_host");
  it.config.set_text("submission.relay",
                     relay.empty() ? "127.0.0.1:25" : relay + (relay.contains(':') ? "" : ":25"),
                     "For redirects and vacation replies.");
  if (it.take(it.dovecot.delivery(), "submission_ssl") == "no") it.config.set_text("submission.tls", "none");
}

std::vector<std::filesystem::path> files_in(const std::string& directory) {
  std::vector<std::filesystem::path> files;
  std::error_code error;
  for (std::filesystem::directory_iterator it(directory, error);
       !error && it != std::filesystem::directory_iterator(); it.increment(error))
    files.push_back(it->path());
  std::ranges::sort(files);
  return files;
}

Result<void> check_site_script(const std::string& path) {
  const sieve::Compiled compiled =
      sieve::compile(path, TRY(read_script_file(path)), sieve::Language::for_site());
  return compiled ? Result<void>() : fail(Errc::invalid, path + ", " + compiled.error().front().text());
}

Result<void> check_site_scripts_at(const std::string& path) {
  if (!path.starts_with('/') || path.contains('%'))
    return fail(Errc::invalid, path + " is not one file or directory for all users");
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return check_site_script(path);
  for (const std::filesystem::path& file : files_in(path)) {
    if (file.extension() == ".sieve") TRY(check_site_script(file));
  }
  return {};
}

// Empty unless all that is there runs here, since one fault in them would stop every command.
std::string usable_scripts(Translation& it, const migrate::dovecot::Settings& settings,
                           const std::string& key) {
  const std::string location = it.take(settings, "plugin/" + key);
  std::string_view rest = location;
  take_prefix(rest, "file:");
  std::string path(take_until(rest, ';'));
  if (path.empty()) return "";
  const Result<void> usable = check_site_scripts_at(path);
  if (!usable) it.gaps.push_back(fmt::format("{}: {}", key, usable.error().message));
  return usable ? path : "";
}

void add_site_scripts(Translation& it) {
  const migrate::dovecot::Settings& settings = it.dovecot.delivery();
  for (const std::string when : {"before", "after"}) {
    std::vector<std::string> paths;
    for (std::size_t number = 1; number <= settings.numbered("plugin/sieve_" + when).size(); ++number)
      paths.push_back(
          usable_scripts(it, settings, "sieve_" + when + (number == 1 ? "" : std::to_string(number))));
    std::erase(paths, "");
    if (!paths.empty()) it.config.set_value("sieve." + when, toml_list(paths));
  }
  const auto either = [&](const std::string& key, const std::string& older) {
    return usable_scripts(it, settings, settings.get("plugin/" + key).empty() ? older : key);
  };
  it.config.set_text("sieve.default", either("sieve_default", "sieve_global_path"));
  it.config.set_text("sieve.global_directory", either("sieve_global", "sieve_global_dir"));
}

void add_imap_rules(Translation& it) {
  const migrate::dovecot::Settings& settings = it.dovecot.imap();
  for (int number = 1;; ++number) {
    const std::string stem = fmt::format("imapsieve_mailbox{}_", number);
    std::map<std::string, std::string> rule{{"mailbox", it.take("plugin/" + stem + "name")},
                                            {"from", it.take("plugin/" + stem + "from")}};
    if (rule["mailbox"].empty()) return;
    for (const char* when : {"before", "after"}) rule[when] = usable_scripts(it, settings, stem + when);
    const std::vector<std::string> causes = auth::split_list(it.take("plugin/" + stem + "causes"));
    if (rule["before"].empty() && rule["after"].empty()) continue;
    it.config.add_section("[[sieve.imap]]");
    for (const auto& [key, value] : rule) {
      if (!value.empty()) it.config.add_line("[[sieve.imap]]", key + " = " + toml_string(value));
    }
    if (!causes.empty()) it.config.add_line("[[sieve.imap]]", "causes = " + toml_list(causes));
  }
}

}  // namespace

void translate_sieve(Translation& it) {
  add_site_scripts(it);
  for (const Counterpart& one : counterparts) add_counterpart(it, one);
  // It is named too, since only "+" begins a detail in the address that takes the mail.
  if (const std::string delimiters = it.dovecot.delivery().get("recipient_delimiter"); delimiters != "+")
    it.config.set_text("sieve.detail_delimiters", delimiters);
  add_senders(it);
  add_imap_rules(it);
  for (const std::filesystem::path& program : files_in(it.take("plugin/sieve_pipe_bin_dir"))) {
    std::error_code ignored;
    if ((std::filesystem::status(program, ignored).permissions() & std::filesystem::perms::owner_exec) !=
        std::filesystem::perms::none)
      it.config.add_line("[learning.programs]",
                         toml_string(program.filename()) + " = " + toml_list({program}));
  }
}

}  // namespace restante::program
