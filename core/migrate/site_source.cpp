#include "core/migrate/site_source.h"

#include <fmt/core.h>

#include "core/mail/mailbox/mailbox_name.h"

namespace restante::migrate {
namespace {

class Throttled final : public transfer::Receiver {
 public:
  Throttled(transfer::Receiver& receiver, RateLimit& limit) : receiver_(receiver), limit_(limit) {}

  Result<void> write(std::string_view bytes) override {
    TRY(limit_.take(bytes.size()));
    return receiver_.write(bytes);
  }
  Result<void> end(std::size_t index, const Result<void>& outcome) override {
    return receiver_.end(index, outcome);
  }

 private:
  transfer::Receiver& receiver_;
  RateLimit& limit_;
};

}  // namespace

// The survey has named the failure. An import removes what is missing unless it sees one during this call.
Result<transfer::Contents> SiteSource::contents() {
  if (!is_catalog_whole_) ++report().counts.failures;
  return MailSource::contents();
}

// A message cannot be given its UIDL later, so none comes without. They are read last, to cover all that is
// listed.
Result<transfer::FolderListing> SiteSource::open(const transfer::Folder& folder) {
  transfer::FolderListing listing = TRY(MailSource::open(folder));
  if (folder.name != mail::inbox_name || !read_uidls_ || listing.messages.empty()) return listing;
  const std::map<mail::Uid, std::string> uidls = TRY(read_uidls_(listing));
  if (uidls.empty()) return listing;
  transfer::Spool<transfer::Listed> messages(listing.messages.scratch());
  TRY(listing.messages.for_each([&](transfer::Listed& it) {
    const auto uidl = uidls.find(it.uid);
    if (uidl != uidls.end() && uidl->second != fmt::format("{:08x}{:08x}", it.uid, listing.uid_validity))
      it.uidl = uidl->second;
    return messages.push(std::move(it));
  }));
  listing.messages = std::move(messages);
  return listing;
}

Result<void> SiteSource::read(std::span<const transfer::Listed> messages, transfer::Receiver& receiver) {
  Throttled throttled(receiver, limit_);
  return MailSource::read(messages, throttled);
}

}  // namespace restante::migrate
