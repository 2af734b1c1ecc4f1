#pragma once

#include <expected>
#include <set>
#include <span>

#include "core/sieve/matcher.h"
#include "core/sieve/strings.h"
#include "core/sieve/syntax.h"

namespace restante::sieve {

struct Definition;

using Check = Result<void> (*)(std::string_view);

// What an argument has become.
struct Value {
  const std::string& constant() const { return texts.front().literal; }

  std::uint64_t number = 0;
  std::vector<Text> texts;
  Check check = nullptr;  // For each text that is not constant, once it is known.
};

// A command or a test that fits its definition.
struct Node {
  const Value* tag(std::string_view name) const;  // Null if it has none of that name.
  bool has(std::string_view name) const { return tag(name) != nullptr; }

  const Definition* definition = nullptr;  // Null if `ihave` has put off an error, which is in `error`.
  Position position;
  std::vector<std::pair<std::string_view, Value>> tags;
  std::vector<Value> arguments;
  Comparison comparison;
  std::vector<Node> tests;
  std::vector<Node> block;
  std::string error;
};

using Capabilities = std::set<std::string, std::less<>>;

// It never changes, so threads can share it.
struct Script {
  std::string name;
  Capabilities capabilities;  // That it has asked for.
  std::vector<Node> commands;
  std::size_t memory_bytes = 0;  // At most.
};

// Which commands and tests there are.
struct Language {
  static const Language& for_users();
  static const Language& for_site();  // It can also pipe to a program.

  std::vector<const Definition*> definitions;
  Capabilities capabilities;
};

using Compiled = std::expected<std::shared_ptr<const Script>, std::vector<Diagnostic>>;
// Even a short text can take a good part of a second.
Compiled compile(std::string name, std::string_view text, const Language& language = Language::for_users());
std::string text_of(std::span<const Diagnostic> errors);  // A line for each.

}  // namespace restante::sieve
