#include "core/transfer/backup/account_copy.h"

#include "core/mail/account/registry.h"
#include "core/mail/history/history.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/mail/sharing/sharing.h"
#include "core/mail/write/removal_pause.h"
#include "core/repair/salvage/account_salvage.h"
#include "core/transfer/backup/mailbox_copy.h"
#include "core/transfer/backup/stamps.h"
#include "core/transfer/stored_messages.h"
#include "faults/faults.h"

namespace restante::transfer {
namespace {

constexpr int max_rounds = 64;
constexpr std::size_t heads_at_once = 16;

// The first round copies the bulk and disturbs nobody. If the account has changed meanwhile, the next reads
// the heads of the changed mailboxes in a removal pause, and then copies the little that is new.
class AccountCopy : Pinned {
 public:
  AccountCopy(mail::Account& account, std::string name, RepositoryWriter& repository, Report& report)
      : account_(account), name_(std::move(name)), repository_(repository), report_(report) {}

  Result<void> run(AccountImage& image, bool rereads) {
    const bool has_gone_on = TRY(has_stamp(account_, image.stamp));
    // Before the mail, so that `duplicate` never knows a message which the snapshot is too old to have.
    Result<mail::TrackingPages> tracking = read_tracking(account_);
    TRY(tolerate(Errc::corrupt, tracking));
    if (tracking) image.tracking = *std::move(tracking);
    for (MailboxImage& mailbox : image.mailboxes) {
      if (!has_gone_on) mailbox.modseq = 0;
      Copy& copy = mailboxes_[mailbox.id];
      copy.earlier_name = mailbox.name;
      copy.image = std::move(mailbox);
      copy.rereads = rereads || !TRY(is_complete(repository_.reader(), copy.image));
      if (copy.rereads && !rereads)
        report_.notice(name_ + ' ' + copy.earlier_name,
                       "the repository has lost some of it, so it is read again");
      copy.is_exact = !copy.rereads && !copy.image.is_stale;
    }
    for (int round = 0; !TRY(round == 0 ? copy_undisturbed() : copy_in_removal_pause()); ++round) {
      faults::probe<"transfer.backup_rolls_forward">();
      if (round == max_rounds) return fail(Errc::busy, "it changes faster than it can be copied");
    }
    if (!has_gone_on || has_read_mail_) image.stamp = leave_stamp(account_, image.stamp).value_or(0);
    image.departures = TRY(read_departures(account_));
    if (state_.header.may_have_orphans())
      report_.failure(name_,
                      "it has lost records, and may have mail that no mailbox names; run `scrub --repair`");
    if (damage_) report_.failure(name_, damage_->message + "; run `scrub --repair`");
    image.mailboxes.clear();
    for (const mail::MailboxEntry& entry : state_.mailboxes) image.mailboxes.push_back(TRY(finish(entry)));
    std::ranges::sort(image.mailboxes, {}, &MailboxImage::name);
    TRY(copy_settings(image));
    return name_others(image);
  }

 private:
  struct Copy {
    MailboxImage image;
    std::string earlier_name;  // In the last snapshot, if that has it.
    bool is_exact = true;
    bool is_tried = false;  // In this run.
    bool rereads = false;
    std::map<mail::Uid, Error> losses;
    std::optional<mail::MailboxView> view;  // That the image has yet to reach.
    std::optional<Error> damage;            // Of its head.
  };

  Result<bool> copy_undisturbed() {
    TRY(look());
    TRY(copy_views());
    TRY(read_state());
    return state_.intents.empty() &&
           std::ranges::all_of(state_.mailboxes, std::bind_front(&AccountCopy::is_current, this));
  }

  Result<bool> copy_in_removal_pause() {
    const bool has_held = TRY(with_removal_pause(account_, [this] { return look(); }));
    TRY(copy_views());
    return has_held && std::ranges::all_of(state_.mailboxes,
                                           [this](const auto& it) { return mailboxes_[it.id].is_exact; });
  }

