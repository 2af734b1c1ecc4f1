#pragma once

#include "core/imap/fetch/fetch_items.h"
#include "core/imap/session/session.h"

namespace restante::imap {

// Those items of a FETCH response that are made from the message's summary, as one text. A blob never
// changes, so the loop keeps that text for all its sessions.
class Descriptions {
 public:
  Descriptions(Session& session, const FetchItems& items);

  // Null if it takes the summary.
  coord::SharedBytes recall(const mail::Blob& blob);
  coord::SharedBytes write(const mail::Blob& blob, const mime::Summary& summary);

 private:
  const std::string& key_of(const mail::Blob& blob);
  std::string text_of(FetchItems::Item item, const mime::Summary& summary) const;

  coord::ByteCache& cache_;
  Enabled enabled_;
  std::vector<FetchItems::Item> items_;
  std::string key_;
  coord::SharedBytes nothing_ = std::make_shared<std::string>();
};

}  // namespace restante::imap
