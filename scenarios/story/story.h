#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "io/clock.h"

namespace restante::scenarios {

// The events of a run, for a reader.
class Story {
 public:
  enum class Kind : std::uint8_t { request, wire, process, storage, fault };
  struct Event {
    std::string text() const;

    Duration time;
    std::string who;
    std::string what;
    Kind kind = Kind::process;
  };

  // `on_event` hears of each as it is added.
  explicit Story(std::function<void(const Event&)> on_event = nullptr) : on_event_(std::move(on_event)) {}

  // A sim::Trace::Reader. Of the lines of a letter on the wire, it keeps only the letter's name.
  void hear(Duration time, std::string_view who, std::string_view what);
  const std::vector<Event>& events() const { return events_; }

  // For each event, whether it belongs to the life of the letter: it names the letter or a blob of it, it is
  // part of a client's step that does, or it raises a fence while an intent for the letter is open.
  std::vector<bool> life_of(std::string_view letter) const;

 private:
  void add(Duration time, std::string_view who, std::string what);

  std::function<void(const Event&)> on_event_;
  std::vector<Event> events_;
  std::map<std::string, std::string, std::less<>> before_literal_;  // By who has sent or heard it.
};

// "letter 12", if the text names one.
std::string letter_in(std::string_view text);

}  // namespace restante::scenarios
