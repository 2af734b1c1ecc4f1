#pragma once

#include "core/index/bitmap.h"
#include "core/index/column.h"
#include "core/index/schema.h"

// The parts "terms" and "postings". A block of terms is one text with a line for each, so that any inner part
// of any term is found by memmem(), with no index of its own. No term is empty or holds a line feed.
namespace restante::index {

// The documents that have a term, in rising order, and how often each has it.
class PostingsWriter {
 public:
  void add(Doc doc, std::uint32_t count) {
    codec::put_varint(bytes_, std::uint64_t{doc - std::exchange(last_, doc)} << 1 | (count > 1 ? 1 : 0));
    if (count > 1) codec::put_varint(bytes_, count);
  }
  const std::string& bytes() const { return bytes_; }
  void clear() {
    bytes_.clear();
    last_ = 0;
  }

 private:
  std::string bytes_;
  Doc last_ = 0;
};

class TermWriter {
 public:
  explicit TermWriter(SegmentOutput& segment)
      : blocks_(segment, terms_codec), postings_(segment, postings_codec) {}

  Result<void> add(FieldId field, std::string_view term, const PostingsWriter& postings);  // In rising order.
  Result<void> close();

 private:
  Result<void> end_block();

  BlockWriter blocks_;
  ColumnWriter postings_;
  FieldId field_ = 0;
  std::string key_;
  std::uint64_t first_record_ = 0;
  std::string text_;
  std::string entries_;
};

// Terms that hold `text`.
struct Pattern {
  std::string text;
  bool at_start = false;
  bool at_end = false;
};

// Walks the terms of a segment in order.
class TermReader {
 public:
  static Result<TermReader> open(SegmentFiles& files, const Segment& segment);

  // From here on, only those of `field` that match.
  void restrict_to(FieldId field, const Pattern& pattern);
  Result<bool> next();

  FieldId field() const { return field_; }
  std::string_view term() const { return line_.substr(1, line_.size() - 2); }

  template <class Visit>
  Result<void> for_each_posting(const Visit& visit) {
    codec::Reader in(inline_postings_.empty() ? TRY(postings_.get(records_ - 1)) : inline_postings_);
    for (std::uint64_t doc = 0; in.has_more();) {
      const std::uint64_t step = in.varint();
      doc += step >> 1;
      if (doc >= documents_) return blocks_.damage();
      visit(static_cast<Doc>(doc), (step & 1) != 0 ? static_cast<std::uint32_t>(in.varint()) : 1U);
    }
    if (!in.is_intact()) return blocks_.damage();
    return {};
  }

 private:
  TermReader(BlockReader blocks, ColumnReader postings, std::uint64_t documents)
      : blocks_(std::move(blocks)),
        postings_(std::move(postings)),
        documents_(documents),
        end_block_(blocks_.size()) {}

  Result<void> enter_block();
  bool advance_in_block();

  BlockReader blocks_;
  ColumnReader postings_;
  std::uint64_t documents_;
  std::string needle_ = "\n";
  std::size_t next_block_ = 0;
  std::size_t end_block_;

  Block block_;
  FieldId field_ = 0;
  std::string_view text_;  // What is left, from a line feed on.
  codec::Reader entries_{""};
  std::uint64_t records_ = 0;  // Of postings, up to and with this term.
  std::string_view line_;      // With the line feeds around it.
  std::string_view inline_postings_;
};

}  // namespace restante::index
