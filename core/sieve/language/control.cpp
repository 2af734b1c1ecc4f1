// RFC 5228, section 3, with ihave (RFC 5463) and the loop of RFC 5703.

#include <fmt/core.h>

#include "core/sieve/language/language.h"

namespace restante::sieve {
namespace {

Result<void> run_if(Run& run, const Node& node) {
  const bool is_taken = node.tests.empty() || TRY(run.test(node.tests.front()));
  if (is_taken) TRY(run.run_block(node.block));
  run.frame->has_taken_branch = is_taken;
  return {};
}

Result<void> run_else(Run& run, const Node& node) {
  return run.frame->has_taken_branch ? Result<void>() : run_if(run, node);
}

Result<void> run_stop(Run& run, const Node& /*node*/) {
  run.jump = Run::Jump::stop;
  return {};
}

Result<void> run_debug_log(Run& run, const Node& node) {
  run.note(node, {.note = shown(TRY(run.text(node.arguments.front())))});
  return {};
}

Result<void> run_error(Run& run, const Node& node) {
  return fail(Errc::invalid, "the script says " + shown(TRY(run.text(node.arguments.front()))));
}

template <bool Decisive>
Result<bool> test_until(Run& run, const Node& node) {
  for (const Node& test : node.tests) {
    if (TRY(run.test(test)) == Decisive) return Decisive;
  }
  return !Decisive;
}

Result<bool> test_not(Run& run, const Node& node) { return !TRY(run.test(node.tests.front())); }

// The outermost loop begins with the message itself, and an inner one within the outer one's part.
Result<void> check_loop_depth(std::size_t outer_loops) {
  if (outer_loops < max_loop_nesting) return {};
  return fail(Errc::too_large, fmt::format("loops can be nested {} deep at most", max_loop_nesting));
}

Result<void> run_foreverypart(Run& run, const Node& node) {
  TRY(check_loop_depth(run.loops++));  // An included script can have more.
  const std::vector<Message::Part>& parts = *TRY(run.message.parts(run.work));
  const std::optional<std::size_t> outer = run.part;
  const std::size_t end = parts[outer.value_or(0)].after;
  for (std::size_t part = outer ? *outer + 1 : 0; part < end && run.jump == Run::Jump::none; ++part) {
    run.part = part;
    TRY(run.work.spend(Work::step));
    TRY(run.run_block(node.block));
  }
  run.part = outer;
  --run.loops;
  if (run.jump == Run::Jump::out_of_loop &&
      (run.loop_to_leave.empty() || run.loop_to_leave == TRY(run.tag_text(node, "name"))))
    run.jump = Run::Jump::none;
  return {};
}

Result<void> run_break(Run& run, const Node& node) {
  run.loop_to_leave = TRY(run.tag_text(node, "name"));
  run.jump = Run::Jump::out_of_loop;
  return {};
}

Result<void> check_break(const Node& node, const Scope& scope) {
  if (scope.loops.empty()) return fail(Errc::invalid, "break must be within foreverypart");
  if (!node.has("name") || std::ranges::count(scope.loops, node.tag("name")->constant()) > 0) return {};
  return fail(Errc::invalid, "break is within no loop of the name " + shown(node.tag("name")->constant()));
}

}  // namespace

Definitions control_definitions() {
  using enum Definition::Tests;
  const Parameter capabilities{Parameter::Shape::list, nullptr, true};
  const Tags loop_name{{"name", a_constant()}};
  return {
      {.name = "require",
       .parameters = {capabilities},
       .command = [](Run&, const Node&) { return Result<void>(); }},
      {.name = "if", .command = run_if, .tests = one, .has_block = true},
      {.name = "elsif", .command = run_else, .tests = one, .has_block = true},
      {.name = "else", .command = run_else, .has_block = true},
      {.name = "stop", .command = run_stop},
      {.name = "true", .test = [](Run&, const Node&) { return Result<bool>(true); }},
      {.name = "false", .test = [](Run&, const Node&) { return Result<bool>(false); }},
      {.name = "not", .test = test_not, .tests = one},
      {.name = "allof", .test = test_until<false>, .tests = list},
      {.name = "anyof", .test = test_until<true>, .tests = list},
      {.name = "ihave",
       .capability = "ihave",
       .parameters = {capabilities},
       .test = [](Run&, const Node& node) { return Result<bool>(node.arguments.front().number == 1); }},
      {.name = "error", .capability = "ihave", .parameters = {a_string}, .command = run_error},
      {.name = "debug_log",
       .capability = "vnd.dovecot.debug",
       .parameters = {a_string},
       .command = run_debug_log},
      {.name = "foreverypart",
       .capability = "foreverypart",
       .tags = loop_name,
       .command = run_foreverypart,
       .check = [](const Node&, const Scope& scope) { return check_loop_depth(scope.loops.size()); },
       .has_block = true},
      {.name = "break",
       .capability = "foreverypart",
       .tags = loop_name,
       .command = run_break,
       .check = check_break},
  };
}

}  // namespace restante::sieve
