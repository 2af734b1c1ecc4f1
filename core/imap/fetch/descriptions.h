#pragma once

#include "core/imap/fetch/fetch_items.h"
#include "core/imap/fetch/structure.h"
#include "core/imap/session/session.h"

namespace restante::imap {

// Those items of a FETCH response that are made from the message's summary, as one text. A blob never
// changes, so the loop keeps that text for all its sessions.
class Descriptions {
 public:
  Descriptions(Session& session, const FetchItems& items);

  bool are_wanted() const { return !items_.empty(); }
  // Null if it takes the summary.
  coord::SharedBytes recall(const mail::Blob& blob);
  // Null if the text is too long to keep. Then stream() it.
  coord::SharedBytes write(const mail::Blob& blob, const mime::Summary& summary);
  Result<void> stream(const mime::Summary& summary, const Describer::Sink& sink) const;

 private:
  const std::string& key_of(const mail::Blob& blob);
  Result<void> stream_item(FetchItems::Item item, const mime::Summary& summary,
                           const Describer::Sink& sink) const;

  coord::ByteCache& cache_;
  Enabled enabled_;
  std::vector<FetchItems::Item> items_;
  std::string key_;
  coord::SharedBytes nothing_ = std::make_shared<std::string>();
};

}  // namespace restante::imap
