#include "core/repair/salvage/account_salvage.h"

#include <algorithm>

#include "core/coord/listing.h"
#include "core/coord/tallied_read.h"
#include "core/mail/history/history.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/removed/recovery_area.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/repair/object_name.h"
#include "core/repair/recount.h"
#include "core/repair/salvage/orphans.h"

namespace restante::repair {
namespace {

// What the lost account may have given out beyond the clock and the heads that are left.
constexpr std::uint32_t lost_uid_validities = 1U << 16;

class AccountSalvage : Pinned {
 public:
  AccountSalvage(mail::Account& account, const std::string& name, mail::ObjectOwners object_owners,
                 bool is_outdated)
      : account_(account),
        context_(account.context()),
        name_(name),
        object_owners_(object_owners),
        is_outdated_(is_outdated) {}

  Result<bool> mend(coord::Remains& remains) {
    namespace key = mail::account_key;
    const std::optional<mail::AccountHeader> old = remains.find<mail::AccountHeader>(key::header);
    header_ = old.value_or(mail::AccountHeader{
        .name = name_, .uid_validity = next_uid_validity(context_, 0) + lost_uid_validities});
    entries_.clear();
    for (mail::MailboxEntry& entry : remains.list<mail::MailboxEntry>(key::mailboxes))
      entries_[entry.id] = std::move(entry);
    const std::vector<mail::Intent> intents = remains.list<mail::Intent>(key::intents);
    const bool has_all =
        old && entries_.size() >= header_.mailboxes && intents.size() == header_.intents && !is_outdated_;
    if (has_all && remains.is_whole()) return false;

    if (!header_.is_tombstone()) {
      enter_named(remains);
      if (!old || is_outdated_ || entries_.size() < header_.mailboxes ||
          !remains.has_all_under(key::marked_folders))
        TRY(enter_listed(remains));
      if (!old || is_outdated_) TRY(look_at_recovery_area());
      write_registry(remains);
      restate(remains, intents, has_all);
    }
    remains.put(key::header, header_);
    return true;
  }

 private:
  void enter(const mail::MailboxId& id, std::string name,
             mail::MailboxEntry::State state = mail::MailboxEntry::State::active) {
    entries_.try_emplace(
        id,
        mail::MailboxEntry{
            .id = id, .name = std::move(name), .state = state, .since = context_.now(), .is_remade = true});
  }

  void enter_named(const coord::Remains& remains) {
    enter(mail::MailboxRef::inbox_of(account_.id()).id, mail::inbox_name);
    for (const mail::NameEntry& named : remains.list<mail::NameEntry>(mail::account_key::names))
      enter(named.id, named.name.empty() ? name_for_nameless(named.id) : named.name);
  }

  Result<void> enter_listed(coord::Remains& remains) {
    if (!listed_) listed_ = TRY(coord::list_objects(context_.store(), {.space = account_.id().hex()}));
    for (const ObjectId& object : *listed_) {
      const ObjectName parts(object.name);
      const auto id = mail::MailboxId::from_hex(parts.id);
      if (parts.kind == "mailbox" && id && !entries_.contains(*id)) TRY(enter_if_used(*id, object));
      if (parts.kind == "seen" && id && !remains.values.contains(mail::MarkedFolder::key_of(*id)))
        remains.put(mail::MarkedFolder::key_of(*id), mail::MarkedFolder{*id});
      if (const auto page = parse_number<std::uint32_t>(parts.id); parts.kind == "holders" && page) {
        header_.holder_pages = header_.holder_pages | mail::UidSet{*page};
        header_.page = std::max(header_.page, *page);
      }
    }
    return {};
  }

