#include "core/transfer/backup/mailbox_copy.h"

#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

constexpr std::uint32_t most_page_uids = 1024;

using Images = std::map<mail::Uid, MessageImage>;

MessageImage image_of(const mail::Message& message, Stored bytes) {
  return {message.uid,      message.blob.id, message.lasting_id(), message.blob.size,
          message.received, message.flags,   std::move(bytes),     message.uidl};
}

class MailboxCopy final : public Receiver {
 public:
  MailboxCopy(mail::Context& context, mail::MailboxView& view, RepositoryWriter& repository,
              MailboxImage& image, std::map<mail::Uid, Error>& losses, Report& report)
      : context_(context),
        view_(view),
        repository_(repository),
        image_(image),
        losses_(losses),
        report_(report) {}

  Result<bool> run(bool rereads) {
    rereads_ = rereads;
    const mail::MailboxHeader& header = view_.header();

    if (image_.pages.empty() || header.modseq < image_.modseq || header.uid_validity != image_.uid_validity)
      start_anew();
    const mail::UidSet wanted =
        rereads ? view_.uids()
                : view_.maybe_changed_since(image_.modseq) | (view_.uids() - (image_.uids - image_.lost));
    std::set<std::uint32_t> pages;
    for (const mail::UidSet touched = wanted | (image_.uids - view_.uids());
         const auto& [first, last] : touched.ranges()) {
      for (std::uint64_t page = image_.page_of(first); page <= image_.page_of(last); ++page)
        pages.insert(static_cast<std::uint32_t>(page));
    }
    losses_.clear();
    MailboxImage next = image_;
    for (const std::uint32_t page : pages) TRY(copy_page(page, wanted, next));
    next.origin = header.origin;
    next.uid_next = header.uid_next;
    next.modseq = header.modseq;
    next.lost = mail::UidSet::keys_of(losses_);
    next.uids = view_.uids() - (next.lost - kept_) - mail::UidSet::keys_of(vanished_);
    image_ = std::move(next);
    return is_exact_ && vanished_.empty();
  }

  Result<void> write(std::string_view bytes) override {
    waiting_ += bytes;
    if (waiting_.size() < chunks::max_chunk_bytes) return {};
    return store(waiting_.size() - (waiting_.size() % chunks::max_chunk_bytes));
  }

  Result<void> end(std::size_t index, const Result<void>& outcome) override {
    const mail::Message& message = arrivals_[index];
    if (outcome) {
      TRY(store(waiting_.size()));
      page_[message.uid] = image_of(message, stored_);
      ++report_.counts.copied;
      report_.counts.bytes += message.blob.size;
    } else if (failed_with(outcome, Errc::not_found)) {
      vanished_.emplace(message.uid, outcome.error());
      page_.erase(message.uid);
    } else {
      losses_.emplace(message.uid, outcome.error());
      if (page_.contains(message.uid)) kept_ = kept_ | mail::UidSet{message.uid};
    }
    waiting_.clear();
    stored_.clear();
    return {};
  }

 private:
  void start_anew() {
    image_.uid_validity = view_.header().uid_validity;
    image_.modseq = 0;
    image_.usage = {};
    image_.uids = {};
    image_.page_uids = std::min(most_page_uids, view_.header().shard_uids);
    image_.pages.clear();
  }

  Result<void> store(std::size_t count) {
    for (const chunks::Address& address :
         TRY(repository_.add_mail(std::string_view(waiting_).substr(0, count))))
      stored_.push_back(address);
    waiting_.erase(0, count);
    return {};
  }

  Result<void> copy_page(std::uint32_t number, const mail::UidSet& wanted, MailboxImage& next) {
    const std::uint64_t first = std::uint64_t{number} * image_.page_uids;
    const mail::UidSet present =
        view_.uids() &
        mail::UidSet::between(static_cast<mail::Uid>(first), static_cast<mail::Uid>(std::min<std::uint64_t>(
                                                                 first + image_.page_uids - 1, UINT32_MAX)));
    page_.clear();
    if (const auto old = next.pages.extract(number)) {
      for (MessageImage& message : TRY(repository_.reader().read<PageImage>(old.mapped())).messages) {
        next.usage = next.usage - mail::Usage{message.size, 1};
        if (present.contains(message.uid)) page_[message.uid] = std::move(message);
      }
    }
    TRY(take_entries(present & wanted));
    TRY(read_stored(context_, view_.ref(), arrivals_, *this));
    PageImage page;
    for (auto& [uid, message] : page_) {
      next.usage = next.usage + mail::Usage{message.size, 1};
      page.messages.push_back(std::move(message));
    }
    if (!page.messages.empty()) next.pages[number] = TRY(repository_.add(codec::encode(page)));
    report_.progress(image_.name);
    return {};
  }

  Result<void> take_entries(const mail::UidSet& uids) {
    Entries entries = TRY(read_entries(view_, uids));
    Images before;
    for (const mail::Uid uid : uids.list()) {
      before.insert(page_.extract(uid));
      vanished_.emplace(uid, Error());
    }
    arrivals_.clear();
    for (auto& [uid, error] : entries.damaged) {
      vanished_.erase(uid);
      losses_.emplace(uid, std::move(error));
      if (page_.insert(before.extract(uid)).inserted) kept_ = kept_ | mail::UidSet{uid};
    }
    for (mail::Message& message : entries.messages) {
      vanished_.erase(message.uid);
      is_exact_ = is_exact_ && message.modseq <= view_.header().modseq;
      const auto known = before.find(message.uid);
      const bool is_known = known != before.end() && known->second.blob == message.blob.id;
      if (is_known) page_[message.uid] = image_of(message, std::move(known->second.bytes));
      if (!is_known || rereads_) arrivals_.push_back(std::move(message));
    }
    return {};
  }

  mail::Context& context_;
  mail::MailboxView& view_;
  RepositoryWriter& repository_;
  MailboxImage& image_;
  std::map<mail::Uid, Error>& losses_;
  Report& report_;
  bool rereads_ = false;
  bool is_exact_ = true;
  std::map<mail::Uid, Error> vanished_;  // Expunged since the view.
  mail::UidSet kept_;                    // Lost in the store, but the image had them.
  Images page_;                          // The one at hand,
  std::vector<mail::Message> arrivals_;  // and those of its messages whose bytes are needed.
  std::string waiting_;
  Stored stored_;
};

}  // namespace

Result<bool> copy_mailbox(mail::Context& context, mail::MailboxView& view, RepositoryWriter& repository,
                          MailboxImage& image, bool rereads, std::map<mail::Uid, Error>& losses,
                          Report& report) {
  Result<bool> copied = MailboxCopy(context, view, repository, image, losses, report).run(rereads);
  if (!failed_with(copied, Errc::corrupt) || image.pages.empty()) return copied;
  report.notice(image.name,
                "it is copied anew, since an earlier snapshot is damaged: " + copied.error().message);
  image.pages.clear();
  return MailboxCopy(context, view, repository, image, losses, report).run(rereads);
}

Result<bool> is_complete(Repository& repository, const MailboxImage& image) {
  for (const auto& [number, stored] : image.pages) {
    const Result<PageImage> page = repository.read<PageImage>(stored);
    TRY(tolerate(Errc::corrupt, page));
    if (!page) return false;
    for (const MessageImage& message : page->messages) {
      for (const chunks::Address& address : message.bytes) {
        if (!TRY(repository.has_mail(address))) return false;
      }
    }
  }
  return true;
}

}  // namespace restante::transfer
