#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace restante::mime {

// Joins the lines of a text with format=flowed (RFC 3676) as its reader sees them. It comes piece by piece.
class FlowedText {
 public:
  explicit FlowedText(bool deletes_space) : deletes_space_(deletes_space) {}

  std::string join(std::string_view text, bool is_last);

 private:
  void take(char c);
  void begin_line(bool is_stuffed);
  void end_line();

  bool deletes_space_;
  std::string out_;
  std::string start_;  // Of the line: enough to tell the one before a signature.
  bool in_quote_marks_ = true;
  std::size_t depth_ = 0;  // Of quotation.
  std::size_t depth_before_ = 0;
  bool holds_space_ = false;
  bool flows_ = false;  // The line before goes on in this one.
};

}  // namespace restante::mime
