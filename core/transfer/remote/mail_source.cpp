#include "core/transfer/remote/mail_source.h"

#include "core/transfer/remote/bodies.h"
#include "core/transfer/remote/fetched.h"
#include "core/transfer/remote/listing.h"

namespace restante::transfer::remote {

Result<FolderListing> MailSource::open(const Folder& folder) {
  INVARIANT(catalog_.names.contains(folder.place));
  place_ = folder.place;
  return list_messages(session_, folder, catalog_.names[folder.place], scratch_, report_);
}

Result<void> MailSource::read(std::span<const Listed> messages, Receiver& receiver) {
  return read_bodies(session_, messages, receiver);
}

std::string MailSource::place_of(const Listed& message) const {
  return message_place(place_, message.location.remote_uid);
}

mail::BlobId MailSource::key_under(const std::string& name, const FolderListing& listing,
                                   const Listed& message) const {
  return remote_key(name, listing.uid_validity, message);
}

}  // namespace restante::transfer::remote
