#include "core/jobs/learning/rules.h"

#include <algorithm>

namespace restante::jobs::learning {
namespace {

constexpr std::string_view placeholder = "{account}";

bool serves_as(const mail::MailboxEntry& mailbox, const char* use, const std::vector<std::string>& names) {
  return mailbox.uses.contains(use) || std::ranges::count(names, mailbox.name) > 0;
}

const std::vector<std::string>& program_for(const Options& options, Lesson lesson) {
  return lesson == Lesson::spam ? options.spam_program : options.ham_program;
}

// `word` is an argument as it is configured.
Result<void> check_name_in(std::string_view word, std::string_view name, bool may_be_option) {
  if (may_be_option && word.starts_with(placeholder) && name.starts_with('-'))
    return fail(
        Errc::invalid,
        R"(the program would take the account's name for an option; configure "--user={account}", or put "--" before it)");
  if (word.contains(placeholder) && word.contains('/') && (name.contains('/') || name == "." || name == ".."))
    return fail(Errc::invalid, "the account's name would lead the program to another directory");
  return {};
}

}  // namespace

std::optional<Lesson> lesson_of(const Options& options, const mail::MailboxEntry& from,
                                const mail::MailboxEntry& to) {
  const bool into_junk = serves_as(to, "Junk", options.junk_mailboxes);
  if (into_junk == serves_as(from, "Junk", options.junk_mailboxes)) return std::nullopt;
  if (!into_junk && serves_as(to, "Trash", options.trash_mailboxes)) return std::nullopt;
  const Lesson lesson = into_junk ? Lesson::spam : Lesson::ham;
  return program_for(options, lesson).empty() ? std::nullopt : std::optional(lesson);
}

Result<std::vector<std::string>> command_for(const Options& options, const Job& job,
                                             std::string_view account_name) {
  const bool is_pipe = !job.program.empty();
  if (is_pipe && !options.programs.contains(job.program.front()))
    return fail(Errc::invalid, "this server has no program " + job.program.front());
  std::vector<std::string> command =
      is_pipe ? options.programs.at(job.program.front()) : program_for(options, job.lesson);
  bool takes_options = true;
  // Not in the first word: a name never chooses the program.
  for (std::size_t i = 1; i < command.size(); ++i) {
    std::string& word = command[i];
    TRY(check_name_in(word, account_name, takes_options));
    takes_options = takes_options && word != "--";
    for (std::size_t at = word.find(placeholder); at != std::string::npos;
         at = word.find(placeholder, at + account_name.size())) {
      word.replace(at, placeholder.size(), account_name);
    }
  }
  if (is_pipe) command.insert(command.end(), job.program.begin() + 1, job.program.end());
  return command;
}

Duration delay_after(const Options& options, std::uint32_t failures) {
  Duration delay = options.first_delay;
  for (; failures > 1 && delay < options.longest_delay; --failures) delay *= 2;
  return std::min(delay, options.longest_delay);
}

}  // namespace restante::jobs::learning
