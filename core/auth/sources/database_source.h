#pragma once

#include <map>
#include <set>

#include "core/auth/options.h"
#include "core/auth/sources/source.h"
#include "io/scheduler.h"
#include "io/wait_queue.h"

namespace restante::auth {

// A source that is asked over the network. It keeps the last answers, and never a failure.
class DatabaseSource : public Source {
 public:
  Result<Found> find_user(const Question& question) final;
  Result<std::vector<std::string>> find_alias(const Question& question) final;
  Result<bool> has_domain(const Question& question) final;
  void keep_fresh() final;

 protected:
  DatabaseSource(const Options& options, const Queries& queries) : options_(options), queries_(queries) {}

  virtual Result<std::vector<Profile>> fetch_users(const Statement& statement, const std::string& name) = 0;
  virtual Result<std::vector<std::string>> fetch_targets(const Statement& statement) = 0;  // Each is a list.
  virtual Result<bool> fetch_any(const Statement& statement) = 0;

  const Options& options() const { return options_; }
  Instant deadline() const { return deadline_in(options_.timeout); }

 private:
  using Key = std::pair<std::string, std::string>;  // A name and a service.

  // When the newer half is full, it becomes the older. So what is asked for again stays.
  template <class Answer>
  class Cache {
   public:
    struct Entry {
      Answer answer;
      Instant asked;
    };
    const Entry* find(const Key& key) const;
    Result<Answer> get(const Key& key, Instant since, const std::function<Result<Answer>()>& fetch);

   private:
    std::map<Key, Entry> newer_;
    std::map<Key, Entry> older_;
  };

  static Key key_of(const Question& question, const QueryTemplate& query);

  const Options& options_;
  const Queries& queries_;
  Cache<Found> users_;
  Cache<std::vector<std::string>> aliases_;
  Cache<bool> domains_;
  std::set<Key> outdated_;
  WaitQueue some_outdated_;
};

std::unique_ptr<Source> make_sql_source(const Options& options);
std::unique_ptr<Source> make_ldap_source(const Options& options, Random& random);

}  // namespace restante::auth
