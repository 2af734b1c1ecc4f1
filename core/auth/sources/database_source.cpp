#include "core/auth/sources/database_source.h"

#include <fmt/format.h>

#include "core/mail/account/domains.h"

namespace restante::auth {
namespace {

constexpr std::size_t answers_in_half_a_cache = 16'384;
constexpr std::size_t max_targets = 1000;

}  // namespace

template <class Answer>
auto DatabaseSource::Cache<Answer>::find(const Key& key) const -> const Entry* {
  for (const std::map<Key, Entry>* half : {&newer_, &older_}) {
    if (const auto found = half->find(key); found != half->end()) return &found->second;
  }
  return nullptr;
}

template <class Answer>
Result<Answer> DatabaseSource::Cache<Answer>::get(const Key& key, Instant since,
                                                  const std::function<Result<Answer>()>& fetch) {
  if (const Entry* known = find(key); known != nullptr && known->asked >= since) return known->answer;
  const Instant asked = deadline_in(0s);
  Answer answer = TRY(fetch());
  // A slow answer must not replace one that was asked for later.
  if (const Entry* known = find(key); known != nullptr && known->asked > asked) return known->answer;
  if (newer_.size() == answers_in_half_a_cache) older_ = std::exchange(newer_, {});
  newer_.insert_or_assign(key, Entry{answer, asked});
  return answer;
}

DatabaseSource::Key DatabaseSource::key_of(const Question& question, const QueryTemplate& query) {
  return {question.name, query.tells_services_apart() ? question.service : ""};
}

Result<Source::Found> DatabaseSource::find_user(const Question& question) {
  const Key key = key_of(question, queries_.user);
  if (!question.may_wait) {
    const auto* known = users_.find(key);
    if ((known == nullptr || known->asked < question.since) && outdated_.size() < answers_in_half_a_cache) {
      outdated_.insert(key);
      some_outdated_.wake_all();
    }
    return known != nullptr ? Result<Found>(known->answer)
                            : fail(Errc::unavailable, "it has not been asked yet");
  }
  return users_.get(key, question.since, [&]() -> Result<Found> {
    std::vector<Profile> found = TRY(fetch_users(queries_.user.for_name(key.first, key.second), key.first));
    if (found.size() > 1) found = {{.flaw = fmt::format("{} users have this name", found.size())}};
    return found.empty() ? nullptr : std::make_shared<const Profile>(std::move(found.front()));
  });
}

Result<std::vector<std::string>> DatabaseSource::find_alias(const Question& question) {
  if (queries_.alias.empty()) return {};
  return aliases_.get(key_of(question, queries_.alias), question.since,
                      [&]() -> Result<std::vector<std::string>> {
                        std::vector<std::string> targets;
                        for (const std::string& list :
                             TRY(fetch_targets(queries_.alias.for_name(question.name, question.service)))) {
                          std::ranges::move(split_list(list), std::back_inserter(targets));
                          if (targets.size() > max_targets)
                            return fail(Errc::unavailable, question.name + " has more than 1000 targets");
                        }
                        return targets;
                      });
}

Result<bool> DatabaseSource::has_domain(const Question& question) {
  if (queries_.domain.empty()) return false;
  return domains_.get(key_of(question, queries_.domain), question.since, [&] {
    return fetch_any(queries_.domain.for_name('@' + question.name, question.service));
  });
}

void DatabaseSource::keep_fresh() {
  while (some_outdated_.wait_until([this] { return !outdated_.empty(); }) && !is_cancelled()) {
    const Key key = *outdated_.begin();
    if (!find_user({key.first, key.second, deadline_in(0s) - options_.cache_time})) (void)sleep_for(1s);
    outdated_.erase(key);
  }
}

}  // namespace restante::auth
