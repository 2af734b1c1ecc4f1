#include "scenarios/story/story.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "io/text.h"

namespace restante::scenarios {
namespace {

bool begins_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [text](std::string_view start) { return text.starts_with(start); });
}

bool is_on_the_wire(std::string_view what) { return begins_with_any(what, {"> ", "< "}); }

bool is_inside_a_letter(std::string_view line) {
  return line.find_first_not_of(".0123456789abcdef)") == std::string_view::npos ||
         begins_with_any(line, {"Return-Path:", "Delivered-To:", "Received:", "\t", " "});
}

Story::Kind kind_of(std::string_view who, std::string_view what) {
  if (begins_with_any(what, {"fault: ", "check failed"})) return Story::Kind::fault;
  if (is_on_the_wire(what)) return Story::Kind::wire;
  if (begins_with_any(what, {"rados ", "disk ", "scratch ", "kv ", "connects "})) return Story::Kind::storage;
  return who.contains('/') ? Story::Kind::process : Story::Kind::request;
}

bool mentions(std::string_view text, std::string_view name) {
  for (std::size_t at = 0; (at = text.find(name, at)) != std::string_view::npos;) {
    at += name.size();
    if (at == text.size() || !is_digit(text[at])) return true;
  }
  return false;
}

}  // namespace

std::string Story::Event::text() const {
  return fmt::format("{:>6}.{:06} {:<16} {}", time / 1s, (time % 1s).count(), who, what);
}

void Story::hear(Duration time, std::string_view who, std::string_view what) {
  if (!is_on_the_wire(what)) return add(time, who, std::string(what));
  const std::string_view line = what.substr(2);
  if (is_inside_a_letter(line)) return;
  std::string before = std::exchange(before_literal_[std::string(who)], {});
  if (line.starts_with("Subject: letter "))
    return add(time, who,
               fmt::format("{} [{}]", before.empty() ? what.substr(0, 1) : before, letter_in(line)));
  if (!before.empty()) add(time, who, std::move(before));
  if (line.ends_with('}')) {
    before_literal_[std::string(who)] = what;
  } else {
    // The last BDAT can follow half a line.
    add(time, who,
        fmt::format("{}{}", what.substr(0, 2),
                    line.contains("BDAT ") ? line.substr(line.find("BDAT ")) : line));
  }
}

void Story::add(Duration time, std::string_view who, std::string what) {
  const Kind kind = kind_of(who, what);
  events_.push_back({time, std::string(who), std::move(what), kind});
  if (on_event_) on_event_(events_.back());
}

std::vector<bool> Story::life_of(std::string_view letter) const {
  std::set<std::string> names{std::string(letter)};
  const std::string naming = fmt::format("writes {} as ", letter);
  for (const Event& it : events_) {
    if (it.what.starts_with(naming)) names.insert(it.what.substr(naming.size()));
  }
  std::vector<bool> belongs;
  std::set<std::string_view> busy;  // Clients whose step is about it.
  int open_intents = 0;
  for (const Event& it : events_) {
    const bool names_it =
        !letter.empty() && it.kind != Kind::storage &&
        std::ranges::any_of(names, [&](const std::string& name) { return mentions(it.what, name); });
    if (names_it && begins_with_any(it.what, {"picks ", "sends "})) busy.insert(it.who);
    if (names_it && it.what.starts_with("announces ")) ++open_intents;
    if (names_it && it.what.starts_with("closes ")) --open_intents;
    belongs.push_back(names_it || (busy.contains(it.who) && it.kind != Kind::storage) ||
                      (open_intents > 0 && it.what.starts_with("raises the fence ")));
    if (begins_with_any(it.what, {"is done", "fails: "})) busy.erase(it.who);
  }
  return belongs;
}

std::string letter_in(std::string_view text) {
  constexpr std::string_view word = "letter ";
  for (std::size_t at = 0; (at = text.find(word, at)) != std::string_view::npos; at += word.size()) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789", at + word.size()), text.size());
    if (end > at + word.size()) return std::string(text.substr(at, end - at));
  }
  return "";
}

}  // namespace restante::scenarios
