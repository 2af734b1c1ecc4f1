// RFC 5293.

#include <fmt/core.h>

#include "core/sieve/language/language.h"

namespace restante::sieve {
namespace {

constexpr std::size_t max_field_name_bytes = 76;

Result<void> check_field_name(std::string_view name) {
  if (is_field_name(name) && name.size() <= max_field_name_bytes) return {};
  return fail(Errc::invalid, shown(name) + " is no name of a header field");
}

// One that comes from the message is made to fit.
Result<void> check_field_value(const Node& node, const Scope& /*scope*/) {
  const std::string& value = node.arguments.back().constant();
  if (value.size() <= max_added_field_bytes && !value.contains('\0')) return {};
  return fail(Errc::invalid,
              fmt::format("a field's value has at most {} bytes, and no NUL", max_added_field_bytes));
}

bool is_forbidden(std::span<const std::string> fields, std::string_view name) {
  return !equals_ignoring_case(name, "Subject") &&
         std::ranges::any_of(fields, std::bind_front(equals_ignoring_case, name));
}

Result<void> replace_header(Run& run, std::string bytes) {
  if (bytes.size() > 2 * max_header_bytes) return fail(Errc::too_large, "the header has grown too large");
  TRY(run.work.spend(4 * bytes.size()));
  run.header = std::make_shared<Header>(std::move(bytes));
  return {};
}

Result<void> run_addheader(Run& run, const Node& node) {
  const std::string name = TRY(run.text(node.arguments.front()));
  const std::string value = TRY(run.text(node.arguments.back()));
  if (is_forbidden(run.options.fields_not_added, name)) return {};
  const std::string field = text_field(name, first_bytes(value, max_added_field_bytes));
  const std::string& old = run.header->bytes();
  if (!node.has("last")) return replace_header(run, field + old);
  return replace_header(run, old + (old.empty() || old.ends_with('\n') ? "" : "\r\n") + field);
}

Result<void> run_deleteheader(Run& run, const Node& node) {
  const std::vector<std::string> names = TRY(run.texts(node.arguments.front()));
  // Loops are found by these.
  for (const std::string_view needed :
       {std::string_view("Received"), std::string_view("Auto-Submitted"), redirect_field}) {
    if (equals_ignoring_case(names.front(), needed)) return {};
  }
  if (is_forbidden(run.options.fields_not_deleted, names.front())) return {};

  std::set<const char*> doomed;
  for (const Header::Field& field : TRY(chosen_fields(run, node, *run.header, names))) {
    const std::vector<std::string> keys = TRY(run.texts(node.arguments.back()));
    TRY(run.work.spend(Work::step + 16 * field.lines.size()));
    const auto offer = [&](Matcher& matcher) { return matcher.offer(field.text()); };
    if (keys.empty() || TRY(run.match(node, keys, false, offer))) doomed.insert(field.lines.data());
  }
  if (doomed.empty()) return {};
  std::string rest;
  for (const Header::Field& field : run.header->fields()) {
    if (!doomed.contains(field.lines.data())) rest += field.lines;
  }
  return replace_header(run, std::move(rest));
}

}  // namespace

Definitions editheader_definitions() {
  return {
      {.name = "addheader",
       .capability = "editheader",
       .tags = {{"last"}},
       .parameters = {a_string_with(check_field_name), a_string},
       .command = run_addheader,
       .check = check_field_value},
      {.name = "deleteheader",
       .capability = "editheader",
       .tags = comparison_tags() + index_tags(""),
       .parameters = {a_string_with(check_field_name), a_list},
       .command = run_deleteheader,
       .check = check_index,
       .optional = 1},
  };
}

}  // namespace restante::sieve
