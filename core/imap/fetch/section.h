#pragma once

#include "core/mail/blob/blob.h"
#include "core/mime/part.h"

namespace restante::imap {

// Some of a message's bytes, as FETCH and URLs name them.
struct Section {
  enum class Text : std::uint8_t { all, header, body, mime, listed_fields, other_fields };

  // From such as "1.2.HEADER.FIELDS", in upper case and without the field names. Errc::invalid.
  static Result<Section> parse(std::string_view spec);
  bool takes_fields() const { return text >= Text::listed_fields; }
  bool needs_structure() const { return !path.empty(); }

  std::vector<std::uint32_t> path;
  Text text = Text::all;
  std::vector<std::string> fields;
  ByteRange range{0, UINT64_MAX};
  bool is_decoded = false;  // From its transfer encoding.
};

// The bytes of one section of one message. A part that does not exist is empty.
class SectionReader {
 public:
  using Sink = std::function<Result<void>(std::string_view)>;
  struct Extent {
    std::uint64_t size = 0;
    bool has_nul = false;  // Known only if it is decoded.
  };

  // `root` is needed only if the section says so. A refusal if it cannot be decoded.
  static Result<SectionReader> open(mail::BlobReader& blob, const mime::Part* root, const Section& section);
  bool exists() const { return exists_; }
  std::size_t held_bytes() const { return fields_ ? fields_->size() : 0; }
  Result<Extent> measure();
  Result<void> read(const Sink& sink);  // In small pieces.

 private:
  SectionReader(mail::BlobReader& blob, const Section& section) : blob_(&blob), section_(&section) {}
  Result<void> locate_at_top();
  void locate_in(const mime::Part& root);
  Result<void> read_slices(ByteRange range, const mail::BlobReader::Sink& sink);
  Result<void> read_decoded(const Sink& sink);

  mail::BlobReader* blob_;
  const Section* section_;
  ByteRange place_;  // In the blob.
  mime::Encoding encoding_ = mime::Encoding::none;
  std::optional<std::string> fields_;
  bool exists_ = true;
};

}  // namespace restante::imap
