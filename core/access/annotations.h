#pragma once

#include "core/access/mailbox.h"
#include "core/mail/sharing/annotations.h"

// The annotations of a mailbox, or with none, of the server. See mail/sharing/annotations.h.
namespace restante::access {

inline constexpr std::size_t max_annotation_value_bytes = mail::max_annotation_bytes / 2;

Result<mail::Annotations> read_annotations(Principal& principal, const Mailbox* mailbox);

// What set_annotations() checks of each change, for a front end that refuses before it has read them all.
Result<void> check_annotation(const Principal& principal, const Mailbox* mailbox, const std::string& name,
                              const std::optional<std::string>& value);
Result<void> set_annotations(Principal& principal, const Mailbox* mailbox,
                             const mail::AnnotationChanges& changes);

}  // namespace restante::access
