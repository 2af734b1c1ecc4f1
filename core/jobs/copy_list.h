#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/coord/salvage.h"
#include "core/mail/account/account.h"
#include "core/mail/blob/blob.h"

namespace restante::jobs {

// A counted list of blobs that an account keeps outside its mailboxes: the key NAME holds the count, and
// NAME/ID the Entry for each, a record with a member `mail::Blob copy`. It lives in the account object, so
// the write that closes an account can also shut out new entries. Reads are settled, and give
// Errc::no_account if there is no such account.
template <class Entry>
class CopyList {
 public:
  struct Lookup {
    mail::AccountHeader header;
    std::optional<Entry> entry;
  };

  explicit constexpr CopyList(const char* name) : name_(name) {}

  std::string key_of(const mail::BlobId& id) const { return prefix() + id.hex(); }

  // These four are for use inside Account::update().

  Result<std::optional<Entry>> find(coord::Draft& draft, const mail::BlobId& id) const {
    TRY(draft.prefetch({key_of(id), name_}));
    return draft.find<Entry>(key_of(id));
  }

  // For entries that are not in it. False, with none added, if it would then hold more than `limit`.
  Result<bool> add(coord::Draft& draft, std::span<const Entry> entries, std::uint32_t limit) const {
    const std::uint64_t count = TRY(count_in(draft)) + entries.size();
    if (count > limit) return false;
    draft.put(name_, Count{count});
    for (const Entry& entry : entries) replace(draft, entry);
    return true;
  }

  void replace(coord::Draft& draft, const Entry& entry) const {
    draft.put_uncached(key_of(entry.copy.id), entry);
  }

  // Returns whether it was there.
  Result<bool> erase(coord::Draft& draft, const mail::BlobId& id) const {
    if (!TRY(find(draft, id))) return false;
    const std::uint64_t count = TRY(count_in(draft));
    count > 1 ? draft.put(name_, Count{count - 1}) : draft.erase(name_);
    draft.erase(key_of(id));
    return true;
  }

  // For ObjectOwner::salvage(). Returns the entries.
  std::vector<Entry> recount(coord::Remains& account) const {
    std::vector<Entry> entries = account.list<Entry>(prefix());
    entries.empty() ? void(account.values.erase(name_)) : account.put(name_, Count{entries.size()});
    return entries;
  }

  // Both as of one moment.
  Result<Lookup> look_up(mail::Account& account, const mail::BlobId& id) const {
    const std::string key = key_of(id);
    KeyValues found = TRY(account.read({key})).keys;
    Lookup lookup;
    lookup.header = TRY(codec::decode<mail::AccountHeader>(found[mail::account_key::header]));
    if (found.contains(key)) lookup.entry = TRY(codec::decode<Entry>(found[key]));
    return lookup;
  }

  // At least those that exist throughout the call, in the order of their ids. Page by page, since a busy
  // account would never hold still for one long read.
  Result<std::vector<Entry>> list(mail::Account& account) const {
    std::vector<Entry> entries;
    ReadOp op{.object = account_object(account.id()),
              .keys = {mail::account_key::header, name_},
              .scans = {{.prefix = prefix()}}};
    for (bool has_more = true; has_more;) {
      const bool is_first = entries.empty();
      Result<ObjectView> view = account.context().store().read_one(op);
      TRY(tolerate(Errc::not_found, view));
      if (!view || view->keys.empty()) return account.explain_absence();
      for (const auto& [key, bytes] : view->pages.front().entries) {
        entries.push_back(TRY(codec::decode<Entry>(bytes)));
        op.scans.front().after = key;
      }
      has_more = view->pages.front().more;
      const std::uint64_t counted =
          view->keys.contains(name_) ? TRY(codec::decode<Count>(view->keys[name_])).entries : 0;
      if (is_first && !has_more && counted > entries.size())
        return fail(Errc::corrupt, "the account has lost a key under " + prefix());
    }
    return entries;
  }

  // For ObjectOwner::objects_of().
  Result<std::vector<ObjectId>> chunks(mail::Account& account) const {
    std::vector<ObjectId> objects;
    for (const Entry& entry : TRY(list(account))) {
      for (std::uint64_t chunk = 0; chunk < entry.copy.chunk_count(); ++chunk)
        objects.push_back(chunk_object(account.id(), entry.copy, chunk));
    }
    return objects;
  }

 private:
  struct Count {
    static constexpr codec::Format format{"count of copies", 1};
    static auto fields(auto& self) { return std::tie(self.entries); }

    std::uint64_t entries = 0;
  };

  std::string prefix() const { return std::string(name_) + "/"; }
  Result<std::uint64_t> count_in(coord::Draft& draft) const {
    return TRY(draft.find<Count>(name_)).value_or(Count()).entries;
  }

  const char* name_;
};

}  // namespace restante::jobs
