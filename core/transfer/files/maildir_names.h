#pragma once

#include <set>

#include "core/transfer/spool.h"

namespace restante::transfer {

// The message files of a Maildir that a mail program may be at work in. Each is "cur/NAME" or "new/NAME".
class MaildirNames {
 public:
  struct Listing {
    Spool<std::string> files;  // By base name.
    bool is_complete = false;  // A file that is renamed during a listing can be missed.
  };

  // Of "new" and "cur", the `parts` have been seen. Once one of those is missing, no listing succeeds.
  MaildirNames(const Scratch& scratch, std::string directory, std::set<std::string> parts);

  // Where the flags begin. A copy through Windows has ";" or "!" for the colon.
  static std::size_t info_in(std::string_view name);
  static std::string_view base_of(std::string_view file);

  std::string path_of(std::string_view file) const { return (directory_ + '/').append(file); }
  Result<Listing> list() const;

  // Fails once following_renames() could not list the files, which is no fault of the one it was after.
  const Result<void>& health() const { return health_; }

  // A mail program renames a file to change its flags. While `result` says that there is no such file, `file`
  // gets its new name for `retry`. Errc::not_found if it has been expunged.
  template <class T>
  Result<T> following_renames(std::string& file, Result<T> result, const auto& retry) {
    for (int round = 0; round < max_listings && failed_with(result, Errc::not_found); ++round) {
      file = TRY(new_name_of(file));
      result = retry();
    }
    return failed_with(result, Errc::not_found) ? fail(Errc::busy, "it keeps being renamed")
                                                : std::move(result);
  }

 private:
  static constexpr int max_listings = 3;

  Result<Spool<std::string>> list_once() const;
  Result<std::optional<std::string>> look_for(const std::string& file);
  Result<std::string> new_name_of(const std::string& file);

  Scratch scratch_;
  std::string directory_;
  std::set<std::string> parts_;
  Spool<std::string> latest_;  // The last two listings that a rename has called for.
  Spool<std::string> before_;
  std::uint64_t later_listings_ = 0;
  Result<void> health_;
};

}  // namespace restante::transfer
