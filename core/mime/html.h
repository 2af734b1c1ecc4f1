#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace restante::mime {

// The text that a reader of an HTML part sees, from UTF-8 that comes piece by piece. It builds no tree, so no
// nesting makes it slow and no size makes it large.
class HtmlText {
 public:
  std::string extract(std::string_view html);
  std::string finish();

 private:
  enum class State : std::uint8_t { text, reference, tag_name, tag, value, quoted, comment, hidden };

  void take(char c);
  void take_non_ascii(std::string_view character);
  void take_text(char c);
  void take_reference(char c);
  void take_tag_name(char c);
  void take_tag(char c);
  void take_unseen(char c);
  void end_reference();
  void end_tag();
  void show_bracket();  // That begins no tag.
  void show_ascii(char c);
  void show(std::string_view text);

  State state_ = State::text;
  std::string token_;   // The reference or tag name so far, or the last few characters of what is hidden.
  std::string closer_;  // That ends what is hidden or quoted.
  std::string out_;
  char last_ = ' ';  // That has been shown.
  std::map<std::string, std::string> references_;
};

}  // namespace restante::mime
