// RFC 5464.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/imap/commands.h"
#include "core/mail/annotations.h"
#include "core/mail/mailbox_name.h"
#include "core/mail/settings.h"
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
Result<std::optional<Box>> read_subject(Session& session) {
  const std::string given = TRY(session.input.astring());
  TRY(session.input.expect(' '));
  if (given.empty()) return std::nullopt;
  Box box = TRY(find_box(session, TRY(session.naming().name_of(given)), "l"));
  if (std::ranges::none_of(std::string_view("rswip"), [&](char right) { return box.rights.has(right); }))
    return no_permission();
  return box;
}

std::optional<mail::MailboxRef> ref_of(const std::optional<Box>& box) {
  return box ? std::optional(box->ref) : std::nullopt;
}

Result<std::string> read_entry_name(wire::ImapReader& input) {
  std::string name = to_lower(TRY(input.astring()));
  if (!mail::is_at_or_under(name, "/private") && !mail::is_at_or_under(name, "/shared")) {
    return fail(Errc::invalid, "An entry is named like /shared/comment or /private/comment");
  }
  return name;
}

Result<mail::Annotations> read_all(Session& session, const std::optional<Box>& box) {
  mail::Annotations all = TRY(read_annotations(session.context(), session.account->id(), ref_of(box)));
  if (!box || !is_personal(box->name)) return all;
  for (const ListedBox& listed : TRY(list_boxes(session, true))) {
    if (listed.ref == box->ref && !listed.entry.uses.empty())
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
  const std::optional<Box> box = TRY(read_subject(session));
  // The RFC's examples have the options here, and some clients follow them.
  if (input.looks_at("(MAXSIZE ") || input.looks_at("(DEPTH ")) TRY(read_options(input, options));
  std::set<std::string> asked;
  TRY(input.one_or_list([&]() -> Result<void> {
    asked.insert(TRY(read_entry_name(input)));
    return asked.size() > max_entries_asked ? fail(Errc::too_large, "Too many entries") : Result<void>();
  }));
  TRY(input.end_command());

  const mail::Annotations all = TRY(read_all(session, box));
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
    TRY(session.untagged(
        fmt::format("METADATA {} ({})", box ? session.naming().show(box->name) : R"("")", found.substr(1))));
  return longest_left_out == 0 ? "OK Done"
                               : fmt::format("OK [METADATA LONGENTRIES {}] Done", longest_left_out);
}

Reply set_metadata(Session& session) {
  wire::ImapReader& input = session.input;
  TRY(input.expect(' '));
  const std::optional<Box> box = TRY(read_subject(session));
  mail::AnnotationChanges changes;
  TRY(input.list([&]() -> Result<void> {
    const std::string name = TRY(read_entry_name(input));
    TRY(input.expect(' '));
    std::optional<std::string> value = TRY(input.nstring());
    if (name.starts_with("/shared") && !(box ? box->rights.has('w') : session.login->is_master))
      return no_permission();
    if (value && value->size() > mail::max_annotation_bytes / 2)
      return refuse(fmt::format("[METADATA MAXSIZE {}] Too long", mail::max_annotation_bytes / 2));
    changes[name] = std::move(value);
    return {};
  }));
  TRY(input.end_command());

  std::optional<std::set<std::string>> uses;
  if (box && is_personal(box->name) && changes.contains(use_entry))
    uses = TRY(uses_in(changes.extract(use_entry).mapped().value_or("")));
  const Result<void> done = set_annotations(session.context(), session.account->id(), ref_of(box), changes);
  if (failed_with(done, Errc::too_large)) return "NO [METADATA TOOMANY] Too much metadata";
  TRY(done);
  if (uses) TRY(set_uses(*session.account, box->ref.id, *uses));  // Last, as nothing in it can be refused.
  return "OK Done";
}

}  // namespace restante::imap
