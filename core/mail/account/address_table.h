#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/mail/context.h"

// The domains and aliases that an operator has entered. They are in one GuardedObject, so a change sees all
// that it depends on. A store has none until the first is entered. From then on an empty object in the data
// pool, its witness, tells a table that is lost from one that has never been.
//
//   After       Durable                  A reader sees                         Who cleans up
//   1 change    the table                the change, unless it has cached      the next change, or a scrub
//                                        that there is no table
//   2 outdate   new versions of shards   the change; see domains.h             the same
//   3 witness   and the witness          the same, and a loss would be known   nobody
//
// Only a table without a witness takes steps 2 and 3.
namespace restante::mail {

struct Domain {
  static constexpr codec::Format format{"entered domain", 1};
  static auto fields(auto& self) { return std::tie(self.name, self.quota); }
  bool operator==(const Domain&) const = default;

  std::string name;
  Usage quota;  // Of its new accounts.
};

struct Alias {
  static constexpr codec::Format format{"alias", 1};
  static auto fields(auto& self) { return std::tie(self.address, self.targets); }
  bool operator==(const Alias&) const = default;

  // As it is once accounts have been renamed: a user's own alias goes with the user, and targets follow.
  // `renames` has each new name by the old one in_ascii().
  Alias after(const std::map<std::string, std::string>& renames) const;

  std::string address;               // "@domain" is a catch-all.
  std::vector<std::string> targets;  // "@domain" keeps the local part.
};

struct Addresses {
  static constexpr codec::Format format{"domains and aliases", 1};
  static auto fields(auto& self) {
    return std::tie(self.table_id, self.default_domain, self.domains, self.aliases);
  }
  bool operator==(const Addresses&) const = default;

  std::uint64_t table_id = 0;
  std::string default_domain;
  std::vector<Domain> domains;  // Both by name.
  std::vector<Alias> aliases;
};

// Names are canonical, in either spelling. Reads are settled, and changes durable on success. What may have
// been lost is Errc::corrupt, even after a repair, until a restore or an operator has ended the doubt.
class AddressTable {
 public:
  struct Header {
    static constexpr codec::Format format{"header of the address table", 1};
    static auto fields(auto& self) {
      return std::tie(self.table_id, self.default_domain, self.domains, self.aliases, self.has_losses);
    }

    std::uint64_t table_id = 0;  // Random, or that of the table that has been restored into this one.
    std::string default_domain;
    std::uint32_t domains = 0;
    std::uint32_t aliases = 0;
    bool has_losses = false;
  };

  explicit AddressTable(Context& context) : context_(context) {}

  static ObjectId object();

  Result<std::optional<Header>> read_header();  // None in a store that has no table.
  Result<std::optional<Domain>> find_domain(std::string_view domain);
  Result<std::vector<std::string>> find_alias(const std::string& address);
  Result<Addresses> read_all();  // All that is left, after a repair.

  // It sets what is given, also of a domain that is there.
  struct DomainChange {
    std::optional<std::uint64_t> quota_bytes;
    std::optional<std::uint64_t> quota_messages;
    std::optional<bool> is_default;
  };
  Result<void> enter_domain(const std::string& name, const DomainChange& change);
  Result<void> remove_domain(const std::string& name);  // Errc::invalid while it has aliases.
  Result<void> add_targets(const Alias& alias);
  Result<void> remove_targets(const Alias& alias);  // All, if it names none.

  // For a renamed account. Each try at the write first calls `check`.
  Result<void> retarget(const std::string& from, const std::string& to,
                        const std::function<Result<void>()>& check);

  // For a scrub. mend() undoes the Errc::corrupt of check(), and notes the losses.
  Result<void> check();
  Result<void> mend();
  Result<void> provide_witness();
  // Adds what it lacks, and takes that for all. But what was removed from the same, sound table stays away.
  Result<void> restore(const Addresses& saved);
  Result<void> give_up_losses();

 private:
  using Change = std::function<Result<void>(coord::Draft&, Header&)>;

  Result<std::optional<ObjectView>> read(std::vector<std::string> keys, std::vector<Scan> scans = {});
  template <class Record>
  Result<std::optional<Record>> find(const std::string& key);
  Result<bool> has_witness();
  Result<void> update(const Change& change);

  Context& context_;
};

}  // namespace restante::mail
