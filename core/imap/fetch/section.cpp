#include "core/imap/fetch/section.h"

#include "core/access/refusal.h"
#include "core/mime/header.h"
#include "io/scheduler.h"

namespace restante::imap {
namespace {

using Text = Section::Text;

constexpr std::uint64_t max_header_for_fields = 4ULL << 20;
constexpr std::size_t slice_bytes = 64UZ << 10;

ByteRange within(ByteRange whole, ByteRange wanted) {
  const std::uint64_t skipped = std::min(wanted.offset, whole.length);
  return {whole.offset + skipped, std::min(wanted.length, whole.length - skipped)};
}

// The body of a message that is no multipart is its part 1.
const mime::Part* find_part(const mime::Part& root, const std::vector<std::uint32_t>& path) {
  const mime::Part* part = &root;
  bool is_message = true;
  for (const std::uint32_t number : path) {
    if (!is_message && part->kind == mime::Part::Kind::message) {
      part = &part->children.front();
      is_message = true;
    }
    const bool is_multipart = part->kind == mime::Part::Kind::multipart;
    if (is_multipart ? number > part->children.size() : number != 1 || !is_message) return nullptr;
    if (is_multipart) part = &part->children[number - 1];
    is_message = false;
  }
  return part;
}

}  // namespace

Result<Section> Section::parse(std::string_view spec) {
  Section section;
  const bool is_cut_short = spec.ends_with('.');
  while (!spec.empty() && is_digit(spec.front()))
    section.path.push_back(parse_number<std::uint32_t>(take_until(spec, '.')).value_or(0));
  constexpr std::array names = {"", "HEADER", "TEXT", "MIME", "HEADER.FIELDS", "HEADER.FIELDS.NOT"};
  const auto* const name = std::ranges::find(names, spec);
  if (name == names.end() || is_cut_short || std::ranges::count(section.path, 0) > 0 ||
      (spec == "MIME" && section.path.empty())) {
    return fail(Errc::invalid, "Expected a section such as 1.2.HEADER");
  }
  section.text = static_cast<Text>(name - names.begin());
  return section;
}

Result<SectionReader> SectionReader::open(mail::BlobReader& blob, const mime::Part* root,
                                          const Section& section) {
  SectionReader reader(blob, section);
  section.needs_structure() ? reader.locate_in(*root) : TRY(reader.locate_at_top());
  if (reader.encoding_ == mime::Encoding::unknown)
    return refuse(Refusal::unknown_encoding, "The part's transfer encoding is not known");
  if (!section.takes_fields() || !reader.exists_) return reader;
  std::string header;
  TRY(blob.read(within(reader.place_, {0, max_header_for_fields}),
                [&](std::string_view bytes) { return !header.append(bytes).empty(); }));
  reader.fields_ = mime::select_fields(header, section.fields, section.text == Text::listed_fields);
  return reader;
}

Result<void> SectionReader::locate_at_top() {
  place_ = {0, blob_->size()};
  if (section_->text == Text::all) return {};
  mime::HeaderEnd end;
  TRY(blob_->read(place_, [&](std::string_view bytes) {
    end.feed(bytes);
    return !end.found();
  }));
  place_ = within(place_, section_->text == Text::body ? ByteRange{end.header_bytes(), UINT64_MAX}
                                                       : ByteRange{0, end.header_bytes()});
  return {};
}

void SectionReader::locate_in(const mime::Part& root) {
  const mime::Part* part = find_part(root, section_->path);
  const Text text = section_->text;
  if (part != nullptr && text != Text::all && text != Text::mime) {
    part = part->kind == mime::Part::Kind::message ? &part->children.front() : nullptr;
  }
  exists_ = part != nullptr;
  if (part == nullptr) return;
  place_ = text == Text::all || text == Text::body
               ? ByteRange{part->body_offset, part->end - part->body_offset}
               : ByteRange{part->header_offset, part->body_offset - part->header_offset};
  if (section_->is_decoded && (part->kind == mime::Part::Kind::leaf || part->is_encoded_message()))
    encoding_ = part->encoding();
}

Result<SectionReader::Extent> SectionReader::measure() {
  if (!section_->is_decoded)
    return Extent{within({0, fields_ ? fields_->size() : place_.length}, section_->range).length};
  Extent extent;
  TRY(read([&](std::string_view bytes) -> Result<void> {
    extent = {extent.size + bytes.size(), extent.has_nul || bytes.contains('\0')};
    return {};
  }));
  return extent;
}

Result<void> SectionReader::read(const Sink& sink) {
  if (fields_) {
    const ByteRange range = within({0, fields_->size()}, section_->range);
    return sink(std::string_view(*fields_).substr(range.offset, range.length));
  }
  if (encoding_ != mime::Encoding::none) return read_decoded(sink);
  return read_slices(within(place_, section_->range), [&](std::string_view bytes) -> Result<bool> {
    TRY(sink(bytes));
    return true;
  });
}

Result<void> SectionReader::read_slices(ByteRange range, const mail::BlobReader::Sink& sink) {
  return blob_->read(range, [&](std::string_view bytes) -> Result<bool> {
    for (; bytes.size() > slice_bytes; bytes.remove_prefix(slice_bytes)) {
      if (!TRY(sink(bytes.substr(0, slice_bytes)))) return false;
      yield();
    }
    return sink(bytes);
  });
}

Result<void> SectionReader::read_decoded(const Sink& sink) {
  mime::TransferDecoder decoder(encoding_);
  ByteRange left = section_->range;
  const auto pass_on = [&](std::string_view bytes) -> Result<bool> {
    const ByteRange wanted = within({0, bytes.size()}, left);
    left = {left.offset - wanted.offset, left.length - wanted.length};
    TRY(sink(bytes.substr(wanted.offset, wanted.length)));
    return left.length > 0;
  };
  TRY(read_slices(place_, [&](std::string_view bytes) { return pass_on(decoder.decode(bytes)); }));
  TRY(pass_on(decoder.finish()));
  return {};
}

}  // namespace restante::imap
