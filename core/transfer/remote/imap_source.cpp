#include "core/transfer/remote/imap_source.h"

#include "core/transfer/remote/bodies.h"
#include "core/transfer/remote/fetched.h"
#include "core/transfer/remote/folders.h"
#include "core/transfer/remote/listing.h"
#include "core/transfer/remote/metadata.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

class ImapSource final : public Source {
 public:
  ImapSource(const Ports& ports, remote::Url url, const RemoteOptions& options, Report& report)
      : session_(ports.network, std::move(url), options), scratch_{&ports.disk}, report_(report) {}

  Result<void> start() { return session_.start(); }

  Result<Contents> contents() override {
    remote::Catalog catalog = TRY(remote::list_folders(session_, report_));
    names_ = std::move(catalog.names);
    catalog.contents.annotations = remote::list_annotations(session_, "", catalog.contents.place, report_);
    return std::move(catalog.contents);
  }

  Result<FolderListing> open(const Folder& folder) override {
    INVARIANT(names_.contains(folder.place));
    place_ = folder.place;
    FolderListing listing =
        TRY(remote::list_messages(session_, folder, names_[folder.place], scratch_, report_));
    const Result<std::vector<Grant>> grants = remote::list_grants(session_, names_[folder.place]);
    if (grants) listing.grants = *grants;
    if (!grants) report_.shortfall(folder.place, grants.error().message);
    listing.annotations = remote::list_annotations(session_, names_[folder.place], folder.place, report_);
    return listing;
  }

  Result<void> read(std::span<const Listed> messages, Receiver& receiver) override {
    return remote::read_bodies(session_, messages, receiver);
  }

  std::string place_of(const Listed& message) const override {
    return remote::message_place(place_, message.location.remote_uid);
  }

  mail::BlobId key_under(const std::string& name, const FolderListing& listing,
                         const Listed& message) const override {
    return remote::remote_key(name, listing.uid_validity, message);
  }

 private:
  remote::Session session_;
  Scratch scratch_;
  Report& report_;
  std::map<std::string, std::string> names_;
  std::string place_;
};

}  // namespace

bool is_imap_url(std::string_view text) {
  return take_prefix(text, "imap://") || take_prefix(text, "imaps://");
}

Result<std::unique_ptr<Source>> open_imap_source(const Ports& ports, const RemoteOptions& options,
                                                 Report& report) {
  remote::Url url = TRY(remote::Url::parse(options.url));
  auto source = std::make_unique<ImapSource>(ports, std::move(url), options, report);
  TRY(source->start());
  return source;
}

}  // namespace restante::transfer
