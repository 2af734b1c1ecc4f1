// The tests of RFC 5228 on the header and the envelope, with subaddress, index and mime (RFC 5233, 5260,
// 5703).

#include "core/mime/parameters.h"
#include "core/sieve/addresses.h"
#include "core/sieve/language/language.h"

namespace restante::sieve {
namespace {

using HeaderVisitor = std::function<Result<bool>(const Header&)>;  // Returns whether to go on.

Result<void> for_each_header(Run& run, const Node& node, const HeaderVisitor& visit) {
  const std::size_t first = node.has("mime") ? run.part.value_or(0) : 0;
  if (first == 0 && (!TRY(visit(*run.header)) || !node.has("anychild"))) return {};
  const std::vector<Message::Part>& parts = *TRY(run.message.parts(run.work));
  const std::size_t end = node.has("anychild") ? parts[first].after : first + 1;
  for (std::size_t part = std::max(first, 1UZ); part < end; ++part) {
    const std::shared_ptr<const Header> header = TRY(run.message.header_of(*parts[part].mime, run.work));
    if (!TRY(visit(*header))) break;
  }
  return {};
}

Result<bool> match_fields(Run& run, const Node& node,
                          const std::function<Result<void>(const Header::Field&, Matcher&)>& offer) {
  const std::vector<std::string> names = TRY(run.texts(node.arguments.front()));
  return run.match(node, [&](Matcher& matcher) {
    return for_each_header(run, node, [&](const Header& header) -> Result<bool> {
      for (const Header::Field& field : TRY(chosen_fields(run, node, header, names))) {
        TRY(run.work.spend(Work::step + 16 * field.lines.size()));
        TRY(offer(field, matcher));
        if (matcher.has_matched()) return false;
      }
      return true;
    });
  });
}

Result<void> offer_typed(Run& run, const Node& node, const Header::Field& field, Matcher& matcher) {
  const mime::TypedValue value = mime::TypedValue::parse(field.value());
  if (node.has("param")) {
    for (const std::string& name : TRY(run.texts(*node.tag("param")))) {
      TRY(run.work.spend(field.lines.size()));
      if (const std::string text = value.decoded(to_lower(name)); !text.empty()) TRY(matcher.offer(text));
    }
    return {};
  }
  if (!equals_ignoring_case(field.name, "content-type") &&
      !equals_ignoring_case(field.name, "content-disposition"))
    return matcher.offer("");
  if (node.has("subtype")) return matcher.offer(value.subtype);
  return matcher.offer(node.has("type") || value.subtype.empty() ? value.type
                                                                 : value.type + '/' + value.subtype);
}

Result<bool> test_header(Run& run, const Node& node) {
  const bool is_typed =
      node.has("type") || node.has("subtype") || node.has("contenttype") || node.has("param");
  return match_fields(run, node, [&](const Header::Field& field, Matcher& matcher) {
    return is_typed ? offer_typed(run, node, field, matcher) : matcher.offer(field.text());
  });
}

Result<void> offer_part_of(const Run& run, const Address& address, const Node& node, Matcher& matcher) {
  const std::size_t plus = address.local.find_first_of(run.options.detail_delimiters);
  if (node.has("localpart")) return matcher.offer(address.local);
  if (node.has("domain")) return matcher.offer(address.domain);
  if (node.has("user")) return matcher.offer(address.local.substr(0, plus));
  if (!node.has("detail") || matcher.is_counting()) return matcher.offer(address.spec());
  return plus == std::string::npos ? Result<void>() : matcher.offer(address.local.substr(plus + 1));
}

// It has no parts, and is compared as a whole (RFC 5228, section 2.7.4). As in Dovecot it counts as one
// address, and the empty text has empty parts.
Result<void> offer_malformed(std::string_view text, const Node& node, Matcher& matcher) {
  const bool wants_part =
      node.has("localpart") || node.has("domain") || node.has("user") || node.has("detail");
  return !wants_part || text.empty() || matcher.is_counting() ? matcher.offer(text) : Result<void>();
}

Result<void> offer_path(const Run& run, std::string_view path, const Node& node, Matcher& matcher) {
  const Address address = split_path(path);
  const bool is_sound = !path.contains('@') || (address.spec() == path && !address.domain.empty()) ||
                        (path.starts_with('"') && parse_address(path));
  return is_sound ? offer_part_of(run, address, node, matcher) : offer_malformed(path, node, matcher);
}

Result<bool> test_address(Run& run, const Node& node) {
  return match_fields(run, node, [&](const Header::Field& field, Matcher& matcher) -> Result<void> {
    const std::string value = field.value();
    const std::vector<Address> addresses = addresses_in(value).sound;
    if (addresses.empty()) return offer_malformed(value, node, matcher);
    for (const Address& address : addresses) TRY(offer_part_of(run, address, node, matcher));
    return {};
  });
}

Result<bool> test_envelope(Run& run, const Node& node) {
  const std::vector<std::string> parts = TRY(run.texts(node.arguments.front()));
  const Situation& it = run.situation;
  if (it.is_imap_event) return fail(Errc::invalid, "only arriving mail has an envelope");
  const std::string& recipient = it.original_recipient.empty() ? it.recipient : it.original_recipient;
  return run.match(node, [&](Matcher& matcher) -> Result<void> {
    for (const std::string& part : parts) {
      if (equals_ignoring_case(part, "to")) TRY(offer_path(run, recipient, node, matcher));
      if (equals_ignoring_case(part, "from") && it.sender) TRY(offer_path(run, *it.sender, node, matcher));
      if (equals_ignoring_case(part, "auth")) TRY(offer_path(run, it.account, node, matcher));
    }
    return {};
  });
}

Result<void> check_envelope_part(std::string_view part) {
  const std::string name = to_lower(part);
  if (name == "from" || name == "to" || name == "auth") return {};
  return fail(Errc::invalid, R"(an envelope has "from" and "to", but no )" + shown(part));
}

Result<bool> test_exists(Run& run, const Node& node) {
  std::vector<std::string> missing = TRY(run.texts(node.arguments.front()));
  TRY(for_each_header(run, node, [&](const Header& header) -> Result<bool> {
    TRY(run.work.spend(4 * missing.size() * (1 + header.fields().size())));
    std::erase_if(missing, [&](const std::string& name) { return header.has(name); });
    return !missing.empty();
  }));
  return missing.empty();
}

Result<bool> test_size(Run& run, const Node& node) {
  const std::uint64_t size = run.message.size_with(run.header->bytes());
  return node.has("over") ? size > node.arguments.front().number : size < node.arguments.front().number;
}

Result<void> check_size(const Node& node, const Scope& /*scope*/) {
  return node.tags.empty() ? fail(Errc::invalid, "size needs :over or :under") : Result<void>();
}

}  // namespace

Tags index_tags(std::string_view capability) {
  return {{"index", a_number, capability}, {"last", {}, capability, "", "index"}};
}

Result<void> check_index(const Node& node, const Scope& /*scope*/) {
  const Value* index = node.tag("index");
  return index != nullptr && index->number == 0 ? fail(Errc::invalid, ":index counts from 1")
                                                : Result<void>();
}

Result<std::vector<Header::Field>> chosen_fields(Run& run, const Node& node, const Header& header,
                                                 std::span<const std::string> names) {
  std::vector<Header::Field> fields;
  for (const std::string& name : names) {
    TRY(run.work.spend(4 * header.fields().size()));
    std::ranges::copy(header.all(name), std::back_inserter(fields));
    if (fields.size() > max_header_bytes) return fail(Errc::too_large, "this test names too many fields");
  }
  const Value* index = node.tag("index");
  if (index == nullptr) return fields;
  if (index->number > fields.size()) return {};
  return std::vector{fields[node.has("last") ? fields.size() - index->number : index->number - 1]};
}

Definitions header_definitions() {
  const Tags of_parts{{"mime", {}, "mime"}, {"anychild", {}, "mime", "", "mime"}};
  const Tags of_fields = comparison_tags() + index_tags("index") + of_parts;
  const Tags typed{{"type", {}, "mime", "typed", "mime"},
                   {"subtype", {}, "mime", "typed", "mime"},
                   {"contenttype", {}, "mime", "typed", "mime"},
                   {"param", a_list, "mime", "typed", "mime"}};
  const Tags address_parts{{"all", {}, "", "part"},
                           {"localpart", {}, "", "part"},
                           {"domain", {}, "", "part"},
                           {"user", {}, "subaddress", "part"},
                           {"detail", {}, "subaddress", "part"}};
  return {
      {.name = "header",
       .tags = of_fields + typed,
       .parameters = {a_list, a_list},
       .test = test_header,
       .check = check_index},
      {.name = "address",
       .tags = of_fields + address_parts,
       .parameters = {a_list, a_list},
       .test = test_address,
       .check = check_index},
      {.name = "envelope",
       .capability = "envelope",
       .tags = comparison_tags() + address_parts,
       .parameters = {a_list_with(check_envelope_part), a_list},
       .test = test_envelope},
      {.name = "exists", .tags = of_parts, .parameters = {a_list}, .test = test_exists},
      {.name = "size",
       .tags = {{"over", {}, "", "limit"}, {"under", {}, "", "limit"}},
       .parameters = {a_number},
       .test = test_size,
       .check = check_size},
  };
}

}  // namespace restante::sieve
