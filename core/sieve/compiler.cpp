#include <fmt/core.h>

#include "core/sieve/arguments.h"

namespace restante::sieve {
namespace {

constexpr std::size_t most_kept_regexes = 32;  // Further ones are compiled for each use.
constexpr std::size_t most_regexes = 2000;
constexpr std::size_t usual_regex_work = 20;  // A larger one counts as several.
constexpr std::size_t bytes_per_item = 256;

// A capability that brings another along.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> implied{
    {{"vacation-seconds", "vacation"}, {"spamtestplus", "spamtest"}, {"imapflags", "imap4flags"}}};

// An old draft and its successor.
std::string_view rival_of(std::string_view capability) {
  for (const auto& [old, successor] :
       {std::pair("notify", "enotify"), std::pair("imapflags", "imap4flags")}) {
    if (capability == old || capability == successor) return capability == old ? successor : old;
  }
  return "";
}

class Compiler {
 public:
  explicit Compiler(const Language& language) : language_(language) {}

  std::vector<Node> compile_block(const std::vector<Statement>& statements) {
    std::vector<Node> nodes;
    std::string_view previous;
    for (const Statement& statement : statements) {
      if (errors.size() >= max_diagnostics) break;
      Node& node = nodes.emplace_back(Node{.position = statement.position});
      Position where = statement.position;
      Result<void> made = check_order(statement.name, std::exchange(previous, statement.name));
      if (made) made = compile_statement(statement, false, node, where);
      if (!made) note(node, where, made.error());
      compile_inside(statement, node);
    }
    return nodes;
  }

  Scope scope;
  std::vector<Diagnostic> errors;
  std::size_t kept_regexes = 0;

 private:
  // What follows a test for a capability that we lack may be written for that capability (RFC 5463).
  void note(Node& node, const Position& where, const Error& error) {
    if (!has_met_unknown_) errors.push_back({where, error.message});
    node = {.position = where, .error = error.message};
  }

  void compile_inside(const Statement& statement, Node& node) {
    const bool is_loop = statement.name == "foreverypart";
    if (is_loop) scope.loops.push_back(node.has("name") ? node.tag("name")->constant() : "");
    node.block = compile_block(statement.block);
    if (is_loop) scope.loops.pop_back();
  }

  Result<void> check_order(std::string_view name, std::string_view previous) {
    if ((name == "elsif" || name == "else") && previous != "if" && previous != "elsif")
      return fail(Errc::invalid, fmt::format("{} must follow if or elsif", name));
    has_begun_ = has_begun_ || name != "require";
    if (name == "require" && has_begun_)
      return fail(Errc::invalid, "require must come before all other commands");
    return {};
  }

  Result<const Definition*> find_definition(const std::string& name, bool is_test) const {
    if (name == "elseif" || name == "elif") return fail(Errc::invalid, shown(name) + " is spelt elsif");
    Result<const Definition*> found =
        fail(Errc::invalid, fmt::format("there is no {} {}", is_test ? "test" : "command", shown(name)));
    for (const Definition* definition : language_.definitions) {
      if (definition->name != name) continue;
      if ((definition->test != nullptr) != is_test)
        return fail(Errc::invalid,
                    name + (is_test ? " is a command, not a test" : " is a test, not a command"));
      const Result<void> required = check_required(scope, definition->capability, name);
      if (required) return definition;
      found = std::unexpected(required.error());
    }
    return found;
  }

  static Result<void> check_form(const Statement& statement, const Definition& definition, Position& where) {
    using enum Definition::Tests;
    const std::string& name = statement.name;
    if (definition.tests == none && !statement.tests.empty()) {
      where = statement.tests.front().position;
      const std::string word = shown(statement.tests.front().name);
      return fail(Errc::invalid, definition.test != nullptr
                                     ? fmt::format("{} does not take {}; tags begin with a colon", name, word)
                                     : fmt::format("expected \";\" before {}", word));
    }
    if (definition.tests == one && (statement.tests.empty() || statement.has_test_list))
      return fail(Errc::invalid, name + " needs one test, without parentheses");
    if (definition.tests == list && !statement.has_test_list)
      return fail(Errc::invalid, name + " needs a list of tests in parentheses");
    if (definition.has_block != statement.has_block)
      return fail(Errc::invalid, name + (definition.has_block ? " needs a block" : " takes no block"));
    return {};
  }

