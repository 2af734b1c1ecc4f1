#include "core/imap/text_search.h"

#include "io/scheduler.h"
#include "io/text.h"

namespace restante::imap {
namespace {
constexpr std::size_t slice_bytes = 256UZ << 10;
}

const TextSearch::Sought& TextSearch::add(Scope scope, std::string field, std::string_view text) {
  return sought_.emplace_back(Sought{scope, std::move(field), mime::SubstringFinder(text)});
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
