#include "core/index/terms.h"

#include <cstring>

#include "io/scheduler.h"
#include "io/text.h"

namespace restante::index {
namespace {

constexpr std::size_t max_inline_bytes = 8;  // So a rare term needs no read of the postings.
constexpr std::size_t field_digits = 3;

std::string key_of(FieldId field, std::string_view term) {
  return codec::sortable(field, field_digits).append(term);
}

// Several times as fast as string_view::find() where the first byte is common.
std::size_t find_in(std::string_view text, std::string_view needle) {
  const void* found = ::memmem(text.data(), text.size(), needle.data(), needle.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

}  // namespace

Result<void> TermWriter::add(FieldId field, std::string_view term, const PostingsWriter& postings) {
  if (!text_.empty() && (field != field_ || text_.size() + entries_.size() >= blocks_.block_bytes()))
    TRY(end_block());
  if (text_.empty()) {
    field_ = field;
    key_ = key_of(field, term);
    first_record_ = postings_.size();
    text_ = "\n";
  }
  text_.append(term) += '\n';
  const bool is_inline = postings.bytes().size() <= max_inline_bytes;
  codec::put_counted(entries_, is_inline ? postings.bytes() : std::string_view());
  return is_inline ? Result<void>() : postings_.add(postings.bytes());
}

Result<void> TermWriter::end_block() {
  std::string block;
  codec::put_varint(block, first_record_);
  codec::put_counted(block, std::exchange(text_, {}));
  return blocks_.add(key_, block + std::exchange(entries_, {}));
}

Result<void> TermWriter::close() {
  if (!text_.empty()) TRY(end_block());
  TRY(blocks_.close());
  return postings_.close();
}

Result<TermReader> TermReader::open(SegmentFiles& files, const Segment& segment) {
  BlockReader blocks = TRY(BlockReader::open(files, segment, terms_codec));
  return TermReader(std::move(blocks), {files, segment, postings_codec}, segment.documents);
}

void TermReader::restrict_to(FieldId field, const Pattern& pattern) {
  needle_ =
      (pattern.at_start || pattern.text.empty() ? "\n" : "") + pattern.text + (pattern.at_end ? "\n" : "");
  const std::string prefix = key_of(field, pattern.at_start ? pattern.text : "");
  next_block_ = end_block_ = blocks_.find(prefix);
  if (next_block_ < blocks_.size() && blocks_.key(next_block_) < key_of(field, ""))
    end_block_ = ++next_block_;
  const auto is_past = [&](std::string_view key) {
    return key > prefix && (!key.starts_with(prefix) || (pattern.at_start && pattern.at_end));
  };
  while (end_block_ < blocks_.size() && !is_past(blocks_.key(end_block_))) ++end_block_;
  text_ = {};
}

Result<void> TermReader::enter_block() {
  block_ = TRY(blocks_.read(next_block_));
  const auto field = parse_number<FieldId>(blocks_.key(next_block_++).substr(0, field_digits), 16);
  entries_ = codec::Reader(*block_);
  records_ = entries_.varint();
  text_ = entries_.counted();
  if (!field || !text_.starts_with('\n') || !text_.ends_with('\n')) return blocks_.damage();
  field_ = *field;
  return next_block_ % 64 == 0 ? sleep_for(0s) : Result<void>();
}

bool TermReader::advance_in_block() {
  const std::size_t hit = text_.size() > 1 ? find_in(text_, needle_) : std::string_view::npos;
  if (hit == std::string_view::npos) return false;
  const std::size_t begin = text_.rfind('\n', hit);
  const std::size_t end = text_.find('\n', begin + 1);
  if (end == std::string_view::npos) return false;
  for (auto left = std::ranges::count(text_.substr(0, begin + 1), '\n'); left > 0; --left) {
    inline_postings_ = entries_.counted();
    if (inline_postings_.empty()) ++records_;
  }
  line_ = text_.substr(begin, end - begin + 1);
  text_.remove_prefix(end);
  return true;
}

Result<bool> TermReader::next() {
  while (!advance_in_block()) {
    if (next_block_ >= end_block_) return false;
    TRY(enter_block());
  }
  if (!entries_.is_intact() || term().empty()) return blocks_.damage();
  return true;
}

}  // namespace restante::index
