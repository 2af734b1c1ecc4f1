#include "core/transfer/digest.h"
#include "core/transfer/files/file_source.h"
#include "sim/process.h"
#include "sim/world.h"
#include "tests/fuzz/targets.h"

namespace restante::fuzz {

// The input is every kind of file that an import parses.
Result<void> files(std::string_view input) {
  return sim::World({}).run([&](sim::Process& self) -> Result<void> {
    Disk& disk = self.ports().disk;
    DiskBatch batch;
    for (const char* name :
         {"", "/a", "/a/cur", "/a/new", "/b", "/b/cur", "/b/new", "/b/courierimapkeywords"})
      batch.make_directory(std::string("/t") + name);
    for (const char* name : {"box", "1.eml", "subscriptions", "courierimapsubscribed", "a/cur/m:2,ab",
                             "a/dovecot-acl", "a/dovecot-keywords", "a/dovecot-uidlist", "b/cur/m",
                             "b/courierimapkeywords/:list", "b/courierimapkeywords/.1.n"})
      batch.create(std::string("/t/") + name, input);
    TRY(disk.apply(batch));
    transfer::Report report;
    const auto source = open_file_source({&disk}, "/t", report);
    for (const transfer::Folder& folder : TRY(source->contents()).folders) {
      const Result<transfer::FolderListing> listing = source->open(folder);
      if (!listing) continue;
      TRY(listing->messages.for_each([&](const transfer::Listed& it) -> Result<void> {
        transfer::Digests read;
        TRY(source->read({&it, 1}, read));
        if (failed_with(read.of(0), Errc::busy))
          return fail(Errc::corrupt, "a message is not as it was listed");
        return it.uid < listing->uid_next ? Result<void>()
                                          : fail(Errc::corrupt, "a UID is not below UIDNEXT");
      }));
    }
    return {};
  });
}

}  // namespace restante::fuzz
