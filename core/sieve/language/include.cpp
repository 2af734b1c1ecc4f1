// RFC 6609.

#include <fmt/core.h>

#include "core/sieve/arguments.h"
#include "core/sieve/language/language.h"
#include "core/sieve/script_name.h"

namespace restante::sieve {
namespace {

Result<void> run_include(Run& run, const Node& node) {
  const std::string& name = node.arguments.front().constant();
  TRY(run.work.spend(Work::question));
  const std::shared_ptr<const Script> script = TRY(run.host.find_script(name, node.has("global")));
  if (!script)
    return node.has("optional") ? Result<void>() : fail(Errc::invalid, "there is no script " + shown(name));
  if (node.has("once") && std::ranges::count(run.started, script) > 0) return {};

  std::size_t depth = 0;
  for (const Run::Frame* frame = run.frame; frame != nullptr; frame = frame->caller, ++depth) {
    if (&frame->script == script.get()) return fail(Errc::invalid, shown(name) + " includes itself");
  }
  if (depth > max_include_depth)
    return fail(Errc::too_large, fmt::format("includes can be nested {} deep at most", max_include_depth));
  if (run.started.size() > max_includes)
    return fail(Errc::too_large, fmt::format("a script has at most {} includes", max_includes));
  return run.run_script(script);
}

Result<void> run_return(Run& run, const Node& /*node*/) {
  run.jump = Run::Jump::out_of_script;
  return {};
}

Result<void> run_global(Run& run, const Node& node) {
  for (const std::string& name : TRY(run.texts(node.arguments.front())))
    TRY(run.frame->variables.make_global(to_lower(name)));
  return {};
}

Result<void> check_global_name(std::string_view name) {
  return is_identifier(name) ? Result<void>()
                             : fail(Errc::invalid, shown(name) + " is no name of a variable");
}

}  // namespace

Definitions include_definitions() {
  return {
      {.name = "include",
       .capability = "include",
       .tags = {{"personal", {}, "", "place"}, {"global", {}, "", "place"}, {"once"}, {"optional"}},
       .parameters = {a_constant(check_script_name)},
       .command = run_include},
      {.name = "return", .capability = "include", .command = run_return},
      {.name = "global",
       .capability = "include",
       .parameters = {{Parameter::Shape::list, check_global_name, true}},
       .command = run_global,
       .check = [](const Node&, const Scope& scope) { return check_required(scope, "variables", "global"); }},
  };
}

}  // namespace restante::sieve
