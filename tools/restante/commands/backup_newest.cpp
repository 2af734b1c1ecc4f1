// "backup --verify --newest".

#include "core/transfer/backup/upkeep.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/transfer.h"
#include "tools/restante/store/store.h"

namespace restante::program {

int verify_newest_backup(TransferArguments arguments) {
  const Result<void> found = with_ports([&](const Ports& ports) -> Result<void> {
    transfer::Repository repository = TRY(transfer::Repository::open(ports.disk, arguments.path));
    arguments.snapshot = TRY(newest_of_whole_store(repository));
    return {};
  });
  return found ? verify_backups(arguments) : exit_status(found);
}

}  // namespace restante::program
