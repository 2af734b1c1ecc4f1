#include "core/imap/service.h"

#include "core/imap/session/dispatch.h"

namespace restante::imap {

void speak(Service& service, access::Conversation& conversation) {
  run_session(*std::make_unique<Session>(service, conversation));
}

}  // namespace restante::imap
