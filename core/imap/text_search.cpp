#include "core/imap/text_search.h"

#include "core/mime/addresses.h"
#include "core/mime/words.h"
#include "io/scheduler.h"
#include "io/text.h"

namespace restante::imap {
namespace {
constexpr std::size_t slice_bytes = 256UZ << 10;

// An address also matches as ENVELOPE shows it, without the comments and spaces that it may have been sent
// with.
std::vector<std::string> texts_of(const mime::Part& header, mime::Field field) {
  if (!header.values.contains(field)) return {};
  std::vector<std::string> texts{std::string(header.value(field))};
  if (field >= mime::Field::from) {
    for (const mime::Address& it : mime::parse_addresses(header.value(field)))
      texts.push_back(it.name + " <" + it.spec() + ">");
  }
  for (std::string& text : texts) text = mime::casemap(mime::decode_words(text));
  return texts;
}

}  // namespace

const TextSearch::Sought& TextSearch::add(Scope scope, std::string field, std::string_view text) {
  return sought_.emplace_back(Sought{scope, std::move(field), mime::SubstringFinder(text)});
}

const TextSearch::Sought& TextSearch::add(mime::Field field, std::string_view text) {
  return sought_in_summary_.emplace_back(field, Sought{Scope::field, "", mime::SubstringFinder(text)}).second;
}

void TextSearch::look_through(const mime::Part& header) {
  std::size_t work = 0;
  for (const auto& [field, it] : sought_in_summary_) work += header.value(field).size();
  mail::crunch(work, [&] {
    std::map<mime::Field, std::vector<std::string>> texts;
    for (auto& [field, it] : sought_in_summary_) {
      if (!texts.contains(field)) texts[field] = texts_of(header, field);
      it.is_found = std::ranges::any_of(texts[field], [&finder = it.finder](const std::string& text) {
        finder.restart();
        finder.feed(text);
        return finder.found();
      });
    }
  });
}

Result<void> TextSearch::look_through(mail::BlobReader& blob) {
  for (Sought& it : sought_) it.is_found = it.scope != Scope::field && it.finder.is_empty();
  mime::TextExtractor extractor(std::bind_front(&TextSearch::take, this), true);
  mime::Parser parser(extractor);
  TRY(blob.read({0, blob.size()}, [&](std::string_view bytes) -> Result<bool> {
    for (; !bytes.empty() && extractor.wants_more();
         bytes.remove_prefix(std::min(slice_bytes, bytes.size()))) {
      const std::string_view slice = bytes.substr(0, slice_bytes);
      mail::crunch(slice.size() * sought_.size(), [&] { parser.feed(slice); });
      if (is_cancelled()) return fail(Errc::cancelled);
    }
    return extractor.wants_more();
  }));
  parser.finish();
  return {};
}

bool TextSearch::take(const mime::Passage& passage) {
  const bool in_header = passage.origin == mime::Passage::Origin::header;
  std::optional<std::string> mapped;
  bool wants_more = false;
  for (Sought& it : sought_) {
    const bool applies = it.scope == Scope::field ? in_header && equals_ignoring_case(it.field, passage.field)
                                                  : !in_header || it.scope == Scope::everywhere;
    if (applies && !it.is_found) {
      if (!mapped) mapped = mime::casemap(passage.text);
      if (!passage.continues) it.finder.restart();
      if (it.scope != Scope::field && !passage.field.empty())
        it.finder.feed(std::string(passage.field) + ": ");
      it.finder.feed(*mapped);
      it.is_found = it.finder.found();
    }
    wants_more = wants_more || (!it.is_found && (in_header || it.scope != Scope::field));
  }
  return wants_more;
}

}  // namespace restante::imap
