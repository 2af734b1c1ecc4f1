#pragma once

#include "core/mail/mailbox/mailbox_view.h"
#include "core/transfer/backup/repository.h"
#include "core/transfer/report.h"

namespace restante::transfer {

// Brings an image up to a view of its mailbox. It reads the entries that may have changed, and the bytes of
// only those messages that the image lacks; with `rereads`, all. `losses` gets the cause for each UID of
// `image.lost`.
//
// Returns whether the image is exactly what the view saw. If the mailbox has moved on too fast for that, the
// image is still a sound start for a later view. So is the one that a failure leaves.
Result<bool> copy_mailbox(mail::Context& context, mail::MailboxView& view, RepositoryWriter& repository,
                          MailboxImage& image, bool rereads, std::map<mail::Uid, Error>& losses,
                          Report& report);

// Whether the repository still has the image's pages, and a place for each of its messages.
Result<bool> is_complete(Repository& repository, const MailboxImage& image);

}  // namespace restante::transfer
