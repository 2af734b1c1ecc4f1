#pragma once

#include "core/sieve/definition.h"
#include "core/sieve/filter.h"
#include "core/sieve/variables.h"

namespace restante::sieve {

bool is_scripts_fault(const auto& result) {
  return failed_with(result, Errc::invalid) || failed_with(result, Errc::too_large);
}

// The state of the scripts that run for one message, which commands and tests work on.
class Run : Pinned {
 public:
  // What cuts blocks short.
  enum class Jump : std::uint8_t { none, stop, out_of_script, out_of_loop };

  // A script that is running, or that waits for one which it has included.
  struct Frame {
    const Script& script;
    Variables variables;
    Frame* caller = nullptr;
    bool has_taken_branch = false;  // Of the last `if`.
  };

  Run(Message& filtered, const Situation& given, const Options& settings, Host& asked);

  // For the next script of a sequence, with what the earlier ones have left.
  void begin(const Action& keep, std::vector<Action> earlier);
  std::optional<Action> keep_in_effect() const;  // Explicit or not.

  Result<void> run_script(const std::shared_ptr<const Script>& script);
  Result<void> run_block(const std::vector<Node>& commands);
  Result<bool> test(const Node& node);
  void note(const Node& node, Outcome::Step step);  // For the trace.

  // With their variables' values.
  Result<std::string> text(const Value& value);
  Result<std::vector<std::string>> texts(const Value& value);
  Result<std::string> tag_text(const Node& node, std::string_view tag, std::string_view fallback = "");

  // Has `offer` give its values to a matcher for the node's last argument. A match sets ${0} and on.
  Result<bool> match(const Node& node, const std::function<Result<void>(Matcher&)>& offer);
  Result<bool> match(const Node& node, std::vector<std::string> keys, bool sets_values,
                     const std::function<Result<void>(Matcher&)>& offer);

  // Fails if it cannot go with an earlier action, and merges it with one that is the same.
  Result<void> add(const Node& node, Action action);

  Message& message;
  const Situation& situation;
  const Options& options;
  Host& host;
  Work work;

  Frame* frame = nullptr;
  Jump jump = Jump::none;
  std::string loop_to_leave;        // Empty for the innermost.
  std::optional<std::size_t> part;  // That `foreverypart` has reached.
  std::size_t loops = 0;
  std::vector<std::shared_ptr<const Script>> started;

  std::shared_ptr<const Header> header;
  std::vector<std::string> flags;
  bool keeps = true;  // Implicitly.
  std::vector<Action> actions;
  std::vector<Mark> seen;
  std::size_t duplicate_tests = 0;
  std::vector<Outcome::Step> trace;

 private:
  std::string place_of(const Node& node) const;
  template <class Step>
  auto at(const Node& node, const Step& step) -> decltype(step());
  Result<void> check_fits(const Action& action) const;

  Variables::Values globals_;
  std::size_t earlier_actions_ = 0;
  std::size_t depth_ = 0;
  bool has_placed_error_ = false;
};

}  // namespace restante::sieve
