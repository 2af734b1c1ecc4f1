// RFC 5464.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/access/annotations.h"
#include "core/access/hierarchy.h"
#include "core/imap/commands/commands.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/wire/imap_text.h"

namespace restante::imap {
namespace {

constexpr const char* use_entry = "/private/specialuse";
constexpr std::size_t max_entries_asked = 256;

struct Reach {
  std::uint64_t max_size = UINT64_MAX;
  std::uint64_t depth = 0;
};

Result<void> read_options(wire::ImapReader& input, Reach& options) {
  TRY(input.list([&]() -> Result<void> {
    const std::string name = TRY(input.name());
    TRY(input.expect(' '));
    const std::uint64_t value =
        name == "DEPTH" && input.take_word("infinity") ? UINT64_MAX : TRY(input.number());
    if (name != "MAXSIZE" && (name != "DEPTH" || (value > 1 && value != UINT64_MAX))) {
      return fail(Errc::invalid, "Expected MAXSIZE, or a DEPTH of 0, 1 or infinity");
    }
    (name == "DEPTH" ? options.depth : options.max_size) = value;
    return {};
  }));
  return input.expect(' ');
}

// None for the server.
Result<std::optional<access::Mailbox>> read_subject(Session& session) {
  const std::string given = TRY(session.input.astring());
  TRY(session.input.expect(' '));
  if (given.empty()) return std::nullopt;
  return TRY(access::find_mailbox(session.principal(), TRY(session.naming().name_of(given)),
                                  access::Action::annotate));
}

const access::Mailbox* or_null(const std::optional<access::Mailbox>& mailbox) {
  return mailbox ? &*mailbox : nullptr;
}

Result<std::string> read_entry_name(wire::ImapReader& input) {
  std::string name = to_lower(TRY(input.astring()));
  if (!mail::is_at_or_under(name, "/private") && !mail::is_at_or_under(name, "/shared")) {
    return fail(Errc::invalid, "An entry is named like /shared/comment or /private/comment");
  }
  return name;
}

Result<mail::Annotations> read_all(Session& session, const std::optional<access::Mailbox>& mailbox) {
  mail::Annotations all = TRY(access::read_annotations(session.principal(), or_null(mailbox)));
  if (!mailbox || !mailbox->is_own) return all;
  for (const access::ListedMailbox& listed : TRY(access::list_mailboxes(session.principal(), true))) {
    if (listed.ref == mailbox->ref && !listed.entry.uses.empty())
      all[use_entry] = fmt::format("\\{}", fmt::join(listed.entry.uses, " \\"));
  }
  return all;
}

std::string value_text(const std::string& value) {
  return value.contains('\0') ? fmt::format("~{{{}}}\r\n{}", value.size(), value) : wire::imap_string(value);
}

Result<std::set<std::string>> uses_in(std::string_view attributes) {
  std::set<std::string> uses;
  while (!attributes.empty()) uses.insert(TRY(special_use_named(take_until(attributes, ' '))));
  return uses;
}

}  // namespace

Reply get_metadata(Session& session) {
  wire::ImapReader& input = session.input;
  Reach options;
  TRY(input.expect(' '));
  if (input.peek() == '(') TRY(read_options(input, options));
  const std::optional<access::Mailbox> mailbox = TRY(read_subject(session));
  // The RFC's examples have the options here, and some clients follow them.
  if (input.looks_at("(MAXSIZE ") || input.looks_at("(DEPTH ")) TRY(read_options(input, options));
  std::set<std::string> asked;
  TRY(input.one_or_list([&]() -> Result<void> {
    asked.insert(TRY(read_entry_name(input)));
    return asked.size() > max_entries_asked ? fail(Errc::too_large, "Too many entries") : Result<void>();
  }));
  TRY(input.end_command());

  const mail::Annotations all = TRY(read_all(session, mailbox));
  std::string found;
  std::size_t longest_left_out = 0;
  for (const auto& [name, value] : all) {
    const auto covers = [&, &entry = name](const std::string& top) {
      return mail::is_at_or_under(entry, top) &&
             std::cmp_less_equal(std::ranges::count(entry.substr(top.size()), '/'), options.depth);
    };
    if (std::ranges::none_of(asked, covers)) continue;
    if (value.size() > options.max_size) longest_left_out = std::max(longest_left_out, value.size());
    if (value.size() <= options.max_size)
      found += fmt::format(" {} {}", wire::imap_astring(name), value_text(value));
  }
  for (const std::string& name : asked) {
    if (options.depth == 0 && !all.contains(name)) found += " " + wire::imap_astring(name) + " NIL";
  }
  if (!found.empty())
    TRY(session.untagged(fmt::format(
        "METADATA {} ({})", mailbox ? session.naming().show(mailbox->name) : R"("")", found.substr(1))));
  return longest_left_out == 0 ? "OK Done"
                               : fmt::format("OK [METADATA LONGENTRIES {}] Done", longest_left_out);
}

Reply set_metadata(Session& session) {
  wire::ImapReader& input = session.input;
  TRY(input.expect(' '));
  const std::optional<access::Mailbox> mailbox = TRY(read_subject(session));
  mail::AnnotationChanges changes;
  TRY(input.list([&]() -> Result<void> {
    const std::string name = TRY(read_entry_name(input));
    TRY(input.expect(' '));
    std::optional<std::string> value = TRY(input.nstring());
    TRY(access::check_annotation(session.principal(), or_null(mailbox), name, value));
    changes[name] = std::move(value);
    return {};
  }));
  TRY(input.end_command());

  std::optional<std::set<std::string>> uses;
  if (mailbox && mailbox->is_own && changes.contains(use_entry))
    uses = TRY(uses_in(changes.extract(use_entry).mapped().value_or("")));
  TRY(access::set_annotations(session.principal(), or_null(mailbox), changes));
  // Last, as nothing in it can be refused.
  if (uses) TRY(access::set_uses(session.principal(), *mailbox, *uses));
  return "OK Done";
}

}  // namespace restante::imap
