#pragma once

#include "core/mail/blob/blob.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mime/text.h"
#include "core/search/options.h"

// A message's text, as both the scan and the index see it.
namespace restante::search {

// Hands out passages for as long as `sink` wants them, perhaps on another thread: `effort` is how often it
// goes over each. Returns the message's header, which is whole if the sink has wanted all.
Result<mime::Part> read_passages(mail::BlobReader& blob, const Preparation& preparation, std::size_t effort,
                                 mime::TextExtractor::Sink sink);

// What stands before a field's value when BODY or TEXT look at it.
std::string lead_of(std::string_view field);

// Casemapped. An address is there also as ENVELOPE shows it, without the comments and spaces that it may have
// been sent with.
// A subject is there also with single spaces, as it reads where it was folded.
std::vector<std::string> texts_of(const mime::Part& header, mime::Field field);

// Those of `uids` that still exist, in order and with a few in memory, for as long as `use` returns true.
using BlobUse = std::function<Result<bool>(mail::Uid, Result<mail::BlobReader>&)>;
Result<void> for_each_blob(ObjectStore& store, mail::MailboxView& view, const mail::UidSet& uids,
                           const BlobUse& use);

}  // namespace restante::search
