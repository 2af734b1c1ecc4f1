// RFC 5173, and extracttext of RFC 5703.

#include "core/sieve/arguments.h"
#include "core/sieve/language/language.h"

namespace restante::sieve {
namespace {

bool is_of_type(const Message::Part& part, std::span<const std::string> wanted) {
  return !part.subtype.contains('/') && std::ranges::any_of(wanted, [&](const std::string& it) {
    return it.empty() || equals_ignoring_case(it, part.type) ||
           equals_ignoring_case(it, part.type + '/' + part.subtype);
  });
}

std::vector<std::string> types_with_text() { return {"text", "application/xhtml+xml"}; }

Result<void> offer_body(Run& run, const Node& node, Matcher& matcher) {
  const Message::Reader reader = [&](const Window& window) -> Result<bool> {
    TRY(matcher.offer(window));
    return !matcher.has_matched() && !matcher.is_counting();
  };
  if (node.has("raw")) return run.message.read_body(run.work, reader);
  const Value* content = node.tag("content");
  const std::vector<std::string> types = content != nullptr ? TRY(run.texts(*content)) : types_with_text();
  const auto transform = content != nullptr ? Message::Transform::decoded : Message::Transform::text;
  const std::vector<Message::Part>& parts = *TRY(run.message.parts(run.work));
  for (const Message::Part& part : parts) {
    if (matcher.has_matched()) break;
    TRY(run.work.spend(Work::step * types.size()));
    if (is_of_type(part, types)) TRY(run.message.read_part(part, transform, run.work, reader));
  }
  return {};
}

Result<bool> test_body(Run& run, const Node& node) {
  return run.match(node, TRY(run.texts(node.arguments.back())), false,
                   std::bind_front(offer_body, std::ref(run), std::cref(node)));
}

Result<void> run_extracttext(Run& run, const Node& node) {
  const Message::Part& part = TRY(run.message.parts(run.work))->at(run.part.value());
  const std::uint64_t most = node.has("first") ? node.tag("first")->number : run.options.variable_bytes;
  std::string text;
  if (is_of_type(part, types_with_text())) {
    TRY(run.message.read_part(part, Message::Transform::text, run.work, [&](const Window& window) {
      text = first_characters(window.text, std::min<std::uint64_t>(most, run.options.variable_bytes));
      return false;
    }));
  }
  return assign(run, node, std::move(text));
}

Result<void> check_extracttext(const Node& node, const Scope& scope) {
  TRY(check_required(scope, "variables", "extracttext"));
  if (scope.loops.empty()) return fail(Errc::invalid, "extracttext must be within foreverypart");
  return check_variable_target(node, scope);
}

}  // namespace

Definitions body_definitions() {
  const Tags transforms{
      {"raw", {}, "", "transform"}, {"text", {}, "", "transform"}, {"content", a_list, "", "transform"}};
  return {
      {.name = "body",
       .capability = "body",
       .tags = comparison_tags() + transforms,
       .parameters = {a_list},
       .test = test_body},
      {.name = "extracttext",
       .capability = "extracttext",
       .tags = modifier_tags() + Tags{{"first", a_number}},
       .parameters = {a_constant(check_variable_name)},
       .command = run_extracttext,
       .check = check_extracttext},
  };
}

}  // namespace restante::sieve