  // A head that has never had mail can be the late write of a creation that was given up.
  Result<void> enter_if_used(const mail::MailboxId& id, const ObjectId& listed) {
    const auto head = context_.store().read_one(
        {.object = mail::head_object({account_.id(), id}), .keys = {mail::mailbox_key::header}});
    const Result<mail::MailboxHeader> header = head ? mail::header_in(*head) : std::unexpected(head.error());
    if (header) {
      if (header->retired) enter(id, name_for_nameless(id), mail::MailboxEntry::State::deleted);
      if (header->uid_next > 1) enter(id, name_for_nameless(id));
      header_.uid_validity = std::max(header_.uid_validity, header->uid_validity);
      return {};
    }
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, header)));
    const Result<ObjectView> left = context_.store().read_one({.object = listed, .scans = {{.limit = 1}}});
    if (left && !left->pages.front().entries.empty()) enter(id, name_for_nameless(id));
    return tolerate(Errc::corrupt, tolerate(Errc::not_found, left));
  }

  // It has the legal hold too.
  Result<void> look_at_recovery_area() {
    const Result<ObjectView> area =
        context_.store().read_one({.object = area_object(account_.id()), .keys = {mail::area_key::header}});
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, area)));
    if (!area || area->keys.empty()) return {};
    header_.has_recovery_area = true;
    header_.is_held =
        header_.is_held ||
        codec::decode<mail::AreaHeader>(area->keys.begin()->second).value_or(mail::AreaHeader()).is_held;
    return {};
  }

  void write_registry(coord::Remains& remains) {
    namespace key = mail::account_key;
    remains.erase_under(key::mailboxes);
    remains.erase_under(key::names);
    // A name that was kept comes before one that is only remembered.
    for (const bool remade : {false, true}) {
      for (auto& [id, entry] : entries_) {
        if (entry.is_remade != remade) continue;
        // Some of its mail may be in the recovery area already, so the rest follows.
        if (remade && entry.state == mail::MailboxEntry::State::deleted && header_.has_recovery_area &&
            !entry.deleter)
          entry.deleter.emplace();
        if (entry.state == mail::MailboxEntry::State::active && entry.name != mail::inbox_name) {
          if (remains.values.contains(key::of_name(entry.name))) entry.name = name_for_nameless(id);
          remains.put(key::of_name(entry.name), mail::NameEntry{id, entry.name});
        }
        remains.put(key::of(id), entry);
      }
    }
  }

  // The log starts anew, so its readers look at everything.
  void restate(coord::Remains& remains, const std::vector<mail::Intent>& intents, bool has_all) {
    namespace key = mail::account_key;
    const auto has_lost_any = [&](std::initializer_list<const char*> prefixes) {
      return !has_all ||
             !std::ranges::all_of(prefixes, [&](const char* it) { return remains.has_all_under(it); });
    };
    Random& random = context_.ports().random;
    // The last three begin the keys of submissions, learning jobs and uploads.
    if (has_lost_any({key::mailboxes, key::intents, "he", "le", "up"})) header_.losses = random.next();
    header_.has_lost_active_script = header_.has_lost_active_script || !remains.values.contains(key::header);
    header_.has_lost_settings = header_.has_lost_settings || !remains.values.contains(key::header) ||
                                !remains.has_all_under(key::subscriptions) || !remains.has_all_under("a/") ||
                                !remains.has_all_under(key::scripts);

    remains.erase_under(key::intents);
    for (const mail::Intent& intent : intents) remains.put(key::of(intent.id), intent);
    std::vector<mail::MailboxEntry> entries;
    entries.reserve(entries_.size());
    for (const auto& [id, entry] : entries_) entries.push_back(entry);
    sum_up(header_, entries, intents);
    header_.listed_keys =
        static_cast<std::uint32_t>(std::ranges::count_if(remains.values, [](const auto& it) {
          return it.first.starts_with(key::subscriptions) || it.first.starts_with(key::sharers) ||
                 it.first.starts_with(key::marked_folders);
        }));
    header_.waiting_events =
        static_cast<std::uint32_t>(remains.list<mail::HistoryEvent>(mail::waiting_events).size());
    remains.erase_under(key::log);
    header_.log_first = header_.log_next;
    header_.log_epoch = random.next();
    header_.scrubbed = {};
    for (mail::ObjectOwner* object_owner : object_owners_) object_owner->salvage(remains);
  }

  mail::Account& account_;
  mail::Context& context_;
  const std::string& name_;
  mail::ObjectOwners object_owners_;
  bool is_outdated_;
  std::optional<std::vector<ObjectId>> listed_;
  mail::AccountHeader header_;
  std::map<mail::MailboxId, mail::MailboxEntry> entries_;
};

}  // namespace

Result<void> inspect_account(mail::Account& account) {
  const Result<void> inspected = coord::inspect(account.context().store(), account_object(account.id()));
  TRY(tolerate(Errc::not_found, inspected));
  TRY(account.read_state());
  return {};
}

Result<void> salvage_account(mail::Account& account, const std::string& name,
                             mail::ObjectOwners object_owners, bool is_outdated) {
  mail::Context& context = account.context();
  AccountSalvage salvage(account, name, object_owners, is_outdated);
  return coord::salvage(context.store(), context.ports().random, account_object(account.id()),
                        std::bind_front(&AccountSalvage::mend, &salvage));
}

Result<void> check_registry(mail::Account& account, const std::string& name, mail::ObjectOwners object_owners,
                            const std::vector<ObjectId>& listed, Report& report) {
  std::set<ObjectId> registered;
  for (const mail::MailboxEntry& entry : TRY(account.read_state()).mailboxes)
    registered.insert(mail::head_object({account.id(), entry.id}));
  for (const ObjectId& object : listed) {
    const auto id = mail::MailboxId::from_hex(ObjectName(object.name).id);
    if (!id || object != mail::head_object({account.id(), *id}) || registered.contains(object)) continue;
    const auto head =
        account.context().store().read_one({.object = object, .keys = {mail::mailbox_key::header}});
    const Result<mail::MailboxHeader> header =
        unless_retired(head ? mail::header_in(*head) : std::unexpected(head.error()));
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, header)));
    if (!header || header->uid_next == 1) continue;
    report.add({name, "damaged_account", "its registry lacks " + object.name},
               [&] { return salvage_account(account, name, object_owners, true); });
    return fail(Errc::busy, "nothing of it is collected in this run");
  }
  return {};
}

std::string name_for_nameless(const mail::MailboxId& mailbox) {
  return std::string(recovered_name) + '/' + mailbox.hex();
}

}  // namespace restante::repair
