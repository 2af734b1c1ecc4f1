#pragma once

#include "core/index/bitmap.h"
#include "core/index/schema.h"
#include "core/index/segment_output.h"

namespace restante::index {

// Takes one document after another, each already split into terms.
class DocumentSink : public Port {
 public:
  virtual void add_term(FieldId field, std::string_view term) = 0;  // Not empty, and with no line feed.
  virtual void store(FieldId field, std::string_view value) = 0;
};

// A segment in memory. Only write() suspends.
class SegmentBuilder final : public DocumentSink {
 public:
  void add_term(FieldId field, std::string_view term) override;
  void store(FieldId field, std::string_view value) override;
  void end_document(std::string_view id);

  std::size_t documents() const { return ids_.size(); }
  std::size_t memory_bytes() const;
  Result<void> write(SegmentOutput& output) const;

 private:
  struct Term {
    std::uint64_t hash = 0;  // In the copy that write_terms() sorts, the sort key.
    FieldId field = 0;
    std::uint32_t offset = 0;  // In `text_`.
    std::uint32_t size = 0;
    std::uint32_t postings = 0;
    std::uint32_t last_posting = 0;
  };
  struct Posting {
    Doc doc = 0;
    std::uint32_t count = 0;
    std::uint32_t term = 0;
  };

  std::string_view text_of(const Term& term) const {
    return std::string_view(text_).substr(term.offset, term.size);
  }
  std::uint32_t mask() const { return static_cast<std::uint32_t>(slots_.size() - 1); }
  std::uint32_t entry_for(std::uint64_t hash, std::size_t place) const {
    return static_cast<std::uint32_t>((hash & ~mask()) | place);
  }
  std::uint32_t& slot_of(std::uint64_t hash, FieldId field, std::string_view term);
  Result<void> write_terms(SegmentOutput& output) const;

  std::string text_;
  std::vector<Term> terms_;
  // A hash table of places in `terms_`, from 1. The bits above mask() repeat the hash, which saves most
  // looks at a wrong term.
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(1024);
  std::vector<Posting> postings_;  // In the order of the documents.
  std::size_t first_of_document_ = 0;
  std::vector<std::string> ids_;
  std::vector<std::string> lengths_;
  std::vector<std::string> stored_{1};  // The last is of the document that is being added.
  std::vector<std::uint32_t> terms_by_field_;
  std::size_t record_bytes_ = 0;
};

}  // namespace restante::index
