#pragma once

#include "core/transfer/backup/repository.h"
#include "core/transfer/report.h"
#include "core/transfer/source.h"

namespace restante::transfer {

// The mailboxes of one account in a snapshot, or only some of their UIDs. It borrows all that it is given.
class SnapshotSource final : public Source {
 public:
  SnapshotSource(Repository& repository, std::string name, const AccountImage& image, mail::UidSet uids,
                 const Scratch& scratch, Report& report)
      : repository_(repository),
        name_(std::move(name)),
        image_(image),
        uids_(std::move(uids)),
        scratch_(scratch),
        report_(report) {}

  Result<Contents> contents() override;
  Result<FolderListing> open(const Folder& folder) override;
  Result<void> read(std::span<const Listed> messages, Receiver& receiver) override;
  std::string place_of(const Listed& message) const override;

 private:
  // Errc::corrupt if its page has been damaged since open().
  Result<MessageImage> image_of(mail::Uid uid);

  Repository& repository_;
  std::string name_;
  const AccountImage& image_;
  mail::UidSet uids_;
  Scratch scratch_;
  Report& report_;
  std::string place_;  // Of the open folder.
  const MailboxImage* mailbox_ = nullptr;
  PageImage page_;  // The last that a read has needed.
};

}  // namespace restante::transfer
