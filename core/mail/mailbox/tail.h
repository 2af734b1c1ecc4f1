#pragma once

#include "core/coord/guarded_object.h"
#include "core/mail/context.h"
#include "core/mail/mailbox/mailbox_records.h"

// Every message passes through its head's tail, and leaves a tombstone there that an OSD's scan steps over
// for as long as RocksDB keeps it. So the tail of a large mailbox is read key by key, after a hint of which
// UIDs it has. Nothing rests on the hint: the header says how many there must be.
namespace restante::mail {

struct HeadRead {
  MailboxHeader header;
  Messages tail;
  std::vector<Page> pages;  // Of the scans that were asked for.
};

// Header, tail and scans are of one moment.
Result<HeadRead> read_head(Context& context, const MailboxRef& ref, std::vector<Scan> scans,
                           Durability durability);

// For a write that will look for messages in the tail: spares it the scan that proves them absent.
Result<void> suggest_tail(const Context& context, coord::Draft& head, const MailboxHeader& header);

// For each write that changes the tail, with the header as it leaves it.
Result<void> update_tail_hint(Context& context, const MailboxRef& ref, coord::Draft& head,
                              const MailboxHeader& header, const UidSet& entered, const UidSet& left);

}  // namespace restante::mail
