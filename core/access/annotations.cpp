#include "core/access/annotations.h"

namespace restante::access {
namespace {

Result<std::optional<mail::MailboxRef>> annotated_place(const Mailbox* mailbox) {
  if (mailbox == nullptr) return std::nullopt;
  TRY(mailbox->require(Action::annotate));
  return mailbox->ref;
}

}  // namespace

Result<mail::Annotations> read_annotations(Principal& principal, const Mailbox* mailbox) {
  return mail::read_annotations(principal.context(), principal.id(), TRY(annotated_place(mailbox)));
}

Result<void> check_annotation(const Principal& principal, const Mailbox* mailbox, const std::string& name,
                              const std::optional<std::string>& value) {
  if (name.starts_with("/shared"))
    TRY(mailbox != nullptr ? mailbox->require(Action::annotate_for_all) : principal.require_master());
  if (value && value->size() > max_annotation_value_bytes)
    return refuse(Refusal::annotation_too_large, "Too long");
  return {};
}

Result<void> set_annotations(Principal& principal, const Mailbox* mailbox,
                             const mail::AnnotationChanges& changes) {
  for (const auto& [name, value] : changes) TRY(check_annotation(principal, mailbox, name, value));
  Result<void> done =
      mail::set_annotations(principal.context(), principal.id(), TRY(annotated_place(mailbox)), changes);
  return failed_with(done, Errc::too_large) ? refuse(Refusal::too_many_annotations, "Too much metadata")
                                            : std::move(done);
}

}  // namespace restante::access
