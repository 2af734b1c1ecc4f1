#pragma once

#include "core/migrate/old_site.h"
#include "core/transfer/remote/folders.h"
#include "core/transfer/remote/metadata.h"

namespace restante::migrate {

struct FolderSurvey {
  static auto fields(auto& self) { return std::tie(self.status, self.uses, self.grants, self.annotations); }

  std::map<std::string, std::uint64_t> status;  // By the names of STATUS.
  std::set<std::string> uses;
  std::vector<transfer::Grant> grants;
  transfer::remote::Annotations annotations;
};

// What one reader has of their own in a public folder.
struct PublicMarks {
  static auto fields(auto& self) { return std::tie(self.uid_validity, self.seen, self.annotations); }

  std::uint32_t uid_validity = 0;
  mail::UidSet seen;
  transfer::remote::Annotations annotations;
};

// All that the old site has on one account or on the public folders, but for the messages.
struct Survey {
  struct Wish {
    transfer::remote::Scope scope = transfer::remote::Scope::account_of_site;
    bool with_sizes = false;                  // For which Dovecot may have to read the mail.
    std::vector<std::string> public_folders;  // That the user may read, by the server's names.
  };

  // A folder that cannot be surveyed is a failure in the report, and missing from `folders`.
  static Result<Survey> take(OldSite& site, const OldUser& user, transfer::remote::Session& session,
                             const Wish& wish, transfer::Report& report);

  std::uint64_t total(const std::string& status_name) const;
  mail::BlobId digest() const;  // Any change on the old site changes it.

  transfer::remote::Catalog catalog;
  bool is_catalog_whole = true;
  std::map<std::string, FolderSurvey> folders;      // By Folder::place.
  std::map<std::string, PublicMarks> public_marks;  // Where the old site lets the user look.
  transfer::remote::Annotations annotations;
  std::optional<std::string> refusal_of_annotations;  // A server may have no place for them.
  mail::Usage quota;
  std::optional<mail::Scripts> scripts;  // None if they have not been read.
};

}  // namespace restante::migrate
