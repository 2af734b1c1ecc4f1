#pragma once

#include "core/migrate/rate_limit.h"
#include "core/migrate/survey.h"
#include "core/transfer/remote/mail_source.h"

namespace restante::migrate {

// The mail of a survey's folders, with its UIDLs, and no faster than the limit.
class SiteSource final : public transfer::remote::MailSource {
 public:
  using ReadUidls =
      std::function<Result<std::map<mail::Uid, std::string>>(const transfer::FolderListing& inbox)>;

  SiteSource(transfer::remote::Session& session, const Survey& survey, const transfer::Scratch& scratch,
             RateLimit& limit, transfer::Report& report)
      : MailSource(session, scratch, report, survey.catalog),
        limit_(limit),
        is_catalog_whole_(survey.is_catalog_whole) {}

  Result<transfer::Contents> contents() override;
  Result<transfer::FolderListing> open(const transfer::Folder& folder) override;
  Result<void> read(std::span<const transfer::Listed> messages, transfer::Receiver& receiver) override;

  void set_read_uidls(ReadUidls read) { read_uidls_ = std::move(read); }

 private:
  RateLimit& limit_;
  bool is_catalog_whole_;
  ReadUidls read_uidls_;
};

}  // namespace restante::migrate
