#include "core/sieve/run.h"

#include <fmt/core.h>

namespace restante::sieve {
namespace {

// Of blocks and tests, through all includes. A fiber's stack is small.
constexpr std::size_t max_depth = 100;
constexpr std::size_t max_trace_steps = 10'000;

bool is_same(const Action& a, const Action& b) {
  if (a.kind != b.kind) return false;
  if (a.kind == Action::Kind::redirect)
    return equals_ignoring_case(a.recipients.front(), b.recipients.front());
  if (a.kind == Action::Kind::pipe) return a.program == b.program;
  if (a.kind != Action::Kind::fileinto)
    return a.kind == Action::Kind::keep || a.kind == Action::Kind::discard;
  const Filing& first = a.filing.value();
  const Filing& second = b.filing.value();
  return (first.is_inbox() && second.is_inbox()) ||
         std::tie(first.mailbox, first.special_use, first.mailbox_id) ==
             std::tie(second.mailbox, second.special_use, second.mailbox_id);
}

// RFC 5429, section 2.4, and RFC 5230, section 4.7.
bool excludes(Action::Kind a, Action::Kind b) {
  using enum Action::Kind;
  return a == reject ? b != discard && b != notify && b != pipe : a == vacation && b == vacation;
}

}  // namespace

Run::Run(Message& filtered, const Situation& given, const Options& settings, Host& asked)
    : message(filtered),
      situation(given),
      options(settings),
      host(asked),
      work(asked, filtered.size_with(filtered.header()->bytes())),
      header(filtered.header()) {}

void Run::begin(const Action& keep, std::vector<Action> earlier) {
  if (keep.header != header->shared_bytes()) header = std::make_shared<const Header>(keep.header);
  flags = keep.filing.value().flags;
  keeps = true;
  jump = Jump::none;
  actions = std::move(earlier);
  for (Action& action : actions) action.is_from_last_script = false;
  earlier_actions_ = actions.size();
  started.clear();
  globals_.clear();
}

std::optional<Action> Run::keep_in_effect() const {
  const auto found = std::ranges::find(actions, Action::Kind::keep, &Action::kind);
  if (found != actions.end()) return *found;
  return keeps ? std::optional(Action{.header = header->shared_bytes(), .filing = Filing{.flags = flags}})
               : std::nullopt;
}

std::string Run::place_of(const Node& node) const {
  return fmt::format("script {}, {}", shown(frame->script.name), node.position.text());
}

// An error gets the place of the innermost node.
template <class Step>
auto Run::at(const Node& node, const Step& step) -> decltype(step()) {
  ++depth_;
  auto result = [&]() -> decltype(step()) {
    if (node.definition == nullptr) return fail(Errc::invalid, node.error);
    if (depth_ > max_depth) return fail(Errc::too_large, "blocks, tests and includes are nested too deeply");
    TRY(work.spend(Work::step));
    return step();
  }();
  --depth_;
  if (is_scripts_fault(result) && !std::exchange(has_placed_error_, true))
    return fail(place_of(node), result.error());
  return result;
}

Result<void> Run::run_script(const std::shared_ptr<const Script>& script) {
  started.push_back(script);
  Frame own{*script, Variables(globals_, options.variable_bytes), frame};
  frame = &own;
  Result<void> result = run_block(script->commands);
  frame = own.caller;
  if (jump == Jump::out_of_script) jump = Jump::none;
  return result;
}

Result<void> Run::run_block(const std::vector<Node>& commands) {
  for (const Node& node : commands) {
    if (jump != Jump::none) break;
    TRY(at(node, [&] { return node.definition->command(*this, node); }));
  }
  return {};
}

Result<bool> Run::test(const Node& node) {
  const bool is_true = TRY(at(node, [&] { return node.definition->test(*this, node); }));
  if (node.tests.empty()) note(node, {.is_true = is_true});
  return is_true;
}

void Run::note(const Node& node, Outcome::Step step) {
  if (!situation.is_traced || trace.size() == max_trace_steps) return;
  step.place = place_of(node);
  step.test = node.definition->name;
  trace.push_back(std::move(step));
}

Result<std::vector<std::string>> Run::texts(const Value& value) {
  std::vector<std::string> all;
  std::size_t bytes = 0;
  for (const Text& text : value.texts) {
    std::string& expanded = all.emplace_back();
    std::size_t done = 0;
    for (const Text::Reference& reference : text.references) {
      expanded.append(text.literal, done, reference.offset - done)
          .append(frame->variables.get(reference.name));
      done = reference.offset;
      if (bytes + expanded.size() > max_script_bytes)
        return fail(Errc::too_large, "the variables make this argument too long");
    }
    expanded.append(text.literal, done);
    bytes += expanded.size();
    TRY(work.spend(Work::step * (1 + text.references.size()) + 4 * expanded.size()));
    if (value.check != nullptr && !text.is_constant()) TRY(value.check(expanded));
  }
  return all;
}

Result<std::string> Run::text(const Value& value) { return std::move(TRY(texts(value)).front()); }

Result<std::string> Run::tag_text(const Node& node, std::string_view tag, std::string_view fallback) {
  return node.has(tag) ? text(*node.tag(tag)) : std::string(fallback);
}

Result<bool> Run::match(const Node& node, const std::function<Result<void>(Matcher&)>& offer) {
  return match(node, TRY(texts(node.arguments.back())), true, offer);
}

Result<bool> Run::match(const Node& node, std::vector<std::string> keys, bool sets_values,
                        const std::function<Result<void>(Matcher&)>& offer) {
  TRY(spend_on_keys(node.comparison, keys, work));
  Matcher matcher(node.comparison, std::move(keys), work,
                  sets_values && frame->script.capabilities.contains("variables"));
  TRY(offer(matcher));
  if (!matcher.values().empty()) frame->variables.set_matches(std::move(matcher.values()));
  return matcher.finish();
}

Result<void> Run::check_fits(const Action& action) const {
  using enum Action::Kind;
  if (situation.is_imap_event && (action.kind == reject || action.kind == vacation))
    return fail(Errc::invalid, fmt::format("{} is only for arriving mail", name_of(action.kind)));
  for (const Action& other : std::span(actions).subspan(earlier_actions_)) {
    if (excludes(action.kind, other.kind) || excludes(other.kind, action.kind)) {
      return fail(Errc::invalid, fmt::format("{} cannot go with the {} at {}", name_of(action.kind),
                                             name_of(other.kind), other.place));
    }
  }
  if (actions.size() == max_actions)
    return fail(Errc::too_large, fmt::format("a message gets at most {} actions", max_actions));
  if (action.kind == redirect &&
      std::ranges::count(actions, redirect, &Action::kind) >= options.redirects_per_mail) {
    return fail(Errc::too_large,
                fmt::format("a message is redirected to at most {} addresses", options.redirects_per_mail));
  }
  return {};
}

Result<void> Run::add(const Node& node, Action action) {
  action.place = place_of(node);
  action.is_from_last_script = true;
  action.header = header->shared_bytes();
  const auto same = std::ranges::find_if(actions, std::bind_front(is_same, std::cref(action)));
  if (same == actions.end()) {
    TRY(check_fits(action));
    actions.push_back(std::move(action));
    return {};
  }
  same->is_from_last_script = true;
  if (action.stores()) {
    // RFC 5232, section 3: the last flags win.
    action.filing.value().creates |= same->filing.value().creates;
    same->filing = std::move(action.filing);
  }
  return {};
}

}  // namespace restante::sieve
