#include "core/imap/catalog.h"

#include "core/imap/session.h"
#include "core/mail/mailbox.h"
#include "core/mail/mailbox_name.h"
#include "core/mail/registry.h"
#include "core/mail/sharing.h"

namespace restante::imap {
namespace {

constexpr std::string_view showing_rights = "lrikxa";

// An account name can hold the separator, and never a '+'.
std::string swap_slashes(std::string text, char from, char to) {
  std::ranges::replace(text, from, to);
  return text;
}

// Another's account that has gone is a mailbox that has gone.
template <class T>
Result<T> of_another(Result<T> result) {
  return failed_with(result, Errc::closed) ? mail::no_such_mailbox() : std::move(result);
}

Result<void> add_boxes(Session& session, const mail::AccountId& owner, std::vector<ListedBox>& boxes) {
  mail::Account::State state = TRY(mail::Account(session.context(), owner).read_state());
  std::string prefix;
  if (owner != session.account->id())
    prefix = std::string(shared_root) + '/' + swap_slashes(state.header.name, '/', '+') + '/';
  if (owner == mail::public_account) prefix = std::string(public_root) + '/';
  std::set<mail::MailboxId> changing;
  for (const mail::Intent& intent : state.intents) changing.insert(intent.mailbox);
  for (mail::MailboxEntry& entry : state.mailboxes) {
    Box box{prefix + entry.name, {owner, entry.id}, rights_of(session, owner, entry)};
    if (state.header.closed || entry.state != mail::MailboxEntry::State::active || !box.rights.has('l'))
      continue;
    if (!prefix.empty()) entry.uses.clear();  // A client would file its own mail there.
    const bool is_changing = changing.contains(entry.id);
    boxes.push_back({std::move(box), std::move(entry), is_changing});
  }
  return {};
}

void assign_usual_uses(std::vector<ListedBox>& boxes) {
  for (const char* use : special_uses) {
    const auto named = std::ranges::find(boxes, use, &ListedBox::name);
    if (named == boxes.end() || !named->entry.uses.empty()) continue;
    if (std::ranges::none_of(boxes, [&](const ListedBox& it) { return it.entry.uses.contains(use); }))
      named->entry.uses = {use};
  }
}

}  // namespace

bool Box::has_private_seen() const { return ref.account == mail::public_account; }

mail::FlagScope Box::flag_scope() const {
  constexpr auto seen = std::to_underlying(mail::Flag::seen);
  constexpr auto deleted = std::to_underlying(mail::Flag::deleted);
  const int system = (rights.has('s') ? seen : 0) | (rights.has('t') ? deleted : 0) |
                     (rights.has('w') ? ~(seen | deleted) : 0);
  return {static_cast<std::uint8_t>(system), rights.has('w')};
}

std::unexpected<Error> no_permission() { return refuse("[NOPERM] You lack the right to do that"); }

mail::Rights rights_of(const Session& session, const mail::AccountId& owner,
                       const mail::MailboxEntry& entry) {
  if (owner == mail::public_account && session.login->is_master) return mail::Rights::all();
  return rights_on(owner, entry, session.account->id());
}

Result<Place> find_place(Session& session, const std::string& name) {
  if (is_personal(name)) return Place{*session.account, name};
  std::string_view rest = name;
  if (take_until(rest, '/') == public_root)
    return Place{{session.context(), mail::public_account}, std::string(rest)};
  const std::string owner = swap_slashes(std::string(take_until(rest, '/')), '+', '/');
  const mail::AccountId id = TRY(mail::Directory(session.context()).find(owner)).account;
  if (id == session.account->id()) return mail::no_such_mailbox();
  return Place{{session.context(), id}, std::string(rest)};
}

Result<void> refresh_rights(Session& session, Box& box) {
  if (box.ref.account == session.account->id()) {
    box.rights = mail::Rights::all();
    return {};
  }
  const mail::MailboxEntry entry =
      TRY(of_another(mail::Account(session.context(), box.ref.account).read_entry(box.ref.id)));
  box.rights = rights_of(session, box.ref.account, entry);
  return {};
}

Result<Box> find_box(Session& session, const std::string& name, std::string_view needed) {
  Place place = TRY(find_place(session, name));
  Box box{name};
  box.ref = TRY(is_personal(name) ? find_mailbox(place.owner, name)
                                  : of_another(find_mailbox(place.owner, place.name)));
  TRY(refresh_rights(session, box));
  const auto is_held = [&](char right) { return box.rights.has(right); };
  if (std::ranges::none_of(showing_rights, is_held)) return mail::no_such_mailbox();
  if (!std::ranges::all_of(needed, is_held)) return no_permission();
  return box;
}

Result<Box> find_target(Session& session, const std::string& name) {
  Result<Box> box = find_box(session, name, "i");
  return failed_with(box, Errc::not_found) ? refuse("[TRYCREATE] No such mailbox") : std::move(box);
}

Result<std::vector<ListedBox>> list_boxes(Session& session, bool only_personal) {
  std::vector<ListedBox> boxes;
  TRY(add_boxes(session, session.account->id(), boxes));
  assign_usual_uses(boxes);
  if (only_personal) return boxes;
  std::vector<mail::AccountId> owners = TRY(list_sharers(*session.account));
  owners.push_back(mail::public_account);
  for (const mail::AccountId& owner : owners) TRY(tolerate(Errc::closed, add_boxes(session, owner, boxes)));
  return boxes;
}

Result<std::string> special_use_named(std::string_view attribute) {
  for (const char* use : special_uses) {
    if (equals_ignoring_case(attribute, std::string("\\") + use)) return use;
  }
  return refuse(R"([USEATTR] The uses are \Archive, \Drafts, \Junk, \Sent and \Trash)");
}

}  // namespace restante::imap
