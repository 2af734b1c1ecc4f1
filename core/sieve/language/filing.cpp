// Keep, discard and fileinto, with mailbox, special-use and mailboxid (RFC 5490, 8579 and 9042).

#include "core/sieve/language/language.h"
#include "core/wire/imap_text.h"

namespace restante::sieve {
namespace {

Result<void> check_mailbox(std::string_view name) {
  if (!name.empty() && wire::is_utf8(name)) return {};
  return fail(Errc::invalid, shown(name) + " is no name of a mailbox");
}

Result<void> check_special_use(std::string_view use) {
  if (use.starts_with('\\') && is_identifier(use.substr(1))) return {};
  return fail(Errc::invalid, shown(use) + R"( is no special use such as "\\Junk")");
}

Result<std::vector<std::string>> flags_for(Run& run, const Node& node, std::vector<std::string> usual) {
  return node.has("flags") ? flags_in(TRY(run.texts(*node.tag("flags")))) : std::move(usual);
}

Result<void> run_keep(Run& run, const Node& node) {
  Filing filing;
  filing.flags = TRY(flags_for(run, node, run.flags));
  return run.add(node, {.filing = std::move(filing)});
}

Result<void> run_discard(Run& run, const Node& node) {
  run.keeps = false;
  return run.add(node, {.kind = Action::Kind::discard});
}

Result<void> run_fileinto(Run& run, const Node& node) {
  run.keeps = run.keeps && node.has("copy");
  Filing filing = TRY(filing_of(run, node, node.arguments.front(), run.flags));
  return run.add(node, {.kind = Action::Kind::fileinto, .filing = std::move(filing)});
}

// Whether there is a mailbox for each text of the last argument.
template <std::string Filing::* Property>
Result<bool> test_mailboxes(Run& run, const Node& node) {
  Filing wanted;
  if (node.arguments.size() > 1 && !node.arguments.front().texts.empty())
    wanted.mailbox = TRY(run.text(node.arguments.front()));
  for (std::string& text : TRY(run.texts(node.arguments.back()))) {
    TRY(run.work.spend(Work::question));
    if (text.empty()) return false;
    wanted.*Property = std::move(text);
    if (!TRY(run.host.has_mailbox(wanted))) return false;
  }
  return true;
}

}  // namespace

Tags filing_tags(std::string_view companion) {
  return {{"flags", a_list, "imap4flags", "", companion},
          {"create", {}, "mailbox", "", companion},
          {"specialuse", a_string_with(check_special_use), "special-use", "mailbox", companion},
          {"mailboxid", a_string, "mailboxid", "mailbox", companion}};
}

Result<Filing> filing_of(Run& run, const Node& node, const Value& mailbox,
                         std::vector<std::string> usual_flags) {
  Filing filing{.creates = node.has("create")};
  filing.mailbox = TRY(run.text(mailbox));
  TRY(check_mailbox(filing.mailbox));
  filing.mailbox_id = TRY(run.tag_text(node, "mailboxid"));
  filing.special_use = TRY(run.tag_text(node, "specialuse"));
  filing.flags = TRY(flags_for(run, node, std::move(usual_flags)));
  return filing;
}

Definitions filing_definitions() {
  return {
      {.name = "keep", .tags = {{"flags", a_list, "imap4flags"}}, .command = run_keep},
      {.name = "discard", .command = run_discard},
      {.name = "fileinto",
       .capability = "fileinto",
       .tags = filing_tags("") + Tags{{"copy", {}, "copy"}},
       .parameters = {a_string},
       .command = run_fileinto},
      {.name = "mailboxexists",
       .capability = "mailbox",
       .parameters = {a_list},
       .test = test_mailboxes<&Filing::mailbox>},
      {.name = "mailboxidexists",
       .capability = "mailboxid",
       .parameters = {a_list},
       .test = test_mailboxes<&Filing::mailbox_id>},
      {.name = "specialuse_exists",
       .capability = "special-use",
       .parameters = {a_string, a_list_with(check_special_use)},
       .test = test_mailboxes<&Filing::special_use>,
       .optional = 0},
  };
}

}  // namespace restante::sieve
