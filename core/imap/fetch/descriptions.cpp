#include "core/imap/fetch/descriptions.h"

#include "core/mime/summary.h"
#include "core/wire/imap_text.h"

namespace restante::imap {

using Item = FetchItems::Item;

// A key is the blob's id, its account's, and all else that the text depends on.
Descriptions::Descriptions(Session& session, const FetchItems& items)
    : cache_(session.service.descriptions),
      enabled_(session.enabled),
      items_(items.simple.lower_bound(Item::envelope), items.simple.end()),
      key_(sizeof(mail::BlobId), '\0') {
  key_ += codec::view_of(session.selection->mailbox().ref.account.bytes);
  key_ += {static_cast<char>(enabled_.utf8), static_cast<char>(enabled_.rev2)};
  for (const Item item : items_) key_ += static_cast<char>(item);
}

const std::string& Descriptions::key_of(const mail::Blob& blob) {
  std::ranges::copy(blob.id.bytes, key_.begin());
  return key_;
}

coord::SharedBytes Descriptions::recall(const mail::Blob& blob) {
  return items_.empty() ? nothing_ : cache_.find(key_of(blob));
}

coord::SharedBytes Descriptions::write(const mail::Blob& blob, const mime::Summary& summary) {
  std::string text;
  constexpr std::size_t max_kept_bytes = 64UZ << 10;
  const auto collect = [&](std::string_view piece) -> Result<void> {
    return text.append(piece).size() > max_kept_bytes ? fail(Errc::too_large) : Result<void>();
  };
  if (!stream(summary, collect)) return nullptr;
  text.shrink_to_fit();
  auto written = std::make_shared<const std::string>(std::move(text));
  cache_.keep(key_of(blob), written);
  return written;
}

Result<void> Descriptions::stream(const mime::Summary& summary, const Describer::Sink& sink) const {
  for (const Item item : items_) {
    if (item != items_.front()) TRY(sink(" "));
    TRY(stream_item(item, summary, sink));
  }
  return {};
}

Result<void> Descriptions::stream_item(Item item, const mime::Summary& summary,
                                       const Describer::Sink& sink) const {
  if (item == Item::preview) return sink("PREVIEW " + wire::imap_string(summary.preview, enabled_.utf8));
  const Describer describer{item == Item::structure, enabled_.utf8, enabled_.rev2};
  if (item == Item::envelope) {
    TRY(sink("ENVELOPE "));
    return describer.envelope(summary.root, sink);
  }
  TRY(sink(item == Item::body ? "BODY " : "BODYSTRUCTURE "));
  return describer.body(summary.root, sink);
}

}  // namespace restante::imap
