#pragma once

#include <map>
#include <string>
#include <string_view>

namespace restante::delivery {

// What the history says of an arriving message, by which a trace finds it.
class ArrivalNotes {
 public:
  void feed(std::string_view bytes);  // It keeps only the start of the header.

  // Those of "message_id", "queue_id" and "sender" that the header has. The sender is its Return-Path.
  std::map<std::string, std::string> details() const;

 private:
  std::string header_;
  bool is_complete_ = false;
};

}  // namespace restante::delivery
