#include "tools/restante/store/store_facts.h"

#include "core/chunks/control_socket.h"
#include "io/scheduler.h"

namespace restante::program {

Result<admin::StoreFacts> describe_embedded(const Ports& ports, const std::string& directory) {
  admin::StoreFacts facts{.kind = "embedded, in " + directory};
  facts.free_bytes = TRY(ports.disk.free_bytes(directory));
  const chunks::Control control =
      chunks::remote_control(TRY(ports.network.connect(chunks::control_socket(directory), deadline_in(5s))));
  const chunks::Progress progress = TRY(control({.verb = chunks::Command::Verb::progress})).progress;
  const bool had_nothing_to_do = progress.phase == chunks::Phase::finished && progress.bytes_returned == 0;
  if (progress.phase == chunks::Phase::idle || had_nothing_to_do) return facts;
  facts.migration = "off LMDB: " + std::string(name_of(progress.phase));
  if (progress.obstacle) facts.migration += ": " + progress.obstacle->message;
  facts.done = progress.done;
  facts.total = progress.total;
  return facts;
}

}  // namespace restante::program
