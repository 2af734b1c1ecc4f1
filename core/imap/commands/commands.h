#pragma once

#include "core/imap/session/session.h"

namespace restante::imap {

std::string capabilities_of(const Session& session);

Reply append(Session& session);
Reply authenticate(Session& session);
Reply capability(Session& session);
Reply close(Session& session);
Reply compress(Session& session);
Reply copy(Session& session);
Reply create(Session& session);
Reply delete_acl(Session& session);
Reply delete_mailbox(Session& session);
Reply enable(Session& session);
Reply examine(Session& session);
Reply expunge(Session& session);
Reply fetch(Session& session);
Reply get_acl(Session& session);
Reply get_metadata(Session& session);
Reply get_quota(Session& session);
Reply get_quota_root(Session& session);
Reply id(Session& session);
Reply idle(Session& session);
Reply list(Session& session);
Reply list_rights(Session& session);
Reply login(Session& session);
Reply logout(Session& session);
Reply lsub(Session& session);
Reply move(Session& session);
Reply my_rights(Session& session);
Reply namespaces(Session& session);
Reply noop(Session& session);
Reply notify(Session& session);
Reply rename(Session& session);
Reply replace(Session& session);
Reply search(Session& session);
Reply select(Session& session);
Reply set_acl(Session& session);
Reply set_metadata(Session& session);
Reply set_quota(Session& session);
Reply sort(Session& session);
Reply start_tls(Session& session);
Reply status(Session& session);
Reply store(Session& session);
Reply subscribe(Session& session);
Reply thread(Session& session);
Reply unauthenticate(Session& session);
Reply unselect(Session& session);
Reply unsubscribe(Session& session);

}  // namespace restante::imap
