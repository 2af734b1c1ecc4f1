#include "core/mime/parser.h"

#include <utility>

#include "io/text.h"

namespace restante::mime {
namespace {

constexpr std::size_t max_boundary_bytes = 1000;
constexpr std::size_t long_line_bytes = 4096;

std::string_view newline_of(std::string_view line) {
  if (line.ends_with("\r\n")) return "\r\n";
  return line.ends_with('\n') ? "\n" : "";
}

}  // namespace

void Parser::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, std::min({bytes.find('\n'), bytes.size() - 1}) + 1);
    bytes.remove_prefix(piece.size());
    if (line_.empty() && piece.ends_with('\n')) {
      take(piece);
    } else if (line_.append(piece).ends_with('\n')) {
      take(std::exchange(line_, {}));
    } else if (line_.size() > long_line_bytes) {  // The last byte may be the CR of a CRLF.
      take(std::string_view(line_).substr(0, line_.size() - 1));
      line_ = line_.back();
    }
  }
}

Part Parser::finish() {
  if (!line_.empty()) take(std::exchange(line_, {}));
  if (owes_newline_) listener_.content(newline_);
  newline_ = {};
  close_down_to(0);
  return std::move(root_);
}

// A line, or some of a long one.
void Parser::take(std::string_view piece) {
  const bool begins_line = std::exchange(at_line_start_, piece.ends_with('\n'));
  const bool is_delimiter =
      delimiter_ != Delimiter::none || (begins_line && piece.starts_with("--") && take_delimiter(piece));
  if (std::exchange(owes_newline_, !is_delimiter && !in_header_) && !is_delimiter)
    listener_.content(newline_);
  newline_ = newline_of(piece);
  offset_ += piece.size();
  if (at_line_start_) ++lines_;
  piece.remove_suffix(newline_.size());

  if (is_delimiter) {
    if (at_line_start_ && std::exchange(delimiter_, Delimiter::none) == Delimiter::opening)
      open(Header::of_part);
  } else if (in_header_) {
    take_header(piece, begins_line);
  } else {
    listener_.content(piece);
  }
}

// The longest boundary wins, since senders nest one that begins with another.
bool Parser::take_delimiter(std::string_view line) {
  line.remove_prefix(2);
  std::size_t depth = 0;
  std::size_t longest = 0;
  for (std::size_t i = 0; i < open_.size(); ++i) {
    const std::string& boundary = open_[i].boundary;
    if (boundary.empty() || boundary.size() < longest || !line.starts_with(boundary)) continue;
    depth = i + 1;
    longest = boundary.size();
  }
  const bool closes = line.substr(longest).starts_with("--");
  if (depth == 0 || (!closes && parts_ >= max_parts)) return false;
  close_down_to(depth);
  if (closes) open_.back().boundary.clear();
  delimiter_ = closes ? Delimiter::closing : Delimiter::opening;
  return true;
}

void Parser::take_header(std::string_view piece, bool begins_line) {
  if (begins_line && piece.empty()) return end_header(offset_);
  if (begins_line && piece.front() != ' ' && piece.front() != '\t') end_field();
  field_ += piece.substr(0, max_field_bytes - field_.size());
}

void Parser::end_field() {
  if (field_.empty()) return;
  std::string_view value = field_;
  const std::string_view name = field_.contains(':') ? trim(take_until(value, ':')) : "";
  value = trim(value);
  Open& current = open_.back();
  listener_.field(current.header, name, value);

  const std::optional<Field> field = field_named(name);
  if (field && (*field < Field::date || current.header != Header::of_part) && kept_bytes_ < max_kept_bytes) {
    kept_bytes_ += value.size();
    const auto [kept, is_first] = current.part.values.try_emplace(*field, value);
    if (!is_first && *field >= Field::from) kept->second.append(", ").append(value);
  }
  field_.clear();
}

void Parser::end_header(std::uint64_t body_offset) {
  end_field();
  in_header_ = false;
  Open& current = open_.back();
  Part& part = current.part;
  part.body_offset = body_offset;
  current.first_line = lines_;
  if (current.header == Header::of_part && open_[open_.size() - 2].is_digest)
    part.values.try_emplace(Field::content_type, "message/rfc822");

  const TypedValue type = part.content_type();
  const bool may_nest = open_.size() < max_depth && parts_ < max_parts;
  if (may_nest && type.type == "multipart") {
    part.kind = Part::Kind::multipart;
    current.boundary = type.parameter("boundary").substr(0, max_boundary_bytes);
    current.is_digest = type.subtype == "digest";
  } else if (may_nest && type.type == "message" && (type.subtype == "rfc822" || type.subtype == "global")) {
    part.kind = Part::Kind::message;
  }
  listener_.begin(part);
  if (part.kind != Part::Kind::message) return;
  if (part.is_encoded_message()) return part.empty_encoded_messages();
  open(Header::of_attached_message);
  open_.back().part.header_offset = body_offset;
}

void Parser::open(Header header) {
  open_.push_back({.part = {.header_offset = offset_}, .header = header});
  ++parts_;
  in_header_ = true;
}

void Parser::close_down_to(std::size_t depth) {
  while (in_header_) end_header(std::max(open_.back().part.header_offset, offset_ - newline_.size()));
  const std::uint64_t end = std::max(open_.back().part.body_offset, offset_ - newline_.size());
  while (open_.size() > depth) {
    Part part = std::move(open_.back().part);
    part.end = end;
    part.lines = end == part.body_offset ? 0 : lines_ - open_.back().first_line - (end < offset_ ? 1 : 0);
    open_.pop_back();
    listener_.end(part);
    (open_.empty() ? root_ : open_.back().part.children.emplace_back()) = std::move(part);
  }
}

}  // namespace restante::mime
