#pragma once

#include <optional>

#include "core/mime/part.h"
#include "io/port.h"

namespace restante::mime {

// Finds the parts of a message that comes piece by piece, in bounded memory. Any bytes are a message, and how
// they are cut into pieces makes no difference. Lines end in CRLF or LF.
class Parser : Pinned {
 public:
  // Past these, a part is not looked into, a delimiter is text, a field is cut short, and fields are not
  // kept.
  static constexpr std::size_t max_depth = 100;
  static constexpr std::size_t max_parts = 10'000;
  static constexpr std::size_t max_field_bytes = 256UZ << 10;
  static constexpr std::size_t max_kept_bytes = 4UZ << 20;

  enum class Header : std::uint8_t { own, of_attached_message, of_part };

  class Listener : public Port {
   public:
    virtual void field(Header /*of*/, std::string_view /*name*/, std::string_view /*value*/) {}
    virtual void begin(const Part& /*part*/) {}  // Once its header has ended.
    // Of the leaf or encoded message that has begun, or else the text around the parts of a multipart.
    virtual void content(std::string_view /*bytes*/) {}
    virtual void end(const Part& /*part*/) {}
  };

  explicit Parser(Listener& listener, Header first = Header::own) : listener_(listener) { open(first); }

  void feed(std::string_view bytes);
  Part finish();
  // No header that has yet to end begins before here.
  std::uint64_t settled() const {
    return in_header_ ? open_.back().part.header_offset : offset_ - newline_.size();
  }

 private:
  enum class Delimiter : std::uint8_t { none, opening, closing };
  struct Open {
    Part part;
    Header header = Header::own;
    std::string boundary;  // Until it has been closed.
    bool is_digest = false;
    std::uint64_t first_line = 0;
  };

  void take(std::string_view piece);
  bool take_delimiter(std::string_view line);
  void take_header(std::string_view piece, bool begins_line);
  void end_field();
  void end_header(std::uint64_t body_offset);
  void open(Header header);
  void close_down_to(std::size_t depth);

  Listener& listener_;
  std::vector<Open> open_;  // Outermost first.
  Part root_;
  std::string line_;  // What has come of one that has not ended.
  std::string field_;
  std::string_view newline_;  // That ended the last line, and belongs to a delimiter if one follows.
  std::uint64_t offset_ = 0;
  std::uint64_t lines_ = 0;
  std::size_t parts_ = 0;
  std::size_t kept_bytes_ = 0;
  bool in_header_ = true;
  bool at_line_start_ = true;
  bool owes_newline_ = false;              // To the listener.
  Delimiter delimiter_ = Delimiter::none;  // That this line is.
};

}  // namespace restante::mime
