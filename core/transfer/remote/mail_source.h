#pragma once

#include "core/transfer/remote/folders.h"

namespace restante::transfer::remote {

// The messages in the folders of a catalog.
class MailSource : public Source {
 public:
  MailSource(Session& session, const Scratch& scratch, Report& report, Catalog catalog = {})
      : session_(session), report_(report), catalog_(std::move(catalog)), scratch_(scratch) {}

  Result<Contents> contents() override { return catalog_.contents; }
  Result<FolderListing> open(const Folder& folder) override;
  Result<void> read(std::span<const Listed> messages, Receiver& receiver) override;
  std::string place_of(const Listed& message) const override;
  mail::BlobId key_under(const std::string& name, const FolderListing& listing,
                         const Listed& message) const override;

 protected:
  Session& session() { return session_; }
  Report& report() { return report_; }
  Catalog& catalog() { return catalog_; }

 private:
  Session& session_;
  Report& report_;
  Catalog catalog_;
  Scratch scratch_;
  std::string place_;
};

}  // namespace restante::transfer::remote
