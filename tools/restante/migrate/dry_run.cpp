#include "tools/restante/migrate/dry_run.h"

#include <fmt/format.h>

#include <iostream>

#include "core/migrate/settings.h"
#include "io/counted.h"
#include "tools/restante/commands/terminal.h"

namespace restante::program {
namespace {

// See "Moving a site" in docs/performance.md.
constexpr std::uint64_t usual_messages_per_second = 5000;
constexpr std::uint64_t usual_bytes_per_second = 50'000'000;

struct Totals {
  std::uint64_t accounts = 0;
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

Result<void> print_size(migrate::OldSite& site, const migrate::OldUser& user, const std::string& name,
                        transfer::remote::Scope scope, transfer::Report& report, Totals& totals) {
  const auto session = TRY(scope == transfer::remote::Scope::public_folders ? site.open_public_folders(user)
                                                                            : site.open(user));
  const migrate::Survey survey = TRY(migrate::Survey::take(site, user, *session, {scope, true}, report));
  if (survey.scripts) migrate::check_scripts(*survey.scripts, report);
  ++totals.accounts;
  totals.messages += survey.total("MESSAGES");
  totals.bytes += survey.total("SIZE");
  std::cout << fmt::format("{}\t{}\t{}\t{}\n", as_column(name), counted(survey.folders.size(), "folder"),
                           counted(survey.total("MESSAGES"), "message"), size_text(survey.total("SIZE")))
            << std::flush;
  return {};
}

void print_part(std::string_view heading, const std::vector<std::string>& lines) {
  std::cout << "\n== " << heading << " ==\n" << (lines.empty() ? "Nothing.\n" : "");
  for (const std::string& line : lines) std::cout << as_column(line) << '\n';
}

}  // namespace

Result<void> DryRun::print(const transfer::Spool<migrate::OldUser>& users, const Advice& advice) {
  using enum transfer::remote::Scope;
  Totals totals;
  const auto measure = [&](const migrate::OldUser& user, const std::string& name,
                           transfer::remote::Scope scope) {
    transfer::Report report{.on_remark = std::bind_front(&PrintedMove::hear, &printed, name)};
    report.accept("", print_size(site, user, name, scope, report, totals));
    if (const std::string obstacle = migrate::obstacle_of(user.login);
        scope == account_of_site && !obstacle.empty())
      report.notice("", "the password comes only from a source in the configuration: " + obstacle);
  };
  std::cout << "== Accounts ==\n";
  const Instant began = deadline_in(0s);
  if (reader_of_public_folders) measure(*reader_of_public_folders, "#public", public_folders);
  TRY(migrate::for_each_at_once<migrate::OldUser>(
      site, users, jobs, [&](const migrate::OldUser& it) { measure(it, it.name, account_of_site); }));
  const std::uint64_t copying =
      std::max((totals.messages / usual_messages_per_second) + (totals.bytes / usual_bytes_per_second),
               bytes_per_second == 0 ? 0 : totals.bytes / bytes_per_second);
  const auto expected =
      std::chrono::ceil<std::chrono::seconds>(deadline_in(0s) - began) + std::chrono::seconds(copying);
  std::cout << fmt::format("{} with {} ({}). The first run should take about {}.\n",
                           counted(totals.accounts, "account"), counted(totals.messages, "message"),
                           size_text(totals.bytes), about(expected));
  std::cout << "\n== Configuration ==\n" << advice.configuration;
  print_part("To change in Postfix", advice.for_postfix);
  print_part("Without a counterpart", advice.gaps);
  return {};
}

}  // namespace restante::program
