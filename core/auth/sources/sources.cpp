#include "core/auth/sources/sources.h"

#include "core/auth/sources/database_source.h"
#include "core/auth/sources/passwd_file.h"
#include "core/mail/account/account_name.h"
#include "io/task_group.h"

namespace restante::auth {
namespace {

// So that no caller can take a source's failure for an answer.
template <class T>
Result<T> answer_of(const Source& source, Result<T> answer) {
  if (answer || failed_with(answer, Errc::cancelled)) return answer;
  return fail(Errc::unavailable, source.name() + ": " + answer.error().message);
}

std::vector<Question> in_each_spelling(const Question& question, const std::string& prefix = "") {
  std::vector<Question> questions;
  for (const std::string& name : mail::spellings_of(prefix + question.name))
    questions.emplace_back(question).name = name.substr(prefix.size());
  return questions;
}

}  // namespace

Sources::Sources(const Ports& ports, Options options)
    : options_(std::move(options)), tokens_(ports, options_) {
  if (!options_.passwd_file.empty())
    sources_.push_back(std::make_unique<PasswdFile>(ports, options_.passwd_file, options_.default_scheme));
  if (options_.sql.database) sources_.push_back(make_sql_source(options_));
  if (options_.ldap.directory) sources_.push_back(make_ldap_source(options_, ports.random));
}

Result<Sources::Listed> Sources::find_user(const Question& question) {
  if (question.name.empty()) return {};
  for (const auto& source : sources_) {
    for (const Question& it : in_each_spelling(question)) {
      if (Source::Found profile = TRY(answer_of(*source, source->find_user(it))))
        return Listed{{shared_from_this(), source.get()}, std::move(profile)};
    }
  }
  return {};
}

Result<std::vector<std::string>> Sources::find_alias(const Question& question) {
  for (const auto& source : sources_) {
    for (const Question& it : in_each_spelling(question)) {
      if (std::vector<std::string> targets = TRY(answer_of(*source, source->find_alias(it)));
          !targets.empty())
        return targets;
    }
  }
  return {};
}

Result<bool> Sources::has_domain(const Question& question, const Source* owner) {
  for (const auto& source : sources_) {
    if (source.get() == owner && !source->has_domains_by_accounts()) continue;
    for (const Question& it : in_each_spelling(question, "@")) {
      if (TRY(answer_of(*source, source->has_domain(it)))) return true;
    }
  }
  return false;
}

Result<void> Sources::check_file() {
  if (options_.passwd_file.empty()) return {};
  return without_value(answer_of(*sources_.front(), sources_.front()->has_domain({})));
}

Result<void> Sources::probe() {
  const Question of_user{"probe@restante.invalid", "lmtp", never};
  const Question of_domain{"restante.invalid", "lmtp", never};
  for (const auto& source : sources_) {
    TRY(answer_of(*source, source->find_user(of_user)));
    TRY(answer_of(*source, source->find_alias(of_user)));
    TRY(answer_of(*source, source->has_domain(of_domain)));
  }
  return {};
}

Result<void> Sources::probe_all() {
  TRY(probe());
  return tokens_.probe();
}

Result<std::vector<std::string>> Sources::list_flaws() {
  std::vector<std::string> flaws;
  for (const auto& source : sources_) {
    for (const std::string& flaw : TRY(answer_of(*source, source->list_flaws())))
      flaws.push_back(source->name() + ": " + flaw);
  }
  return flaws;
}

void Sources::keep_fresh() {
  in_parallel(sources_.size(), [this](std::size_t i) { sources_[i]->keep_fresh(); });
}

}  // namespace restante::auth