  Result<void> read_state() {
    Result<mail::Account::State> whole = account_.read_state();
    if (failed_with(whole, Errc::corrupt)) damage_ = whole.error();
    state_ = TRY(damage_ ? account_.read_state_despite_damage() : std::move(whole));
    if (state_.header.closed) return fail(Errc::no_account, "the account is gone");
    std::erase_if(state_.mailboxes,
                  [](const auto& it) { return it.state != mail::MailboxEntry::State::active; });
    under_way_.clear();
    for (const mail::Intent& intent : state_.intents) under_way_.insert(intent.mailbox);
    return {};
  }

  // Every change leaves an intent until the registry has its MODSEQ. So one read rules out most mailboxes.
  // A rename can give a new UIDVALIDITY without a MODSEQ.
  bool is_current(const mail::MailboxEntry& entry) {
    const Copy& copy = mailboxes_[entry.id];
    if (copy.damage) return true;
    return copy.is_exact && copy.image.modseq == std::max<mail::ModSeq>(entry.usage_as_of, 1) &&
           !under_way_.contains(entry.id) &&
           (copy.is_tried || (copy.image.lost.empty() && copy.earlier_name == entry.name));
  }

  Result<void> look() {
    TRY(read_state());
    return for_each_index(state_.mailboxes.size(), heads_at_once, [this](std::size_t index) -> Result<void> {
      const mail::MailboxEntry& entry = state_.mailboxes[index];
      if (is_current(entry)) return {};
      Copy& copy = mailboxes_[entry.id];
      Result<mail::MailboxView> view = mail::MailboxView::open(account_.context(), {account_.id(), entry.id});
      copy.is_exact = false;
      if (const Result<void> newest =
              view ? check_not_put_back(view->ref(), view->header(), entry.usage_as_of) : Result<void>();
          !newest)
        view = std::unexpected(newest.error());
      if (view) {
        copy.view = *std::move(view);
        return {};
      }
      if (failed_with(view, Errc::not_found) && !TRY(account_.is_active(entry.id))) return {};
      if (!failed_with(view, Errc::not_found)) TRY(tolerate(Errc::corrupt, view));
      copy.damage = view.error();
      copy.is_exact = true;
      return {};
    });
  }

  Result<void> copy_views() {
    for (const mail::MailboxEntry& entry : state_.mailboxes) {
      Copy& copy = mailboxes_[entry.id];
      std::optional<mail::MailboxView> view = std::exchange(copy.view, std::nullopt);
      if (!view) continue;
      copy.image.name = name_ + ' ' + entry.name;
      const Result<bool> is_exact = copy_mailbox(account_.context(), *view, repository_, copy.image,
                                                 std::exchange(copy.rereads, false), copy.losses, report_);
      TRY(repository_.health());
      TRY(tolerate(Errc::not_found, is_exact));  // It has been deleted.
      copy.is_exact = is_exact.value_or(false);
      copy.is_tried = has_read_mail_ = true;
    }
    return {};
  }

  // What damage has taken stays as the last snapshot has it, until a restore has brought it back.
  Result<void> copy_settings(AccountImage& image) {
    const bool keeps_earlier = state_.header.has_lost_settings;
    if (!keeps_earlier || state_.header.quota != mail::Usage()) image.quota = state_.header.quota;
    const std::vector<std::string> subscriptions = TRY(list_subscriptions(account_));
    std::set<std::string> names(subscriptions.begin(), subscriptions.end());
    if (keeps_earlier) names.insert(image.subscriptions.begin(), image.subscriptions.end());
    image.subscriptions.assign(names.begin(), names.end());
    AnnotationsByUser annotations = TRY(list_annotations(account_, {}));
    for (auto& [user, earlier] : image.annotations) {
      if (keeps_earlier) annotations[user].merge(earlier);
    }
    image.annotations = std::move(annotations);
    if (!keeps_earlier) image.seen_marks.clear();
    for (const mail::MailboxId& folder : TRY(list_marked_folders(account_)))
      image.seen_marks[folder] = image.seen_marks[folder] | TRY(read_seen_marks(account_, folder));
    image.is_held = state_.header.is_held || (keeps_earlier && image.is_held);
    TRY(copy_history(image));
    return copy_scripts(image, keeps_earlier);
  }

