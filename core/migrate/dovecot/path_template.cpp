#include "core/migrate/dovecot/path_template.h"

#include <re2/re2.h>

#include "io/text.h"

namespace restante::migrate::dovecot {
namespace {

// A variable that is cut or hashed shows nothing of the name.
std::string expression_for(std::string_view text, std::vector<char>& variables) {
  static const RE2 variable(R"(%([-0-9.]*[LUEXRHNMDT]*)(\{[^}]*\}|.))");
  std::string expression;
  while (text.contains('%')) {
    expression += RE2::QuoteMeta(std::string(text.substr(0, text.find('%'))));
    re2::StringPiece rest(text.substr(text.find('%')));
    std::string modifiers;
    std::string name;
    if (!RE2::Consume(&rest, variable, &modifiers, &name)) return expression;
    text = {rest.data(), rest.size()};
    const char letter = name == "{username}" ? 'n' : name.at(name.starts_with('{') ? 1 : 0);
    variables.push_back(modifiers.empty() || modifiers == "L" ? letter : '\0');
    expression += "([^/]+)";
  }
  return expression + RE2::QuoteMeta(std::string(text));
}

}  // namespace

Result<void> for_each_path(
    Tools& tools, std::string_view path_template, Extent extent,
    const std::function<Result<void>(const std::string& path, const NameParts&)>& visit) {
  const std::string_view whole =
      extent == Extent::whole ? path_template
                              : path_template.substr(0, path_template.find('/', path_template.rfind('%')));
  const std::string root(whole.substr(0, whole.rfind('/', whole.find('%')) + 1));
  if (!root.starts_with('/') || !whole.contains('%') || !tools.output_of({"test", "-d", root})) return {};
  std::vector<char> variables;
  const RE2 expression(expression_for(whole, variables), RE2::Latin1);
  const std::string depth = std::to_string(std::ranges::count(whole.substr(root.size()), '/') + 1);
  return tools.for_each_line({"find", "-L", root, "-mindepth", depth, "-maxdepth", depth},
                             [&](std::string_view path) -> Result<void> {
                               std::vector<re2::StringPiece> groups(variables.size() + 1);
                               if (!expression.Match(path, 0, path.size(), RE2::ANCHOR_BOTH, groups.data(),
                                                     static_cast<int>(groups.size())))
                                 return {};
                               std::map<char, std::string> values;
                               for (std::size_t i = 0; i < variables.size(); ++i)
                                 values[variables[i]] = std::string(groups[i + 1]);
                               return visit(std::string(path), {values['u'], values['n'], values['d']});
                             });
}

}  // namespace restante::migrate::dovecot
