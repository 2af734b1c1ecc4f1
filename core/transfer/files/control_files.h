#pragma once

#include "core/transfer/listing.h"

// What Dovecot and Courier keep about a folder, beside its UIDs.
namespace restante::transfer {

// From the ACL file in that directory. None if there is no such file.
Result<std::vector<Grant>> read_acl(Disk& disk, const std::string& directory);

// The keywords of a Maildir of Courier's, by base name. Where a name comes twice, the later counts.
using NamedKeywords = std::pair<std::string, std::vector<std::string>>;
Result<Spool<NamedKeywords>> read_courier_keywords(const Scratch& scratch, const std::string& maildir);

}  // namespace restante::transfer