  Result<void> copy_history(AccountImage& image) {
    const Result<std::vector<std::string>> pages = read_history_pages(account_);
    if (!pages) return tolerate(Errc::corrupt, pages);  // It stays as the last snapshot has it.
    image.history.clear();
    for (const std::string& page : *pages)
      image.history.push_back(TRY(repository_.add(codec::encode(HistoryImage{page}))));
    return {};
  }

  // Damage to them stops no mail from being saved.
  Result<void> copy_scripts(AccountImage& image, bool keeps_earlier) {
    Result<mail::Scripts> scripts = list_scripts(account_);
    TRY(tolerate(Errc::corrupt, scripts));
    if (!scripts) {
      report_.failure(name_, "its scripts stay as the last snapshot has them: " + scripts.error().message);
      return {};
    }
    if (state_.header.has_lost_active_script) scripts->active = image.scripts.active;
    for (mail::StoredScript& earlier : image.scripts.all) {
      if (keeps_earlier && std::ranges::count(scripts->all, earlier.name, &mail::StoredScript::name) == 0)
        scripts->all.push_back(std::move(earlier));
    }
    image.scripts = *std::move(scripts);
    return {};
  }

  Result<MailboxImage> finish(const mail::MailboxEntry& entry) {
    Copy& copy = mailboxes_[entry.id];
    const std::string place = name_ + ' ' + entry.name;
    if (copy.damage)
      report_.failure(place, "it stays as the last snapshot has it, since its head cannot be read: " +
                                 copy.damage->message);
    for (const auto& [uid, cause] : copy.losses) report_.failure(place_of_message(place, uid), cause.message);
    MailboxImage image = std::move(copy.image);
    image.is_stale = copy.damage.has_value();
    image.id = entry.id;
    // A remade entry has only the settings that it has been given since.
    const bool keeps_name =
        entry.name == repair::name_for_nameless(entry.id) && !copy.earlier_name.empty() &&
        std::ranges::count(state_.mailboxes, copy.earlier_name, &mail::MailboxEntry::name) == 0;
    image.name = entry.is_remade && keeps_name ? copy.earlier_name : entry.name;
    if (!entry.is_remade || !entry.uses.empty()) image.uses = entry.uses;
    if (!entry.is_remade || !entry.counts) image.counts = entry.counts;
    if (!entry.is_remade || !entry.acl.empty()) image.acl = entry.acl;
    if (entry.annotated > 0) image.annotations = TRY(list_annotations(account_, entry.id));
    ++report_.counts.folders;
    return image;
  }

  // Ids mean nothing in another store.
  Result<void> name_others(AccountImage& image) {
    std::set<mail::AccountId> others;
    for (const MailboxImage& mailbox : image.mailboxes) {
      for (const auto& [id, rights] : mailbox.acl) others.insert(id);
      for (const auto& [id, annotations] : mailbox.annotations) others.insert(id);
    }
    const std::map<mail::AccountId, std::string> known = std::exchange(image.names, {});
    for (const mail::AccountId& id : others) {
      if (id == mail::anyone || id == account_.id()) continue;
      const Result<mail::AccountHeader> header = mail::Account(account_.context(), id).read_header();
      TRY(tolerate(Errc::corrupt, tolerate(Errc::no_account, header)));
      if (header && !header->closed) image.names[id] = header->name;
      if (failed_with(header, Errc::corrupt) && known.contains(id)) image.names[id] = known.at(id);
    }
    return {};
  }

  mail::Account& account_;
  std::string name_;
  RepositoryWriter& repository_;
  Report& report_;
  mail::Account::State state_;   // With only the active mailboxes.
  std::optional<Error> damage_;  // Of its registry.
  bool has_read_mail_ = false;
  std::set<mail::MailboxId> under_way_;
  std::map<mail::MailboxId, Copy> mailboxes_;
};

}  // namespace

Result<void> copy_account(mail::Account& account, const std::string& name, RepositoryWriter& repository,
                          AccountImage& image, bool rereads, Report& report) {
  return AccountCopy(account, name, repository, report).run(image, rereads);
}

}  // namespace restante::transfer
