// The actions that give the message to someone else: redirect, reject (RFC 5429) and pipe.

#include "core/sieve/addresses.h"
#include "core/sieve/language/language.h"
#include "core/sieve/language/replies.h"

namespace restante::sieve {
namespace {

constexpr std::size_t most_hops = 50;
constexpr std::size_t most_program_words = 64;
constexpr std::size_t most_word_bytes = 4096;

// It goes by the header as it has arrived, which no script can change.
bool is_in_loop(const Run& run) {
  const Header& header = *run.message.header();
  const auto names_us = [&](const Header::Field& field) {
    return equals_ignoring_case(field.value(), run.situation.recipient) ||
           equals_ignoring_case(field.value(), run.situation.account);
  };
  return header.all("Received").size() > most_hops ||
         std::ranges::any_of(header.all(redirect_field), names_us);
}

Result<void> run_redirect(Run& run, const Node& node) {
  const Situation& situation = run.situation;
  const Address to = TRY(parse_address(TRY(run.text(node.arguments.front()))));
  TRY(run.work.spend(4 * run.message.header()->bytes().size()));
  Action action{.kind = Action::Kind::redirect, .recipients = {to.spec()}};
  action.sender = envelope_sender(situation, run.options.redirect_sender);
  if (!situation.is_imap_event && is_in_loop(run)) action.withheld = "the message is in a loop";
  run.keeps = run.keeps && node.has("copy");
  return run.add(node, std::move(action));
}

Result<void> run_reject(Run& run, const Node& node) {
  std::string reason = TRY(run.text(node.arguments.front()));
  run.keeps = false;
  return run.add(node, {.kind = Action::Kind::reject, .text = std::move(reason)});
}

Result<void> run_pipe(Run& run, const Node& node) {
  std::vector<std::string> program = TRY(run.texts(node.arguments.back()));
  program.insert(program.begin(), node.arguments.front().constant());
  const auto is_word = [](const std::string& it) {
    return it.size() <= most_word_bytes && !it.contains('\0');
  };
  if (program.size() > most_program_words || !std::ranges::all_of(program, is_word))
    return fail(Errc::invalid, "a program takes at most 63 arguments of 4096 bytes, and no NUL byte");
  return run.add(node, {.kind = Action::Kind::pipe, .program = std::move(program)});
}

// The queue of a program is no place for the only copy: no backup has it, and its jobs can die.
Result<void> check_pipe(const Node& node, const Scope& /*scope*/) {
  if (node.has("copy")) return {};
  return fail(Errc::invalid, "pipe needs :copy; add discard if the message is not to be kept");
}

}  // namespace

Result<void> check_address(std::string_view text) { return without_value(parse_address(text)); }

Definitions handover_definitions() {
  const Tags copy{{"copy", {}, "copy"}};
  return {
      {.name = "redirect",
       .tags = copy,
       .parameters = {a_string_with(check_address)},
       .command = run_redirect},
      {.name = "reject", .capability = "reject", .parameters = {a_string}, .command = run_reject},
      {.name = "ereject", .capability = "ereject", .parameters = {a_string}, .command = run_reject},
      {.name = "pipe",
       .capability = "vnd.dovecot.pipe",
       .tags = copy + Tags{{"try"}},
       .parameters = {a_constant(), a_list},
       .command = run_pipe,
       .check = check_pipe,
       .optional = 1},
  };
}

}  // namespace restante::sieve
