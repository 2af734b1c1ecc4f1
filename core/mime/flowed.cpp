#include "core/mime/flowed.h"

#include <utility>

namespace restante::mime {
namespace {

constexpr std::string_view signature_line = "-- ";
constexpr std::size_t max_quote_depth = 100;

}  // namespace

std::string FlowedText::join(std::string_view text, bool is_last) {
  for (const char c : text) take(c);
  if (is_last && in_quote_marks_ && depth_ > 0) begin_line(false);
  if (is_last && std::exchange(holds_space_, false)) out_ += ' ';
  return std::exchange(out_, {});
}

void FlowedText::take(char c) {
  if (c == '\r') return;
  if (in_quote_marks_) {
    if (c == '>' && depth_ < max_quote_depth) return void(++depth_);
    begin_line(c == ' ');
    if (c == ' ') return;
  }
  if (c == '\n') return end_line();
  if (std::exchange(holds_space_, c == ' ')) out_ += ' ';
  if (c != ' ') out_ += c;
  if (start_.size() <= signature_line.size()) start_ += c;
}

void FlowedText::begin_line(bool is_stuffed) {
  in_quote_marks_ = false;
  if (flows_ && depth_ == depth_before_) return;
  if (flows_) out_ += "\r\n";
  out_.append(depth_, '>').append(depth_ > 0 && is_stuffed ? " " : "");
}

void FlowedText::end_line() {
  flows_ = holds_space_ && start_ != signature_line;
  if (std::exchange(holds_space_, false) && !(flows_ && deletes_space_)) out_ += ' ';
  if (!flows_) out_ += "\r\n";
  depth_before_ = std::exchange(depth_, 0);
  in_quote_marks_ = true;
  start_.clear();
}

}  // namespace restante::mime
