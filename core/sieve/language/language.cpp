#include "core/sieve/language/language.h"

namespace restante::sieve {
namespace {

Definitions all_definitions() {
  Definitions all;
  for (const auto kind : {control_definitions, include_definitions, header_definitions, date_definitions,
                          body_definitions, variable_definitions, flag_definitions, filing_definitions,
                          handover_definitions, vacation_definitions, notify_definitions,
                          editheader_definitions, situation_definitions, score_definitions})
    std::ranges::move(kind(), std::back_inserter(all));
  return all;
}

Language language_without(std::string_view left_out) {
  static const Definitions all = all_definitions();
  Language language{.capabilities = {"comparator-i;octet", "comparator-i;ascii-casemap",
                                     "comparator-i;ascii-numeric", "encoded-character", "imapsieve",
                                     "vnd.dovecot.imapsieve"}};
  for (const Definition& definition : all) {
    if (definition.name == left_out) continue;
    language.definitions.push_back(&definition);
    language.capabilities.emplace(definition.capability);
    for (const Tag& tag : definition.tags) language.capabilities.emplace(tag.capability);
  }
  language.capabilities.erase("");
  return language;
}

}  // namespace

const Language& Language::for_users() {
  static const Language language = language_without("pipe");
  return language;
}

const Language& Language::for_site() {
  static const Language language = language_without("");
  return language;
}

}  // namespace restante::sieve
