#include "core/sieve/message.h"

#include "core/codec/bytes.h"
#include "core/mime/charset.h"
#include "core/mime/header.h"
#include "core/mime/html.h"
#include "core/mime/parser.h"
#include "core/sieve/options.h"
#include "io/text.h"

namespace restante::sieve {
namespace {

constexpr std::size_t slice_bytes = 64UZ << 10;
constexpr std::size_t max_last_fields_bytes = 64UZ << 10;
constexpr std::size_t most_decoded_bytes = 2UZ << 20;
constexpr std::uint64_t work_to_parse = 4;  // For each byte.

// Cuts a text that comes piece by piece into windows.
class Windows {
 public:
  explicit Windows(const Message::Reader& reader) : reader_(reader) {}

  Result<bool> add(std::string_view piece) {
    text_ += piece;
    if (text_.size() <= Window::most_bytes) return true;
    goes_on_ = TRY(reader_({text_, offset_, false}));
    offset_ += text_.size() - Window::overlap;
    text_.erase(0, text_.size() - Window::overlap);
    return goes_on_;
  }

  Result<void> finish() { return goes_on_ ? without_value(reader_({text_, offset_})) : Result<void>(); }

 private:
  const Message::Reader& reader_;
  std::string text_;
  std::uint64_t offset_ = 0;
  bool goes_on_ = true;
};

std::string_view without_last_line(std::string_view text) {
  if (!text.empty()) text.remove_suffix(1);
  return text.substr(0, text.rfind('\n') + 1);
}

}  // namespace

Result<std::unique_ptr<Message>> Message::open(Content& content, std::string_view trace) {
  std::unique_ptr<Message> message(new Message(content));
  mime::HeaderEnd end;
  std::string start;
  TRY(message->read_in_slices(0, max_header_bytes, [&](std::string_view slice) {
    end.feed(slice);
    start += slice.substr(0, end.header_bytes() - start.size());
    return !end.found();
  }));
  const std::string_view fields =
      end.found() || start.size() < content.size() ? without_last_line(start) : start;
  message->rest_ = fields.size();
  if (end.found()) message->body_ = start.size();
  if (!end.found() && start.size() < content.size()) TRY(message->read_last_fields(end));
  message->header_ =
      std::make_shared<Header>(std::string(trace).append(fields).append(message->last_fields_));
  return message;
}

// A spam filter may add its verdict at the end, and no padding must hide that.
Result<void> Message::read_last_fields(mime::HeaderEnd end) {
  std::string last;
  std::uint64_t position = max_header_bytes;
  TRY(read_in_slices(position, content_.size(), [&](std::string_view slice) {
    end.feed(slice);
    position = end.header_bytes();
    return !end.found();
  }));
  const std::uint64_t from = std::max(rest_, position - max_last_fields_bytes);
  TRY(read_in_slices(from, position, [&](std::string_view slice) {
    last += slice;
    return true;
  }));
  std::string_view fields = last;
  if (from > rest_) take_until(fields, '\n');
  while (fields.starts_with(' ') || fields.starts_with('\t')) take_until(fields, '\n');
  last_fields_at_ = position - fields.size();
  last_fields_ = end.found() ? without_last_line(fields) : fields;
  return {};
}

Result<void> Message::read_in_slices(std::uint64_t from, std::uint64_t to, const Content::Sink& sink) {
  return content_.read(from, to, [&](std::string_view piece) -> Result<bool> {
    for (std::size_t at = 0; at < piece.size(); at += slice_bytes) {
      if (!TRY(sink(piece.substr(at, slice_bytes)))) return false;
    }
    return true;
  });
}

Result<std::string> Message::read_start(std::uint64_t from, std::uint64_t to, Work& work) {
  to = std::clamp<std::uint64_t>(to, from, from + Window::most_bytes);
  TRY(work.spend(Work::step + work_to_parse * (to - from)));
  std::string bytes;
  TRY(content_.read(from, to, [&](std::string_view piece) {
    bytes += piece;
    return true;
  }));
  return bytes;
}

// The fields that scripts do not see stay in their place, unless those behind them have been edited.
Result<void> Message::write_with(std::string_view header,
                                 const std::function<Result<void>(std::string_view)>& sink) {
  const auto write = [&](std::uint64_t from, std::uint64_t to) {
    return content_.read(from, to, [&](std::string_view piece) -> Result<bool> {
      TRY(sink(piece));
      return true;
    });
  };
  const bool keeps_order = header.ends_with(last_fields_);
  TRY(sink(header.substr(0, header.size() - (keeps_order ? last_fields_.size() : 0))));
  if (keeps_order) return write(rest_, content_.size());
  TRY(write(rest_, last_fields_at_));
  return write(last_fields_at_ + last_fields_.size(), content_.size());
}

Result<std::string> Message::fingerprint() {
  std::uint32_t checksum = 0;
  TRY(content_.read(0, content_.size(), [&](std::string_view piece) {
    checksum = codec::crc32c(piece, checksum);
    return true;
  }));
  return codec::sortable(content_.size()) + codec::sortable(checksum);
}

Result<void> Message::read_body(Work& work, const Reader& reader) {
  if (!body_) return {};
  Windows windows(reader);
  TRY(read_in_slices(*body_, content_.size(), [&](std::string_view slice) -> Result<bool> {
    TRY(work.spend(slice.size() / 4));
    return windows.add(slice);
  }));
  return windows.finish();
}

Result<void> Message::list(const mime::Part& part, Work& work) {
  constexpr std::size_t longest_name = 255;
  TRY(work.spend(Work::step + 64 * (part.value(mime::Field::content_type).size() +
                                    part.value(mime::Field::content_transfer_encoding).size())));
  const mime::TypedValue type = part.content_type();
  const std::size_t number = parts_.size();
  parts_.push_back({&part, type.type.substr(0, longest_name), type.subtype.substr(0, longest_name),
                    type.parameter("charset").substr(0, longest_name), part.encoding()});
  for (const mime::Part& child : part.children) TRY(list(child, work));
  parts_[number].after = parts_.size();
  return {};
}

Result<const std::vector<Message::Part>*> Message::parts(Work& work) {
  if (!parts_.empty()) return &parts_;
  mime::Parser::Listener nobody;
  mime::Parser parser(nobody);
  TRY(read_in_slices(0, content_.size(), [&](std::string_view slice) -> Result<bool> {
    TRY(work.spend(work_to_parse * slice.size()));
    parser.feed(slice);
    return true;
  }));
  root_ = parser.finish();
  TRY(list(root_, work));
  return &parts_;
}

Result<std::shared_ptr<const Header>> Message::header_of(const mime::Part& part, Work& work) {
  std::string bytes = TRY(read_start(part.header_offset, part.body_offset, work));
  if (bytes.size() <= 2 || bytes.ends_with("\n\r\n") || bytes.ends_with("\n\n"))
    bytes.resize(without_last_line(bytes).size());
  return std::make_shared<const Header>(std::move(bytes));
}

Result<void> Message::read_surroundings(const mime::Part& multipart, Work& work, const Reader& reader) {
  if (multipart.children.empty())
    return without_value(reader({TRY(read_start(multipart.body_offset, multipart.end, work))}));
  const std::string before =
      TRY(read_start(multipart.body_offset, multipart.children.front().header_offset, work));
  if (!TRY(reader({without_last_line(before)}))) return {};
  const std::string closing = TRY(read_start(multipart.children.back().end, multipart.end, work));
  std::string_view after = closing;
  after.remove_prefix(std::min(after.find("--"), after.size()));
  take_until(after, '\n');
  return after.empty() ? Result<void>() : without_value(reader({after}));
}

Result<void> Message::read_part(const Part& part, Transform transform, Work& work, const Reader& reader) {
  if (part.mime == &root_ && !body_) return {};
  if (part.mime->kind == mime::Part::Kind::multipart) return read_surroundings(*part.mime, work, reader);
  if (part.mime->kind == mime::Part::Kind::message) {
    const std::shared_ptr<const Header> header = TRY(header_of(part.mime->children.front(), work));
    return without_value(reader({header->bytes()}));
  }
  if (const auto known = decoded_.find({part.mime, transform}); known != decoded_.end())
    return without_value(reader({known->second}));
  return decode(part, transform, work, [&](const Window& window) {
    if (window.offset == 0 && window.is_last && decoded_bytes_ + window.text.size() <= most_decoded_bytes) {
      decoded_[{part.mime, transform}] = window.text;
      decoded_bytes_ += window.text.size();
    }
    return reader(window);
  });
}

Result<void> Message::decode(const Part& leaf, Transform transform, Work& work, const Reader& reader) {
  if (leaf.encoding == mime::Encoding::unknown) return {};
  TRY(work.spend(10 * Work::step));
  mime::TransferDecoder transfer(leaf.encoding);
  std::optional<mime::CharsetDecoder> charset;
  std::optional<mime::HtmlText> html;
  if (leaf.type == "text" || transform == Transform::text) charset.emplace(leaf.charset);
  if (transform == Transform::text && leaf.subtype.contains("html")) html.emplace();

  Windows windows(reader);
  bool goes_on = true;
  const auto pass_on = [&](std::string text, bool is_last) -> Result<bool> {
    if (charset) text = charset->decode(text, is_last);
    if (html) text = html->extract(text);
    if (html && is_last) text += html->finish();
    return goes_on = TRY(windows.add(text));
  };
  TRY(read_in_slices(leaf.mime->body_offset, leaf.mime->end, [&](std::string_view slice) -> Result<bool> {
    TRY(work.spend(2 * slice.size()));
    return pass_on(transfer.decode(slice), false);
  }));
  if (goes_on) TRY(pass_on(transfer.finish(), true));
  return windows.finish();
}

}  // namespace restante::sieve