  Result<void> compile_statement(const Statement& statement, bool is_test, Node& node, Position& where) {
    node.definition = TRY(find_definition(statement.name, is_test));
    TRY(check_form(statement, *node.definition, where));
    TRY(bind_arguments(statement, scope, node, where));
    if (node.definition->check != nullptr) TRY(node.definition->check(node, scope));
    if (node.comparison.type == Comparison::Type::regex) TRY(compile_regexes(node));
    if (statement.name == "require" || statement.name == "ihave") TRY(take_capabilities(node));
    for (const Statement& test : statement.tests) {
      Node& inner = node.tests.emplace_back(Node{.position = test.position});
      Position inner_where = test.position;
      if (const Result<void> made = compile_statement(test, true, inner, inner_where); !made)
        note(inner, inner_where, made.error());
    }
    return {};
  }

  Result<void> compile_regexes(Node& node) {
    bool keeps = true;
    for (const Text& key : node.arguments.back().texts) {
      keeps = keeps && key.is_constant() && kept_regexes < most_kept_regexes;
      if (!key.is_constant()) continue;
      Regex regex = TRY(Regex::compile(key.literal, node.comparison.ignores_case()));
      regexes_ += 1 + regex.work_per_byte() / usual_regex_work;
      if (regexes_ > most_regexes)
        return fail(
            Errc::too_large,
            fmt::format("a script has at most {} regular expressions, and fewer large ones", most_regexes));
      if (!keeps) continue;
      node.comparison.regexes.push_back(std::move(regex));
      ++kept_regexes;
    }
    return {};
  }

  // Leaves in the argument's number whether we have them all.
  Result<void> take_capabilities(Node& node) {
    const bool is_test = node.definition->test != nullptr;
    Value& names = node.arguments.front();
    // Two change how strings are read. And a script may ask which of two rivals there is.
    const auto is_barred = [&](std::string_view name) {
      const std::string_view rival = rival_of(name);
      return name == "variables" || name == "encoded-character" ||
             (named_.contains(rival) && !required_.contains(rival));
    };
    const auto unknown = std::ranges::find_if(names.texts, [&](const Text& it) {
      return !language_.capabilities.contains(it.literal) || (is_test && is_barred(it.literal));
    });
    names.number = unknown == names.texts.end() ? 1 : 0;
    has_met_unknown_ = has_met_unknown_ || (is_test && names.number == 0);
    for (const Text& name : names.texts) {
      if (is_test && names.number == 0) return {};
      if (const std::string_view rival = rival_of(name.literal); named_.contains(rival))
        return fail(Errc::invalid, fmt::format("{:?} and {:?} cannot go together", rival, name.literal));
      scope.capabilities.insert(name.literal);
      named_.insert(name.literal);
      if (!is_test) required_.insert(name.literal);
      for (const auto& [capability, brought] : implied) {
        if (name.literal == capability) scope.capabilities.emplace(brought);
      }
    }
    if (names.number == 0) return fail(Errc::invalid, "there is no capability " + shown(unknown->literal));
    return {};
  }

  const Language& language_;
  Capabilities named_;  // Without those that they bring along.
  Capabilities required_;
  bool has_begun_ = false;
  bool has_met_unknown_ = false;
  std::size_t regexes_ = 0;
};

}  // namespace

const Value* Node::tag(std::string_view name) const {
  for (const auto& [given, value] : tags) {
    if (given == name) return &value;
  }
  return nullptr;
}

Compiled compile(std::string name, std::string_view text, const Language& language) {
  Parsed parsed = parse(text);
  if (!parsed.errors.empty()) return std::unexpected(std::move(parsed.errors));
  Compiler compiler(language);
  Script script{.name = std::move(name), .commands = compiler.compile_block(parsed.commands)};
  if (compiler.scope.capabilities.contains("extracttext") &&
      !compiler.scope.capabilities.contains("foreverypart") && compiler.errors.empty())
    compiler.errors.push_back({script.commands.front().position, R"("extracttext" needs "foreverypart")"});
  if (compiler.errors.size() > max_diagnostics) compiler.errors.resize(max_diagnostics);
  if (!compiler.errors.empty()) return std::unexpected(std::move(compiler.errors));
  script.capabilities = std::move(compiler.scope.capabilities);
  script.memory_bytes =
      text.size() + parsed.items * bytes_per_item + compiler.kept_regexes * Regex::most_memory;
  return std::make_shared<const Script>(std::move(script));
}

std::string text_of(std::span<const Diagnostic> errors) {
  std::string lines;
  for (const Diagnostic& error : errors) lines += (lines.empty() ? "" : "\n") + error.text();
  return lines;
}

}  // namespace restante::sieve
