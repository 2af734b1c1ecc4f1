#pragma once

#include "core/transfer/backup/repository.h"
#include "core/transfer/report.h"
#include "core/transfer/source.h"

namespace restante::transfer {

// The mailboxes of one account in a snapshot, or only some of their UIDs. It borrows all that it is given.
class SnapshotSource final : public Source {
 public:
  SnapshotSource(Repository& repository, std::string name, const AccountImage& image, mail::UidSet uids,
                 Report& report)
      : repository_(repository),
        name_(std::move(name)),
        image_(image),
        uids_(std::move(uids)),
        report_(report) {}

  Result<Contents> contents() override;
  Result<FolderListing> open(const Folder& folder) override;
  Result<void> read(std::span<const std::size_t> indexes, Receiver& receiver) override;
  std::string place_of(std::size_t index) const override;

 private:
  Result<void> read_batch(std::span<const std::size_t> indexes, Receiver& receiver);

  struct Bytes {
    mail::Uid uid = 0;
    std::uint64_t size = 0;
    std::size_t first_chunk = 0;
  };
  std::span<const chunks::Address> chunks_of(std::size_t index) const;

  Repository& repository_;
  std::string name_;
  const AccountImage& image_;
  mail::UidSet uids_;
  Report& report_;
  std::string place_;  // Of the open folder.
  std::vector<Bytes> messages_;
  Stored chunks_;  // Of all of them.
};

}  // namespace restante::transfer
