#include "core/auth/sources.h"

#include "core/auth/database_source.h"
#include "core/auth/passwd_file.h"
#include "io/task_group.h"

namespace restante::auth {
namespace {

// So that no caller can take a source's failure for an answer.
template <class T>
Result<T> answer_of(const Source& source, Result<T> answer) {
  if (answer || failed_with(answer, Errc::cancelled)) return answer;
  return fail(Errc::unavailable, source.name() + ": " + answer.error().message);
}

}  // namespace

Sources::Sources(const Ports& ports, const Options& options) : has_file_(!options.passwd_file.empty()) {
  if (has_file_)
    sources_.push_back(std::make_unique<PasswdFile>(ports, options.passwd_file, options.default_scheme));
  if (options.sql.database) sources_.push_back(make_sql_source(options));
  if (options.ldap.directory) sources_.push_back(make_ldap_source(options, ports.random));
}

Result<Sources::Listed> Sources::find_user(const Question& question) {
  if (question.name.empty()) return {};
  for (const auto& source : sources_) {
    if (Source::Found profile = TRY(answer_of(*source, source->find_user(question))))
      return Listed{source.get(), std::move(profile)};
  }
  return {};
}

Result<std::vector<std::string>> Sources::find_alias(const Question& question) {
  for (const auto& source : sources_) {
    if (std::vector<std::string> targets = TRY(answer_of(*source, source->find_alias(question)));
        !targets.empty())
      return targets;
  }
  return {};
}

Result<bool> Sources::has_domain(const Question& question, const Source* owner) {
  for (const auto& source : sources_) {
    if (source.get() == owner && !source->has_domains_by_accounts()) continue;
    if (TRY(answer_of(*source, source->has_domain(question)))) return true;
  }
  return false;
}

Result<void> Sources::check_file() {
  if (!has_file_) return {};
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
