#pragma once

#include <array>
#include <map>
#include <string>

#include "core/mail/ids.h"
#include "io/disk.h"
#include "io/random.h"
#include "scenarios/harness/letters.h"
#include "sim/file_system.h"

namespace restante::scenarios {

// A Maildir++ as Dovecot keeps it, and what it holds. Every change is durable when it returns.
class SourceMaildir {
 public:
  using Letter = std::uint64_t;
  struct Original {
    std::string folder;
    mail::Uid uid = 0;  // 0 if Dovecot has not seen it yet.
    bool is_seen = false;
  };

  static constexpr const char* root = "/source";
  static constexpr std::array folders{"INBOX", "Work"};
  static constexpr std::uint32_t uid_validity = 1'000'000;
  static WallTime arrival_of(Letter letter) { return WallTime(1s * letter); }

  explicit SourceMaildir(Letters& letters) : letters_(letters) {}

  Result<void> create(Disk& disk, Random& random);
  Result<Letter> add(Disk& disk, const Original& original);
  Result<void> remove(Disk& disk, Letter letter);
  // Beside whatever runs on that host. It does not suspend.
  Result<void> toggle_seen(sim::FileSystem& files, Letter letter);

  const std::map<Letter, Original>& originals() const { return originals_; }
  mail::Uid first_uid_next(const std::string& folder) const { return first_uid_next_.at(folder); }
  std::uint64_t letters_written() const { return letters_written_; }

 private:
  // Returns its line of the UID list.
  std::string write_letter(DiskBatch& batch, const Original& original);
  std::string file_of(Letter letter) const;

  Letters& letters_;
  std::map<Letter, Original> originals_;
  std::map<std::string, mail::Uid> first_uid_next_;
  std::uint64_t letters_written_ = 0;
};

}  // namespace restante::scenarios
